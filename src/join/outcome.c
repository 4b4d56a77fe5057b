#include "zarrfs/join/outcome.h"

#include <inttypes.h>

#include "zarrfs/array/part.h"
#include "zarrfs/join/cells.h"
#include "zarrfs/join/compare.h"

#define CHOOSE "--overlap first or last says which wins"

static bool leave_out(const ZfJoiner *joiner, ZfJoinedVariable *variable, const ZfJoinInput *one,
                      const ZfJoinInput *other)
{
	g_autofree char *cause = g_strdup_printf("it differs between %s and %s", one->store->name,
	                                         other->store->name);

	zf_dataset_note_omission(joiner->dataset, one->label, cause);
	variable->outcome = ZF_OMITTED;
	return true;
}

static bool keep_the_winner(const ZfJoiner *joiner, ZfJoinedVariable *variable)
{
	ZF_EACH (ZfJoinInput, input, variable->inputs)
		if (zf_store_wins(input->store, variable->kept->store, joiner->options->overlap))
			variable->kept = input;
	variable->outcome = ZF_KEPT;
	return true;
}

static bool can_gain_dimension(const ZfJoinLayout *layout)
{
	return layout->placed->len > 0 && !layout->unplaced;
}

static bool is_at_every_step(const ZfJoinLayout *layout)
{
	uint64_t end = 0;

	for (guint i = 0; i < layout->placed->len && zf_placed_at(layout, i)->start <= end; i++)
		end = MAX(end, zf_placed_at(layout, i)->start + zf_placed_at(layout, i)->count);
	return end == layout->length;
}

/*
 * Two members or two hours are not the same field, even where a sample of them is. Only beside data
 * that has the dimension may a field of one step be static, if every step can be shown to have it.
 */
static bool always_gains_dimension(const ZfJoiner *joiner, const ZfJoinedVariable *variable)
{
	const ZfJoinInput *first = zf_first_input(variable->inputs);
	const ZfJoinLayout *layout = &variable->layout;
	const char *stack = joiner->options->stack;

	if (!can_gain_dimension(layout))
		return false;
	if (layout->is_absorbed ||
	    (stack && (zf_is(first->array->name, stack) ||
	               (first->array->rank == 0 && zf_input_is_data(first)))))
		return true;
	if (!zf_input_is_data(first) || zf_input_identifies_cells(first) ||
	    zf_input_labels_cells(first))
		return false;

	bool may_be_static = zf_is_compared_whole(first) && is_at_every_step(layout);

	for (guint i = 0; !stack && i < layout->placed->len; i++) {
		const ZfPlacedInput *placed = zf_placed_at(layout, i);

		if (placed->steps == 1 &&
		    (!may_be_static ||
		     zf_input_outranks_data_along(placed->input, layout->dimension)))
			return true;
	}
	return stack != NULL;
}

static const ZfJoinInput *find_unlike(const ZfJoinedVariable *variable)
{
	const ZfJoinLayout *layout = &variable->layout;

	ZF_EACH (ZfJoinInput, input, variable->inputs)
		if (!zf_check_alike(variable->kept, input, layout->along ? layout->dimension : NULL,
		                    NULL))
			return input;
	return NULL;
}

static bool settle_equal_coordinates(const ZfJoiner *joiner, ZfJoinedVariable *variable,
                                     GError **error)
{
	const ZfJoinInput *first = variable->inputs->pdata[0], *second = variable->inputs->pdata[1];

	if (joiner->options->overlap != ZF_OVERLAP_IS_REFUSED)
		return keep_the_winner(joiner, variable);
	return zf_fail_to_join(
	        first->store, second->store, error,
	        "they overlap, since both have %s and the coordinates of its dimensions are equal; --stack would put them side by side, by a scalar coordinate if you name one; {time:FORMAT} in a pattern dates them by their names; and " CHOOSE,
	        first->label);
}

