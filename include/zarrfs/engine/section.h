/*
 * Parts of a large chunk that its codec can decode alone, such as Blosc's blocks.
 *
 * A reader who steps through chunks that are long in time needs only one section of each at once.
 * Sections are decoded by the thread that reads, from the stored form in the cache.
 */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/cache/cache.h"
#include "zarrfs/zarr/storage.h"

bool zf_has_sections(const ZfArray *array);

/* A block that holds `span` of the chunk `id`; or NULL, if the loader has to provide it. */
ZfBlock *zf_section_lookup(ZfCache *cache, ZfMemory *memory, const ZfArray *array, ZfBlockId id,
                           ZfSpan span, uint64_t reader);
