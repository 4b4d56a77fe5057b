/*
 * One `_FillValue` for all the gaps of a variable.
 *
 * CDO, NCO and GDAL each skip one value, whereas a store may have several marks, and NaN beside
 * them.
 */
#pragma once

#include "zarrfs/cf/variable.h"

/* After the type and the valid range are settled. Converted times have `nan_gaps`. */
void zf_translate_gaps(ZfVariable *variable, const ZfCfOptions *options, bool has_nan_gaps);

/* Says so if the fill_value might have been meant for a mark, and is none. `marks` may be NULL. */
void zf_note_doubtful_fill(const ZfVariable *variable, const ZfMarks *marks);
