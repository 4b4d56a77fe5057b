#include "unit.h"

#include <math.h>

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/json.h"
#include "zarrfs/base/quota.h"
#include "zarrfs/base/units.h"

static cJSON *parse(const char *text)
{
	return zf_json_parse(text, strlen(text), NULL);
}

static void json_keeps_every_number_as_it_was_written(void **state)
{
	const char *text = "[NaN,-Infinity,18446744073709551615,-9223372036854775808,1.0,\"NaN\"]";
	g_autoptr(cJSON) list = parse(text);
	g_autofree char *printed = zf_json_print(list);
	uint64_t largest;
	int64_t smallest;
	double real;

	assert_string_equal(printed, text);
	assert_true(zf_json_to_double(list->child, &real) && isnan(real));
	assert_true(zf_json_to_uint(cJSON_GetArrayItem(list, 2), &largest) &&
	            largest == UINT64_MAX);
	assert_true(zf_json_to_int(cJSON_GetArrayItem(list, 3), &smallest) &&
	            smallest == INT64_MIN);
	assert_false(zf_json_is_integer(cJSON_GetArrayItem(list, 4)));
	assert_false(zf_json_is_number(cJSON_GetArrayItem(list, 5)));
}

static void broken_json_is_refused(void **state)
{
	const char *texts[] = {
		"", "{", "[1,]", "{\"a\":1}x", "[1 2]", "[Nan]", "<html>", "\"open"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		assert_null(parse(texts[i]));
}

static void sizes_are_binary_however_they_are_spelt(void **state)
{
	const char *good[] = { "1.5\u00a0GiB", "1536M", "1.5G", "1.5GiB", "1.5 gb", "1610612736" };
	const char *bad[] = { "", "M", "-1M", "1X", "1e400", "99999999999T" };
	uint64_t size;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
		assert_true(zf_parse_size(good[i], &size, NULL) && size == 1536 * ZF_MIB);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(zf_parse_size(bad[i], &size, NULL));
}

static void checksums_match_their_published_values(void **state)
{
	assert_int_equal(zf_crc32c("123456789", 9), 0xE3069283);
	assert_int_equal(zf_lookup3("", 0), 0xDEADBEEF);
	assert_int_equal(zf_lookup3("Four score and seven years ago", 30), 0x17770551);
}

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

int run_base_tests(void)
{
	const struct CMUnitTest base[] = {
		cmocka_unit_test(json_keeps_every_number_as_it_was_written),
		cmocka_unit_test(broken_json_is_refused),
		cmocka_unit_test(sizes_are_binary_however_they_are_spelt),
		cmocka_unit_test(checksums_match_their_published_values),
		cmocka_unit_test(a_quota_comes_back_after_a_day),
	};

	return cmocka_run_group_tests(base, NULL, NULL);
}
