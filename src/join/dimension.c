#include "zarrfs/join/dimension.h"

#include "zarrfs/array/in_memory.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/join/axis.h"
#include "zarrfs/join/cells.h"
#include "zarrfs/join/compare.h"
#include "zarrfs/store/fields.h"

struct ZfJoinedDimension {
	ZfJoiner *joiner;
	const char *name;
	GPtrArray *axes;      /* of that name: a ZfJoinedAxis for each group that has one */
	GHashTable *axis_of;  /* by each store's array */
	GHashTable *absorbed; /* the arrays */
};

/* In the order in which axes are compared. The first that differs is the joined one. */
typedef enum { TIME_OF_DATA, NAMED_TIME, OTHER_TIME, NO_TIME, KINDS } Kind;

/* The first input that is an axis, or NULL. A store of one step may have it as a scalar. */
static const ZfJoinInput *find_axis(const GPtrArray *inputs)
{
	ZF_EACH (ZfJoinInput, input, inputs)
		if (inputs->len > 1 && zf_array_is_axis(input->array))
			return input;
	return NULL;
}

static bool is_alone_on_its_dimension(const ZfJoinInput *axis)
{
	ZF_EACH (ZfGroup, group, axis->store->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (array != axis->array &&
			    zf_find_dimension(array, axis->array->name) != ZF_NO_AXIS)
				return false;
	return true;
}

static Kind kind_of(const ZfJoinInput *axis)
{
	if (axis->role->time != 0)
		return NO_TIME;
	if (!is_alone_on_its_dimension(axis))
		return TIME_OF_DATA;
	return zf_is_time(axis->array->name, NULL) ||
	                       zf_is(zf_array_text(axis->array, "standard_name"), "time")
	               ? NAMED_TIME
	               : OTHER_TIME;
}

/* Equal values may do without units. Those that are put end to end may not. */
static bool check_units_are_stated(const GPtrArray *inputs, GError **error)
{
	const ZfJoinInput *first = zf_first_input(inputs);

	ZF_EACH (ZfJoinInput, input, inputs)
		if (!zf_type_is_time(input->array->type) && !zf_type_is_time(first->array->type) &&
		    !zf_array_text(input->array, "units") != !zf_array_text(first->array, "units"))
			return zf_fail_to_join(
			        first->store, input->store, error,
			        "the coordinate %s differs, and has units in only one",
			        first->array->name);
	return true;
}

static bool add_axis(ZfJoinedDimension *dimension, const GPtrArray *inputs, GError **error)
{
	const ZfJoiner *joiner = dimension->joiner;
	const ZfArray *first = zf_first_input(inputs)->array;
	ZfJoinedAxis *axis = check_units_are_stated(inputs, error)
	                             ? zf_joined_axis_new(inputs, joiner, error)
	                             : NULL;

	if (!axis)
		return false;
	g_ptr_array_add(dimension->axes, axis);
	dimension->name = first->name;
	dimension->joiner->is_mosaic = zf_horizontal_axis(first->name, first);
	ZF_EACH (ZfJoinInput, input, inputs) {
		const ZfIndices *indices = g_hash_table_lookup(axis->indices, input->array);

		g_hash_table_insert(dimension->axis_of, input->array, axis);
		if (dimension->axes->len == 1 && indices)
			input->store->place = zf_indices_at(indices, 0);
	}
	return true;
}

static bool absorb(ZfJoinedDimension *dimension, const GPtrArray *inputs)
{
	ZF_EACH (ZfJoinInput, input, inputs)
		if (!zf_array_is_axis(input->array) || input->array->shape[0] != 1 ||
		    !zf_holds_times(input->array) || !is_alone_on_its_dimension(input))
			return false;
	ZF_EACH (ZfJoinInput, input, inputs)
		g_hash_table_add(dimension->absorbed, input->array);
	return true;
}

static bool compare_axis(ZfJoinedDimension *dimension, const GPtrArray *inputs, GError **error)
{
	const ZfJoinInput *first = zf_first_input(inputs), *other;
	const char *name = first->array->name;

	if (!zf_check_all_alike(inputs, name, error) ||
	    !zf_find_differing(inputs, dimension->joiner->values, &other, error))
		return false;
	if (!other)
		return true;
	if (dimension->joiner->options->stack)
		return zf_fail_to_join(first->store, other->store, error,
		                       "the coordinate %s differs, and --stack needs equal ones",
		                       name);
	if (!dimension->name || zf_is(dimension->name, name))
		return add_axis(dimension, inputs, error);
	return absorb(dimension, inputs) ||
	       zf_fail_to_join(first->store, other->store, error,
	                       "the coordinate %s differs, and the stores are joined along %s",
	                       name, dimension->name);
}

/* As a store of one step has its time. */
static bool have_scalar(const GPtrArray *stores, const char *name)
{
	ZF_EACH (ZfJoinedStore, store, stores) {
		const ZfArray *array = zf_group_find(store->dataset->root, name);

		if (!array || array->rank > 0)
			return false;
	}
	return true;
}

static ZfArray *new_leads(ZfDataset *dataset, const GPtrArray *labels)
{
	cJSON *attributes = cJSON_CreateObject();
	ZfArray like = { .name = ZF_LEAD_DIMENSION,
		         .path = ZF_LEAD_DIMENSION "/",
		         .node.attributes = attributes,
		         .type = ZF_TYPE(FLOAT, 8),
		         .rank = 1,
		         .shape = { labels->len },
		         .dimensions = { ZF_LEAD_DIMENSION } };
	double *hours = g_new(double, labels->len);

	cJSON_AddStringToObject(attributes, "standard_name", "forecast_period");
	cJSON_AddStringToObject(attributes, "units", "hours");
	g_ptr_array_add(dataset->documents, attributes);
	for (guint i = 0; i < labels->len; i++)
		hours[i] = g_ascii_strtod(labels->pdata[i], NULL);
	return zf_in_memory_new(&like, hours);
}

/* It borrows the name. */
static ZfArray *new_labels(const char *name, const GPtrArray *labels)
{
	g_autofree char *path = g_strconcat(name, "/", NULL);
	ZfArray like = { .name = (char *)name,
		         .path = path,
		         .type = ZF_TYPE(STRING, sizeof(ZfText)),
		         .rank = 1,
		         .shape = { labels->len },
		         .dimensions = { name } };

	return zf_in_memory_new(&like,
	                        zf_texts_new((const char *const *)labels->pdata, labels->len));
}

static bool add_labels(const ZfJoiner *joiner, GError **error)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	const char *name = joiner->options->stack;
	const ZfJoinedStore *before = NULL;
	bool has_coordinate = have_scalar(joiner->stores, name);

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
		g_ptr_array_add(joiner->dataset->root->arrays,
		                joiner->options->has_leads ? new_leads(joiner->dataset, labels)
		                                           : new_labels(name, labels));
	return true;
}

