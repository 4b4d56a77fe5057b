#include "zarrfs/cf/time/calendar.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define FARTHEST_ZONE INT64_C(840) /* minutes */

/* The first of each calendar is the name that netCDF gets for one that is not `is_known`. */
static const struct {
	const char *name;
	ZfCalendar calendar;
	bool is_known; /* to all the tools */
} calendars[] = {
	{ "standard", ZF_STANDARD, true },
	{ "gregorian", ZF_STANDARD, true },
	{ "mixed", ZF_STANDARD },
	{ "proleptic_gregorian", ZF_GREGORIAN, true },
	{ "proleptic", ZF_GREGORIAN },
	{ "iso8601", ZF_GREGORIAN },
	{ "tai", ZF_GREGORIAN },
	{ "utc", ZF_GREGORIAN }, /* with zf_utc_after() */
	{ "julian", ZF_JULIAN, true },
	{ "noleap", ZF_365_DAYS, true },
	{ "365_day", ZF_365_DAYS, true },
	{ "365", ZF_365_DAYS },
	{ "365d", ZF_365_DAYS },
	{ "all_leap", ZF_366_DAYS, true },
	{ "366_day", ZF_366_DAYS, true },
	{ "366", ZF_366_DAYS },
	{ "366d", ZF_366_DAYS },
	{ "360_day", ZF_360_DAYS, true },
	{ "360", ZF_360_DAYS },
	{ "360d", ZF_360_DAYS },
	{ "thirty_day_month", ZF_360_DAYS },
	{ "uniform30day", ZF_360_DAYS },
};

static const ZfTimeUnit units[] = {
	{ "attoseconds", "as", { "as" }, 1000 },
	{ "femtoseconds", "fs", { "fs" }, 1000 },
	{ "picoseconds", "ps", { "ps" }, 1000 },
	{ "nanoseconds", "ns", { "ns" }, 1000 },
	{ "microseconds", "us", { "us", "usec", "microsec", "microsecs" }, 1000 },
	{ "milliseconds", "ms", { "ms", "msec", "millisec", "millisecs" }, 1000 },
	{ "seconds", "s", { "s", "sec", "secs" }, 60 },
	{ "minutes", "m", { "min", "mins" }, 60 },
	{ "hours", "h", { "h", "hr", "hrs" }, 24 },
	{ "days", "D", { "d", "D" }, 1 },
};

/* The groups of `date_pattern`. */
enum { YEAR = 1, MONTH, DAY, HOUR, MINUTE, SECOND, FRACTION, ZONE_SIGN, ZONE_HOUR, ZONE_MINUTE };

static const char date_pattern[] =
        "^\\s* (?| (\\d{4})(\\d\\d)(\\d\\d)"
        "        | (-?\\d{1,5}) (?: -(\\d\\d?) (?: -(\\d\\d?) )? )? )"
        "(?: (?:T|_|\\s+)"
        "    (?| (\\d\\d)(\\d\\d)(\\d\\d)? | (\\d\\d?) (?: :(\\d\\d?) (?: :(\\d\\d?) )? )? )"
        "    (?: \\.(\\d{0,9})0* )?"
        "    (?: \\s*(?:UTC)?([-+\\s])(\\d\\d?) (?: :?(\\d\\d) )? )? )?"
        "\\s* (?:Z|UTC|GMT)? \\s*$";

/* Without case, separators or a plural, so that "No-Leap" is "noleap" and "365 days" "365_day". */
static char *bare_name(const char *name)
{
	GString *bare = g_string_new(NULL);

	for (; *name; name++)
		if (!strchr("_- \t", *name))
			g_string_append_c(bare, g_ascii_tolower(*name));
	return g_string_free(g_string_truncate(bare, bare->len - g_str_has_suffix(bare->str, "s")),
	                     false);
}

bool zf_parse_calendar(const char *name, ZfCalendar *calendar, GError **error)
{
	g_autofree char *trimmed = ZF_FIRST_OF(name, "standard"), *given = bare_name(trimmed);

	for (size_t i = 0; i < G_N_ELEMENTS(calendars); i++) {
		g_autofree char *listed = bare_name(calendars[i].name);

		*calendar = calendars[i].calendar;
		if (zf_is(given, listed))
			return true;
	}
	return zf_fail(error, UNSUPPORTED, "the calendar \"%s\" is not supported", name);
}

const char *zf_calendar_name(ZfCalendar calendar)
{
	size_t i = 0;

	while (calendars[i].calendar != calendar)
		i++;
	return calendars[i].name;
}

bool zf_is_name_of(ZfCalendar calendar, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(calendars); i++)
		if (zf_is(name, calendars[i].name))
			return calendars[i].is_known && calendars[i].calendar == calendar;
	return false;
}

static ZfInstant floor_divide(ZfInstant value, int64_t divisor)
{
	return value / divisor - (value % divisor < 0);
}

