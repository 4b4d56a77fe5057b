/*
 * One pass of a selection over a dataset. The first pass loads coordinates, and keeps what it finds
 * in them. Later ones recall that in the same order, so they load nothing and cut just as it did.
 */
#pragma once

#include "zarrfs/cf/geo/rasters.h"
#include "zarrfs/cf/values/survey.h"
#include "zarrfs/cf/variable.h"
#include "zarrfs/select/coordinate_cache.h"

/* Positions along a dimension. */
typedef struct {
	ZfIndices *positions;
	bool drops; /* the dimension, of which it then has one */
} ZfCut;

/* Each pointer may be NULL. */
typedef struct {
	ZfCut cut;
	ZfArray *values, *bounds; /* derived arrays to show in place of the coordinate's */
	const char *units;        /* of `values`, for a coordinate that states none */
	GBytes *borrowed;         /* by parts: a conversion, or a stencil */
} ZfMatch;

typedef struct {
	const ZfDataset *dataset; /* that is searched */
	const ZfCfOptions *options;
	ZfSurvey *survey;
	const ZfRasters *rasters;
	const ZfValues *values;
	ZfCoordinateLoader *coordinates;
	GPtrArray *matches; /* which must outlast the parts that are cut by them */
	guint recalled;
} ZfSearch;

GPtrArray *zf_matches_new(void);
size_t zf_matches_footprint(const GPtrArray *matches);

/* Whether there is nothing left to recall. */
static inline bool zf_search_is_fresh(const ZfSearch *search)
{
	return search->recalled == search->matches->len;
}

/* The next match of an earlier pass, or NULL. */
const ZfMatch *zf_search_recall(ZfSearch *search);

/* Takes what the match points to. */
const ZfMatch *zf_search_keep(ZfSearch *search, ZfMatch match);

/* The same, but it is left to be recalled. */
void zf_search_keep_for_later(ZfSearch *search, ZfMatch match);

/* Blocks. How the files read an array in this role, but for angles. */
bool zf_search_interpret(const ZfSearch *search, const ZfArray *array, const ZfRole *role,
                         ZfInterpretation *interpretation, GError **error);

/*
 * Blocks. Reads an array of the dataset, or a stored one, with the gaps, dates and angles that the
 * files show. Returns a reference. Fails if it may hold degrees as well as radians.
 */
ZfCoordinate *zf_search_load(const ZfSearch *search, const ZfArray *array, GError **error);
