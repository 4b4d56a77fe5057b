#include "../unit.h"

#include "axis.h"

static ZfCoordinate *six_hourly(const char *calendar)
{
	g_autofree char *attributes =
	        g_strdup_printf("{'units':'hours since 1999-11-01','calendar':'%s'}", calendar);

	return new_even_axis(ZF_TYPE(INT, 4), 0, 6, 3000, attributes, 0);
}

/* By the `dt` of such an axis of cftime's dates. */
static void parts_of_dates_pick_the_steps_that_xarray_does(void **state)
{
	static const struct {
		const char *calendar, *term;
		int count, first, last;
	} cases[] = {
		{ "standard", "x.year=2000", 1464, 244, 1707 },
		{ "standard", "x.month=2", 228, 368, 1943 },
		{ "standard", "x.day=30..", 144, 116, 2923 },
		{ "standard", "x.hour=6..18..12", 1500, 1, 2999 },
		{ "standard", "x.season=DJF", 724, 120, 1943 },
		{ "noleap", "x.year=2000", 1460, 244, 1703 },
		{ "noleap", "x.month=2", 224, 368, 1939 },
		{ "noleap", "x.day=30,31", 144, 116, 2919 },
		{ "noleap", "x.month=12,..2", 720, 120, 1939 },
		{ "360_day", "x.year=2000", 1440, 240, 1679 },
		{ "360_day", "x.month=2", 240, 360, 1919 },
		{ "360_day", "x.day=30..", 100, 116, 2999 },
		{ "360_day", "x.season=djf", 720, 120, 1919 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(ZfCoordinate) axis = six_hourly(cases[i].calendar);
		g_autofree char *text = picked(axis, cases[i].term, false);
		g_auto(GStrv) steps = g_strsplit(g_strchomp(text), " ", -1);

		assert_int_equal(g_strv_length(steps), cases[i].count);
		assert_int_equal(g_ascii_strtoll(steps[0], NULL, 10), cases[i].first);
		assert_int_equal(g_ascii_strtoll(steps[cases[i].count - 1], NULL, 10),
		                 cases[i].last);
	}
}

static void hours_before_the_epoch_count_from_their_own_midnight(void **state)
{
	g_autoptr(ZfCoordinate) axis =
	        new_even_axis(ZF_TYPE(INT, 4), 2, -1, 30,
	                      "{'units':'hours since 0000-01-01','calendar':'noleap'}", 0);

	assert_picks(axis, "x.hour=23", "3 27 ");
}

static void a_part_that_no_step_has_or_that_could_be_misread_is_refused(void **state)
{
	const char *const terms[] = { "x.day=31",      "x.hour=24",  "x.month=0",
		                      "x.month=11..2", "x.season=J", "x.year=..2001..2" };
	g_autoptr(ZfCoordinate) axis = six_hourly("360_day");

	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		assert_picks(axis, terms[i], "");
}

int run_date_parts_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_of_dates_pick_the_steps_that_xarray_does),
		cmocka_unit_test(hours_before_the_epoch_count_from_their_own_midnight),
		cmocka_unit_test(a_part_that_no_step_has_or_that_could_be_misread_is_refused),
	};

	return cmocka_run_group_tests_name("date_parts", tests, NULL, NULL);
}