ZfJoinedDimension *zf_joined_dimension_find(ZfJoiner *joiner, const GPtrArray *variables,
                                            GError **error)
{
	g_autoptr(ZfJoinedDimension) dimension = g_new(ZfJoinedDimension, 1);

	*dimension = (ZfJoinedDimension){
		.joiner = joiner,
		.name = joiner->options->stack,
		.axes = g_ptr_array_new_with_free_func(zf_joined_axis_free),
		.axis_of = g_hash_table_new(NULL, NULL),
		.absorbed = g_hash_table_new(NULL, NULL),
	};
	if (joiner->options->stack && !add_labels(joiner, error))
		return NULL;
	ZF_EACH (GPtrArray, inputs, variables)
		if (find_axis(inputs))
			zf_prefetch_compared(inputs, joiner->values);
	for (Kind kind = 0; kind < KINDS; kind++)
		ZF_EACH (GPtrArray, inputs, variables)
			if (find_axis(inputs) && kind_of(find_axis(inputs)) == kind &&
			    !compare_axis(dimension, inputs, error))
				return NULL;
	joiner->dataset->joined_along = dimension->name;
	return g_steal_pointer(&dimension);
}

void zf_joined_dimension_free(ZfJoinedDimension *dimension)
{
	g_ptr_array_unref(dimension->axes);
	g_hash_table_destroy(dimension->axis_of);
	g_hash_table_destroy(dimension->absorbed);
	g_free(dimension);
}

