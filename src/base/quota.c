#include "zarrfs/base/quota.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"

#define SLOTS (ZF_QUOTA_HOURS + 1)

/* After this, a prefetch that has not arrived is taken to have been withdrawn. */
#define EXPECTED_FOR (10 * G_TIME_SPAN_SECOND)

static uint64_t spent_locked(ZfQuota *quota, gint64 now)
{
	gint64 hour = now / G_TIME_SPAN_HOUR;
	uint64_t spent = 0;

	for (quota->hour = MAX(quota->hour, hour - SLOTS); quota->hour < hour;)
		quota->by_hour[++quota->hour % SLOTS] = 0;
	for (size_t slot = 0; slot < SLOTS; slot++)
		spent += quota->by_hour[slot];
	return spent;
}

void zf_quota_spend(ZfQuota *quota, uint64_t bytes, gint64 now)
{
	ZF_LOCK_SCOPE(&quota->lock);

	spent_locked(quota, now);
	quota->by_hour[quota->hour % SLOTS] += bytes;
	quota->expected -= MIN(quota->expected, bytes);
}

bool zf_quota_check(ZfQuota *quota, gint64 now, GError **error)
{
	ZF_LOCK_SCOPE(&quota->lock);

	if (spent_locked(quota, now) < quota->limit)
		return true;

	g_autofree char *limit = zf_format_size(quota->limit);

	return zf_fail(error, OVER_QUOTA,
	               "your reads have downloaded the --quota of %s in %d hours", limit,
	               ZF_QUOTA_HOURS);
}

bool zf_quota_expect(ZfQuota *quota, uint64_t bytes, gint64 now)
{
	ZF_LOCK_SCOPE(&quota->lock);

	if (now - quota->expected_at > EXPECTED_FOR)
		quota->expected = 0;
	if (spent_locked(quota, now) + quota->expected + bytes > quota->limit)
		return false;
	quota->expected += bytes;
	quota->expected_at = now;
	return true;
}
