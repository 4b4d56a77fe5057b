/*
 * The files whose text is written when they are opened: those of .zarrfs, and the *answers*. These
 * are unlisted files in every folder outside the views, from which the commands learn about it.
 */
#pragma once

#include "zarrfs/tree/handle.h"

#define ZF_INFO_FILE ".zarrfs-info"
#define ZF_PLAN_FILE ".zarrfs-plan"

extern const ZfReports zf_reports;
