/*
 * The files whose text is written when they are opened: those of .zarrfs, and the *answers*. These
 * are unlisted files in every folder outside the views, from which the commands learn about it,
 * or get the output of an operation on it.
 */
#pragma once

#include "zarrfs/tree/handle.h"

/* The first rows. */
typedef enum { ZF_INFO, ZF_PLAN, ZF_EXPORT, ZF_WARM } ZfAnswer;

/* An argument of ZF_INFO, which then downloads no coordinates. */
#define ZF_BRIEF "brief"

extern const ZfReport zf_reports[];
