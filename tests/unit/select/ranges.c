/* The axes count in tenths or twelfths, so whole numbers say what a range of reals has to pick. */
#include "../unit.h"

#include "axis.h"

#define LENGTH 60

/* Returns the axis, and gives its values in tenths. */
static ZfCoordinate *draw_axis(GRand *random, int *tenths)
{
	int first = g_rand_int_range(random, -900, 900),
	    step = g_rand_int_range(random, 1, 6) * (g_rand_boolean(random) ? 1 : -1);

	for (int i = 0; i < LENGTH; i++)
		tenths[i] = first + i * step;
	switch (g_rand_int_range(random, 0, 3)) {
	case 0:
		return new_even_axis(ZF_TYPE(INT, 2), first, step, LENGTH, "{'scale_factor':0.1}",
		                     0);
	case 1:
		return new_even_axis(ZF_TYPE(FLOAT, 4), first * 0.1, step * 0.1, LENGTH, "{}", 0);
	default:
		return new_even_axis(ZF_TYPE(FLOAT, 8), first * 0.1, step * 0.1, LENGTH, "{}", 0);
	}
}

static void a_range_picks_whole_strides_between_its_ends_in_the_stores_order(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 2000; round++) {
		int tenths[LENGTH], first = -1;
		g_autoptr(ZfCoordinate) axis = draw_axis(random, tenths);
		int from = tenths[LENGTH / 2] + g_rand_int_range(random, -100, 100),
		    to = tenths[LENGTH / 2] + g_rand_int_range(random, -100, 100);
		int stride = g_rand_int_range(random, 1, 12);
		g_autoptr(GString) term = g_string_new(NULL), expected = g_string_new(NULL);

		g_string_printf(term, "x=%.1f..%.1f", from / 10.0, to / 10.0);
		if (stride > 1)
			g_string_append_printf(term, "..%.1f", stride / 10.0);
		for (int i = 0; i < LENGTH; i++) {
			if (tenths[i] < MIN(from, to) || tenths[i] > MAX(from, to))
				continue;
			first = first < 0 ? i : first;
			if ((tenths[i] - tenths[first]) % stride == 0)
				g_string_append_printf(expected, "%d ", i);
		}
		assert_picks(axis, term->str, expected->str);
	}
}

static void an_open_end_goes_by_value_on_a_descending_axis(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 4), 90, -45, 5, "{}", 'Y');

	assert_picks(axis, "x=0..", "0 1 2 ");
	assert_picks(axis, "x=..-1", "3 4 ");
}

static void an_end_that_is_written_to_leave_a_value_out_does(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 8), 8, 1, 4, "{}", 0);

	assert_picks(axis, "x=..9.999999", "0 1 ");
}

static void a_rounded_stride_keeps_step_along_a_grid_of_twelfths(void **state)
{
	g_autoptr(ZfCoordinate) axis =
	        new_even_axis(ZF_TYPE(FLOAT, 4), -90, 1.0 / 12, 2161, "{}", 'Y');
	g_autoptr(GString) expected = g_string_new(NULL);

	for (int i = 0; i < 2161; i += 2)
		g_string_append_printf(expected, "%d ", i);
	assert_picks(axis, "x=-90..90..0.1667", expected->str);
}

static void an_unsorted_axis_has_values_and_no_ranges(void **state)
{
	g_autoptr(ZfCoordinate) axis =
	        new_axis(ZF_TYPE(INT, 4), (double[]){ 850, 1000, 500, 700 }, 4, "{}", 0);

	assert_picks(axis, "x=500,850", "2 0 ");
	assert_picks(axis, "x=600", "");
	assert_picks(axis, "x=500..850", "");
}

static void dates_and_durations_count_in_their_own_units(void **state)
{
	g_autoptr(ZfCoordinate) dates = new_even_axis(ZF_TYPE(FLOAT, 8), 0, 0.25, 16,
	                                              "{'units':'days since 2020-02-28'}", 0);
	g_autoptr(ZfCoordinate) leads =
	        new_even_axis(ZF_TYPE(INT, 4), 0, 10800, 17, "{'units':'seconds'}", 0);

	assert_picks(dates, "x=2020-02-29", "4 5 6 7 ");
	assert_picks(dates, "x=2020-02-29T1200..2020-03..18h", "6 9 12 15 ");
	assert_picks(leads, "x=6h..1d..360min", "2 4 6 8 ");
}

int run_ranges_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_picks_whole_strides_between_its_ends_in_the_stores_order),
		cmocka_unit_test(an_open_end_goes_by_value_on_a_descending_axis),
		cmocka_unit_test(an_end_that_is_written_to_leave_a_value_out_does),
		cmocka_unit_test(a_rounded_stride_keeps_step_along_a_grid_of_twelfths),
		cmocka_unit_test(an_unsorted_axis_has_values_and_no_ranges),
		cmocka_unit_test(dates_and_durations_count_in_their_own_units),
	};

	return cmocka_run_group_tests_name("ranges", tests, NULL, NULL);
}
