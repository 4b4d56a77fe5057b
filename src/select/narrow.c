/* Applies the steps of a selection to a subset, term by term. */
#include "zarrfs/select/subset.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/angles.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/longitudes.h"
#include "zarrfs/select/term_subject.h"

#define RANGE_FORM "DIMENSION=VALUE or DIMENSION=FROM..TO"

/* One term of `sel` or `near`, on one coordinate. */
typedef struct {
	ZfDataset *subset;
	ZfSearch *search;
	const ZfTerm *term;
	const ZfTermSubject *subject;
	bool is_nearest;
} Query;

/* A negative index counts from the end. */
static int64_t index_of(const char *text, int64_t length, int64_t otherwise)
{
	int64_t index = text ? g_ascii_strtoll(text, NULL, 10) : otherwise;

	return index < 0 ? index + length : index;
}

static bool add_indices(GArray *segments, const ZfItem *item, uint64_t length, GError **error)
{
	int64_t from = index_of(item->from, (int64_t)length, -INT64_MAX);
	int64_t to = item->is_single ? from : index_of(item->to, (int64_t)length, INT64_MAX - 1);
	uint64_t stride = index_of(item->stride, 0, 1);

	/* "100..-1" means "from 100 on", even where there is nothing. */
	bool is_reversed =
	        from > to && item->from && item->to && (*item->from == '-') == (*item->to == '-');
	int64_t low = MAX(is_reversed ? to : from, 0),
	        high = MIN((is_reversed ? from : to) + 1, (int64_t)length);

	if (low >= high)
		return zf_fail(error, USAGE,
		               "this selects nothing; the dimension has a length of %" PRIu64
		               ", and counts from 0",
		               length);
	zf_segments_add(segments, low, stride, zf_div_up(high - low, stride));
	return true;
}

/* A list may repeat indices, but the sizes of an array have been checked only as it is stored. */
static bool check_length(const GArray *segments, const ZfArray *array, size_t d, GError **error)
{
	uint64_t left = zf_array_stored_length(array, d);

	for (guint i = 0; i < segments->len; i++) {
		if (g_array_index(segments, ZfSegment, i).count > left)
			return zf_fail(
			        error, USAGE,
			        "this list repeats so much that it is longer than the dimension");
		left -= g_array_index(segments, ZfSegment, i).count;
	}
	return true;
}

static bool cut_by_index(ZfDataset *subset, const ZfTerm *term, GError **error)
{
	g_autofree char *dimension = zf_dimension_meant(subset, term->name);
	g_autoptr(GArray) uses = zf_find_uses(subset, dimension, error);

	if (!uses || !zf_check_cut(subset, uses, error))
		return false;
	for (guint first = 0, end = 0; first < uses->len; first = end) {
		const ZfUse *all = (ZfUse *)uses->data;
		uint64_t length = all[first].array->shape[all[first].d];
		g_autoptr(GArray) segments = zf_segments_new();

		ZF_EACH (ZfItem, item, term->items)
			if (!add_indices(segments, item, length, error))
				return false;
		for (; end < uses->len && all[end].array->shape[all[end].d] == length; end++)
			if (!check_length(segments, all[end].array, all[end].d, error))
				return false;

		g_autoptr(ZfIndices) positions = zf_indices_new(segments);

		zf_uses_cut(all + first, end - first,
		            &(ZfCut){ .positions = positions,
		                      .drops = term->items->len == 1 &&
		                               zf_term_first(term)->is_single });
	}
	return true;
}

static bool pick(ZfPicks *picks, const Query *query, const ZfArray *array, GError **error)
{
	const char *date_part = query->subject->date_part;

	if (date_part && query->is_nearest)
		return zf_fail(error, USAGE, "a part of a date has no nearest value; use sel");
	if (date_part)
		return zf_pick_date_part(picks, date_part, query->term, error);
	ZF_EACH (ZfItem, item, query->term->items)
		if (!(query->is_nearest ? zf_pick_nearest : zf_pick_labels)(picks, item, error) ||
		    (picks->count > picks->coordinate->length &&
		     !check_length(picks->segments, array, 0, error)))
			return false;
	return true;
}

