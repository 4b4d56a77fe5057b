/*
 * The files that references point to, and the stores that serve them under the rule of reach.h.
 * It lasts as long as the mount. Any thread may call in.
 */
#pragma once

#include "zarrfs/store/reach.h"
#include "zarrfs/store/store.h"

typedef struct ZfTargets ZfTargets;

/* Blocks for credentials. Borrows the set's store, whose options it takes. */
ZfTargets *zf_targets_new(ZfStore *set, const ZfReachOptions *options, const char *mountpoint,
                          GError **error);

void zf_targets_free(ZfTargets *targets);

typedef struct {
	ZfStore *store;
	char *key;
	bool is_mapped; /* and so a copy, with an ETag and a time of its own */
	bool is_local;
} ZfTargetFile;

/*
 * Makes no request. `endpoint` is the service that the set names for the bucket, or NULL. Whether a
 * local file is within reach shows only when it is read, since any link may change until then.
 */
bool zf_targets_find(ZfTargets *targets, const char *url, const char *endpoint,
                     ZfTargetFile *target, GError **error);

/* Fails if it can be told now that reading would be refused. May look at a local path. */
bool zf_targets_check(ZfTargets *targets, const char *url, const char *endpoint, GError **error);

/* If the store is a folder, has one of its keys be read under the rule, as it may be a link. */
void zf_targets_guard_links(const ZfTargets *targets, ZfStore **store, char **key);

/* A target as messages name it. */
char *zf_target_name(const ZfStore *store, const char *key);
