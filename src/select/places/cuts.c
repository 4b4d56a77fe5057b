#include "zarrfs/select/places/cuts.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/places/stations.h"

#define TIMES_SAMPLED 3

static ZfArray *at_time(const ZfArray *array, uint64_t index)
{
	ZfArray *part = zf_part_new(array);

	zf_part_narrow(part, 0, index, 1);
	return part;
}

/* The first, the middle and the last. */
static bool stays_put(const ZfArray *array, const ZfSearch *search, bool *does, GError **error)
{
	g_autoptr(ZfCoordinate) first = NULL;

	for (uint64_t n = 0; n < TIMES_SAMPLED && *does; n++) {
		g_autoptr(ZfArray) part =
		        at_time(array, (array->shape[0] - 1) * n / (TIMES_SAMPLED - 1));
		g_autoptr(ZfCoordinate) own = zf_search_load(search, part, error);

		if (!own)
			return false;
		first = first ?: zf_coordinate_ref(own);
		*does = own->elements &&
		        memcmp(own->elements, first->elements, own->length * own->type.size) == 0;
	}
	return true;
}

bool zf_settle_surface(ZfSurface *surface, ZfDataset *subset, ZfSearch *search, GError **error)
{
	const ZfArray *given = surface->sides[0].array;
	const ZfGroup *group = zf_group_of(subset, given);
	const ZfArray *pair[] = { surface->y ?: zf_find_other_half(group, given),
		                  surface->x ?: zf_find_other_half(group, given) };
	bool is_settled = true;

	if (surface->kind != &zf_listed_surface || given->stored->rank != 3 || given->rank < 2 ||
	    given->axes[0] != 0 || given->shape[0] == 0 ||
	    !zf_is_time(given->dimensions[0], zf_group_find_axis(group, given, 0)) || !pair[0] ||
	    !pair[1] || !zf_have_same_dimensions(pair[0], pair[1]))
		return true;
	if (zf_search_is_fresh(search)) {
		if (!stays_put(pair[0], search, &is_settled, error) ||
		    !stays_put(pair[1], search, &is_settled, error))
			return false;
		zf_search_keep_for_later(search, (ZfMatch){ .cut.drops = is_settled });
	}
	if (!zf_search_recall(search)->cut.drops)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(pair); i++) {
		zf_part_narrow((ZfArray *)pair[i], 0, 0, 1);
		zf_part_drop_dimension((ZfArray *)pair[i], 0);
	}
	zf_surface_of(surface, surface->y, surface->x);
	return true;
}

/* Each is cut once, or the second cut would find other indices. */
static bool check_distinct(const ZfArray *array, GError **error)
{
	for (size_t d = 0; d < array->rank; d++)
		if (array->dimensions[d] &&
		    zf_array_find_dimension(array, array->dimensions[d]) != d)
			return zf_fail(error, USAGE, "%s has a dimension twice", array->name);
	return true;
}

/* A list of points may be longer than any dimension. */
static bool check_size(const GArray *uses, uint64_t length, GError **error)
{
	uint64_t bytes;

	ZF_EACH_USE (use, uses)
		if (length > use->array->shape[use->d] &&
		    !zf_product(use->array->shape, use->array->rank,
		                2 * sizeof(double) * zf_div_up(length, use->array->shape[use->d]),
		                &bytes))
			return zf_fail(error, USAGE, "%s would be too large", use->array->name);
	return true;
}

bool zf_cut_sides(const ZfSurface *surface, ZfDataset *subset, ZfSearch *search, GError **error)
{
	for (size_t side = surface->rank; side-- > 0;) {
		g_autoptr(GArray) uses = zf_find_uses_like(subset, surface->sides[side].array,
		                                           surface->sides[side].d, error);
		const ZfCut *cut = &zf_search_recall(search)->cut;

		if (!uses || !zf_check_cut(subset, uses, error) ||
		    !check_size(uses, cut->positions->length, error))
			return false;
		zf_uses_cut((ZfUse *)uses->data, uses->len, cut);
	}
	return true;
}

/* Without their places, some of HEALPix's cells would be nowhere. */
static bool shows_places_in_box(const ZfSurface *surface)
{
	return surface->kind->is_mapped && surface->rank == 1;
}

