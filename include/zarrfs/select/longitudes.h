/* Longitudes in whichever convention a selection writes them: from -180, from 0, or across a seam.
 */
#pragma once

#include "zarrfs/select/picks.h"
#include "zarrfs/select/uses.h"

/* From west to east, with both ends a little wider for the rounding of a shifted value. */
typedef struct {
	ZfNumber west, east;
} ZfArc;

/* "350..10" goes east across the seam, whereas "50..10" is "10..50". */
ZfArc zf_arc_between(const ZfCoordinate *longitudes, ZfNumber from, ZfNumber to);

/* The whole turns that take a longitude into the arc, in degrees; NaN if none do. */
double zf_arc_shift(ZfArc arc, ZfNumber longitude);

/* Whether the ends, read as plain numbers on a sorted axis, would miss what they mean. */
bool zf_range_wraps(const ZfCoordinate *longitudes, ZfNumber from, ZfNumber to);

/* Each place in the arc once, in the direction of the axis. Stations keep their order and values.
 */
void zf_pick_arc(ZfPicks *picks, ZfArc arc);

/* A cell can be shown at only one longitude, however often it is picked. */
bool zf_check_shifts(const ZfPicks *picks, GError **error);

/*
 * A derived copy of what a part stores, with the shifts applied along the dimension of its use. For
 * bounds, `centres` is that copy of their coordinate; otherwise it is NULL. Blocks.
 */
ZfArray *zf_shift_longitudes(const ZfUse *use, const GArray *shifts, const ZfArray *centres,
                             const ZfValues *values, GError **error);
