#include "zarrfs/join/orientation.h"

#include "zarrfs/array/joined.h"
#include "zarrfs/array/part.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/join/cells.h"
#include "zarrfs/join/compare.h"

typedef struct {
	const ZfJoiner *joiner;
	GHashTable *reversed; /* by each axis that runs against the first store's, its direction */
	GHashTable *turned; /* by such an axis, its bounds, if their two ends must change places */
	GHashTable *models; /* by each array, the one whose order of dimensions it is to have */
} Differences;

/*
 * Of the first row, which is all of an axis or one cell of bounds: 1 if it ascends from end to end,
 * -1 if it descends, and otherwise 0.
 */
static bool find_direction(const ZfJoinInput *input, const ZfValues *values, int *direction,
                           GError **error)
{
	const ZfArray *array = input->array;
	size_t last = array->rank - 1;

	*direction = 0;
	if (zf_array_size(array) < 2 || zf_type_is_text(array->type) ||
	    array->type.kind == ZF_COMPLEX)
		return true;

	g_autoptr(GArray) segments = zf_segments_new();

	zf_segments_add(segments, 0, array->shape[last] - 1, 2);

	g_autoptr(ZfIndices) indices = zf_indices_new(segments);
	g_autoptr(ZfArray) part = zf_part_new(array);

	zf_part_set_indices(part, last, indices, false);
	if (last > 0)
		zf_part_narrow(part, 0, 0, 1);

	g_autoptr(ZfContents) ends = zf_contents_load(input, part, values, error);
	ZfNumber change = ends ? zf_contents_number(ends, 1) - zf_contents_number(ends, 0) : 0;

	*direction = ZF_ORDER(change, 0);
	return ends != NULL;
}

static bool find_reversed(Differences *differences, const GPtrArray *inputs, GError **error)
{
	const ZfValues *values = differences->joiner->values;
	int first = 0, own;

	for (guint n = 0; n < inputs->len; n++) {
		const ZfJoinInput *input = inputs->pdata[n];

		zf_prefetch_beyond(inputs, n, values);
		if (!zf_array_is_axis(input->array))
			continue;
		if (!find_direction(input, values, &own, error))
			return false;
		if (own * first < 0)
			g_hash_table_insert(differences->reversed, input->array,
			                    GINT_TO_POINTER(own));
		first = first ? first : own;
	}
	return true;
}

static bool has_two_ends(const ZfJoinInput *input)
{
	return input->role->bounded && input->array->rank == 2 && input->array->shape[1] == 2;
}

/*
 * CF has the two ends of a cell in the order of its axis, and some writers always have the lower
 * first. They are to be as in a store that is not reversed, or if there is none, as CF has them.
 */
static bool find_turned(Differences *differences, const GPtrArray *inputs, GError **error)
{
	const ZfValues *values = differences->joiner->values;
	const ZfJoinInput *model = NULL;
	int usual = 0, own;

	ZF_EACH (ZfJoinInput, input, inputs)
		if (!model && has_two_ends(input) &&
		    !g_hash_table_contains(differences->reversed, input->role->bounded))
			model = input;
	ZF_EACH (ZfJoinInput, input, inputs) {
		int stored = GPOINTER_TO_INT(
		        g_hash_table_lookup(differences->reversed, input->role->bounded));

		if (stored == 0 || !has_two_ends(input))
			continue;
		if ((model && usual == 0 && !find_direction(model, values, &usual, error)) ||
		    !find_direction(input, values, &own, error))
			return false;
		if (own * (usual ? usual : -stored) < 0)
			g_hash_table_insert(differences->turned, (void *)input->role->bounded,
			                    input->array);
	}
	return true;
}

/* The terms of a formula have bounds too, which nothing declares. */
static bool is_turned(const Differences *differences, const ZfGroup *group, const ZfArray *array,
                      size_t d)
{
	const ZfArray *bounds =
	        array->rank == 2 ? g_hash_table_lookup(differences->turned,
	                                               zf_group_find_axis(group, array, 1 - d))
	                         : NULL;

	return bounds && array->shape[d] == 2 &&
	       g_strcmp0(array->dimensions[d], bounds->dimensions[1]) == 0;
}