static bool is_bounds_of(const ZfUse *use, const ZfArray *coordinate)
{
	const char *name = zf_array_text(coordinate, "bounds");

	return name ? zf_group_follow(use->group, name, NULL) == use->array
	            : zf_is_named_as_bounds(use->array, coordinate);
}

/* The use that is the coordinate's bounds, or NULL. */
static const ZfUse *find_bounds(const GArray *uses, const ZfArray *coordinate)
{
	ZF_EACH_USE (use, uses)
		if (use->array != coordinate && zf_type_is_number(use->array->type) &&
		    is_bounds_of(use, coordinate) &&
		    zf_array_stored_length(use->array, use->d) ==
		            zf_array_stored_length(coordinate, 0) &&
		    zf_group_find_in_scope(use->group, coordinate->name) == coordinate)
			return use;
	return NULL;
}

/* The coordinate and its bounds, as they are shown once some longitudes are shifted. */
static bool derive_shifted(const ZfPicks *picks, const GArray *uses, const ZfArray *array,
                           const ZfValues *values, ZfMatch *found, GError **error)
{
	const ZfUse own = { .array = (ZfArray *)array }, *bounds = find_bounds(uses, array);

	if (!zf_check_shifts(picks, error))
		return false;
	found->units = zf_coordinate_is_in_radians(picks->coordinate) ? "radian" : "degrees_east";
	found->values = zf_shift_longitudes(&own, picks, NULL, values, error);
	if (found->values && bounds) {
		found->bounds = zf_shift_longitudes(bounds, picks, found->values, values, error);
		if (!found->bounds)
			g_clear_pointer(&found->values, zf_array_free);
	}
	return found->values != NULL;
}

/* One row of a curvilinear grid is selected as stations are, but may have cells without a place. */
static bool load_row(ZfPicks *picks, ZfGrid *grid, const Query *query, const ZfArray *array,
                     GError **error)
{
	bool is_latitude = zf_geographic_axis(array) == 'Y';

	picks->grid = picks->is_at_stations && array->stored->rank > 1 ? grid : NULL;
	return !picks->grid || zf_grid_load(grid, query->search, is_latitude ? array : NULL,
	                                    is_latitude ? NULL : array, error);
}

static const ZfMatch *match(const Query *query, const GArray *uses, const ZfArray *array,
                            GError **error)
{
	const ZfMatch *known = zf_search_recall(query->search);
	g_autoptr(ZfCoordinate) coordinate =
	        known ? NULL : zf_search_load(query->search, array, error);

	if (!coordinate)
		return known;

	g_auto(ZfPicks) picks = zf_picks_begin(coordinate);
	g_auto(ZfGrid) grid = { 0 };
	ZfMatch found = { 0 };

	picks.is_auxiliary = query->subject->auxiliary != NULL;
	picks.is_at_stations = picks.is_auxiliary && zf_is_at_stations(query->subset, array);
	if (!load_row(&picks, &grid, query, array, error) || !pick(&picks, query, array, error) ||
	    (picks.shifts->len > 0 &&
	     !derive_shifted(&picks, uses, array, query->search->values, &found, error)))
		return NULL;
	found.cut = (ZfCut){ .positions = zf_indices_new(picks.segments),
		             .drops = picks.is_exact && query->term->items->len == 1 };
	return zf_search_keep(query->search, found);
}

/* A computed axis belongs to dimensions that have no name, and a derived one has to be named. */
static void show_shifted(const GArray *uses, ZfArray *coordinate, const ZfMatch *found)
{
	const ZfUse *bounds = find_bounds(uses, coordinate);

	ZF_EACH_USE (use, uses) {
		zf_use_leave_grid(use);
		if (use->coordinate == coordinate)
			use->array->dimensions[use->d] = coordinate->name;
	}
	zf_show_derived(coordinate, found->values);
	if (zf_stated_angle_unit(coordinate) == ZF_DEGREES_OR_RADIANS) /* no sample tells now */
		zf_part_set_attribute(coordinate, "units", found->units);
	if (found->bounds)
		zf_show_derived(bounds->array, found->bounds);
}

