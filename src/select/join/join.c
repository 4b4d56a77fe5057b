#include "zarrfs/select/join/join.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/join/axis.h"
#include "zarrfs/select/join/repeated.h"
#include "zarrfs/select/join/variable.h"
#include "zarrfs/zarr/joined.h"

typedef struct {
	GPtrArray *stores;
	const ZfJoinOptions *options;
	const ZfValues *values;
	ZfDataset *dataset;

	GPtrArray *variables;  /* each a list of its ZfVariableCopy, in the order of the stores */
	GHashTable *omitted;   /* the labels of those that some store leaves out */
	const char *dimension; /* whose coordinate differs, or NULL */
	GPtrArray *axes;       /* of that name: a ZfJoinedAxis for each group that has one */
	GHashTable *axis_of;   /* by each store's array */
	GHashTable *taken;     /* arrays that are shown as they are, to their new groups */
} Joiner;

static void clear_joiner(Joiner *joiner)
{
	ZF_EACH (ZfJoinedStore, store, joiner->stores)
		g_clear_pointer(&store->roles, g_hash_table_destroy);
	g_ptr_array_unref(joiner->variables);
	g_hash_table_destroy(joiner->omitted);
	g_ptr_array_unref(joiner->axes);
	g_hash_table_destroy(joiner->axis_of);
	g_hash_table_destroy(joiner->taken);
	g_clear_pointer(&joiner->dataset, zf_dataset_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Joiner, clear_joiner)

static const ZfVariableCopy *first_of(const GPtrArray *copies)
{
	return copies->pdata[0];
}

/* What one store cannot show would be a gap where there are values, so none shows it. */
static void gather_omissions(Joiner *joiner, const ZfJoinedStore *store)
{
	ZF_EACH (char, line, store->dataset->omissions) {
		const char *end = strstr(line, ZF_LEFT_OUT);

		if (g_hash_table_add(joiner->omitted, g_strndup(line, end - line)))
			zf_add_printf(joiner->dataset->omissions, "%s, in %s", line, store->name);
	}
}

static void add_copy(Joiner *joiner, GHashTable *by_label, ZfVariableCopy copy)
{
	g_autofree char *label = zf_array_label(copy.array);
	GPtrArray *copies = g_hash_table_lookup(by_label, label);

	if (g_hash_table_contains(joiner->omitted, label))
		return;
	if (!copies) {
		copies = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(joiner->variables, copies);
		g_hash_table_insert(by_label, g_steal_pointer(&label), copies);
	}
	copy.role = g_hash_table_lookup(copy.store->roles, copy.array);
	copy.fill = joiner->options->fill;
	g_ptr_array_add(copies, g_memdup2(&copy, sizeof copy));
}

static void gather_variables(Joiner *joiner)
{
	g_autoptr(GHashTable) by_label =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_ptr_array_set_size(joiner->variables, 0);
	ZF_EACH (ZfJoinedStore, store, joiner->stores)
		ZF_EACH (ZfGroup, group, store->dataset->groups)
			ZF_EACH (ZfArray, array, group->arrays)
				add_copy(joiner, by_label,
				         (ZfVariableCopy){
				                 .store = store, .group = group, .array = array });
}

/* What else lies along time is most likely joined, and then not read here. */
static bool is_prefetched(const GPtrArray *copies)
{
	return zf_is_compared(copies) && (first_of(copies)->role->time == ZF_NO_AXIS ||
	                                  zf_array_is_axis(first_of(copies)->array));
}

static void prefetch_compared(const Joiner *joiner)
{
	ZF_EACH (GPtrArray, copies, joiner->variables)
		for (guint i = 0; is_prefetched(copies) && i < copies->len; i++)
			joiner->values->prefetch(joiner->values->context,
			                         ((ZfVariableCopy *)copies->pdata[i])->array);
}

/* Equal values may do without units. Those that are put end to end may not. */
static bool check_units_are_stated(const GPtrArray *copies, GError **error)
{
	const ZfVariableCopy *first = first_of(copies);

	ZF_EACH (ZfVariableCopy, copy, copies)
		if (!zf_type_is_time(copy->array->type) && !zf_type_is_time(first->array->type) &&
		    !zf_array_text(copy->array, "units") != !zf_array_text(first->array, "units"))
			return zf_fail_to_join(
			        first->store, copy->store, error,
			        "the coordinate %s differs, and has units in only one",
			        first->array->name);
	return true;
}

static bool add_axis(Joiner *joiner, const GPtrArray *copies, GError **error)
{
	ZfJoinedAxis *axis =
	        check_units_are_stated(copies, error)
	                ? zf_joined_axis_new(copies, joiner->values, joiner->dataset->notes, error)
	                : NULL;

	if (!axis)
		return false;
	g_ptr_array_add(joiner->axes, axis);
	joiner->dimension = first_of(copies)->array->name;
	ZF_EACH (ZfVariableCopy, copy, copies) {
		g_hash_table_insert(joiner->axis_of, copy->array, axis);
		if (joiner->axes->len == 1 && g_hash_table_contains(axis->starts, copy->array))
			copy->store->place =
			        GPOINTER_TO_SIZE(g_hash_table_lookup(axis->starts, copy->array));
	}
	return true;
}

static bool compare_axis(Joiner *joiner, const GPtrArray *copies, GError **error)
{
	const ZfVariableCopy *first = first_of(copies), *other;
	const char *name = first->array->name;

	if (!zf_check_all_alike(copies, 0, error) ||
	    !zf_find_differing(copies, joiner->values, &other, error))
		return false;
	if (other && joiner->options->stack)
		return zf_fail_to_join(first->store, other->store, error,
		                       "the coordinate %s differs, and --stack needs equal ones",
		                       name);
	if (other && joiner->dimension && !zf_is(joiner->dimension, name))
		return zf_fail_to_join(
		        first->store, other->store, error,
		        "the coordinate %s differs, and the stores are joined along %s", name,
		        joiner->dimension);
	return !other || add_axis(joiner, copies, error);
}

/* Time goes first, so that it is another coordinate that a message blames. */
static bool find_dimension(Joiner *joiner, GError **error)
{
	for (int wants_time = 1; wants_time >= 0; wants_time--)
		ZF_EACH (GPtrArray, copies, joiner->variables)
			if (copies->len > 1 && zf_array_is_axis(first_of(copies)->array) &&
			    (first_of(copies)->role->time == 0) == wants_time &&
			    !compare_axis(joiner, copies, error))
				return false;
	return true;
}

static int compare_places(const void *a, const void *b)
{
	uint64_t one = (*(ZfJoinedStore *const *)a)->place,
	         other = (*(ZfJoinedStore *const *)b)->place;

	return (one > other) - (one < other);
}

static int compare_labels(const void *a, const void *b)
{
	return strverscmp((*(ZfJoinedStore *const *)a)->label, (*(ZfJoinedStore *const *)b)->label);
}

/* As a store of one step has its time. */
static bool have_scalar(const Joiner *joiner, const char *name)
{
	ZF_EACH (ZfJoinedStore, store, joiner->stores) {
		const ZfArray *array = zf_group_find(store->dataset->root, name);

		if (!array || array->rank > 0)
			return false;
	}
	return true;
}

static bool add_labels(Joiner *joiner, GError **error)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	const char *name = joiner->options->stack;
	const ZfJoinedStore *before = NULL;
	bool has_coordinate = have_scalar(joiner, name);

	ZF_EACH (ZfJoinedStore, store, joiner->stores) {
		if (!has_coordinate && before && zf_is(before->label, store->label))
			return zf_fail_to_join(
			        before, store, error,
			        "both would have the label \"%s\"; name them by a pattern",
			        store->label);
		if (zf_check_dimension(store->dataset, name, NULL) ||
		    (!has_coordinate && zf_group_find(store->dataset->root, name)))
			return zf_fail(error, USAGE,
			               "--stack: %s has a \"%s\" already; choose another name",
			               store->name, name);
		store->place = labels->len;
		g_ptr_array_add(labels, (void *)store->label);
		before = store;
	}
	if (!has_coordinate)
		g_ptr_array_add(joiner->dataset->root->arrays, zf_labels_new(name, labels));
	return true;
}

