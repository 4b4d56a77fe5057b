/* A box of latitudes and longitudes, and the rows and columns that hold its cells. */
#pragma once

#include "zarrfs/select/longitudes.h"

/* What is asked of the latitude or of the longitude. */
typedef struct {
	ZfArc ends;
	bool is_given, goes_round;
} ZfPlaceRange;

typedef struct {
	ZfPlaceRange north, east;
} ZfPlaceBox;

/* Either term may be NULL. So may a coordinate, where places are computed. */
bool zf_place_box_parse(ZfPlaceBox *box, const ZfCoordinate *latitudes, const ZfTerm *latitude,
                        const ZfCoordinate *longitudes, const ZfTerm *longitude, GError **error);

bool zf_place_box_holds(const ZfPlaceBox *box, ZfPlace place);

/* For the places within so many degrees of one. It may say "some" of none or all. */
typedef enum { ZF_HOLDS_NONE, ZF_HOLDS_SOME, ZF_HOLDS_ALL } ZfHolding;
ZfHolding zf_place_box_holding(const ZfPlaceBox *box, ZfPlace centre, double radius);

/* The positions to show along a side, given which of them have a cell in the box. */
ZfIndices *zf_positions_of_hits(const ZfSide *side, const bool *is_hit);

#define ZF_EMPTY_BOX "this selects nothing; no cell lies in the box"

/* Sets the positions along each dimension. */
bool zf_grid_find_box(const ZfGrid *grid, const ZfPlaceBox *box, ZfIndices **positions,
                      GError **error);
