#include "zarrfs/dataset/store_state.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/format/grib/layout.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/zarr/groups.h"

/* A file's size depends on its strings, so they are all loaded at mount. */
#define MAX_STRINGS 1000000
#define MAX_STRING_CHUNKS 20000

/* What a store, and each of its arrays and groups, takes beside its documents. */
#define STORE_SIZE (4 * ZF_KIB)
#define NODE_SIZE (sizeof(ZfArray) + ZF_KIB)

static bool check_string_limits(const ZfArray *array, GError **error)
{
	uint64_t chunks;

	zf_product(array->grid, array->rank, 1, &chunks);
	return (zf_array_size(array) <= MAX_STRINGS && chunks <= MAX_STRING_CHUNKS) ||
	       zf_fail(error, UNSUPPORTED,
	               "strings of variable length are limited to %d in %d chunks for each array",
	               MAX_STRINGS, MAX_STRING_CHUNKS);
}

static size_t size_of_strings(const ZfArray *array)
{
	size_t size = 0;

	for (uint64_t i = 0, count = zf_array_size(array); i < count; i++)
		size += sizeof(ZfText) + sizeof(uint32_t) +
		        zf_text_length(zf_array_string(array, i));
	return size;
}

/* Only a fault in the store's contents leaves an array out. One that may pass fails the mount. */
static bool load_strings(ZfStoreState *state, ZfGroup *group, const ZfValues *values,
                         GError **error)
{
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();

	ZF_EACH (ZfArray, array, group->arrays) {
		if (array->type.kind == ZF_STRING)
			g_ptr_array_add(arrays, array);
		if (array->type.kind == ZF_STRING && check_string_limits(array, NULL))
			values->prefetch(values->context, array);
	}
	ZF_EACH (ZfArray, array, arrays) {
		g_autoptr(GError) cause = NULL;

		if (check_string_limits(array, &cause))
			array->strings = zf_load_unchanged(values, array, &cause);
		if (zf_error_is(cause, UNSUPPORTED) || zf_error_is(cause, INVALID)) {
			zf_dataset_omit(state->dataset, group, array, cause);
		} else if (cause) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		} else {
			zf_charge_hold(state->container.charge, size_of_strings(array));
		}
	}
	return true;
}

ZfStoreState *zf_store_state_new(const ZfMatchedAddress *matched, const ZfStoreState *earlier,
                                 ZfCharge *charge)
{
	ZfStoreState state = { .address = g_strdup(matched->address),
		               .label = g_strdup(matched->label),
		               .is_file = matched->is_file,
		               .date = matched->date,
		               .container.charge = charge,
		               .origin =
		                       earlier ? g_atomic_rc_box_acquire(earlier->origin) : NULL };

	state.files = g_ptr_array_new();
	g_ptr_array_add(state.files, (void *)matched);
	return g_memdup2(&state, sizeof state);
}

static void close_origin(void *origin)
{
	if (((ZfOrigin *)origin)->targets)
		zf_targets_free(((ZfOrigin *)origin)->targets);
	zf_store_free(((ZfOrigin *)origin)->store);
}

bool zf_store_state_open(void *data, void *context, GError **error)
{
	ZfStoreState *state = data;
	const ZfStoreSetup *setup = context;
	const ZfDatasetSpec *spec = setup->spec;

	if (state->origin && !zf_store_is_replaced(state->origin->store))
		return true;
	if (state->origin)
		g_atomic_rc_box_release_full(g_steal_pointer(&state->origin), close_origin);

	ZfStore *store = setup->shares_root ? zf_roots_open(spec->roots, state->address, error)
	                                    : zf_store_open(state->address, spec->roots->options,
	                                                    spec->roots->io, error);

	if (!store)
		return false;
	state->origin = g_atomic_rc_box_new0(ZfOrigin);
	state->origin->store = store;
	state->origin->roots = spec->roots;
	state->origin->options = &spec->options->container;
	state->origin->tiers = zf_engine_path(setup->engine)->services.tiers;
	state->origin->is_immutable = zf_engine_is_immutable(setup->engine);
	state->origin->is_file = state->is_file;
	return true;
}

static void note_what_is_left_out(ZfDataset *dataset, const ZfContainer *container)
{
	const cJSON *item;

	cJSON_ArrayForEach (item, container->omitted)
		if (item->string && cJSON_IsString(item))
			zf_dataset_note_omission(dataset, item->string, item->valuestring);
	cJSON_ArrayForEach (item, container->notes)
		if (cJSON_IsString(item))
			g_ptr_array_add(dataset->notes, g_strdup(item->valuestring));
}

static void hide_inventories(ZfDataset *dataset)
{
	GPtrArray *arrays = dataset->root->arrays;

	for (guint i = arrays->len; i-- > 0;) {
		const char *name = zf_array_text(arrays->pdata[i], ZF_INVENTORY_OF);
		ZfArray *variable = name ? (ZfArray *)zf_group_find(dataset->root, name) : NULL;

		if (variable)
			variable->inventory = arrays->pdata[i];
		if (name)
			g_ptr_array_add(dataset->retired, g_ptr_array_steal_index(arrays, i));
	}
}

