/* The thread that starts a new generation on SIGHUP or on a timer, and frees what is unused. */
#pragma once

#include "zarrfs/tree/tree.h"

typedef struct ZfRefresher ZfRefresher;

/* Call before there is any other thread, so that none of them takes SIGHUP. */
void zf_refresher_reserve_signal(void);

/* Runs on the refresher's thread after each sweep, several times a second. */
typedef void ZfChore(void *context);

/* `period` is in microseconds; with 0, only the signal refreshes. */
ZfRefresher *zf_refresher_start(ZfTree *tree, uint64_t period, ZfChore *chore, void *context);

/*
 * Frees it, or returns false while it is still at work: not for
 * long, once the store has stopped.
 */
bool zf_refresher_stop(ZfRefresher *refresher);
