/* Longitudes as a selection may write them: from -180, from 0, or across a seam. */
#pragma once

#include "zarrfs/select/picks.h"
#include "zarrfs/select/uses.h"

/* From west to east, with both ends a little wider for the rounding of the values. */
typedef struct {
	ZfNumber west, east;
	bool is_as_written; /* and not moved by whole turns, as "350..10" has to be */
} ZfArc;

/* Always east from the one to the other, as in CDO. */
ZfArc zf_arc_between(const ZfCoordinate *longitudes, ZfNumber from, ZfNumber to);

/* The whole turns that take a longitude into the arc, in degrees; NaN if none do. */
double zf_arc_shift(ZfArc arc, ZfNumber longitude);

/* Whether its ends, read as plain numbers on a sorted axis, would miss a place that it holds. */
bool zf_arc_wraps(const ZfCoordinate *longitudes, ZfArc arc);

/* Each place in the arc once, in the direction of the axis. Stations keep order and values. */
void zf_pick_arc(ZfPicks *picks, ZfArc arc);

/* A cell can be shown at only one longitude, however often it is picked. */
bool zf_check_shifts(const ZfPicks *picks, GError **error);

/*
 * A derived copy of what a part stores, with the picks' shifts applied along the dimension of its
 * use. For bounds, `centres` is that copy of their coordinate; otherwise it is NULL. Blocks.
 */
ZfArray *zf_shift_longitudes(const ZfUse *use, const ZfPicks *picks, const ZfArray *centres,
                             const ZfValues *values, GError **error);
