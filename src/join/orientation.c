#include "zarrfs/join/orientation.h"

#include "zarrfs/array/joined.h"
#include "zarrfs/array/part.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/join/compare.h"
#include "zarrfs/join/contents.h"

typedef struct {
	const ZfJoiner *joiner;
	GHashTable *reversed; /* the arrays of the axes that run against the first store's */
	GHashTable *models;   /* by each array, the one whose order of dimensions it is to have */
} Differences;

/* 1 if it ascends from end to end, -1 if it descends, and otherwise 0. */
static bool find_direction(const ZfVariableCopy *copy, const ZfValues *values, int *direction,
                           GError **error)
{
	const ZfArray *axis = copy->array;

	*direction = 0;
	if (!zf_array_is_axis(axis) || axis->shape[0] < 2 || zf_holds_text(axis) ||
	    axis->type.kind == ZF_COMPLEX)
		return true;

	g_autoptr(GArray) segments = zf_segments_new();

	zf_segments_add(segments, 0, axis->shape[0] - 1, 2);

	g_autoptr(ZfIndices) indices = zf_indices_new(segments);
	ZfArray *part = zf_part_new(axis);

	zf_part_set_indices(part, 0, indices, false);

	g_autoptr(ZfContents) ends = zf_contents_load(copy, part, values, error);
	ZfNumber change = ends ? zf_contents_number(ends, 1) - zf_contents_number(ends, 0) : 0;

	zf_array_free(part);
	*direction = (change > 0) - (change < 0);
	return ends != NULL;
}

static bool find_reversed(Differences *differences, const GPtrArray *copies, GError **error)
{
	const ZfValues *values = differences->joiner->values;
	int first = 0, own;

	for (guint n = 0; n < copies->len; n++) {
		const ZfVariableCopy *copy = copies->pdata[n];

		zf_prefetch_beyond(copies, n, values);
		if (!find_direction(copy, values, &own, error))
			return false;
		if (own * first < 0)
			g_hash_table_add(differences->reversed, copy->array);
		first = first ? first : own;
	}
	return true;
}

/* The first with the most dimensions, since a store of one step may lack one. */
static void find_model(Differences *differences, const GPtrArray *copies)
{
	const ZfArray *model = zf_first_copy(copies)->array;

	ZF_EACH (ZfVariableCopy, copy, copies)
		model = copy->array->rank > model->rank ? copy->array : model;
	ZF_EACH (ZfVariableCopy, copy, copies)
		g_hash_table_insert(differences->models, copy->array, (void *)model);
}

/* False unless each of its dimensions has a name of its own, which the model has too. */
static bool order_like(const ZfArray *array, const ZfArray *model, uint8_t *axes)
{
	size_t count = 0;

	for (size_t d = 0; model && d < model->rank; d++) {
		size_t own = zf_find_dimension(array, model->dimensions[d]);

		if (own != ZF_NO_AXIS && !memchr(axes, (int)own, count))
			axes[count++] = own;
	}
	return count == array->rank;
}

/* Whether the array is to be shown otherwise than it is stored. */
static bool find_orientation(const Differences *differences, const ZfGroup *group,
                             const ZfArray *array, ZfOrientation *orientation)
{
	bool is_ordered = order_like(array, g_hash_table_lookup(differences->models, array),
	                             orientation->axes);
	bool differs = false;

	for (size_t d = 0; d < array->rank; d++) {
		orientation->axes[d] = is_ordered ? orientation->axes[d] : d;
		orientation->is_reversed[d] = g_hash_table_contains(
		        differences->reversed,
		        zf_group_find_axis(group, array, orientation->axes[d]));
		differs |= orientation->axes[d] != d || orientation->is_reversed[d];
	}
	return differs && zf_array_size(array) > 0;
}

static GPtrArray *find_reversed_axes(const Differences *differences, const ZfDataset *dataset)
{
	GPtrArray *axes = zf_dataset_arrays(dataset);

	for (guint i = axes->len; i-- > 0;)
		if (!g_hash_table_contains(differences->reversed, axes->pdata[i]))
			g_ptr_array_remove_index_fast(axes, i);
	return axes;
}

/*
 * Whether something in the array may count along one of the axes and cannot be reversed with it:
 * the indices of gathered or ragged data, or a dimension with no coordinate, such as a staggered
 * one.
 */
