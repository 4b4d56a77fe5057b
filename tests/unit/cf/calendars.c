#include "../unit.h"

#include "zarrfs/cf/time/time_plan.h"

#define SECOND ((ZfInstant)ZF_NANOSECONDS_PER_SECOND)
#define DAY ((ZfInstant)ZF_NANOSECONDS_PER_DAY)

static const ZfCalendar calendars[] = { ZF_STANDARD, ZF_GREGORIAN, ZF_JULIAN,
	                                ZF_365_DAYS, ZF_366_DAYS,  ZF_360_DAYS };

static ZfInstant instant(const char *text, ZfCalendar calendar)
{
	ZfInstant parsed;

	assert_true(zf_parse_epoch(text, calendar, &parsed, NULL));
	return parsed;
}

/* cftime.num2date(days, "days since 1850-01-01", calendar) */
static void days_fall_on_the_dates_of_cftime(void **state)
{
	static const int days[] = { -600000, -97599, -97598, 18321, 54845, 400000 };
	static const char *const dates[][G_N_ELEMENTS(days)] = {
		{ "0207-04-05", "1582-10-04", "1582-10-15", "1900-03-01", "2000-02-29",
		  "2945-03-01" },
		{ "0207-04-05", "1582-10-14", "1582-10-15", "1900-03-01", "2000-02-29",
		  "2945-03-01" },
		{ "0207-04-17", "1582-10-16", "1582-10-17", "1900-02-29", "2000-02-28",
		  "2945-02-21" },
		{ "0206-03-02", "1582-08-10", "1582-08-11", "1900-03-13", "2000-04-06",
		  "2945-11-22" },
		{ "0210-08-28", "1583-05-03", "1583-05-04", "1900-01-22", "1999-11-07",
		  "2942-11-24" },
		{ "0183-05-01", "1578-11-22", "1578-11-23", "1900-11-22", "2002-05-06",
		  "2961-02-11" },
	};

	for (size_t c = 0; c < G_N_ELEMENTS(calendars); c++) {
		for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
			ZfInstant day = instant("1850-01-01", calendars[c]) + days[i] * DAY;
			g_autofree char *text = zf_format_instant(day, calendars[c]);

			assert_memory_equal(text, dates[c][i], strlen(dates[c][i]));
			assert_true(instant(dates[c][i], calendars[c]) == day);
		}
	}
}

static void gregorian_dates_are_those_of_glib(void **state)
{
	ZfInstant first = instant("0001-01-01", ZF_GREGORIAN);

	for (guint32 day = 0; day < 3000000; day += 101) {
		ZfDate ours = zf_date_of(first + day * DAY + DAY - 1, ZF_GREGORIAN);
		GDate theirs = { 0 };

		g_date_set_julian(&theirs, day + 1);
		assert_int_equal(ours.year, g_date_get_year(&theirs));
		assert_int_equal(ours.month, g_date_get_month(&theirs));
		assert_int_equal(ours.day, g_date_get_day(&theirs));
	}
}

static void an_instant_lies_in_the_day_of_its_date_for_millions_of_years(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t round = 0; round < 30000; round++) {
		ZfCalendar calendar = calendars[round % G_N_ELEMENTS(calendars)];
		ZfInstant midnight = ((gint32)g_rand_int(random) >> round % 29) * DAY;
		ZfDate date = zf_date_of(midnight + g_rand_int_range(random, 0, 86400) * SECOND,
		                         calendar);

		assert_in_range(date.month, 1, 12);
		assert_in_range(date.day, 1, 31);
		assert_true(zf_midnight_of(date, calendar) == midnight);
	}
}

static void a_date_exists_only_in_the_calendars_that_have_it(void **state)
{
	static const struct {
		const char *text;
		bool exists[G_N_ELEMENTS(calendars)];
	} dates[] = {
		{ "1582-10-10", { 0, 1, 1, 1, 1, 1 } },
		{ "1500-02-29", { 1, 0, 1, 0, 1, 1 } },
		{ "1900-02-29", { 0, 0, 1, 0, 1, 1 } },
		{ "2000-02-29", { 1, 1, 1, 0, 1, 1 } },
		{ "2001-02-30", { 0, 0, 0, 0, 0, 1 } },
		{ "2001-01-31", { 1, 1, 1, 1, 1, 0 } },
		{ "0000-01-01", { 0, 1, 0, 1, 1, 1 } },
		{ "2001-13-01" },
		{ "2001-00-01" },
		{ "2001-01-00" },
		{ "2001-01-01T2400" },
		{ "2001-01-01T0060" },
	};
	ZfPeriod period;

	for (size_t i = 0; i < G_N_ELEMENTS(dates); i++)
		for (size_t c = 0; c < G_N_ELEMENTS(calendars); c++)
			assert_int_equal(zf_parse_date(dates[i].text, calendars[c], &period, NULL),
			                 dates[i].exists[c]);
}

