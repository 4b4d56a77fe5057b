/*
 * The disk cache and the pool as one: the disk is asked first, and the last of them takes the
 * claims.
 *
 * Any thread may call in, and calls block. A tier that fails or hangs gives misses, and a warning.
 */
#pragma once

#include "zarrfs/base/log.h"
#include "zarrfs/cache/entry.h"

typedef struct {
	char *folder, *servers; /* either may be NULL */
	uint64_t size;          /* 0 for the folder's own */
	bool is_shared;
} ZfTierOptions;

typedef struct ZfTiers ZfTiers;

/* The options name at least one tier. */
ZfTiers *zf_tiers_new(const ZfTierOptions *options, ZfMemory *memory, ZfStats *stats, ZfLog *log,
                      GError **error);

/* Waits for a tier that hangs. */
void zf_tiers_free(ZfTiers *tiers);

/* Finds up to `most` bytes, in any version but `stale`, which may be NULL. */
bool zf_tiers_get(ZfTiers *tiers, const char *name, uint64_t most, const char *stale,
                  ZfFetched *fetched);

/* False unless every tier has kept it. */
bool zf_tiers_put(ZfTiers *tiers, const char *name, const ZfFetched *fetched);

void zf_tiers_remove(ZfTiers *tiers, const char *name);

/* The size that the folder would need to hold all entries noted, or 0 if its own does. */
void zf_tiers_note_use(ZfTiers *tiers, const char *name, uint64_t size);
uint64_t zf_tiers_size_needed(ZfTiers *tiers);

/* False if someone else has the claim. Otherwise it is renewed until it is released. */
bool zf_tiers_claim(ZfTiers *tiers, const char *name);
void zf_tiers_release(ZfTiers *tiers, const char *name);
