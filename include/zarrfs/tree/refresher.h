/* The thread that starts a new generation on SIGHUP or on a timer, and frees the old ones. */
#pragma once

#include "zarrfs/tree/tree.h"

typedef struct ZfRefresher ZfRefresher;

/* Call before there is any other thread, so that none of them takes SIGHUP. */
void zf_refresher_reserve_signal(void);

/* `period` is in microseconds; with 0, only the signal refreshes. */
ZfRefresher *zf_refresher_start(ZfTree *tree, ZfLog *log, uint64_t period);

/* Waits for a refresh under way, which is quick once the store has been stopped. */
void zf_refresher_stop(ZfRefresher *refresher);
