/* When a message's field holds. */
#pragma once

#include "zarrfs/grib/identity.h"

/* Sets its run, its lead, and the start of its period. */
bool zf_read_times(codes_handle *message, ZfGribField *field, GError **error);
