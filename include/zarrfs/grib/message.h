/* Opens one field of a message, which in edition 2 may have several. */
#pragma once

#include "zarrfs/grib/keys.h"

/* Borrows the bytes. */
codes_handle *zf_open_grib_field(const ZfGribRequest *request, const char *bytes, GError **error);
