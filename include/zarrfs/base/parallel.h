/* Calls that block, made side by side. */
#pragma once

#include "zarrfs/base/workers.h"

typedef bool ZfEachCall(void *item, void *context, GError **error);

/*
 * The caller makes them, helped by the threads that its queue can spare. After a failure, no more
 * are begun.
 */
bool zf_call_for_each(ZfThreadPool *pool, GPtrArray *items, ZfEachCall *call, void *context,
                      GError **error);