bool zf_begin_to_decide(const ZfJoiner *joiner, ZfJoinedVariable *variable, GError **error)
{
	const ZfJoinInput *first = zf_first_input(variable->inputs);
	const ZfJoinLayout *layout = &variable->layout;

	variable->kept = first;
	if (first->role->bounded && find_unlike(variable))
		return leave_out(joiner, variable, first, find_unlike(variable));
	if (!zf_check_all_alike(variable->inputs, layout->along ? layout->dimension : NULL, error))
		return false;
	if (layout->along && layout->unplaced)
		return zf_fail_to_join(layout->along->store, layout->unplaced->store, error,
		                       "%s does not have the same coordinate %s in both",
		                       first->array->name, layout->dimension);
	if (layout->along || always_gains_dimension(joiner, variable))
		variable->outcome = ZF_JOINED;
	else if (variable->inputs->len == 1 || zf_array_is_axis(first->array) ||
	         zf_input_is_grid_mapping(first))
		variable->outcome = ZF_KEPT;
	else if (!layout->dimension && zf_input_is_main_variable(first))
		return settle_equal_coordinates(joiner, variable, error);
	else
		zf_prefetch_compared(variable->inputs, joiner->values);
	return true;
}

/* The height of the wind is not that of the temperature, whichever store comes first. */
static bool has_winner(const ZfJoiner *joiner, const ZfJoinInput *one, const ZfJoinInput *other)
{
	return joiner->options->overlap != ZF_OVERLAP_IS_REFUSED &&
	       (zf_input_is_data(one) || zf_share_a_main_variable(one, other));
}

static bool has_time_axis(const ZfJoinInput *input)
{
	ZF_EACH (ZfArray, array, input->group->arrays)
		if (((const ZfRole *)g_hash_table_lookup(input->store->roles, array))->time !=
		    ZF_NO_AXIS)
			return true;
	return false;
}

/* One variable at two levels, or at two times that no dimension counts. */
static bool is_other_slice(const ZfJoinedVariable *variable, const ZfJoinInput *one,
                           const ZfJoinInput *other)
{
	return one->array->rank == 0 &&
	       (zf_input_is_level(one) || (!variable->layout.dimension &&
	                                   zf_holds_times(one->array) && !has_time_axis(one))) &&
	       zf_share_a_main_variable(one, other);
}

/* Of two inputs that differ. A stack may well be one of stations or of levels. */
static bool check_same_cells(const ZfJoiner *joiner, const ZfJoinedVariable *variable,
                             const ZfJoinInput *one, const ZfJoinInput *other, GError **error)
{
	bool is_in_cells;

	if (joiner->options->stack && one->array->rank == 0)
		return true;
	if (!zf_difference_is_in_cells(one, other, joiner->values, &is_in_cells, error))
		return false;
	return !(is_in_cells || is_other_slice(variable, one, other)) ||
	       zf_fail_to_join(one->store, other->store, error,
	                       "the coordinate %s differs, so they do not have the same cells",
	                       one->label);
}

/*
 * The first two that differ say nothing of the rest: they may be the heights of two variables, or a
 * list that one store has revised and a later one reordered.
 */
static bool check_all_cells(const ZfJoiner *joiner, const ZfJoinedVariable *variable,
                            GError **error)
{
	const GPtrArray *inputs = variable->inputs;
	bool is_level = zf_input_is_level(zf_first_input(inputs));

	for (guint n = 1; n < inputs->len; n++) {
		g_autoptr(GPtrArray) pair = g_ptr_array_new();
		const ZfJoinInput *other;
		guint before = n - 1;

		while (is_level && before > 0 &&
		       !zf_share_a_main_variable(inputs->pdata[n], inputs->pdata[before]))
			before--;
		g_ptr_array_add(pair, inputs->pdata[before]);
		g_ptr_array_add(pair, inputs->pdata[n]);
		if (!zf_find_differing(pair, joiner->values, &other, error) ||
		    (other && !check_same_cells(joiner, variable, pair->pdata[0], other, error)))
			return false;
	}
	return true;
}

/* Of two inputs that differ, where the dataset has room for only one. */
static bool settle_clash(const ZfJoiner *joiner, ZfJoinedVariable *variable, const ZfJoinInput *one,
                         const ZfJoinInput *other, GError **error)
{
	if (one->role->is_coordinate || one->array->rank == 0)
		return leave_out(joiner, variable, one, other);
	return zf_fail_to_join(one->store, other->store, error,
	                       "%s differs, and no dimension tells the two apart; " CHOOSE,
	                       one->label);
}

static ZfArray *cut(const ZfJoinLayout *layout, const ZfPlacedInput *placed, uint64_t from,
                    uint64_t to)
{
	ZfArray *part = zf_part_new(placed->input->array);

	if (!placed->is_repeated)
		zf_part_narrow(part, layout->axis, from - placed->start + placed->offset,
		               to - from);
	return part;
}

