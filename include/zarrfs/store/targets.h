/*
 * The files that references point to, and the stores that serve them under the rule of reach.h.
 * It lasts as long as the mount. Any thread may call in.
 */
#pragma once

#include "zarrfs/store/reach.h"
#include "zarrfs/store/service.h"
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
 * Makes no request. `service` is what the set says of the bucket or server, or NULL; the first call
 * with one may block for credentials. Whether a local file is within reach shows only when it is
 * read, since any link may change until then. Errors do not quote a URL that did not parse.
 */
bool zf_targets_find(ZfTargets *targets, const char *url, const ZfService *service,
                     ZfTargetFile *target, GError **error);

/* Fails if it can be told now that reading would be refused. May look at a local path. */
bool zf_targets_check(ZfTargets *targets, const char *url, const ZfService *service,
                      GError **error);

/* If the store is a folder, has one of its keys be read under the rule, as it may be a link. */
void zf_targets_guard_links(const ZfTargets *targets, ZfStore **store, char **key);

/* A target as messages name it. */
char *zf_target_name(const ZfStore *store, const char *key);

/* A warning if a target was modified after its set was, or NULL. Either time may be 0. */
char *zf_target_age_warning(const ZfStore *store, const char *key, int64_t modified,
                            int64_t set_date);

/* Logs that, once for each store. */
void zf_target_check_age(ZfStore *store, const char *key, int64_t modified, int64_t set_date);
