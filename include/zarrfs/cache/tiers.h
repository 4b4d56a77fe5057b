/*
 * The disk cache and the pool as one: the disk is asked first, and the last of them takes the
 * claims.
 *
 * Any thread may call in, and calls block. A tier that fails or hangs gives misses, and a warning.
 */
#pragma once

#include "zarrfs/base/log.h"
#include "zarrfs/base/workers.h"
#include "zarrfs/cache/entry.h"
#include "zarrfs/cache/trim.h"

typedef struct {
	char *folder, *servers; /* either may be NULL */
	uint64_t size;          /* 0 for the folder's own */
	bool is_shared;
} ZfTierOptions;

#define ZF_TIER_CALLERS 8 /* threads that may call at once and find no queue */

typedef struct ZfTiers ZfTiers;

/* The options name at least one tier. */
ZfTiers *zf_tiers_new(const ZfTierOptions *options, ZfThreadPool *threads, ZfMemory *memory,
                      ZfStats *stats, ZfLog *log, GError **error);

/* Waits for a tier that hangs. */
void zf_tiers_free(ZfTiers *tiers);

typedef struct {
	const char *name;
	uint64_t most;     /* bytes */
	const char *stale; /* a version that will not do, or NULL */
	ZfFetched found;   /* starts as zeros, and has no bytes for a miss */
	bool is_too_large; /* a tier has it, with more than `most` */
} ZfTierLookup;

/* Asks each tier once, for all that are still missing. */
void zf_tiers_get(ZfTiers *tiers, ZfTierLookup *lookups, size_t count);

/* False unless every tier has kept it. */
bool zf_tiers_put(ZfTiers *tiers, const char *name, const ZfFetched *fetched);

void zf_tiers_remove(ZfTiers *tiers, const char *name);

/* The size that the folder needs for the entries noted since a tally, or 0 if its own does. */
void zf_tiers_note_use(ZfTiers *tiers, const char *name, uint64_t size);
void zf_tiers_tally(ZfTiers *tiers, ZfTally *tally);
uint64_t zf_tiers_size_needed(ZfTiers *tiers, const ZfTally *before);

/*
 * Claims names in order up to one that someone else has, and returns how many. They are renewed
 * until they are released.
 */
size_t zf_tiers_claim(ZfTiers *tiers, const GPtrArray *names);
void zf_tiers_release(ZfTiers *tiers, const GPtrArray *names);
