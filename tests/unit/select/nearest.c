#include "../unit.h"

#include <math.h>

#include "axis.h"
#include "zarrfs/select/places/grid.h"

#define LENGTH 20

/* Of two that are equally near, pandas takes the greater. */
static void the_nearest_value_is_that_of_a_plain_search_in_any_order(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 1500; round++) {
		int step = (int[]){ 1, LENGTH - 1, 7 }[round % 3], best = 0;
		double values[LENGTH], value = -50;

		for (int i = 0; i < LENGTH; i++)
			values[(i + 1) * step % LENGTH] = value += g_rand_int_range(random, 1, 9);

		g_autoptr(ZfCoordinate) axis = new_axis(ZF_TYPE(FLOAT, 4), values, LENGTH, "{}", 0);
		double wanted =
		        g_rand_int_range(random, 2 * (int)values[step], 2 * (int)value) / 2.0;

		for (int i = 1; i < LENGTH; i++) {
			double gain = fabs(values[best] - wanted) - fabs(values[i] - wanted);

			best = gain > 0 || (gain == 0 && values[i] > values[best]) ? i : best;
		}

		g_autofree char *term = g_strdup_printf("x=%g", wanted),
		                *expected = g_strdup_printf("%d ", best);

		assert_nearest(axis, term, expected);
	}
}

static void the_nearest_longitude_is_found_the_short_way_round(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 8), 2, 10, 36, "{}", 'X');

	for (int wanted = -360; wanted <= 360; wanted++) {
		int cell = (int)floor((wanted - 2) / 10.0 + 0.5), index = (cell + 72) % 36;
		g_autofree char *term = g_strdup_printf("x=%d", wanted);
		g_autofree char *expected =
		        cell == index ? g_strdup_printf("%d ", index)
		                      : g_strdup_printf("%d%+d ", index, 10 * (cell - index));

		if ((wanted + 720) % 10 != 7) /* halfway */
			assert_nearest(axis, term, expected);
	}
}

static void a_value_more_than_two_cells_outside_is_refused(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 8), 50, -5, 4, "{}", 'Y');
	g_autoptr(ZfCoordinate) across =
	        new_axis(ZF_TYPE(FLOAT, 8), (double[]){ 0, 5, 10, 350, 355 }, 5, "{}", 'X');

	assert_nearest(axis, "x=60", "0 ");
	assert_nearest(axis, "x=60.5", "");
	assert_nearest(axis, "x=25", "3 ");
	assert_nearest(axis, "x=24.5", "");
	assert_nearest(across, "x=19", "2 ");
	assert_nearest(across, "x=180", "");
}

static void the_nearest_date_is_measured_from_the_start_of_what_was_written(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(INT, 4), 0, 6, 12,
	                                             "{'units':'hours since 2020-01-01 01:00'}", 0);

	assert_nearest(axis, "x=2020-01-01T0359", "0 ");
	assert_nearest(axis, "x=2020-01-01T0401", "1 ");
	assert_nearest(axis, "x=2020-01-02", "4 ");
}

/* pyproj.Geod(a=1, b=1).inv() */
static void distances_are_the_great_circles_of_proj(void **state)
{
	static const struct {
		ZfPlace from, to;
		double radians;
	} ways[] = {
		{ { 52.52, 13.4 }, { 40.7, -74 }, 1.002247758181879 },
		{ { 0, 179.5 }, { 0, -179.5 }, 0.017453292519943295 },
		{ { 89, 0 }, { 89, 180 }, 0.03490658503988659 },
		{ { -33.9, 151.2 }, { 33.9, -28.8 }, 3.141592653589793 },
		{ { 10, 350 }, { 10, -10 }, 0 },
		{ { 45, 7 }, { 45.00001, 7 }, 1.7453292533442612e-07 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
		assert_true(fabs(zf_place_distance(ways[i].from, ways[i].to) - ways[i].radians) <=
		            1e-8 * ways[i].radians + 1e-15);
}

int run_nearest_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_nearest_value_is_that_of_a_plain_search_in_any_order),
		cmocka_unit_test(the_nearest_longitude_is_found_the_short_way_round),
		cmocka_unit_test(a_value_more_than_two_cells_outside_is_refused),
		cmocka_unit_test(the_nearest_date_is_measured_from_the_start_of_what_was_written),
		cmocka_unit_test(distances_are_the_great_circles_of_proj),
	};

	return cmocka_run_group_tests_name("nearest", tests, NULL, NULL);
}
