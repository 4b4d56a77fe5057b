/*
 * One read, from its runs to its reply.
 *
 * It copies from each chunk as that arrives and lets it go, so it may touch more chunks than memory
 * holds. Any thread may call in, and no call waits on the network.
 */
#pragma once

#include "zarrfs/engine/admission.h"
#include "zarrfs/engine/loader.h"
#include "zarrfs/engine/prefetch/prefetcher.h"

/* What all reads use. */
typedef struct {
	ZfServices services;
	ZfSpill *spill;
	ZfCache *cache;
	ZfLoader *loader;
	ZfPrefetcher *prefetcher; /* or NULL */
	ZfAdmission admission;
	atomic_bool has_warned_of_refetch;
} ZfReadPath;

typedef struct {
	size_t size;
	char *out; /* or NULL, for a buffer from the budget */
	ZfReader reader;

	/*
	 * Writes the bytes that are known, and appends ZfTargets for the others. It runs again if
	 * the read had to wait for memory. Tilings must last until they are forgotten.
	 */
	void (*plan)(void *context, char *out, GArray *outputs);

	/* Runs once, perhaps before zf_read_start() returns. It borrows the bytes or the error. */
	void (*done)(void *context, const char *bytes, const GError *error);
	void *context;
} ZfReadSpec;

typedef struct ZfRead ZfRead;

/* Returns a reference. */
ZfRead *zf_read_start(ZfReadPath *path, const ZfReadSpec *spec);
ZfRead *zf_read_ref(ZfRead *read);
void zf_read_unref(ZfRead *read);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfRead, zf_read_unref)

/* Has it end soon, with ZF_ERROR_CANCELLED unless it is as good as done. */
void zf_read_cancel(ZfRead *read);

/* Whether the user's quota has room for the chunk, which then counts as on its way. */
bool zf_read_may_prefetch(const ZfReadPath *path, uid_t user, const ZfArray *array, uint64_t chunk);

/* For the prefetcher, whose context is the read that it observes. */
ZfPrefetch zf_read_prefetch;