/* Returns a table of them by path. Each has the attributes of the first store that has it. */
static GHashTable *add_groups(Joiner *joiner, GError **error)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal),
	                      givers = g_hash_table_new(NULL, NULL);
	ZfDataset *dataset = joiner->dataset;

	ZF_EACH (ZfJoinedStore, store, joiner->stores) {
		ZF_EACH (ZfGroup, own, store->dataset->groups) {
			ZfGroup *group = g_hash_table_lookup(groups, own->path);

			if (group &&
			    !zf_check_same_meaning(g_hash_table_lookup(givers, group), &group->node,
			                           store, &own->node,
			                           own->parent ? own->name : "the root", error))
				return NULL;
			if (group)
				continue;
			group = own->parent
			                ? zf_dataset_add_group(
			                          dataset,
			                          g_hash_table_lookup(groups, own->parent->path),
			                          own->name)
			                : dataset->root;
			group->node = own->node;
			g_hash_table_insert(groups, group->path, group);
			g_hash_table_insert(givers, group, store);
		}
		dataset->hierarchy->modified =
		        MAX(dataset->hierarchy->modified, store->dataset->hierarchy->modified);
	}
	dataset->hierarchy->format =
	        ((ZfJoinedStore *)joiner->stores->pdata[0])->dataset->hierarchy->format;
	return g_steal_pointer(&groups);
}