static bool cut_by(const Query *query, const GArray *uses, const ZfArray *coordinate,
                   GError **error)
{
	const ZfMatch *found = zf_check_cut(query->subset, uses, error)
	                               ? match(query, uses, coordinate, error)
	                               : NULL;

	if (!found)
		return false;
	if (found->values)
		show_shifted(uses, (ZfArray *)coordinate, found);
	zf_uses_cut((ZfUse *)uses->data, uses->len, &found->cut);
	ZF_EACH_USE (use, uses)
		if (found->cut.drops && use->array != use->coordinate)
			zf_use_name_coordinate(use, coordinate);
	return true;
}

/* Where groups have their own coordinates, each is cut by its own. */
static bool cut_by_axes(const Query *query, GError **error)
{
	g_autoptr(GArray) uses = zf_find_uses(query->subset, query->subject->dimension, NULL);
	g_autoptr(GHashTable) by_axis =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GPtrArray) axes = g_ptr_array_new();

	ZF_EACH_USE (use, uses) {
		g_autofree char *label = zf_array_label(use->array);

		if (!use->coordinate)
			return zf_fail(error, USAGE,
			               "%s has no coordinate for this dimension; select by index",
			               label);
		if (!g_hash_table_contains(by_axis, use->coordinate)) {
			g_ptr_array_add(axes, (void *)use->coordinate);
			g_hash_table_insert(by_axis, (void *)use->coordinate,
			                    g_array_new(false, false, sizeof *use));
		}
		g_array_append_vals(g_hash_table_lookup(by_axis, use->coordinate), use, 1);
	}
	ZF_EACH (ZfArray, axis, axes)
		if (!cut_by(query, g_hash_table_lookup(by_axis, axis), axis, error))
			return false;
	return true;
}

static bool cut_by_value(const Query *query, GError **error)
{
	const ZfArray *auxiliary = query->subject->auxiliary;

	if (!auxiliary)
		return cut_by_axes(query, error);
	if (auxiliary->rank > 1)
		return zf_fail(
		        error, USAGE,
		        "%s has %zu dimensions; only a latitude or longitude may have several",
		        auxiliary->name, auxiliary->rank);

	g_autoptr(GArray) uses = zf_find_uses_like(query->subset, auxiliary, 0, error);

	return uses && cut_by(query, uses, auxiliary, error);
}

/* The latitude or the longitude, and what is asked of it. Both are NULL if nothing is. */
typedef struct {
	const ZfTerm *term;
	const ZfArray *array;
} PointTerm;

/* Keeps a match for each dimension, the last first, and leaves them all to be recalled. */
static bool find_place(ZfSearch *search, PointTerm latitude, PointTerm longitude, bool is_nearest,
                       GError **error)
{
	g_auto(ZfGrid) grid = { 0 };
	guint recalled = search->recalled;
	ZfIndices *positions[ZF_MAX_RANK];

	if (!zf_grid_load(&grid, search, latitude.array, longitude.array, error) ||
	    !(is_nearest ? zf_find_nearest : zf_find_box)(&grid, latitude.term, longitude.term,
	                                                  positions, error))
		return false;
	for (size_t d = grid.array->rank; d-- > 0;)
		zf_search_keep(search, (ZfMatch){ .cut = { .positions = positions[d],
		                                           .drops = is_nearest } });
	search->recalled = recalled;
	return true;
}

/* Each is cut once, or the second cut would find other indices. */
static bool check_distinct(const ZfArray *array, GError **error)
{
	for (size_t d = 0; d < array->rank; d++)
		for (size_t e = 0; e < d; e++)
			if (array->dimensions[d] &&
			    zf_is(array->dimensions[e], array->dimensions[d]))
				return zf_fail(error, USAGE, "%s has a dimension twice",
				               array->name);
	return true;
}

static bool check_one_place(PointTerm latitude, PointTerm longitude, GError **error)
{
	if (!latitude.array || !longitude.array || latitude.term->items->len > 1 ||
	    longitude.term->items->len > 1)
		return zf_fail(error, USAGE, "here, near takes one latitude and one longitude");
	return latitude.array->rank == 1 || latitude.array->rank == 2 ||
	       zf_fail(error, USAGE, "%s has %zu dimensions, and near needs one or two",
	               latitude.array->name, latitude.array->rank);
}

