/*
 * The memory budget, and the buffers that are cut from it.
 *
 * Downloads, decoded chunks and replies all come from here. When the budget is short, the cache is
 * asked to let go of blocks; if it has none left, the request is granted all the same, so callers
 * reserve what they will hold (budget.h). Freed buffers are kept for reuse, since fresh pages are
 * slow.
 *
 * Any thread may call in, but not while it holds a lock that the reclaim function takes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "zarrfs/base/stats.h"

typedef struct ZfMemory ZfMemory;

/* Frees something and returns true, or returns false when there is nothing left to free. */
typedef bool ZfReclaim(void *context);

ZfMemory *zf_memory_new(size_t limit, ZfStats *stats);
void zf_memory_free(ZfMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfMemory, zf_memory_free)

/* Call only while no other thread uses the budget. */
void zf_memory_set_reclaim(ZfMemory *memory, ZfReclaim *reclaim, void *context);

size_t zf_memory_limit(const ZfMemory *memory);

/* Counts, and stops counting, memory that was allocated elsewhere. */
void zf_memory_charge(ZfMemory *memory, size_t size);
void zf_memory_refund(ZfMemory *memory, size_t size);

/*
 * The same for metadata, which may be larger than the whole budget. Past half of that it is still
 * counted, but evicts no more, since without a cache every read would download its chunk again.
 */
void zf_memory_hold(ZfMemory *memory, ssize_t change);

/* Gives the heap's free pages back to the system, once much has been let go or noted as freed. */
void zf_memory_trim(ZfMemory *memory);
void zf_memory_note_freed(ZfMemory *memory, size_t size);

/* Bytes that another thread is about to free, so that nothing more is reclaimed for them. */
void zf_memory_note_leaving(ZfMemory *memory, ssize_t change);

/* An uninitialised buffer, aligned for any element type. */
void *zf_buffer_new(ZfMemory *memory, size_t size, GError **error);
void zf_buffer_free(void *data);

/* Hands the buffer to a GBytes that shows its first `size` bytes. */
GBytes *zf_buffer_seal(void *buffer, size_t size);
