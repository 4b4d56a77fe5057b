/* What a mount has one of, and every part of it may use. */
#pragma once

#include "zarrfs/base/ledger.h"
#include "zarrfs/cache/tiers.h"

typedef struct {
	ZfStore *store;
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	ZfLedger *ledger;
	ZfTiers *tiers; /* or NULL */
} ZfServices;
