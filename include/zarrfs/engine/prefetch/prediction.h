/* Turns a piece that a reader is expected to want into loads. Any thread may call in. */
#pragma once

#include "zarrfs/engine/path.h"

/* Whether the user's quota has room for it, which then counts as on its way. */
bool zf_may_prefetch(const ZfReadPath *path, uid_t user, const ZfNeed *need);

/* As a ZfPrefetch does. The caller has plugged the loader. */
void zf_predict(const ZfReadPath *path, const ZfReader *reader, const ZfCursor *cursor,
                ZfQueuing *queuing);