/* To the nearest cell by great circle, or else to the rows and columns that hold a box. */
static bool cut_by_place(ZfDataset *subset, ZfSearch *search, PointTerm latitude,
                         PointTerm longitude, bool is_nearest, GError **error)
{
	const ZfArray *array = latitude.array ? latitude.array : longitude.array;

	if ((is_nearest && !check_one_place(latitude, longitude, error)) ||
	    !check_distinct(array, error))
		return false;
	if (search->recalled == search->matches->len &&
	    !find_place(search, latitude, longitude, is_nearest, error))
		return false;
	for (size_t d = array->rank; d-- > 0;) {
		g_autoptr(GArray) uses = zf_find_uses_like(subset, array, d, error);

		if (!uses || !zf_check_cut(subset, uses, error))
			return false;
		zf_uses_cut((ZfUse *)uses->data, uses->len, &zf_search_recall(search)->cut);
	}
	return true;
}

static const ZfStepKind nearest;

/* Whether it makes sense only together with the other of latitude and longitude. */
static bool is_half_a_point(const ZfDataset *subset, const ZfStep *step,
                            const ZfTermSubject *subject)
{
	const ZfArray *array = subject->auxiliary;

	return array && !subject->date_part && zf_geographic_axis(array) &&
	       (array->rank > 1 || (step->kind == &nearest && zf_is_at_stations(subset, array)));
}

/* Points come last, so that a grid which moves has had its time chosen. */
static bool select_by_value(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	PointTerm halves[2] = { 0 }; /* the latitude, then the longitude */

	ZF_EACH (ZfTerm, term, step->terms) {
		g_auto(ZfTermSubject) subject = { 0 };
		Query query = { .subset = subset,
			        .search = search,
			        .term = term,
			        .subject = &subject,
			        .is_nearest = step->kind == &nearest };

		if (!zf_term_subject_find(subset, term->name, &subject, error))
			return zf_fail_in_term(term, error);
		if (is_half_a_point(subset, step, &subject)) {
			PointTerm *half = &halves[zf_geographic_axis(subject.auxiliary) == 'X'];

			if (half->term)
				return zf_fail(error, USAGE, "give either %s or %s",
				               half->term->name, term->name);
			*half = (PointTerm){ .term = term, .array = subject.auxiliary };
		} else if (!cut_by_value(&query, error)) {
			return zf_fail_in_term(term, error);
		}
	}
	return (!halves[0].term && !halves[1].term) ||
	       cut_by_place(subset, search, halves[0], halves[1], step->kind == &nearest, error);
}

static bool select_by_index(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	ZF_EACH (ZfTerm, term, step->terms)
		if (!cut_by_index(subset, term, error))
			return zf_fail_in_term(term, error);
	return true;
}

static const ZfStepKind nearest = { .apply = select_by_value, .form = "DIMENSION=VALUE" };

bool zf_parse_near(ZfSelection *selection, const char *text, GError **error)
{
	return zf_selection_add_terms(selection, &nearest, text, error);
}

static const ZfStepKind by_label = { .apply = select_by_value,
	                             .form = RANGE_FORM,
	                             .takes_ranges = true };

const ZfTerm *zf_selected_labels(const ZfSelection *selection, const char *name)
{
	for (guint i = 0; selection->steps && i < selection->steps->len; i++) {
		const ZfStep *step = selection->steps->pdata[i];

		if (step->kind != &by_label && step->kind != &nearest)
			break;
		ZF_EACH (ZfTerm, term, step->terms)
			if (g_str_has_prefix(term->name, name))
				return step->kind == &by_label && zf_is(term->name, name) ? term
				                                                          : NULL;
	}
	return NULL;
}

bool zf_parse_sel(ZfSelection *selection, const char *text, GError **error)
{
	return zf_selection_add_terms(selection, &by_label, text, error);
}

bool zf_parse_isel(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = select_by_index,
		                         .form = RANGE_FORM,
		                         .takes_ranges = true,
		                         .takes_indices = true };

	return zf_selection_add_terms(selection, &kind, text, error);
}
