/* The threads and connections that all stores share, so that a store owns none. */
#pragma once

#include "zarrfs/base/workers.h"
#include "zarrfs/net/network.h"

typedef struct {
	ZfNetContext context;
	ZfWorkers *file_readers, *renewers; /* of local stores, and of credentials */

	/* For store/local_folder.h. The owner sets them before it opens a store. */
	const char *mountpoint; /* or NULL */
	bool has_one_store;

	GMutex lock;
	ZfNetwork *network; /* from the first remote store on */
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

/* Any thread may call. */
ZfNetwork *zf_io_network(ZfIo *io, GError **error);
