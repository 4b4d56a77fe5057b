/* Loads the coordinates of a grid, and has grid.c and seams.c look at them. */
#include "zarrfs/select/places/grid.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/cf/geo/geographic.h"

static bool load_one(const ZfSearch *search, const ZfArray *array, ZfCoordinate **coordinate,
                     GError **error)
{
	*coordinate = array ? zf_search_load(search, array, error) : NULL;
	return !array ||
	       (*coordinate && ((!(*coordinate)->texts && !(*coordinate)->time.has_dates) ||
	                        zf_fail(error, USAGE, "%s holds no degrees", array->name)));
}

static ZfArray *uncut_part(const ZfArray *part)
{
	ZfArray *uncut = zf_part_new(part->stored);

	for (size_t d = 0; d + 2 < uncut->rank; d++)
		zf_part_set_indices(uncut, d, part->indices[d], false);
	return uncut;
}

static void free_grid(ZfGrid *grid)
{
	zf_grid_clear(grid);
	g_free(grid);
}

/* A grid that is past the limit of a coordinate is judged by the part alone. */
static bool load_uncut(ZfGrid *grid, const ZfSearch *search, const ZfArray *const *arrays,
                       GError **error)
{
	const ZfCoordinate *cut[] = { grid->latitudes, grid->longitudes };
	ZfGrid *uncut = g_new0(ZfGrid, 1);
	ZfCoordinate **loaded[] = { &uncut->latitudes, &uncut->longitudes };
	g_autoptr(GError) cause = NULL;

	for (size_t i = 0; i < 2 && !cause; i++) {
		grid->uncut_arrays[i] = uncut_part(arrays[i]);
		*loaded[i] = zf_coordinate_cache_get(search->coordinates, grid->uncut_arrays[i],
		                                     &cut[i]->interpretation, &cause);
	}
	zf_grid_lay_out(uncut, grid->uncut_arrays[0]);
	zf_grid_examine(uncut);
	grid->uncut = uncut;
	if (cause)
		g_clear_pointer(&grid->uncut, free_grid);
	if (!cause || zf_error_is(cause, UNSUPPORTED))
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

bool zf_grid_load(ZfGrid *grid, const ZfSearch *search, const ZfArray *latitude,
                  const ZfArray *longitude, GError **error)
{
	g_assert(latitude || longitude);

	const ZfArray *given = latitude ? latitude : longitude;
	const ZfGroup *group = zf_group_of(search->dataset, given);

	latitude = latitude ? latitude : zf_find_other_half(group, given);
	longitude = longitude ? longitude : zf_find_other_half(group, given);
	if (latitude && longitude &&
	    !(zf_have_same_dimensions(latitude, longitude) &&
	      (zf_have_same_dimensions(latitude->stored, longitude->stored) ||
	       (latitude->stored->rank == 1 && longitude->stored->rank == 1))))
		return zf_fail(error, USAGE, "%s and %s do not have the same dimensions",
		               latitude->name, longitude->name);
	if (!load_one(search, latitude, &grid->latitudes, error) ||
	    !load_one(search, longitude, &grid->longitudes, error))
		return false;
	zf_grid_lay_out(grid, given);
	if (latitude && longitude && zf_grid_needs_uncut(grid) &&
	    !load_uncut(grid, search, (const ZfArray *[]){ latitude, longitude }, error))
		return false;
	if (zf_grid_examine(grid))
		zf_grid_find_seams(grid);
	return true;
}

void zf_grid_clear(ZfGrid *grid)
{
	g_clear_pointer(&grid->latitudes, zf_coordinate_unref);
	g_clear_pointer(&grid->longitudes, zf_coordinate_unref);
	g_clear_pointer(&grid->made_up, g_hash_table_destroy);
	g_clear_pointer(&grid->uncut, free_grid);
	for (size_t i = 0; i < 2; i++)
		g_clear_pointer(&grid->uncut_arrays[i], zf_array_free);
}
