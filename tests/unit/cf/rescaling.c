#include "../unit.h"

#include <math.h>

#include "zarrfs/cf/time/rescaling.h"

#define HOUR (3600 * ZF_NANOSECONDS_PER_SECOND)

/* NaN if it is refused. */
static ZfNumber rescaled(const ZfRescaling *time, ZfNumber number)
{
	return zf_rescale(time, &number) ? number : NAN;
}

/* numpy.array(number, "M8[3M]").astype("M8[D]"), and likewise for the other units. */
static void coarse_units_become_the_days_of_numpy(void **state)
{
	static const struct {
		uint32_t multiplier;
		char unit;
		int number, days;
	} times[] = {
		{ 1, 'M', -13, -396 },    { 1, 'M', 602, 18322 }, { 1, 'Y', -370, -135140 },
		{ 1, 'Y', 51, 18628 },    { 3, 'M', 201, 18353 }, { 1, 'W', -3, -21 },
		{ 10, 'D', 1826, 18260 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		ZfType type = { .kind = ZF_DATETIME,
			        .size = 8,
			        .unit = { times[i].unit },
			        .multiplier = times[i].multiplier };
		ZfRescaling time = { 0 };

		assert_string_equal(zf_rescale_numpy_time(&time, type)->name, "days");
		assert_true(rescaled(&time, times[i].number) == times[i].days);
	}
}

static void half_a_month_is_half_of_the_month_that_it_falls_in(void **state)
{
	ZfRescaling time = { .months = 1,
		             .calendar = ZF_GREGORIAN,
		             .epoch = zf_midnight_of((ZfDate){ .year = 2000, .month = 1, .day = 1 },
		                                     ZF_GREGORIAN) };

	assert_true(rescaled(&time, 1.5) == 31 + 29 / 2.0);
	assert_true(rescaled(&time, 13.5) == 366 + 31 + 28 / 2.0);
	assert_true(rescaled(&time, -1.5) == -31 - 30 / 2.0);
	assert_true(isnan(rescaled(&time, 1e12)));
}

/* A double would lose the last of these 61 bits. */
static void one_nanosecond_off_the_hour_is_a_fraction(void **state)
{
	ZfRescaling time = { 0 };

	zf_rescaling_append(&time, 1, 0, HOUR);
	assert_true(rescaled(&time, 438288 * HOUR) == 438288);
	assert_true(isnan(rescaled(&time, 438288 * HOUR + 1)));
	assert_true(isnan(rescaled(&time, -1)));
}

static void a_fraction_is_refused_kept_or_rounded_half_up(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 20000; round++) {
		int stored = g_rand_int_range(random, -1000, 1000),
		    add = g_rand_int_range(random, -50, 50);
		int first = g_rand_int_range(random, 1, 8), second = g_rand_int_range(random, 1, 8),
		    divide = g_rand_int_range(random, 1, 13);
		double exact = (double)(stored * first * second + add) / divide;
		ZfRescaling time = { .multiply = first };

		zf_rescaling_append(&time, second, add, divide);
		assert_true(exact == floor(exact) ? rescaled(&time, stored) == exact
		                                  : isnan(rescaled(&time, stored)));
		time.fraction = ZF_KEEP_FRACTION;
		assert_true(rescaled(&time, stored) == exact);
		time.fraction = ZF_ROUND_FRACTION;
		assert_true(rescaled(&time, stored) == floor(exact + 0.5));
	}
}

static void a_product_that_does_not_fit_is_refused(void **state)
{
	assert_true(isnan(rescaled(&(ZfRescaling){ .multiply = (ZfInstant)1 << 100 }, INT64_MAX)));
}

static void times_are_unpacked_before_they_are_rescaled(void **state)
{
	ZfRescaling time = { .packing = { .scale = 0.25, .offset = 100 } };

	zf_rescaling_append(&time, 24, 6, 1);
	assert_true(rescaled(&time, 3) == (3 * 0.25 + 100) * 24 + 6);
}

/* The year 2016 ended with one. */
static void a_leap_second_is_taken_out_of_later_times(void **state)
{
	ZfRescaling time = { .drops_leap_seconds = true,
		             .unit = ZF_NANOSECONDS_PER_SECOND,
		             .epoch = zf_midnight_of(
		                     (ZfDate){ .year = 2016, .month = 12, .day = 31 },
		                     ZF_GREGORIAN) };

	zf_rescaling_append(&time, 1, 1000, 1);
	assert_true(rescaled(&time, 86399) == 1000 + 86399);
	assert_true(rescaled(&time, 86401) == 1000 + 86400);
}

int run_rescaling_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(coarse_units_become_the_days_of_numpy),
		cmocka_unit_test(half_a_month_is_half_of_the_month_that_it_falls_in),
		cmocka_unit_test(one_nanosecond_off_the_hour_is_a_fraction),
		cmocka_unit_test(a_fraction_is_refused_kept_or_rounded_half_up),
		cmocka_unit_test(a_product_that_does_not_fit_is_refused),
		cmocka_unit_test(times_are_unpacked_before_they_are_rescaled),
		cmocka_unit_test(a_leap_second_is_taken_out_of_later_times),
	};

	return cmocka_run_group_tests_name("rescaling", tests, NULL, NULL);
}
