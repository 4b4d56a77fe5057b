#include "zarrfs/dataset/sources.h"

#include "zarrfs/base/error.h"
#include "zarrfs/dataset/dating.h"
#include "zarrfs/dataset/late_stores.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/join/extend.h"
#include "zarrfs/join/join.h"
#include "zarrfs/store/url.h"

#define MOST_OPENED_ANYWAY 12  /* of dated stores, since a sample would be half of them */
#define SIZE_OF_LATE_STORE 320 /* beside its address, before it is opened */

typedef struct {
	ZfSources *sources;
	const ZfStoreSetup *setup;
	ZfCharge *charge;
	GHashTable *earlier; /* the states of the generation before, by address */
} Reader;

static ZfJoinOptions options_for(const Reader *reader, const char *stack)
{
	const ZfDatasetOptions *options = reader->setup->spec->options;

	return (ZfJoinOptions){ .stack = stack,
		                .time_dimension = options->view.time_dimension,
		                .overlap = options->overlap,
		                .as_stored = options->view.cf.as_stored,
		                .fill = options->view.cf.fill };
}

/* The stores outlast the generation, so all are opened first, and do not lie scattered in it. */
static GPtrArray *read_states(const Reader *reader, const GPtrArray *stores, bool is_sample,
                              GError **error)
{
	ZfThreadPool *pool = reader->setup->spec->roots->io->context.threads;
	g_autoptr(GPtrArray) states = g_ptr_array_new();

	if (stores->len > ZF_MOST_MATCHES)
		return zf_fail_null(
		        error, UNSUPPORTED,
		        "a dataset is limited to %d stores, or to %d that a pattern dates by {time:FORMAT} and that have regular steps",
		        ZF_MOST_MATCHES, ZF_MOST_DATED_MATCHES);
	ZF_EACH (ZfMatchedAddress, store, stores) {
		g_ptr_array_add(states,
		                zf_store_state_new(
		                        store, g_hash_table_lookup(reader->earlier, store->address),
		                        reader->charge));
		((ZfStoreState *)states->pdata[states->len - 1])->container.keeps_header =
		        is_sample;
		g_hash_table_remove(reader->earlier, store->address);
	}
	g_ptr_array_extend(reader->sources->states, states, NULL, NULL);
	return zf_call_for_each(pool, states, zf_store_state_open, (void *)reader->setup, error) &&
	                       zf_call_for_each(pool, states, zf_store_state_read,
	                                        (void *)reader->setup, error)
	               ? g_steal_pointer(&states)
	               : NULL;
}

static void add_store(GPtrArray *stores, const ZfStoreState *first, const char *label,
                      ZfDataset *dataset)
{
	ZfJoinedStore store = { zf_store_name(first->origin->store), label, dataset };

	g_ptr_array_add(stores, g_memdup2(&store, sizeof store));
}

static ZfDataset *join(const Reader *reader, GPtrArray *stores, const ZfJoinOptions *options,
                       GError **error)
{
	ZfDataset *joined = zf_dataset_new(0, 0);

	g_ptr_array_add(reader->sources->joins, joined);
	return zf_join(joined, stores, options, reader->setup->values, error) ? joined : NULL;
}

/* `order` gets their ZfJoinedStores. */
static ZfDataset *join_now(const Reader *reader, const GPtrArray *stores,
                           const ZfJoinOptions *options, GPtrArray *order, GError **error)
{
	g_autoptr(GPtrArray) states = read_states(reader, stores, options->is_sample, error);

	if (!states)
		return NULL;

	const ZfStoreState *first = states->pdata[0];
	bool is_dated =
	        first->date.given || first->date.has_lead || (states->len > 1 && !options->stack);

	if (is_dated && !zf_date_stores(states, reader->setup, error))
		return NULL;
	if (states->len == 1 && !options->stack)
		return first->dataset;
	ZF_EACH (ZfStoreState, state, states)
		add_store(order, state, state->label, state->dataset);
	return join(reader, order, options, error);
}

static int compare_dates(const void *a, const void *b)
{
	return ZF_ORDER(zf_date_first(&(*(ZfMatchedAddress *const *)a)->date),
	                zf_date_first(&(*(ZfMatchedAddress *const *)b)->date));
}

