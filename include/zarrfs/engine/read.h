/*
 * One read, from its runs to its reply.
 *
 * It copies from each chunk as that arrives and lets it go, so it may touch more chunks than memory
 * holds. Any thread may call in, and no call waits on the network.
 */
#pragma once

#include "zarrfs/engine/path.h"

typedef struct {
	size_t size;
	char *out; /* or NULL, for a buffer from the budget */
	ZfReader reader;

	/*
	 * Writes the bytes that are known, and appends ZfRunOutputs for the others. It runs again
	 * if the read had to wait for memory. Tilings must last until they are forgotten.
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

/* For the prefetcher, whose context is the read that it observes. */
ZfPrefetch zf_read_prefetch;