static int compare_starts(const void *a, const void *b)
{
	uint64_t one = ((const ZfPlacedCopy *)a)->start, other = ((const ZfPlacedCopy *)b)->start;

	return (one > other) - (one < other);
}

static size_t joined_axis_of(const Joiner *joiner, const ZfArray *array)
{
	for (size_t d = 0; joiner->dimension && d < array->rank; d++)
		if (zf_is(array->dimensions[d], joiner->dimension))
			return d;
	return ZF_NO_AXIS;
}

/* Places none if the variable lacks the dimension, or its group has an equal one of its own. */
static bool place_by_coordinate(const Joiner *joiner, const GPtrArray *copies, ZfJoinLayout *layout,
                                GError **error)
{
	ZF_EACH (ZfVariableCopy, copy, copies) {
		size_t d = joined_axis_of(joiner, copy->array);
		const ZfArray *own =
		        d == ZF_NO_AXIS ? NULL : zf_group_find_axis(copy->group, copy->array, d);
		const ZfJoinedAxis *axis = g_hash_table_lookup(joiner->axis_of, own);

		if (d != ZF_NO_AXIS && !own)
			return zf_fail(
			        error, FAILED,
			        "%s cannot be joined with the others: %s has no coordinate %s of its length",
			        copy->store->name, copy->array->name, joiner->dimension);
		if (!axis || copy->array->shape[d] == 0)
			continue;
		layout->axis = d;
		layout->length = axis->length;
		g_array_append_vals(layout->placed,
		                    &(ZfPlacedCopy){ copy, GPOINTER_TO_SIZE(g_hash_table_lookup(
		                                                   axis->starts, own)) },
		                    1);
	}
	g_array_sort(layout->placed, compare_starts);
	return layout->placed->len == 0 || zf_check_all_alike(copies, layout->axis, error);
}

static void place_in_stack(const Joiner *joiner, const GPtrArray *copies, ZfJoinLayout *layout)
{
	layout->stacked = joiner->options->stack;
	layout->length = joiner->stores->len;
	ZF_EACH (ZfVariableCopy, copy, copies)
		g_array_append_vals(layout->placed, &(ZfPlacedCopy){ copy, copy->store->place }, 1);
}

static void take_first(Joiner *joiner, const GPtrArray *copies, ZfGroup *group)
{
	const ZfVariableCopy *first = first_of(copies);
	g_autofree char *label = zf_array_label(first->array);

	g_hash_table_insert(joiner->taken, first->array, group);
	zf_keep_units_of_bounds(first->array, first->role, joiner->dataset);
	if (copies->len > 1 && !zf_is_compared(copies))
		zf_add_printf(joiner->dataset->notes,
		              "%s: is taken from %s, the first store that has it", label,
		              first->store->name);
}