static bool read_dataset(ZfStoreState *state, const ZfStoreSetup *setup, GError **error)
{
	ZfContainer *container = &state->container;
	int64_t now = g_get_real_time() / G_TIME_SPAN_SECOND;

	state->origin->address = state->address;
	state->origin->grib =
	        (ZfGribOptions){ .files = state->files,
		                 .stack = state->stack,
		                 .allows_overlap =
		                         setup->spec->options->overlap != ZF_OVERLAP_IS_REFUSED,
		                 .last_wins = setup->spec->options->overlap == ZF_LAST_WINS,
		                 .workers = zf_engine_openers(setup->engine) };
	if (!zf_container_open(container, state->origin, error))
		return false;
	zf_charge_hold(container->charge,
	               STORE_SIZE + NODE_SIZE * g_tree_nnodes(container->hierarchy->entries));
	state->dataset = zf_dataset_parse(container->hierarchy);
	note_what_is_left_out(state->dataset, container);
	zf_name_dimensions_of_bounds(state->dataset);
	zf_mark_georeferenced(state->dataset);

	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(state->dataset);

	zf_engine_attach(setup->engine, container->zip ? container->zip : state->origin->store,
	                 container->references, setup->stats, arrays);
	ZF_EACH (ZfArray, array, arrays) {
		array->locator->is_one_of_many = setup->is_one_of_many && state->files->len == 1;
		array->locator->read_at = now;
		array->locator->loads_whole = container->zip && !zf_array_sharding(array);
		if (!container->zip && !container->references)
			array->locator->hierarchy = container->hierarchy;
	}
	if (zf_is(container->kind, "grib"))
		hide_inventories(state->dataset);
	ZF_EACH (ZfGroup, group, state->dataset->groups)
		if (!load_strings(state, group, setup->values, error))
			return false;
	return container->is_scanned || zf_dataset_check(state->dataset, error);
}

bool zf_store_state_read(void *data, void *setup, GError **error)
{
	ZfStoreState *state = data;

	if (read_dataset(state, setup, error))
		return true;
	if (state->files->len == 1 &&
	    !g_str_has_prefix((*error)->message, zf_store_name(state->origin->store)))
		g_prefix_error(error, "%s: ", zf_store_name(state->origin->store));
	zf_suggest_bucket_address(state->address, error);
	return false;
}

void zf_add_known_arrays(GPtrArray *arrays, const ZfDataset *dataset)
{
	if (!dataset)
		return;
	g_ptr_array_extend_and_steal(arrays, zf_dataset_arrays(dataset));
	g_ptr_array_extend(arrays, dataset->retired, NULL, NULL);
}

static void move_kept(GPtrArray *from, GHashTable *kept, GPtrArray *to)
{
	for (guint i = from->len; i-- > 0;)
		if (g_hash_table_contains(kept, from->pdata[i]))
			g_ptr_array_add(to, g_ptr_array_steal_index_fast(from, i));
}

bool zf_store_state_keep_only(ZfStoreState *state, const GPtrArray *arrays, ZfEngine *engine)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) others = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays)
		g_hash_table_add(kept, array);
	zf_add_known_arrays(others, state->dataset);
	for (guint i = others->len; i-- > 0;)
		if (g_hash_table_contains(kept, others->pdata[i]))
			g_ptr_array_remove_index_fast(others, i);
	if (!zf_engine_forget(engine, others))
		return false;
	if (!state->dataset || !state->container.keep_only)
		return true;

	g_autoptr(ZfDataset) whole = state->dataset;

	state->dataset = zf_dataset_new(whole->format, whole->modified);
	ZF_EACH (ZfGroup, group, whole->groups)
		move_kept(group->arrays, kept, state->dataset->retired);
	move_kept(whole->retired, kept, state->dataset->retired);
	state->container.keep_only(&state->container, arrays);
	return true;
}

size_t zf_store_state_footprint(const ZfStoreState *state)
{
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();
	const ZfHierarchy *hierarchy = state->container.hierarchy;

	zf_add_known_arrays(arrays, state->dataset);
	return STORE_SIZE + NODE_SIZE * arrays->len + (hierarchy ? hierarchy->footprint : 0);
}

void zf_store_state_free(void *data)
{
	ZfStoreState *state = data;

	g_clear_pointer(&state->dataset, zf_dataset_free);
	g_clear_pointer(&state->dates, zf_references_free);
	zf_container_clear(&state->container);
	if (state->origin)
		g_atomic_rc_box_release_full(state->origin, close_origin);
	g_ptr_array_unref(state->files);
	g_free(state->address);
	g_free(state->label);
	g_free(state);
}
