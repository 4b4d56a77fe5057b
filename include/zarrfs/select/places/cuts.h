/* Cuts a subset along its surface. All block, in the search's first pass. */
#pragma once

#include "zarrfs/select/places/points.h"
#include "zarrfs/select/places/surface.h"

/* To the rows and columns that hold a box. Either term may be NULL. */
bool zf_cut_to_box(ZfSurface *surface, ZfDataset *subset, ZfSearch *search, const ZfTerm *latitude,
                   const ZfTerm *longitude, GError **error);

/* To the nearest cells: along a new dimension if it `is_list`, and otherwise with none. */
bool zf_cut_to_points(ZfSurface *surface, ZfDataset *subset, ZfSearch *search,
                      const ZfPoints *points, bool is_list, GError **error);

/* Recalls a cut for each side, the last first. */
bool zf_cut_sides(const ZfSurface *surface, ZfDataset *subset, ZfSearch *search, GError **error);

/* WRF gives its places again at each time. If a sample finds them alike, they lose that side. */
bool zf_settle_surface(ZfSurface *surface, ZfDataset *subset, ZfSearch *search, GError **error);
