/*
 * A reference with no checksum may be older than its file. If that is netCDF or HDF5, the reference
 * is then held against the file's own header. Any thread may call in, and no call blocks.
 */
#pragma once

#include "zarrfs/locate/locate.h"

/*
 * For a location whose answer has been verified. True if the header has to be read first. Otherwise
 * there is an error if the header belies the reference.
 */
bool zf_recheck_is_due(const ZfArray *array, const ZfLocation *location, GError **error);

/* Borrows the error. */
typedef void ZfRechecked(void *context, const GError *error);

/* Reads the header, and then does the same. Borrows the array and the location until then. */
void zf_recheck(const ZfArray *array, const ZfLocation *location, ZfRechecked *done, void *context);
