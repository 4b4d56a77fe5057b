/* The step of --mask: the box around an area, with gaps for the cells outside it. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/array/stencil.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/places/area.h"
#include "zarrfs/select/places/cuts.h"
#include "zarrfs/select/places/stations.h"
#include "zarrfs/select/shaping/conversion.h"

#define MOST_TESTED 100000000            /* cells in the box */
#define MOST_SPANNED (UINT64_C(1) << 30) /* stored cells, from its first to its last */
#define LEAST_EDGE 1e-9                  /* degrees */
#define NO_CELL \
	"this selects nothing; no cell has its centre in the polygons, but near takes the nearest"

/* The surface is found anew afterwards. */
static bool cut_to_bounds(const ZfArea *area, ZfDataset *subset, ZfSearch *search, GError **error)
{
	g_auto(ZfSurface) surface = { 0 };
	g_autoptr(GString) text = g_string_new(NULL);
	ZfSelection box = { 0 };
	ZfPlace low, high;

	if (!zf_surface_find(&surface, subset, search, error) ||
	    !zf_settle_surface(&surface, subset, search, error))
		return false;
	if (surface.rank > 2)
		return zf_fail(error, USAGE,
		               "%s has %zu dimensions; if the grid moves, choose a time first",
		               surface.sides[0].array->name, surface.rank);
	if (!zf_check_one_grid(&surface, subset, error))
		return false;
	zf_area_bounds(area, &low, &high);
	g_string_printf(text, "lat=%.12g..%.12g", low.latitude, high.latitude);
	if (high.longitude - low.longitude < 360)
		g_string_append_printf(text, ",lon=%.12g..%.12g", low.longitude, high.longitude);
	zf_parse_sel(&box, text->str, NULL);

	const ZfStep *step = box.steps->pdata[0];
	bool ok =
	        surface.kind->find_box
	                ? zf_cut_to_box(&surface, subset, search, step->terms->pdata[0],
	                                step->terms->len > 1 ? step->terms->pdata[1] : NULL, error)
	                : step->kind->apply(subset, step, search, error);

	zf_selection_clear(&box);
	if (!ok && strstr((*error)->message, "selects nothing")) {
		g_clear_error(error);
		return zf_fail(error, USAGE, NO_CELL);
	}
	return ok;
}

/* A corner that is written as a cell's centre is meant to be there, though a float is not. */
static double edge_width_of(const ZfSurface *surface)
{
	const ZfCoordinate *longitudes = surface->kind->is_mapped ? NULL : surface->xs ?: surface->grid.longitudes;

	return CLAMP(longitudes ? 180 * zf_coordinate_precision(longitudes) : 0, LEAST_EDGE,
	             ZF_WIDEST_EDGE);
}

static bool load(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	return surface->kind->load(surface, search, error) &&
	       (surface->kind != &zf_listed_surface || surface->grid.is_on_sphere ||
	        zf_fail(error, USAGE, "%s and %s do not hold degrees", surface->y->name,
	                surface->x->name));
}

static bool find_cells(const ZfArea *area, ZfSurface *surface, ZfSearch *search, GError **error)
{
	g_autoptr(GArray) segments = zf_segments_new();

	if (!load(surface, search, error))
		return false;
	for (uint64_t cell = 0; cell < zf_surface_length(surface, 0); cell++)
		if (zf_area_holds(area, surface->kind->place(surface, cell),
		                  edge_width_of(surface)))
			zf_segments_add(segments, cell, 1, 1);
	if (segments->len == 0)
		return zf_fail(error, USAGE, NO_CELL);
	zf_search_keep_for_later(search, (ZfMatch){ .cut.positions = zf_indices_new(segments) });
	return true;
}

/* The stored dimensions of a variable that lie along the sides. */
static void find_axes(const ZfSurface *surface, const ZfArray *variable, uint8_t *axes)
{
	for (size_t side = 0; side < 2; side++) {
		g_autofree char *name =
		        zf_array_dimension(surface->sides[side].array, surface->sides[side].d);

		axes[side] = variable->axes[zf_array_find_dimension(variable, name)];
	}
}