/* Where `later` begins inside `earlier`. */
static bool compare_overlap(const ZfJoiner *joiner, const ZfJoinLayout *layout,
                            const ZfPlacedInput *earlier, const ZfPlacedInput *later, bool *differs,
                            GError **error)
{
	uint64_t end = MIN(earlier->start + earlier->count, later->start + later->count);
	ZfJoinInput cuts[] = { *earlier->input, *later->input };
	g_autoptr(GPtrArray) pair = g_ptr_array_new();
	const ZfJoinInput *differing = &cuts[1];

	cuts[0].array = cut(layout, earlier, later->start, end);
	cuts[1].array = cut(layout, later, later->start, end);
	g_ptr_array_add(pair, &cuts[0]);
	g_ptr_array_add(pair, &cuts[1]);

	bool is_read = earlier->is_repeated != later->is_repeated ||
	               zf_find_differing(pair, joiner->values, &differing, error);

	zf_array_free(cuts[0].array);
	zf_array_free(cuts[1].array);
	*differs = differing != NULL;
	return is_read;
}

static bool refuse_overlap(const ZfJoinLayout *layout, const ZfPlacedInput *earlier,
                           const ZfPlacedInput *later, GError **error)
{
	return zf_fail_to_join(earlier->input->store, later->input->store, error,
	                       "they overlap, since both have %s at %" PRIu64
	                       " of the values of %s; " CHOOSE,
	                       later->input->label,
	                       MIN(earlier->start + earlier->count - later->start, later->count),
	                       layout->dimension);
}

/* Pairs of ZfPlacedInput that share steps, and of which the user has not chosen one. */
static GPtrArray *find_overlaps(const ZfJoiner *joiner, const ZfJoinLayout *layout)
{
	GPtrArray *pairs = g_ptr_array_new();
	const ZfPlacedInput *furthest = zf_placed_at(layout, 0);

	for (guint i = 1; i < layout->placed->len; i++) {
		const ZfPlacedInput *placed = zf_placed_at(layout, i);
		uint64_t end = furthest->start + furthest->count;

		if (placed->start < end && !has_winner(joiner, furthest->input, placed->input)) {
			g_ptr_array_add(pairs, (void *)furthest);
			g_ptr_array_add(pairs, (void *)placed);
		}
		if (placed->start + placed->count > end)
			furthest = placed;
	}
	return pairs;
}

/* Stores of different variables share their steps, and what else describes those. */
static bool check_overlaps(const ZfJoiner *joiner, ZfJoinedVariable *variable, bool is_data,
                           GError **error)
{
	const ZfJoinLayout *layout = &variable->layout;
	g_autoptr(GPtrArray) pairs = find_overlaps(joiner, layout);

	if (pairs->len > 0 && is_data)
		return refuse_overlap(layout, pairs->pdata[0], pairs->pdata[1], error);
	for (guint i = 0; i < pairs->len; i++) {
		const ZfJoinInput *input = ((const ZfPlacedInput *)pairs->pdata[i])->input;

		if (zf_is_compared_whole(input))
			joiner->values->prefetch(joiner->values->context, input->array);
	}
	for (guint i = 0; i < pairs->len; i += 2) {
		const ZfPlacedInput *one = pairs->pdata[i], *other = pairs->pdata[i + 1];
		bool differs;

		if (!compare_overlap(joiner, layout, one, other, &differs, error))
			return false;
		if (differs)
			return (one->input->role->bounded ||
			        check_same_cells(joiner, variable, one->input, other->input,
			                         error)) &&
			       settle_clash(joiner, variable, one->input, other->input, error);
	}
	return true;
}

static void remark_on_sample(const ZfJoiner *joiner, const ZfJoinInput *first)
{
	if (!zf_is_compared_whole(first))
		zf_add_printf(
		        zf_input_is_data(first) ? joiner->dataset->warnings
		                                : joiner->dataset->notes,
		        "%s: is large, so the stores are compared by a sample; that is equal, and the values are those of %s",
		        first->label, first->store->name);
}

