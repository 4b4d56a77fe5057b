/* The thread that starts new generations on SIGHUP or on a timer, and frees what is unused. */
#pragma once

#include "zarrfs/tree/tree.h"

typedef struct ZfRefresher ZfRefresher;

/* Call before there is any other thread, so that none of them takes SIGHUP. */
void zf_refresher_reserve_signal(void);

typedef void ZfReadCatalog(ZfTree *tree, const void *catalog);

/* These run on the refresher's thread. */
typedef struct {
	ZfReadCatalog *read_catalog; /* on SIGHUP; or NULL */
	const void *catalog;

	/* Several times a second, with a list of ZfName for the kernel to forget. */
	void (*after_sweep)(void *context, GPtrArray *surplus);
	void *context;
} ZfRefresherCalls;

ZfRefresher *zf_refresher_new(ZfTree *tree);
void zf_refresher_start(ZfRefresher *refresher, const ZfRefresherCalls *calls);

/*
 * Frees it, or returns false while it is still at work: not for long, once the stores have stopped.
 * The refreshes that it has begun are among the pool's calls.
 */
bool zf_refresher_stop(ZfRefresher *refresher);
