/*
 * The files whose text is written when they are opened: those of .zarrfs, and the *answers*. These
 * are unlisted files in every folder outside the views, from which the commands learn about it,
 * or get the output of an operation on it.
 */
#pragma once

#include "zarrfs/tree/handle.h"

#define ZF_INFO_FILE ".zarrfs-info"
#define ZF_PLAN_FILE ".zarrfs-plan"
#define ZF_EXPORT_FILE ".zarrfs-export"
#define ZF_WARM_FILE ".zarrfs-warm"

extern const ZfReports zf_reports;