/* The start_time and end_time of pandas.Period(text), in nanoseconds since 1970. */
static void a_partial_date_is_the_period_of_pandas(void **state)
{
	static const struct {
		const char *text;
		int64_t first, last;
	} periods[] = {
		{ "2020", 1577836800000000000, 1609459199999999999 },
		{ "2020-02", 1580515200000000000, 1583020799999999999 },
		{ "2019-12", 1575158400000000000, 1577836799999999999 },
		{ "2020-02-29", 1582934400000000000, 1583020799999999999 },
		{ "2020-06-01T06", 1590991200000000000, 1590994799999999999 },
		{ "2020-06-01T06:30", 1590993000000000000, 1590993059999999999 },
		{ "2020-06-01T06:30:15", 1590993015000000000, 1590993015999999999 },
		{ "2020-06-01T06:30:15.250", 1590993015250000000, 1590993015250999999 },
	};
	ZfInstant epoch = instant("1970-01-01", ZF_GREGORIAN);
	ZfPeriod period;

	for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
		assert_true(zf_parse_date(periods[i].text, ZF_GREGORIAN, &period, NULL));
		assert_int_equal(period.first - epoch, periods[i].first);
		assert_int_equal(period.last - epoch, periods[i].last);
	}
}

/* Where cftime puts each, in milliseconds since 2000. */
static void epochs_are_read_as_cftime_reads_them(void **state)
{
	static const struct {
		const char *text;
		int64_t milliseconds;
	} epochs[] = {
		{ "1-1-1 0:0", -63082454400000 },
		{ "1970-1-1", -946684800000 },
		{ "1990-01-01T06:30:00Z", -315509400000 },
		{ "1992-10-8 15:15:42.5 -06:00", -228105857500 },
		{ "2000-01-01 00:00:00+05:30", -19800000 },
		{ "2000-01-01 00:00:00 UTC", 0 },
		{ "1582-10-04 23:59:59", -13165977601000 },
		{ "1582-10-15", -13165977600000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(epochs); i++)
		assert_true(instant(epochs[i].text, ZF_STANDARD) -
		                    instant("2000-01-01", ZF_STANDARD) ==
		            epochs[i].milliseconds * (SECOND / 1000));
}

static void an_epoch_that_is_written_reads_back_the_same(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (size_t round = 0; round < 600; round++) {
		ZfCalendar calendar = calendars[round % G_N_ELEMENTS(calendars)];
		bool has_year_0 = calendar != ZF_STANDARD && calendar != ZF_JULIAN;
		ZfInstant epoch =
		        g_rand_int_range(random, has_year_0 ? -1000000 : 1000, 1000000) * DAY +
		        g_rand_int_range(random, 0, 86400) * SECOND +
		        g_rand_int_range(random, 0, 1000) * (round % 5 ? SECOND / 1000 : 1);
		g_autofree char *text = zf_format_epoch(epoch, calendar);

		assert_true(instant(text, calendar) == epoch);
	}
}

/* CDO counts the same days from the same written epoch, but in the standard calendar. */
static void a_moved_epoch_gives_the_right_date_in_the_standard_calendar(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (size_t round = 0; round < 300; round++) {
		ZfCalendar calendar = round % 2 ? ZF_JULIAN : ZF_GREGORIAN;
		ZfInstant epoch = instant("0001-01-01 06:00", calendar);
		ZfInstant first = instant("1901-01-01", calendar) +
		                  g_rand_int_range(random, 0, 1000000) * SECOND * 3600;
		ZfInstant moved = zf_epoch_for(calendar, epoch, first);
		g_autofree char *written = zf_format_epoch(moved, calendar),
		                *meant = zf_format_instant(first, calendar);
		g_autofree char *shown = zf_format_instant(
		        instant(written, ZF_STANDARD) + first - moved, ZF_STANDARD);

		assert_true((moved - epoch) % DAY == 0);
		assert_string_equal(shown, meant);
		assert_true(zf_passes_for_standard(calendar, moved, (ZfPeriod){ first, first }));
		assert_false(zf_passes_for_standard(calendar, epoch, (ZfPeriod){ first, first }));
	}
}

/* The IERS's leap-seconds.list: the end of each, in days since 1900. */
static void utc_counts_the_leap_seconds_of_the_iers(void **state)
{
	static const int ends[] = { 26479, 26663, 27028, 27393, 27758, 28124, 28489, 28854, 29219,
		                    29766, 30131, 30496, 31227, 32141, 32872, 33237, 33784, 34149,
		                    34514, 35063, 35610, 36159, 38716, 39812, 41089, 42184, 42734 };
	ZfInstant epoch = instant("1900-01-01", ZF_GREGORIAN);

	for (size_t leap = 0; leap < G_N_ELEMENTS(ends); leap++) {
		ZfInstant end = epoch + ends[leap] * DAY,
		          elapsed = end - epoch + (ZfInstant)(leap + 1) * SECOND;

		assert_true(zf_utc_after(epoch, elapsed) == end);
		assert_true(zf_utc_after(epoch, elapsed - 2 * SECOND) == end - SECOND);
		assert_true(zf_utc_after(end, -elapsed) == epoch);
	}
}

int run_calendars_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(days_fall_on_the_dates_of_cftime),
		cmocka_unit_test(gregorian_dates_are_those_of_glib),
		cmocka_unit_test(an_instant_lies_in_the_day_of_its_date_for_millions_of_years),
		cmocka_unit_test(a_date_exists_only_in_the_calendars_that_have_it),
		cmocka_unit_test(a_partial_date_is_the_period_of_pandas),
		cmocka_unit_test(epochs_are_read_as_cftime_reads_them),
		cmocka_unit_test(an_epoch_that_is_written_reads_back_the_same),
		cmocka_unit_test(a_moved_epoch_gives_the_right_date_in_the_standard_calendar),
		cmocka_unit_test(utc_counts_the_leap_seconds_of_the_iers),
	};

	return cmocka_run_group_tests_name("calendars", tests, NULL, NULL);
}
