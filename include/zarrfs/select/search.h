/*
 * One pass of a selection over a dataset. The first pass loads coordinates, and keeps what it finds
 * in them. Later ones recall that in the same order, so they load nothing and cut just as it did.
 */
#pragma once

#include "zarrfs/select/coordinate_cache.h"

/* Positions along a dimension. */
typedef struct {
	ZfIndices *positions;
	bool drops; /* the dimension, of which it then has one */
} ZfCut;

typedef struct {
	ZfCut cut;
	ZfArray *values, *bounds; /* derived arrays to show in place of the coordinate's; or NULL */
} ZfMatch;

typedef struct {
	const ZfValues *values;
	ZfCoordinateCache *coordinates;
	GPtrArray *matches; /* which must outlast the parts that are cut by them */
	guint recalled;
} ZfSearch;

GPtrArray *zf_matches_new(void);
size_t zf_matches_footprint(const GPtrArray *matches);

/* The next match of an earlier pass, or NULL. */
const ZfMatch *zf_search_recall(ZfSearch *search);

/* Takes what the match points to. */
const ZfMatch *zf_search_keep(ZfSearch *search, ZfMatch match);

static inline ZfCoordinate *zf_search_load(const ZfSearch *search, const ZfArray *array,
                                           GError **error)
{
	return zf_coordinate_cache_get(search->coordinates, array, search->values, error);
}
