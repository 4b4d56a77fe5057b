/* What the process has one of, however many stores it reads. */
#pragma once

#include "zarrfs/base/user_stats.h"
#include "zarrfs/cache/tiers.h"
#include "zarrfs/store/io.h"

typedef struct {
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	ZfUsers *users;
	ZfThreadPool *threads;
	ZfWorkers *compressors; /* for exports, so that they never hold up a decoder */
	ZfTiers *tiers;         /* or NULL */
	ZfIo *io;
	unsigned cores;
} ZfServices;
