#include "zarrfs/select/points.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

/* Keeps a match for each dimension, the last first, and leaves them all to be recalled. */
static bool find(ZfSearch *search, ZfPointTerm latitude, ZfPointTerm longitude, bool is_nearest,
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

static bool check_one_place(ZfPointTerm latitude, ZfPointTerm longitude, GError **error)
{
	if (!latitude.term || !longitude.term || latitude.term->items->len > 1 ||
	    longitude.term->items->len > 1)
		return zf_fail(error, USAGE, "here, near takes one latitude and one longitude");
	return latitude.array->rank == 1 || latitude.array->rank == 2 ||
	       zf_fail(error, USAGE, "%s has %zu dimensions, and near needs one or two",
	               latitude.array->name, latitude.array->rank);
}

bool zf_cut_by_place(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude,
                     ZfPointTerm longitude, bool is_nearest, GError **error)
{
	const ZfArray *array = latitude.array ? latitude.array : longitude.array;

	if ((is_nearest && !check_one_place(latitude, longitude, error)) ||
	    !check_distinct(array, error))
		return false;
	if (search->recalled == search->matches->len &&
	    !find(search, latitude, longitude, is_nearest, error))
		return false;
	for (size_t d = array->rank; d-- > 0;) {
		g_autoptr(GArray) uses = zf_find_uses_like(subset, array, d, error);

		if (!uses || !zf_check_cut(subset, uses, error))
			return false;
		zf_uses_cut((ZfUse *)uses->data, uses->len, &zf_search_recall(search)->cut);
	}
	return true;
}
