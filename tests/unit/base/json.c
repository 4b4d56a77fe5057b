#include "../unit.h"

#include <math.h>

#include "zarrfs/base/json.h"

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

int run_json_tests(void)
{
	const struct CMUnitTest json[] = {
		cmocka_unit_test(json_keeps_every_number_as_it_was_written),
		cmocka_unit_test(broken_json_is_refused),
	};

	return cmocka_run_group_tests(json, NULL, NULL);
}
