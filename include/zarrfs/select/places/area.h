/* Polygons in degrees, whose edges are straight in longitude and latitude. */
#pragma once

#include "zarrfs/select/places/grid.h"

#define ZF_WIDEST_EDGE 1e-4 /* in degrees: the most that a caller may ask for */

typedef struct ZfArea ZfArea;

ZfArea *zf_area_new(void);
void zf_area_free(ZfArea *area);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfArea, zf_area_free)

/* Its longitudes run on across the seam. A hole is one of the last ring that was none. */
void zf_area_add_ring(ZfArea *area, const ZfPlace *corners, size_t count, bool is_hole);

/* Call after the last ring, and before the others. False if there is no ring. */
bool zf_area_finish(ZfArea *area);

/* The least box around it. `east` is 360 past `west` if it goes all the way round. */
void zf_area_bounds(const ZfArea *area, ZfPlace *south_west, ZfPlace *north_east);

/* What lies within so many degrees of an edge counts as inside. */
bool zf_area_holds(const ZfArea *area, ZfPlace place, double edge_width);

/* From RFC 7946's text. */
ZfArea *zf_area_from_geojson(const char *text, GError **error);