static void leave_out(Joiner *joiner, const ZfVariableCopy *one, const ZfVariableCopy *other)
{
	g_autofree char *label = zf_array_label(one->array);

	zf_add_printf(joiner->dataset->omissions, "%s" ZF_LEFT_OUT "it differs between %s and %s",
	              label, one->store->name, other->store->name);
}

static bool add_variable(Joiner *joiner, const GPtrArray *copies, ZfGroup *group, GError **error)
{
	g_autoptr(GArray) placed = g_array_new(false, false, sizeof(ZfPlacedCopy));
	ZfJoinLayout layout = { .placed = placed };
	const ZfVariableCopy *first = first_of(copies), *differing = NULL;
	const char *stack = joiner->options->stack;

	if (!place_by_coordinate(joiner, copies, &layout, error) ||
	    (placed->len == 0 &&
	     !zf_check_repeated(copies, joiner->options, joiner->dimension != NULL, joiner->values,
	                        &differing, error)))
		return false;
	if (stack && (differing || zf_copy_is_data(first) || zf_is(stack, first->array->name)))
		place_in_stack(joiner, copies, &layout);
	if (placed->len == 0 && differing)
		leave_out(joiner, first, differing);
	else if (placed->len == 0)
		take_first(joiner, copies, group);
	if (placed->len == 0)
		return true;

	ZfArray *joined = zf_join_variable(joiner->dataset, &layout, error);

	if (joined)
		g_ptr_array_add(group->arrays, joined);
	return joined != NULL;
}

static void move_taken(const Joiner *joiner, ZfGroup *from)
{
	for (guint i = from->arrays->len; i-- > 0;) {
		ZfGroup *to = g_hash_table_lookup(joiner->taken, from->arrays->pdata[i]);

		if (to)
			g_ptr_array_add(to->arrays, g_ptr_array_steal_index_fast(from->arrays, i));
	}
}

static bool put_in_order(Joiner *joiner, GError **error)
{
	ZF_EACH (ZfJoinedStore, store, joiner->stores) {
		store->roles = zf_roles_new(store->dataset, joiner->options->time_dimension);
		store->place = UINT64_MAX;
		gather_omissions(joiner, store);
	}
	if (joiner->options->stack)
		g_ptr_array_sort(joiner->stores, compare_labels);
	gather_variables(joiner);
	prefetch_compared(joiner);
	if ((joiner->options->stack && !add_labels(joiner, error)) ||
	    !find_dimension(joiner, error))
		return false;
	g_ptr_array_sort(joiner->stores, compare_places);
	gather_variables(joiner);
	return true;
}

ZfDataset *zf_join(GPtrArray *stores, const ZfJoinOptions *options, const ZfValues *values,
                   GError **error)
{
	g_auto(Joiner) joiner = {
		.stores = stores,
		.options = options,
		.values = values,
		.dataset = zf_dataset_new(zf_hierarchy_new()),
		.variables = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
		.omitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.axes = g_ptr_array_new_with_free_func(zf_joined_axis_free),
		.axis_of = g_hash_table_new(NULL, NULL),
		.taken = g_hash_table_new(NULL, NULL),
	};
	g_autoptr(GHashTable) groups =
	        put_in_order(&joiner, error) ? add_groups(&joiner, error) : NULL;

	if (!groups)
		return NULL;
	ZF_EACH (GPtrArray, copies, joiner.variables)
		if (!add_variable(&joiner, copies,
		                  g_hash_table_lookup(groups, first_of(copies)->group->path),
		                  error))
			return NULL;
	ZF_EACH (ZfJoinedStore, store, stores)
		ZF_EACH (ZfGroup, group, store->dataset->groups)
			move_taken(&joiner, group);
	zf_dataset_sort(joiner.dataset);
	return g_steal_pointer(&joiner.dataset);
}
