/* The values along one dimension as people name them: unpacked numbers, dates or text. */
#pragma once

#include "zarrfs/shape/tiling.h"
#include "zarrfs/zarr/part.h"

typedef struct ZfCoordinate ZfCoordinate;

/* Blocks, and borrows the array, which has one dimension. */
ZfCoordinate *zf_coordinate_load(const ZfArray *array, const ZfValues *values, GError **error);
void zf_coordinate_free(ZfCoordinate *coordinate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfCoordinate, zf_coordinate_free)

/* One value drops the dimension, unless it is a date that is coarser than the coordinate's. */
bool zf_coordinate_find(const ZfCoordinate *coordinate, const char *label, ZfCut *cut,
                        GError **error);

/* In either order. A NULL `from` means from the least value, and a NULL `to` up to the greatest. */
bool zf_coordinate_find_range(const ZfCoordinate *coordinate, const char *from, const char *to,
                              ZfCut *cut, GError **error);

/* Only if this holds does every index have a date. */
bool zf_coordinate_check_dates(const ZfCoordinate *coordinate, GError **error);
ZfDate zf_coordinate_date(const ZfCoordinate *coordinate, uint64_t index);