static bool decide_by_values(const ZfJoiner *joiner, ZfJoinedVariable *variable, GError **error)
{
	const ZfJoinInput *first = zf_first_input(variable->inputs), *other;

	variable->outcome = ZF_KEPT;
	if (!zf_find_differing(variable->inputs, joiner->values, &other, error))
		return false;
	if (!other) {
		remark_on_sample(joiner, first);
		return true;
	}
	if (first->role->bounded)
		return leave_out(joiner, variable, first, other);
	if (!check_same_cells(joiner, variable, first, other, error) ||
	    ((zf_input_is_level(first) || first->array->rank == 1) &&
	     !check_all_cells(joiner, variable, error)))
		return false;
	if (!can_gain_dimension(&variable->layout))
		return has_winner(joiner, first, other)
		               ? keep_the_winner(joiner, variable)
		               : settle_clash(joiner, variable, first, other, error);
	variable->outcome = ZF_JOINED;
	if (!check_overlaps(joiner, variable, false, error))
		return false;
	if (variable->outcome == ZF_JOINED)
		zf_add_printf(joiner->dataset->notes,
		              "%s: differs between the stores, so it has gained the dimension %s",
		              first->label, variable->layout.dimension);
	return true;
}

/* Of data that gains the dimension whatever its values are. */
static bool check_order(const ZfJoiner *joiner, const ZfJoinedVariable *variable, GError **error)
{
	const ZfJoinInput *first = zf_first_input(variable->inputs), *other;
	bool has_axes;

	if (variable->layout.along || !zf_input_may_number_cells(first))
		return true;
	if (!zf_find_telling_axes(first, joiner->values, &has_axes, error))
		return false;
	if (has_axes)
		return true;
	zf_prefetch_compared(variable->inputs, joiner->values);
	return zf_find_differing(variable->inputs, joiner->values, &other, error) &&
	       (!other || check_all_cells(joiner, variable, error));
}

static void follow_coordinate(const ZfJoiner *joiner, ZfJoinedVariable *bounds)
{
	if (bounds->bounded->outcome == ZF_JOINED && can_gain_dimension(&bounds->layout)) {
		bounds->outcome = ZF_JOINED;
	} else if (bounds->bounded->outcome != ZF_KEPT) {
		zf_dataset_note_omission(joiner->dataset, bounds->kept->label,
		                         "its coordinate differs");
		bounds->outcome = ZF_OMITTED;
	}
}

static bool has_a_dimension_of(const ZfJoinedStore *store, const ZfJoinInput *input)
{
	ZF_EACH (ZfGroup, group, store->dataset->groups)
		for (guint i = 0; zf_is(group->path, input->group->path) && i < group->arrays->len;
		     i++)
			if (zf_find_dimension(group->arrays->pdata[i],
			                      input->array->dimensions[0]) != ZF_NO_AXIS)
				return true;
	return false;
}

/* Nothing can show that such a store has the same cells. A grid is often a store of its own. */
static void remark_on_absence(const ZfJoiner *joiner, const GPtrArray *inputs)
{
	const ZfJoinInput *first = zf_first_input(inputs);
	g_autoptr(GHashTable) having = g_hash_table_new(NULL, NULL);

	if (first->array->rank == 0 && first->role->is_coordinate &&
	    !zf_input_is_grid_mapping(first))
		zf_add_printf(joiner->dataset->notes, "%s: is in only some of the stores",
		              first->label);
	if (first->array->rank == 0 ||
	    !(zf_array_is_axis(first->array) ||
	      ((zf_input_identifies_cells(first) || zf_input_labels_cells(first)) &&
	       !zf_group_find_axis(first->group, first->array, 0))))
		return;
	ZF_EACH (ZfJoinInput, input, inputs)
		g_hash_table_add(having, input->store);
	ZF_EACH (ZfJoinedStore, store, joiner->stores)
		if (!g_hash_table_contains(having, store) && has_a_dimension_of(store, first)) {
			zf_add_printf(joiner->dataset->warnings,
			              "%s: is not in %s, which is taken to have the same cells",
			              first->label, store->name);
			return;
		}
}

bool zf_decide(const ZfJoiner *joiner, ZfJoinedVariable *variable, GError **error)
{
	const ZfJoinInput *first = zf_first_input(variable->inputs);

	if (variable->bounded && variable->outcome != ZF_OMITTED)
		follow_coordinate(joiner, variable);
	if (variable->outcome == ZF_JOINED)
		return zf_is(variable->layout.dimension, first->array->name) ||
		       (check_order(joiner, variable, error) &&
		        check_overlaps(joiner, variable, zf_input_is_data(first), error));
	if (variable->outcome == ZF_TO_BE_COMPARED && !decide_by_values(joiner, variable, error))
		return false;
	if (variable->outcome == ZF_KEPT && variable->inputs->len < joiner->stores->len)
		remark_on_absence(joiner, variable->inputs);
	return true;
}
