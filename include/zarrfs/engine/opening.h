/* A read's wait for the members that it needs to be opened. Any thread may call in. */
#pragma once

#include "zarrfs/shape/tiling.h"

/* Starts as zeros. */
typedef struct {
	struct ZfOpeningWait *_Atomic wait;
	_Atomic bool is_cancelled;
} ZfOpening;

/* The members of a GArray of ZfRunOutput that are not open, or NULL if there are none. */
GPtrArray *zf_list_unopened(const GArray *outputs);

/* Calls `resume` once: when all are open, one has failed, or it is cancelled. At most once. */
void zf_opening_start(ZfOpening *opening, const GPtrArray *members, GDestroyNotify resume,
                      void *context);
void zf_opening_cancel(ZfOpening *opening);

/* Why it has resumed, or NULL. */
GError *zf_opening_take_error(ZfOpening *opening);
void zf_opening_clear(ZfOpening *opening);
