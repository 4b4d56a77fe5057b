/* A field or its coordinates, in the order that the codecs of Kerchunk's sets give. */
#pragma once

#include "zarrfs/grib/keys.h"

/* At least the request's count of them. */
double *zf_decode_for_kerchunk(codes_handle *message, const ZfGribRequest *request, GError **error);
