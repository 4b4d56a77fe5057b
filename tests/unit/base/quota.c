#include "../unit.h"

#include "zarrfs/base/quota.h"

static void a_quota_comes_back_after_a_day(void **state)
{
	ZfQuota quota = { .limit = 100 };
	gint64 start = 5 * G_TIME_SPAN_HOUR + G_TIME_SPAN_MINUTE;

	zf_quota_spend(&quota, 60, start);
	assert_true(zf_quota_expect(&quota, 30, start));
	assert_false(zf_quota_expect(&quota, 30, start));
	zf_quota_spend(&quota, 40, start + 3 * G_TIME_SPAN_HOUR);
	assert_false(zf_quota_check(&quota, start + G_TIME_SPAN_DAY, NULL));
	assert_true(zf_quota_check(&quota, start + 25 * G_TIME_SPAN_HOUR, NULL));
	assert_false(zf_quota_expect(&quota, 61, start + 25 * G_TIME_SPAN_HOUR));
	assert_true(zf_quota_expect(&quota, 100, start + 9 * G_TIME_SPAN_DAY));
}

int run_quota_tests(void)
{
	const struct CMUnitTest quota[] = {
		cmocka_unit_test(a_quota_comes_back_after_a_day),
	};

	return cmocka_run_group_tests(quota, NULL, NULL);
}