/* NULL unless each has a date of its own. */
static GPtrArray *order_by_date(const GPtrArray *stores)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	ZF_EACH (ZfMatchedAddress, store, stores)
		if (!store->date.given)
			return NULL;
	g_ptr_array_extend(sorted, (GPtrArray *)stores, NULL, NULL);
	g_ptr_array_sort(sorted, compare_dates);
	for (guint i = 1; i < sorted->len; i++)
		if (compare_dates(&sorted->pdata[i - 1], &sorted->pdata[i]) == 0)
			return NULL;
	return g_steal_pointer(&sorted);
}

/* Takes the list. NULL without an error if the sample shows no regular steps. */
static ZfDataset *join_late(const Reader *reader, GPtrArray *sorted, ZfJoinOptions options,
                            GError **error)
{
	g_autoptr(GArray) sampled = zf_choose_sample(sorted);
	g_autoptr(GPtrArray) sample = g_ptr_array_new(),
	                     order = g_ptr_array_new_with_free_func(g_free);
	ZfLateStores *late = zf_late_stores_new(sorted, reader->setup);

	g_ptr_array_add(reader->sources->lists, sorted);
	g_ptr_array_add(reader->sources->late, late);
	for (guint i = 0; i < sampled->len; i++)
		g_ptr_array_add(sample, sorted->pdata[g_array_index(sampled, size_t, i)]);
	ZF_EACH (ZfMatchedAddress, store, sorted)
		zf_charge_hold(reader->charge, SIZE_OF_LATE_STORE + strlen(store->address));
	options.is_sample = true;

	const GPtrArray *states = reader->sources->states;
	guint first = states->len;
	ZfDataset *dataset = join_now(reader, sample, &options, order, error);

	for (guint i = first; i < states->len; i++)
		zf_late_stores_add_sampled(late, states->pdata[i]);
	return dataset && zf_late_stores_extend(late, dataset, sampled, order, &options, error)
	               ? dataset
	               : NULL;
}

static ZfDataset *read_stores(const Reader *reader, const GPtrArray *stores, const char *stack,
                              GError **error)
{
	ZfJoinOptions options = options_for(reader, stack);
	g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) cause = NULL;
	GPtrArray *sorted =
	        stores->len > MOST_OPENED_ANYWAY && !stack ? order_by_date(stores) : NULL;
	ZfDataset *dataset = sorted ? join_late(reader, sorted, options, &cause) : NULL;

	if (!dataset && !cause)
		return join_now(reader, stores, &options, order, error);
	if (cause)
		g_propagate_error(error, g_steal_pointer(&cause));
	return dataset;
}

static char *label_of(const ZfMatchedAddress *store, bool is_inner)
{
	return is_inner ? store->inner_label : store->label;
}

/* A list of the stores of each label. */
static GPtrArray *group_by_label(const GPtrArray *stores, bool is_inner)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);

	ZF_EACH (ZfMatchedAddress, store, stores) {
		GPtrArray *group = g_hash_table_lookup(by_label, label_of(store, is_inner));

		if (!group) {
			group = g_ptr_array_new();
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_label, label_of(store, is_inner), group);
		}
		g_ptr_array_add(group, store);
	}
	return groups;
}

/* The stores of each label are joined, and then the labels are stacked. */
static ZfDataset *read_labelled(const Reader *reader, const GPtrArray *stores, const char *stack,
                                bool is_inner, GError **error)
{
	const ZfMatchedAddress *any = stores->pdata[0];
	g_autoptr(GPtrArray) groups = group_by_label(stores, is_inner),
	                     layers = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *states = reader->sources->states;
	ZfJoinOptions options = options_for(reader, stack);

	if (groups->len == stores->len && !any->date.has_lead && !any->inner_stack)
		return read_stores(reader, stores, stack, error);
	ZF_EACH (GPtrArray, group, groups) {
		guint first = states->len;
		ZfDataset *layer =
		        any->inner_stack && !is_inner
		                ? read_labelled(reader, group, any->inner_stack, true, error)
		                : read_stores(reader, group, NULL, error);

		if (!layer)
			return NULL;
		add_store(layers, states->pdata[first], label_of(group->pdata[0], is_inner), layer);
	}
	options.is_nested = true;
	options.has_leads = any->date.has_lead;
	return join(reader, layers, &options, error);
}

/* Only its content tells, but its name or its listing may save the request. */
static bool is_grib(const Reader *reader, const ZfMatchedAddress *matched)
{
	g_autofree char *path = g_strndup(matched->address, zf_url_length(matched->address));

	if (matched->is_folder || zf_matches("(\\.zarr|/)$", path) ||
	    (zf_is_named_as_container(path) && zf_format_by_name(path) != zf_format_named("grib")))
		return false;

	g_autoptr(ZfStore) store =
	        zf_roots_open(reader->setup->spec->roots, matched->address, NULL);

	return store && zf_holds_grib(store);
}

