#include "zarrfs/select/query.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/angles.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/select/longitudes.h"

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
static bool load_row(ZfPicks *picks, ZfGrid *grid, const ZfQuery *query, const ZfArray *array,
                     GError **error)
{
	bool is_latitude = zf_geographic_axis(array) == 'Y';

	picks->grid = picks->is_at_stations && array->stored->rank > 1 ? grid : NULL;
	return !picks->grid || zf_grid_load(grid, query->search, is_latitude ? array : NULL,
	                                    is_latitude ? NULL : array, error);
}

static const ZfMatch *match(const ZfQuery *query, const GArray *uses, const ZfArray *array,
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
	if (!load_row(&picks, &grid, query, array, error) ||
	    !query->pick(&picks, query, uses, array, error) ||
	    (picks.shifts->len > 0 &&
	     !derive_shifted(&picks, uses, array, query->search->values, &found, error)))
		return NULL;
	found.cut = (ZfCut){ .positions = zf_indices_new(picks.segments), .drops = picks.is_exact };
	return zf_search_keep(query->search, found);
}

static void show_shifted(const GArray *uses, ZfArray *coordinate, const ZfMatch *found)
{
	const ZfUse *bounds = find_bounds(uses, coordinate);

	zf_show_derived_along(uses, coordinate, found->values);
	if (zf_stated_angle_unit(coordinate) == ZF_DEGREES_OR_RADIANS) /* no sample tells now */
		zf_part_set_attribute(coordinate, "units", found->units);
	if (found->bounds)
		zf_show_derived(bounds->array, found->bounds);
}

static bool cut_by(const ZfQuery *query, const GArray *uses, const ZfArray *coordinate,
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
static bool cut_by_axes(const ZfQuery *query, GError **error)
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

bool zf_cut_by_query(const ZfQuery *query, GError **error)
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