/* All the variables show the same stored cells as this one, and so share a stencil. */
static bool find_stencil(const ZfArea *area, ZfSurface *surface, const ZfArray *variable,
                         ZfSearch *search, GError **error)
{
	uint8_t axes[2];

	find_axes(surface, variable, axes);

	const ZfIndices *rows = variable->indices[axes[0]], *columns = variable->indices[axes[1]];
	g_autoptr(GBytes) bytes = rows->length <= MOST_TESTED / columns->length
	                                  ? zf_stencil_new(rows, columns, MOST_SPANNED)
	                                  : NULL;
	bool is_swapped = variable->stencil_axes[0] != axes[0], shows_any = false;

	if (!bytes)
		return zf_fail(error, UNSUPPORTED,
		               "the box around the polygons is past the limit of %d cells",
		               MOST_TESTED);
	if (!load(surface, search, error))
		return false;

	double edge_width = edge_width_of(surface);

	for (uint64_t cell = 0; cell < rows->length * columns->length; cell++) {
		uint64_t at[] = { zf_indices_at(rows, cell / columns->length),
			          zf_indices_at(columns, cell % columns->length) };

		if ((!variable->stencil ||
		     zf_stencil_shows(variable->stencil, at[is_swapped], at[!is_swapped])) &&
		    zf_area_holds(area, surface->kind->place(surface, cell), edge_width)) {
			zf_stencil_add((ZfStencil *)g_bytes_get_data(bytes, NULL), at[0], at[1]);
			shows_any = true;
		}
	}
	if (!shows_any)
		return zf_fail(error, USAGE, NO_CELL);
	zf_search_keep_for_later(search, (ZfMatch){ .borrowed = g_steal_pointer(&bytes) });
	return true;
}

static bool lay_stencil(const ZfArea *area, ZfSurface *surface, ZfDataset *subset, ZfSearch *search,
                        GError **error)
{
	g_autoptr(GArray) variables = zf_variables_on(surface, subset);

	if (variables->len == 0)
		return true;
	if (zf_search_is_fresh(search) &&
	    !find_stencil(area, surface, g_array_index(variables, ZfUse, 0).array, search, error))
		return false;

	const ZfStencil *stencil = g_bytes_get_data(zf_search_recall(search)->borrowed, NULL);

	ZF_EACH_USE (use, variables) {
		if (!use->array->conversion &&
		    !zf_convert_data(use->array, (ZfPacking){ .scale = 1 }, search, error))
			return false;
		use->array->stencil = stencil;
		find_axes(surface, use->array, use->array->stencil_axes);
		zf_forget_value_extents(use->array);
	}
	return true;
}

/* A list of cells or stations keeps those inside, and needs no gaps. */
static bool keep_inside(const ZfArea *area, ZfDataset *subset, ZfSearch *search, GError **error)
{
	g_auto(ZfSurface) surface = { 0 };

	if (!zf_surface_find(&surface, subset, search, error))
		return false;
	if (surface.rank == 2)
		return lay_stencil(area, &surface, subset, search, error);
	return (!zf_search_is_fresh(search) || find_cells(area, &surface, search, error)) &&
	       zf_cut_sides(&surface, subset, search, error);
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	bool ok = cut_to_bounds(step->data, subset, search, error) &&
	          keep_inside(step->data, subset, search, error);

	g_prefix_error(error, "--mask: ");
	return ok;
}

bool zf_parse_mask(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply,
		                         .free_data = (GDestroyNotify)zf_area_free };
	g_autofree char *json = zf_selection_read_file(selection, text, error);
	ZfArea *area = json ? zf_area_from_geojson(json, error) : NULL;

	if (!area)
		return zf_fail_as_it_is(error);
	zf_selection_add_data(selection, &kind, area);
	return true;
}