static bool may_depend_on(const GPtrArray *axes, const ZfJoinedStore *store, const ZfGroup *group,
                          const ZfArray *array)
{
	const ZfRole *role = g_hash_table_lookup(store->roles, array);
	size_t rank = array->rank - (role->bounded && array->rank > 0);

	ZF_EACH (ZfArray, axis, axes) {
		if (zf_array_attribute(array, "compress") ||
		    zf_array_attribute(array, "instance_dimension") ||
		    zf_array_attribute(array, "sample_dimension"))
			return true;
		for (size_t d = 0; d < rank; d++)
			if (!zf_group_find_axis(group, array, d) &&
			    array->shape[d] + 1 >= axis->shape[0] &&
			    array->shape[d] <= axis->shape[0] + 1)
				return true;
	}
	return false;
}

/* A transform goes by the stored rows and columns. */
static bool can_reorient(const Differences *differences, const ZfJoinedStore *store)
{
	g_autoptr(GPtrArray) axes = find_reversed_axes(differences, store->dataset);
	ZfGeoreferences *known = zf_georeferences_new();
	bool can = true;

	ZF_EACH (ZfGroup, group, store->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfRaster raster = { 0 };
			const char *crs;

			zf_georeference_find(known, group, array, &raster, &crs);
			can &= !raster.has_transform && !may_depend_on(axes, store, group, array);
		}
	zf_georeferences_free(known);
	return can;
}

typedef struct {
	void **slot; /* in its group */
	ZfOrientation orientation;
} Change;

/* All are found before any is made, since an axis is known by its stored array. */
static GArray *find_changes(const Differences *differences, const ZfDataset *dataset)
{
	GArray *changes = g_array_new(false, false, sizeof(Change));

	ZF_EACH (ZfGroup, group, dataset->groups)
		for (guint i = 0; i < group->arrays->len; i++) {
			Change change = { .slot = &group->arrays->pdata[i] };

			if (find_orientation(differences, group, *change.slot, &change.orientation))
				g_array_append_val(changes, change);
		}
	return changes;
}

static void reorient(const Differences *differences, ZfJoinedStore *store)
{
	g_autoptr(GArray) changes = find_changes(differences, store->dataset);

	if (changes->len == 0 || !can_reorient(differences, store))
		return;
	for (guint i = 0; i < changes->len; i++) {
		const Change *change = &g_array_index(changes, Change, i);

		g_ptr_array_add(store->dataset->retired, *change->slot);
		*change->slot = zf_reoriented_new(*change->slot, &change->orientation);
	}
	g_clear_pointer(&store->roles, g_hash_table_destroy);
	zf_add_printf(
	        differences->joiner->dataset->notes,
	        "%s: has an axis reversed or its dimensions reordered, to match the first store",
	        store->name);
}

/* Nothing would tell which way a store runs that has the dimension and not its axis. */
static bool has_axes(const ZfJoiner *joiner, const GPtrArray *copies)
{
	const char *name = NULL;
	guint having = 0;

	ZF_EACH (ZfVariableCopy, copy, copies)
		name = zf_array_is_axis(copy->array) ? copy->array->name : name;
	if (!name || copies->len == 1)
		return false;
	if (copies->len < joiner->stores->len)
		ZF_EACH (ZfJoinedStore, store, joiner->stores)
			having += zf_check_dimension(store->dataset, name, NULL);
	return having <= copies->len;
}

bool zf_orient_alike(const ZfJoiner *joiner, const GPtrArray *variables, GError **error)
{
	g_autoptr(GHashTable) reversed = g_hash_table_new(NULL, NULL),
	                      models = g_hash_table_new(NULL, NULL);
	Differences differences = { .joiner = joiner, .reversed = reversed, .models = models };

	ZF_EACH (GPtrArray, copies, variables) {
		find_model(&differences, copies);
		if (has_axes(joiner, copies))
			zf_prefetch_compared(copies, joiner->values);
	}
	ZF_EACH (GPtrArray, copies, variables)
		if (has_axes(joiner, copies) && !find_reversed(&differences, copies, error))
			return false;
	ZF_EACH (ZfJoinedStore, store, joiner->stores)
		reorient(&differences, store);
	return true;
}