/* Counts from March, so that a leap day comes last in its year. `month` may be 13. */
static int64_t day_number(ZfCalendar calendar, int64_t year, int64_t month, int64_t day)
{
	if (calendar == ZF_360_DAYS)
		return 360 * year + 30 * month + day;
	if (calendar == ZF_STANDARD)
		calendar = 10000 * year + 100 * month + day < 15821015 ? ZF_JULIAN : ZF_GREGORIAN;
	year -= month < 3;
	day += (153 * ((month + 9) % 12) + 2) / 5;
	if (calendar >= ZF_365_DAYS)
		return calendar * year + day;
	day += 365 * year + (int64_t)floor_divide(year, 4);
	return calendar == ZF_JULIAN
	               ? day - 2
	               : day - (int64_t)(floor_divide(year, 100) - floor_divide(year, 400));
}

static ZfInstant midnight(ZfCalendar calendar, int64_t year, int64_t month, int64_t day)
{
	return (ZfInstant)day_number(calendar, year, month, day) * ZF_NANOSECONDS_PER_DAY;
}

ZfInstant zf_midnight_of(ZfDate date, ZfCalendar calendar)
{
	return midnight(calendar, date.year, date.month, date.day);
}

ZfDate zf_date_of(ZfInstant instant, ZfCalendar calendar)
{
	int64_t number = (int64_t)floor_divide(instant, ZF_NANOSECONDS_PER_DAY), gap;
	int64_t year = 0, month = 12;

	while ((gap = number - day_number(calendar, year, 1, 1)) < 0 ||
	       number >= day_number(calendar, year + 1, 1, 1))
		year += gap < 0 ? gap / 366 - 1 : MAX(gap / 366, 1);
	while (number < day_number(calendar, year, month, 1))
		month--;

	int64_t day = number - day_number(calendar, year, month, 1) + 1;
	bool is_after_reform = calendar == ZF_STANDARD && year == 1582 && month == 10 && day > 4;

	return (ZfDate){ (int32_t)year, month, day + (is_after_reform ? 10 : 0) };
}

char *zf_format_instant(ZfInstant instant, ZfCalendar calendar)
{
	ZfDate date = zf_date_of(instant, calendar);
	int second = (int)((instant - zf_midnight_of(date, calendar)) / ZF_NANOSECONDS_PER_SECOND);

	return g_strdup_printf("%04d-%02d-%02dT%02d:%02d:%02d", date.year, date.month, date.day,
	                       second / 3600, second / 60 % 60, second % 60);
}

char *zf_format_epoch(ZfInstant epoch, ZfCalendar calendar)
{
	g_autofree char *seconds = g_strdelimit(zf_format_instant(epoch, calendar), "T", ' ');
	int64_t fraction = (int64_t)(epoch - floor_divide(epoch, ZF_NANOSECONDS_PER_SECOND) *
	                                             ZF_NANOSECONDS_PER_SECOND);
	int digits = 9;

	for (; fraction > 0 && fraction % 10 == 0; digits--)
		fraction /= 10;
	return fraction > 0 ? g_strdup_printf("%s.%0*" PRId64, seconds, digits, fraction)
	                    : g_steal_pointer(&seconds);
}

/* The months that began just after a leap second, as the IERS has announced them. */
static const int32_t leap_months[] = { 197207, 197301, 197401, 197501, 197601, 197701, 197801,
	                               197901, 198001, 198107, 198207, 198307, 198507, 198801,
	                               199001, 199101, 199207, 199307, 199407, 199601, 199707,
	                               199901, 200601, 200901, 201207, 201507, 201701 };

static ZfInstant start_of(size_t leap)
{
	return midnight(ZF_GREGORIAN, leap_months[leap] / 100, leap_months[leap] % 100, 1);
}

ZfInstant zf_utc_after(ZfInstant epoch, ZfInstant elapsed)
{
	ZfInstant instant = epoch + elapsed;

	for (size_t leap = 0; leap < G_N_ELEMENTS(leap_months) && start_of(leap) <= epoch; leap++)
		instant += ZF_NANOSECONDS_PER_SECOND;
	for (size_t leap = 0; leap < G_N_ELEMENTS(leap_months) && start_of(leap) <= instant; leap++)
		instant -= ZF_NANOSECONDS_PER_SECOND;
	return instant;
}

static size_t length_of(const GMatchInfo *match, int group)
{
	int start = 0, end = 0;

	g_match_info_fetch_pos(match, group, &start, &end);
	return end - start;
}

