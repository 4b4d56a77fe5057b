/* The bytes that each user has read, and has caused to be downloaded. Any thread may call in. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
	_Atomic uint64_t read_bytes, downloaded_bytes;
} ZfUserStats;

typedef struct ZfUsers ZfUsers;

ZfUsers *zf_users_new(void);
void zf_users_free(ZfUsers *users);

/* They last as long as `users`. */
ZfUserStats *zf_users_find(ZfUsers *users, uid_t user);

/* As zf_stats_to_metrics(). */
void zf_users_to_metrics(ZfUsers *users, const char *labels, GString *out);