/* The first with the most dimensions, since a store of one step may lack one. */
static void find_model(Differences *differences, const GPtrArray *inputs)
{
	const ZfArray *model = zf_first_input(inputs)->array;

	ZF_EACH (ZfJoinInput, input, inputs)
		model = input->array->rank > model->rank ? input->array : model;
	ZF_EACH (ZfJoinInput, input, inputs)
		g_hash_table_insert(differences->models, input->array, (void *)model);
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
		size_t own = is_ordered ? orientation->axes[d] : d;

		orientation->axes[d] = own;
		orientation->is_reversed[d] =
		        g_hash_table_contains(differences->reversed,
		                              zf_group_find_axis(group, array, own)) ||
		        is_turned(differences, group, array, own);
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

/* Those of gathered or ragged data, or of the corners of a mesh's cells. */
static bool holds_indices(const ZfArray *array)
{
	const char *role = zf_array_text(array, "cf_role");

	return zf_array_attribute(array, "compress") ||
	       zf_array_attribute(array, "instance_dimension") ||
	       zf_array_attribute(array, "sample_dimension") ||
	       (role && g_str_has_suffix(role, "_connectivity"));
}

static bool is_about_as_long(uint64_t length, const ZfArray *axis)
{
	return length + 1 >= axis->shape[0] && length <= axis->shape[0] + 1;
}

/*
 * Whether something in the array may count along one of the axes and cannot be reversed with it:
 * indices, or a dimension with no coordinate, such as a staggered one.
 */
static bool may_depend_on(const GPtrArray *axes, const ZfJoinInput *input)
{
	const ZfArray *array = input->array;
	size_t rank = array->rank - (input->role->bounded && array->rank > 0);

	ZF_EACH (ZfArray, axis, axes)
		for (size_t d = 0; d < rank; d++)
			if (!zf_group_find_axis(input->group, array, d) &&
			    is_about_as_long(array->shape[d], axis))
				return true;
	return axes->len > 0 && holds_indices(array);
}

/* No array has both a dimension and one that is staggered against it. */
static bool may_be_staggered(const GPtrArray *axes, const ZfJoinInput *other)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(other->store->dataset);

	ZF_EACH (ZfArray, axis, axes) {
		bool may_be = is_about_as_long(other->array->shape[0], axis);

		ZF_EACH (ZfArray, array, arrays)
			may_be &= zf_find_dimension(array, axis->name) == ZF_NO_AXIS ||
			          zf_find_dimension(array, other->array->name) == ZF_NO_AXIS;
		if (may_be)
			return true;
	}
	return false;
}

/*
 * A transform goes by the stored rows and columns. A staggered axis that only counts from 0 or 1
 * does so whichever way its store runs.
 */
static bool find_obstacle(const Differences *differences, ZfJoinedStore *store, bool *has_obstacle,
                          GError **error)
{
	g_autoptr(GPtrArray) axes = find_reversed_axes(differences, store->dataset);
	g_autoptr(GHashTable) known = zf_georeferences_new();
	bool is_read = true;

	*has_obstacle = false;
	ZF_EACH (ZfGroup, group, store->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfJoinInput input = { .store = store,
				              .group = group,
				              .array = array,
				              .role = g_hash_table_lookup(store->roles, array) };
			ZfRaster raster = { 0 };
			const char *crs;
			bool tells = true;

			if (is_read && zf_array_is_axis(array) &&
			    !g_hash_table_contains(differences->reversed, array) &&
			    may_be_staggered(axes, &input))
				is_read = zf_find_telling_axes(&input, differences->joiner->values,
				                               &tells, error);
			zf_georeference_find(known, group, array, &raster, &crs);
			*has_obstacle |=
			        raster.has_transform || !tells || may_depend_on(axes, &input);
		}
	return is_read;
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

static bool reorient(const Differences *differences, ZfJoinedStore *store, GError **error)
{
	g_autoptr(GArray) changes = find_changes(differences, store->dataset);
	bool stays = true;

	if (changes->len > 0 && !find_obstacle(differences, store, &stays, error))
		return false;
	if (stays)
		return true;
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
	return true;
}

/* Nothing would tell which way a store runs that has the dimension and not its axis. */
static bool has_axes(const ZfJoiner *joiner, const GPtrArray *inputs)
{
	const char *name = NULL;
	guint having = 0;

	ZF_EACH (ZfJoinInput, input, inputs)
		name = zf_array_is_axis(input->array) ? input->array->name : name;
	if (!name || inputs->len == 1)
		return false;
	if (inputs->len < joiner->stores->len)
		ZF_EACH (ZfJoinedStore, store, joiner->stores)
			having += zf_check_dimension(store->dataset, name, NULL);
	return having <= inputs->len;
}

bool zf_orient_alike(const ZfJoiner *joiner, const GPtrArray *variables, GError **error)
{
	g_autoptr(GHashTable) reversed = g_hash_table_new(NULL, NULL),
	                      turned = g_hash_table_new(NULL, NULL),
	                      models = g_hash_table_new(NULL, NULL);
	Differences differences = {
		.joiner = joiner, .reversed = reversed, .turned = turned, .models = models
	};

	ZF_EACH (GPtrArray, inputs, variables) {
		find_model(&differences, inputs);
		if (has_axes(joiner, inputs))
			zf_prefetch_compared(inputs, joiner->values);
	}
	ZF_EACH (GPtrArray, inputs, variables)
		if (has_axes(joiner, inputs) && !find_reversed(&differences, inputs, error))
			return false;
	ZF_EACH (GPtrArray, inputs, variables)
		if (!find_turned(&differences, inputs, error))
			return false;
	ZF_EACH (ZfJoinedStore, store, joiner->stores)
		if (!reorient(&differences, store, error))
			return false;
	return true;
}
