/* The bytes that each user has read, and has caused to be downloaded. Any thread may call in. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "zarrfs/base/json.h"
#include "zarrfs/base/quota.h"

/* As a user: the daemon itself, when it mounts or refreshes. It is under no quota. */
#define ZF_DAEMON ((uid_t)-1)

typedef struct {
	_Atomic uint64_t read_bytes, downloaded_bytes, read_errors;
	char *_Atomic name; /* once it has been asked for */
	ZfQuota quota;
} ZfUserStats;

typedef struct ZfUsers ZfUsers;

/* `quota` is in bytes for each, or 0 for none. */
ZfUsers *zf_users_new(uint64_t quota);
void zf_users_free(ZfUsers *users);

/* They last as long as `users`. */
ZfUserStats *zf_users_find(ZfUsers *users, uid_t user);
ZfQuota *zf_users_quota(ZfUsers *users, uid_t user); /* NULL without a quota */

/* The login name, or else the number. The first call for a user may wait for a directory server. */
const char *zf_users_name(ZfUsers *users, uid_t user);

void zf_users_count_download(ZfUsers *users, uid_t user, uint64_t bytes);

/* As zf_stats_to_metrics(). */
void zf_users_to_metrics(ZfUsers *users, const char *labels, GString *out);

/* An object with the counters of each, by number. */
cJSON *zf_users_to_json(ZfUsers *users);