static int64_t field(const GMatchInfo *match, int group, int64_t otherwise)
{
	g_autofree char *text = g_match_info_fetch(match, group);

	return text && *text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

/* Narrows a day to the time that is given in it, in UTC. */
static bool take_time(const GMatchInfo *match, ZfPeriod *period)
{
	g_autofree char *sign = g_match_info_fetch(match, ZONE_SIGN);
	int64_t grain = ZF_NANOSECONDS_PER_DAY;
	int64_t zone = 60 * field(match, ZONE_HOUR, 0) + field(match, ZONE_MINUTE, 0);
	int group = HOUR;

	for (; group <= FRACTION && length_of(match, group); group++) {
		int64_t parts = group == HOUR ? 24
		                : group < FRACTION
		                        ? 60
		                        : llround(pow(10, (double)length_of(match, group)));

		if (field(match, group, 0) >= parts)
			return false;
		grain /= parts;
		period->first += (ZfInstant)field(match, group, 0) * grain;
	}
	period->first +=
	        (ZfInstant)(zf_is(sign, "-") ? zone : -zone) * 60 * ZF_NANOSECONDS_PER_SECOND;
	period->last = period->first + grain - 1;
	return length_of(match, DAY) && (group > FRACTION || !length_of(match, FRACTION)) &&
	       (zone == 0 || !g_ascii_isspace(*sign)) && zone <= FARTHEST_ZONE &&
	       field(match, ZONE_MINUTE, 0) < 60;
}

/* The 08 of "2020-06..08" is hardly a year, nor the -10 of "T06-10" a zone. */
static bool check_unambiguous(const GMatchInfo *match, GError **error)
{
	const char *text = g_match_info_get_string(match);

	if (length_of(match, YEAR) < 4)
		return zf_fail(error, USAGE,
		               "\"%s\" is not a date: each begins with a year of four digits",
		               text);
	return length_of(match, MINUTE) || !length_of(match, ZONE_HOUR) ||
	       zf_fail(error, USAGE,
	               "\"%s\" is ambiguous: minutes are written T0630, and a zone T0600-10", text);
}

static bool parse_date(const char *text, ZfCalendar calendar, bool is_label, ZfPeriod *period,
                       GError **error)
{
	g_autoptr(GRegex) regex = g_regex_new(
	        date_pattern, G_REGEX_EXTENDED | G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, text, 0, &match))
		return zf_fail(error, USAGE,
		               "\"%s\" is not a date such as 2020-06 or 2020-06-01T0600", text);
	if (is_label && !check_unambiguous(match, error))
		return false;

	int64_t year = field(match, YEAR, 0), month = field(match, MONTH, 1),
	        day = field(match, DAY, 1);
	ZfDate back = zf_date_of(period->first = midnight(calendar, year, month, day), calendar);

	period->last = (length_of(match, DAY)     ? period->first + ZF_NANOSECONDS_PER_DAY
	                : length_of(match, MONTH) ? midnight(calendar, year, month + 1, 1)
	                                          : midnight(calendar, year + 1, 1, 1)) -
	               1;

	/* Writers disagree on whether the Julian calendar has a year 0. */
	return (back.year == year && back.month == month && back.day == day &&
	        (year > 0 || (calendar != ZF_STANDARD && calendar != ZF_JULIAN)) &&
	        (!length_of(match, HOUR) || take_time(match, period))) ||
	       zf_fail(error, USAGE,
	               "the calendar has no \"%s\"; a date without its day means a whole month",
	               text);
}

bool zf_parse_date(const char *text, ZfCalendar calendar, ZfPeriod *period, GError **error)
{
	return parse_date(text, calendar, true, period, error);
}

bool zf_parse_epoch(const char *text, ZfCalendar calendar, ZfInstant *epoch, GError **error)
{
	g_autoptr(GRegex) zone_alone = g_regex_new(
	        "^\\s*-?\\d+-\\d+-\\d+\\K(?=\\s+[-+]\\d\\d:?\\d\\d\\s*$)", G_REGEX_RAW, 0, NULL);
	g_autofree char *timed =
	        g_regex_replace_literal(zone_alone, text, -1, 0, " 00:00", 0, NULL);
	ZfPeriod period = { 0 };
	bool ok = parse_date(timed, calendar, false, &period, error);

	*epoch = period.first;
	return ok;
}

const ZfTimeUnit *zf_time_unit_named(const char *name)
{
	g_autofree char *word = g_strstrip(g_strdup(name ? name : ""));
	g_autofree char *plural = g_strconcat(word, "s", NULL);

	for (const ZfTimeUnit *unit = units; unit < units + G_N_ELEMENTS(units); unit++) {
		if (g_ascii_strcasecmp(word, unit->name) == 0 ||
		    g_ascii_strcasecmp(plural, unit->name) == 0)
			return unit;
		for (size_t i = 0; i < G_N_ELEMENTS(unit->symbols); i++)
			if (zf_is(unit->symbols[i], word))
				return unit;
	}
	return NULL;
}

const ZfTimeUnit *zf_parse_time_unit(const char *text, GError **error)
{
	const ZfTimeUnit *unit = zf_time_unit_named(text);

	if (!unit)
		zf_fail_value(error, text, "not seconds, minutes, hours or days");
	return unit;
}

const ZfTimeUnit *zf_find_numpy_unit(const char *symbol)
{
	for (const ZfTimeUnit *unit = units; unit < units + G_N_ELEMENTS(units); unit++)
		if (zf_is(unit->numpy, symbol))
			return unit;
	return NULL;
}

ZfInstant zf_unit_attoseconds(const ZfTimeUnit *unit)
{
	ZfInstant count = 1;

	for (const ZfTimeUnit *finer = units; finer < unit; finer++)
		count *= finer->per_next;
	return count;
}

long double zf_unit_nanoseconds(const ZfTimeUnit *unit)
{
	return (long double)zf_unit_attoseconds(unit) / 1e9L;
}
