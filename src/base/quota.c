#include "zarrfs/base/quota.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"

#define SLOTS (ZF_QUOTA_HOURS + 1)

/* After this, a prefetch that has not arrived is taken to have been withdrawn. */
#define EXPECTED_FOR (10 * G_TIME_SPAN_SECOND)

static uint64_t spent_locked(ZfAllowance *allowance, gint64 now)
{
	gint64 hour = now / G_TIME_SPAN_HOUR;
	uint64_t spent = 0;

	for (allowance->hour = MAX(allowance->hour, hour - SLOTS); allowance->hour < hour;)
		allowance->by_hour[++allowance->hour % SLOTS] = 0;
	for (size_t slot = 0; slot < SLOTS; slot++)
		spent += allowance->by_hour[slot];
	return spent;
}

void zf_allowance_spend(ZfAllowance *allowance, uint64_t bytes, gint64 now)
{
	ZF_LOCK_SCOPE(&allowance->lock);

	spent_locked(allowance, now);
	allowance->by_hour[allowance->hour % SLOTS] += bytes;
	allowance->expected -= MIN(allowance->expected, bytes);
}

bool zf_allowance_check(ZfAllowance *allowance, gint64 now, GError **error)
{
	ZF_LOCK_SCOPE(&allowance->lock);

	if (spent_locked(allowance, now) < allowance->limit)
		return true;

	g_autofree char *limit = zf_format_size(allowance->limit);

	return zf_fail(error, OVER_QUOTA,
	               "your reads have downloaded the --quota of %s in %d hours", limit,
	               ZF_QUOTA_HOURS);
}

bool zf_allowance_expect(ZfAllowance *allowance, uint64_t bytes, gint64 now)
{
	ZF_LOCK_SCOPE(&allowance->lock);

	if (now - allowance->expected_at > EXPECTED_FOR)
		allowance->expected = 0;
	if (spent_locked(allowance, now) + allowance->expected + bytes > allowance->limit)
		return false;
	allowance->expected += bytes;
	allowance->expected_at = now;
	return true;
}
