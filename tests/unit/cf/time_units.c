#include "../unit.h"

#include <float.h>

#include "../array/made_array.h"
#include "zarrfs/cf/time/time_units.h"

static bool read_units(const char *attributes, ZfTimeUnits *units)
{
	g_auto(MadeArray) made = make_array(ZF_TYPE(FLOAT, 8), NULL, 1, attributes);

	return zf_time_units_of(made.array, NULL, units, NULL, NULL);
}

/* cftime.num2date(number, units, calendar) */
static void numbers_are_the_dates_of_cftime(void **state)
{
	static const struct {
		const char *units, *calendar;
		double number;
		const char *date;
	} times[] = {
		{ "hours since 1900-01-01", "standard", 1051896, "2020-01-01 00:00:00" },
		{ "days since 0001-01-01", "noleap", 736935.5, "2020-01-01 12:00:00" },
		{ "days since 1500-01-01", "standard", 40000.25, "1609-07-17 06:00:00" },
		{ "months since 1960-01-01", "360_day", 725.5, "2020-06-16 00:00:00" },
		{ "minutes since 2000-01-01 12:00", "julian", -90, "2000-01-01 10:30:00" },
		{ "milliseconds since 1970-01-01", "proleptic_gregorian", 1600000000000,
		  "2020-09-13 12:26:40" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		g_autofree char *attributes = g_strdup_printf("{'units':'%s','calendar':'%s'}",
		                                              times[i].units, times[i].calendar);
		ZfTimeUnits units;
		ZfInstant instant;

		assert_true(read_units(attributes, &units));
		assert_true(zf_time_units_read(&units, times[i].number, DBL_EPSILON, &instant));

		g_autofree char *date = zf_format_epoch(instant, units.calendar);

		assert_string_equal(date, times[i].date);
	}
}

static void months_are_no_unit_where_their_lengths_differ(void **state)
{
	ZfTimeUnits units;

	assert_false(read_units("{'units':'months since 2000-01-01'}", &units));
	assert_false(read_units("{'units':'months since 2000-01-01','calendar':'noleap'}", &units));
	assert_false(read_units("{'units':'years since 2000-01-01'}", &units));
}

static void an_hour_that_was_stored_as_a_real_of_days_is_that_hour(void **state)
{
	ZfTimeUnits days = { .unit = ZF_NANOSECONDS_PER_DAY, .has_dates = true };
	ZfInstant from_float, from_double;

	for (int hour = -1500000; hour < 1500000; hour += 997) {
		ZfInstant meant = (ZfInstant)hour * (ZF_NANOSECONDS_PER_DAY / 24);

		assert_true(
		        zf_time_units_read(&days, (float)(hour / 24.0), FLT_EPSILON, &from_float));
		assert_true(zf_time_units_read(&days, hour / 24.0, 2 * DBL_EPSILON, &from_double));
		assert_true(from_float == meant && from_double == meant);
	}
}

int run_time_units_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_the_dates_of_cftime),
		cmocka_unit_test(months_are_no_unit_where_their_lengths_differ),
		cmocka_unit_test(an_hour_that_was_stored_as_a_real_of_days_is_that_hour),
	};

	return cmocka_run_group_tests_name("time_units", tests, NULL, NULL);
}