static void place_at(ZfJoinLayout *layout, ZfPlacedInput placed, const ZfIndices *indices)
{
	for (placed.steps = indices->length; placed.offset < placed.steps;
	     placed.offset += placed.count) {
		ZfSegment rest = zf_indices_from(indices, placed.offset);

		placed.start = rest.start;
		placed.count = rest.step == 1 ? rest.count : 1;
		g_array_append_val(layout->placed, placed);
	}
}

static void place_in_stack(const ZfJoiner *joiner, const GPtrArray *inputs, ZfJoinLayout *layout)
{
	layout->length = joiner->stores->len;
	ZF_EACH (ZfJoinInput, input, inputs) {
		g_autoptr(ZfIndices) step =
		        zf_indices_range(input->store->place, input->store->place + 1);

		place_at(layout, (ZfPlacedInput){ .input = input, .is_repeated = true }, step);
	}
}

/* `common` is the axis of the inputs before. One in a group may have an axis of its own. */
static bool place_by_coordinate(const ZfJoinedDimension *dimension, const ZfJoinInput *input,
                                const ZfJoinedAxis **common, ZfJoinLayout *layout, GError **error)
{
	size_t d = zf_find_dimension(input->array, dimension->name);
	const ZfArray *own = d == ZF_NO_AXIS ? zf_group_find_in_scope(input->group, dimension->name)
	                                     : zf_group_find_axis(input->group, input->array, d);
	const ZfJoinedAxis *axis = g_hash_table_lookup(dimension->axis_of, own);

	if (d != ZF_NO_AXIS && !own)
		return zf_fail(
		        error, FAILED,
		        "%s cannot be joined with the others: %s has no coordinate %s of its length",
		        input->store->name, input->array->name, dimension->name);
	if (!axis || (*common && axis != *common)) {
		layout->unplaced = layout->unplaced ? layout->unplaced : input;
		return true;
	}
	*common = axis;
	layout->length = axis->length;
	if (zf_array_size(own) == 0)
		return true;
	if (d != ZF_NO_AXIS && !layout->along) {
		layout->along = input;
		layout->rank = input->array->rank;
		layout->axis = d;
	}
	place_at(layout, (ZfPlacedInput){ .input = input, .is_repeated = d == ZF_NO_AXIS },
	         g_hash_table_lookup(axis->indices, own));
	return true;
}

static int compare_starts(const void *a, const void *b)
{
	return ZF_ORDER(((const ZfPlacedInput *)a)->start, ((const ZfPlacedInput *)b)->start);
}

/*
 * Daily means must not stand among hourly values, whichever store wins, and even if each is a store
 * that lacks the dimension. Static fields may alternate.
 */
static bool check_apart(const ZfJoinLayout *layout, GError **error)
{
	const ZfPlacedInput *before = NULL;

	for (guint i = 0; i < layout->placed->len; i++) {
		const ZfPlacedInput *placed = zf_placed_at(layout, i);
		bool interrupts = before && before->input != placed->input &&
		                  (before->offset + before->count < before->steps ||
		                   placed->start < before->start + before->count);

		if (interrupts &&
		    !(placed->is_repeated && (placed->steps > 1 || before->is_repeated)) &&
		    zf_input_is_data(placed->input))
			return zf_fail_to_join(
			        before->input->store, placed->input->store, error,
			        "both have %s, and their values of %s overlap without lining up",
			        placed->input->array->name, layout->dimension);
		before = placed;
	}
	return true;
}

bool zf_joined_dimension_place(const ZfJoinedDimension *dimension, const GPtrArray *inputs,
                               ZfJoinLayout *layout, GError **error)
{
	const ZfArray *first = zf_first_input(inputs)->array;
	const ZfJoinedAxis *common = NULL;
	bool is_absorbed = g_hash_table_contains(dimension->absorbed, first);

	*layout = (ZfJoinLayout){
		.dimension = dimension->name,
		.rank = first->rank + !is_absorbed,
		.is_absorbed = is_absorbed,
		.placed = g_array_new(false, false, sizeof(ZfPlacedInput)),
	};
	if (dimension->joiner->options->stack)
		place_in_stack(dimension->joiner, inputs, layout);
	for (guint i = 0; dimension->axes->len > 0 && i < inputs->len; i++)
		if (!place_by_coordinate(dimension, inputs->pdata[i], &common, layout, error))
			return false;
	g_array_sort(layout->placed, compare_starts);
	return !common || !common->is_interleaved || check_apart(layout, error);
}
