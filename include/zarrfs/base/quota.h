/* What one user may still download under --quota. Any thread may call in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_QUOTA_HOURS 24

/* Starts as zeros, with its lock initialised and its limit set. Times are monotonic. */
typedef struct {
	uint64_t limit;

	GMutex lock;
	uint64_t by_hour[ZF_QUOTA_HOURS + 1]; /* a ring; the present hour has only begun */
	gint64 hour;
	uint64_t expected; /* of prefetch that is on its way */
	gint64 expected_at;
} ZfQuota;

void zf_quota_spend(ZfQuota *quota, uint64_t bytes, gint64 now);

/* Fails with ZF_ERROR_OVER_QUOTA once it is spent. */
bool zf_quota_check(ZfQuota *quota, gint64 now, GError **error);

/* Whether a prefetch of this size fits, with the others that are on their way. */
bool zf_quota_expect(ZfQuota *quota, uint64_t bytes, gint64 now);