/* Their messages say where they belong, so they need no join. */
static ZfDataset *read_grib(const Reader *reader, GPtrArray *files, const char *stack,
                            GError **error)
{
	if (((const ZfMatchedAddress *)files->pdata[0])->inner_stack)
		return zf_fail_null(error, UNSUPPORTED,
		                    "a pattern of GRIB files can name only one new dimension");

	ZfStoreState *state = zf_store_state_new(files->pdata[0], NULL, reader->charge);

	g_ptr_array_add(reader->sources->states, state);
	g_ptr_array_unref(state->files);
	state->files = g_ptr_array_ref(files);
	state->stack = stack;
	return zf_store_state_open(state, (void *)reader->setup, error) &&
	                       zf_store_state_read(state, (void *)reader->setup, error)
	               ? state->dataset
	               : NULL;
}

static bool find_named_stack(const GPtrArray *stores, const char *chosen, const char **named,
                             GError **error)
{
	const char *inner = ((const ZfMatchedAddress *)stores->pdata[0])->inner_stack;

	*named = ((const ZfMatchedAddress *)stores->pdata[0])->stack;
	ZF_EACH (ZfMatchedAddress, store, stores)
		if (store->stack != *named || store->inner_stack != inner)
			return zf_fail(error, USAGE, "if one address has {%s}, all must",
			               store->inner_stack ?: inner ?: store->stack ?: *named);
	return !*named || !chosen || zf_is(chosen, *named) ||
	       zf_fail(error, USAGE, "a pattern with {%s} takes no --stack", *named);
}

ZfDataset *zf_sources_read(ZfSources *sources, GPtrArray *matched, const ZfSources *before,
                           const ZfStoreSetup *setup, ZfCharge *charge, GError **error)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
	Reader reader = { sources, setup, charge, earlier };
	const char *chosen = setup->spec->options->stack, *named;

	*sources = (ZfSources){
		.matched = g_ptr_array_ref(matched),
		.states = g_ptr_array_new_with_free_func(zf_store_state_free),
		.joins = g_ptr_array_new(),
		.late = g_ptr_array_new_with_free_func((GDestroyNotify)zf_late_stores_free),
		.lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
	};
	if (before)
		ZF_EACH (ZfStoreState, state, before->states)
			g_hash_table_insert(earlier, state->address, state);
	if (!find_named_stack(matched, chosen, &named, error))
		return NULL;
	if ((matched->len > 1 || named || chosen) && is_grib(&reader, matched->pdata[0]) &&
	    is_grib(&reader, matched->pdata[matched->len - 1]))
		return read_grib(&reader, matched, named ?: chosen, error);
	if (((const ZfMatchedAddress *)matched->pdata[0])->date.has_lead &&
	    !(matched->len == 1 && is_grib(&reader, matched->pdata[0])))
		return named || chosen
		               ? zf_fail_null(
		                         error, UNSUPPORTED,
		                         "only a pattern of GRIB files can have both {lead} and another new dimension")
		               : read_labelled(&reader, matched, ZF_LEAD_DIMENSION, false, error);
	return named ? read_labelled(&reader, matched, named, false, error)
	             : read_stores(&reader, matched, chosen, error);
}

bool zf_sources_withdraw(ZfSources *sources, ZfEngine *engine)
{
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();
	bool is_idle = true;

	if (!sources->states)
		return true;
	ZF_EACH (ZfLateStores, late, sources->late)
		is_idle &= zf_late_stores_close(late, arrays);
	ZF_EACH (ZfDataset, joined, sources->joins)
		zf_add_known_arrays(arrays, joined);
	ZF_EACH (ZfStoreState, state, sources->states)
		zf_add_known_arrays(arrays, state->dataset);
	return is_idle && zf_engine_forget(engine, arrays);
}

/* Each borrows from those that were made before it. */
void zf_sources_clear(ZfSources *sources)
{
	if (!sources->states)
		return;
	for (guint i = sources->joins->len; i-- > 0;)
		zf_dataset_free(sources->joins->pdata[i]);
	g_ptr_array_unref(sources->joins);
	g_ptr_array_unref(sources->late);
	g_ptr_array_unref(sources->lists);
	g_ptr_array_unref(sources->states);
	g_ptr_array_unref(sources->matched);
}
