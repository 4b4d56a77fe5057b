/* What a mount has one of, and every part of it may use. */
#pragma once

#include "zarrfs/base/user_stats.h"
#include "zarrfs/cache/tiers.h"

typedef struct {
	ZfStore *store;
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	ZfUsers *users;
	ZfTiers *tiers; /* or NULL */
	unsigned cores;
} ZfServices;
