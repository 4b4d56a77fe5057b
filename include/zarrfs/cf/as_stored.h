/* The masks and times of `--as-stored`, where values change only as an option demands. */
#pragma once

#include "zarrfs/cf/variable.h"

/* Gives the variable the `_FillValue` of its format's convention, or none. */
void zf_stored_set_mask(ZfVariable *variable, bool fill_is_data);

/* These do nothing without their option, or to a variable that it is not for. */
void zf_stored_replace_nan(ZfVariable *variable, double nan_fill);
void zf_stored_coarsen_time(ZfVariable *variable, const ZfCfOptions *options);