static bool find_box(ZfSurface *surface, ZfSearch *search, const ZfTerm *latitude,
                     const ZfTerm *longitude, GError **error)
{
	ZfIndices *positions[ZF_MAX_RANK];
	ZfPlaceBox box;

	if (!surface->kind->load(surface, search, error) ||
	    !zf_place_box_parse(&box, surface->grid.latitudes, latitude, surface->grid.longitudes,
	                        longitude, error) ||
	    !surface->kind->find_box(surface, &box, positions, error))
		return false;
	for (size_t side = surface->rank; side-- > 0;)
		zf_search_keep_for_later(search, (ZfMatch){ .cut.positions = positions[side] });
	if (!shows_places_in_box(surface))
		return true;

	g_autofree uint64_t *cells = g_new(uint64_t, positions[0]->length);

	for (uint64_t i = 0; i < positions[0]->length; i++)
		cells[i] = zf_indices_at(positions[0], i);
	zf_keep_places(surface, cells, positions[0]->length, search);
	return true;
}

bool zf_cut_to_box(ZfSurface *surface, ZfDataset *subset, ZfSearch *search, const ZfTerm *latitude,
                   const ZfTerm *longitude, GError **error)
{
	const ZfArray *array = surface->sides[0].array;

	if (!surface->kind->find_box)
		return zf_fail(error, USAGE,
		               "the latitudes and longitudes do not have the same dimensions");
	if (!check_distinct(array, error) ||
	    (!zf_coordinate_fits(array) && !zf_settle_surface(surface, subset, search, error)) ||
	    (zf_search_is_fresh(search) && !find_box(surface, search, latitude, longitude, error)))
		return false;

	g_autoptr(GArray) variables = zf_variables_on(surface, subset);

	if (!zf_cut_sides(surface, subset, search, error))
		return false;
	if (shows_places_in_box(surface))
		zf_show_places(subset, variables, array->dimensions[surface->sides[0].d], search);
	return true;
}

static bool find_points(ZfSurface *surface, ZfSearch *search, const ZfPoints *points, bool is_list,
                        GError **error)
{
	size_t count = points->places->len, failed;
	g_autofree uint64_t *cells = g_new(uint64_t, count);

	if (!surface->kind->load(surface, search, error))
		return false;
	if (!surface->kind->find_nearest(surface, (const ZfPlace *)points->places->data, count,
	                                 cells, &failed, error)) {
		g_autofree char *point =
		        is_list && failed < count ? zf_describe_point(points, failed) : NULL;

		if (point)
			g_prefix_error(error, "%s: ", point);
		return false;
	}
	for (uint64_t side = surface->rank, step = 1; side-- > 0;
	     step *= zf_surface_length(surface, side)) {
		g_autoptr(GArray) segments = zf_segments_new();

		for (size_t i = 0; i < count; i++)
			zf_segments_add(segments,
			                cells[i] / step % zf_surface_length(surface, side), 1, 1);
		zf_search_keep_for_later(search,
		                         (ZfMatch){ .cut = { .positions = zf_indices_new(segments),
		                                             .drops = !is_list } });
	}
	if (surface->kind->is_mapped)
		zf_keep_places(surface, cells, count, search);
	zf_keep_labels(points, search);
	return true;
}

bool zf_cut_to_points(ZfSurface *surface, ZfDataset *subset, ZfSearch *search,
                      const ZfPoints *points, bool is_list, GError **error)
{
	if (!check_distinct(surface->sides[0].array, error) ||
	    !zf_settle_surface(surface, subset, search, error))
		return false;
	if (surface->rank > 2)
		return zf_fail(
		        error, USAGE,
		        "%s has %zu dimensions, and near needs one or two; if the grid moves, choose a time",
		        surface->sides[0].array->name, surface->rank);
	if ((is_list && !zf_check_one_grid(surface, subset, error)) ||
	    (zf_search_is_fresh(search) && !find_points(surface, search, points, is_list, error)))
		return false;

	g_autoptr(GArray) variables = zf_variables_on(surface, subset);

	if (!zf_cut_sides(surface, subset, search, error) ||
	    (is_list && !zf_make_stations(surface, subset, variables, error)))
		return false;
	if (surface->kind->is_mapped)
		zf_show_places(subset, variables, is_list ? ZF_POINT : NULL, search);
	zf_show_labels(subset, variables, points, search);
	return true;
}

static bool select_points(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_auto(ZfSurface) surface = { 0 };
	bool ok = zf_surface_find(&surface, subset, search, error) &&
	          zf_cut_to_points(&surface, subset, search, step->data, true, error);

	g_prefix_error(error, "--points: ");
	return ok;
}

bool zf_parse_points(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = select_points,
		                         .free_data = (GDestroyNotify)zf_points_free };
	g_autofree char *table = zf_selection_read_file(selection, text, error);
	ZfPoints *points = table ? zf_points_from_csv(table, error) : NULL;

	if (!points)
		return zf_fail_as_it_is(error);
	zf_selection_add_data(selection, &kind, points);
	return true;
}
