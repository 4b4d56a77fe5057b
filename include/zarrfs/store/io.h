/* The threads and connections that all stores share, so that a store owns none. */
#pragma once

#include "zarrfs/net/server.h"

typedef struct {
	ZfNetContext context;
	ZfWorkers *file_readers, *renewers; /* of local stores, and of credentials */

	/* For local stores. The owner sets them before it opens a store. */
	const char *mountpoint; /* or NULL */
	bool has_one_store;

	GMutex lock;
	GPtrArray *loops;  /* from the first remote store on, and then they do not change */
	GHashTable *hosts; /* by name and port */
} ZfIo;

/* Call before any other thread is at work. What the context points to must outlive it. */
ZfIo *zf_io_new(const ZfNetContext *context);

/* Has every fetch of every store fail within a moment, from now on. */
static inline void zf_io_stop(ZfIo *io)
{
	io->context.is_stopped = true;
}

/* After its stores. */
void zf_io_free(ZfIo *io);

/* Of a URL's authority; it lasts as long as `io`. Starts the network. Any thread may call. */
ZfHost *zf_io_host(ZfIo *io, const char *authority, GError **error);
