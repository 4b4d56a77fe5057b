/* Whether a file, as it is now, has a chunk of an array where a reference says. No I/O. */
#pragma once

#include "zarrfs/format/header.h"

/* The variables of a file that an array may show: the one of its name, or else any of its form. */
typedef struct ZfLikeness ZfLikeness;

ZfLikeness *zf_likeness_new(const ZfArray *array);
void zf_likeness_free(ZfLikeness *likeness);

/* Its subject is the likeness, which it fills. It gives empty bytes. */
ZfScanner zf_scan_likeness;

/* False if the file is of another format, or zarrfs cannot read the variable in it. */
bool zf_likeness_is_known(const ZfLikeness *likeness);

/* Each chunk that passes also fixes where the file lies in the array. */
bool zf_likeness_check(ZfLikeness *likeness, uint64_t chunk, ZfSpan span, GError **error);
