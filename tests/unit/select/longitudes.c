#include "../unit.h"

#include "axis.h"

#define STEP 15
#define CELLS (360 / STEP)

/* Walks east from one end to the other, and looks each place up on the grid. */
static char *walk_east(int first, bool descends, int from, int to)
{
	GString *text = g_string_new(NULL);

	for (int place = from; place <= to && place < from + 360; place++) {
		for (int i = 0; i < CELLS; i++) {
			int shift = place - (first + STEP * (descends ? CELLS - 1 - i : i));
			g_autofree char *cell = shift % 360 ? NULL
			                        : shift     ? g_strdup_printf("%d%+d ", i, shift)
			                                    : g_strdup_printf("%d ", i);

			if (cell)
				g_string_insert(text, descends ? 0 : -1, cell);
		}
	}
	return g_string_free(text, false);
}

static void an_arc_has_each_place_once_at_the_longitude_that_was_written(void **state)
{
	static const int firsts[] = { 0, -180, 5, -175, 20, -280 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t round = 0; round < 1500; round++) {
		int first = firsts[round % G_N_ELEMENTS(firsts)];
		int from = 5 * g_rand_int_range(random, -72, 72),
		    to = from + 5 * g_rand_int_range(random, 0, 72);
		bool descends = g_rand_boolean(random);
		g_autoptr(ZfCoordinate) axis =
		        new_even_axis(ZF_TYPE(FLOAT, g_rand_boolean(random) ? 4 : 8),
		                      descends ? first + 360 - STEP : first,
		                      descends ? -STEP : STEP, CELLS, "{}", 'X');
		g_autofree char *term = g_strdup_printf("x=%d..%d", from, to),
		                *expected = walk_east(first, descends, from, to);

		assert_picks(axis, term, expected);
	}
}

static void a_range_that_ends_lower_goes_east_with_labels_that_ascend(void **state)
{
	g_autoptr(ZfCoordinate) from_0 = new_even_axis(ZF_TYPE(FLOAT, 4), 0, 10, 36, "{}", 'X');
	g_autoptr(ZfCoordinate) from_180 =
	        new_even_axis(ZF_TYPE(FLOAT, 4), -180, 10, 36, "{}", 'X');

	assert_picks(from_0, "x=350..10", "35-360 0 1 ");
	assert_picks(from_180, "x=350..10", "17 18 19 ");
	assert_picks(from_0, "x=170..-170", "17 18 19 ");
	assert_picks(from_180, "x=170..-170", "35 0+360 1+360 ");
}

static void a_closed_grid_gives_the_place_at_its_seam_once(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 8), 0, 90, 5, "{}", 'X');

	assert_picks(axis, "x=-90..90", "3-360 0 1 ");
	assert_picks(axis, "x=270..360", "3 4 ");
}

static void a_longitude_is_found_in_the_other_convention_despite_rounding(void **state)
{
	for (uint32_t size = 4; size <= 8; size += 4) {
		g_autoptr(ZfCoordinate) axis =
		        new_even_axis(ZF_TYPE(FLOAT, size), 0, 0.1, 3600, "{}", 'X');

		for (int west = 1; west < 1800; west += 37) {
			g_autofree char *term = g_strdup_printf("x=%.1f", -west / 10.0),
			                *expected = g_strdup_printf("%d-360 ", 3600 - west);

			assert_picks(axis, term, expected);
		}
	}
}

static void an_open_range_stays_on_its_side_of_the_seam(void **state)
{
	g_autoptr(ZfCoordinate) axis = new_even_axis(ZF_TYPE(FLOAT, 8), 0, 90, 4, "{}", 'X');

	assert_picks(axis, "x=-100..", "0 1 2 3 ");
}

int run_longitudes_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_arc_has_each_place_once_at_the_longitude_that_was_written),
		cmocka_unit_test(a_range_that_ends_lower_goes_east_with_labels_that_ascend),
		cmocka_unit_test(a_closed_grid_gives_the_place_at_its_seam_once),
		cmocka_unit_test(a_longitude_is_found_in_the_other_convention_despite_rounding),
		cmocka_unit_test(an_open_range_stays_on_its_side_of_the_seam),
	};

	return cmocka_run_group_tests_name("longitudes", tests, NULL, NULL);
}
