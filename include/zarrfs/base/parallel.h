/* Calls that block, made side by side. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool ZfEachCall(void *item, void *context, GError **error);

/* On up to 64 threads, which have ended when it returns. After a failure, no more are begun. */
bool zf_call_for_each(GPtrArray *items, ZfEachCall *call, void *context, GError **error);
