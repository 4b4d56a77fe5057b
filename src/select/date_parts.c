/* Filters by a part of the date, such as time.month=6,7,8, in the coordinate's calendar. */
#include "zarrfs/select/picks.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"

typedef enum { YEAR, MONTH, DAY, HOUR, SEASON, PART_COUNT } Part;

static const struct {
	const char *name;
	int64_t least, most;
} parts[PART_COUNT] = {
	[YEAR] = { "year", -99999, 99999 }, [MONTH] = { "month", 1, 12 },
	[DAY] = { "day", 1, 31 },           [HOUR] = { "hour", 0, 23 },
	[SEASON] = { "season", 1, 12 },
};

static bool find_part(const char *name, Part *part, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (*part = YEAR; *part < PART_COUNT; ++*part) {
		if (g_ascii_strcasecmp(name, parts[*part].name) == 0)
			return true;
		g_ptr_array_add(names, (void *)parts[*part].name);
	}
	zf_set_unknown_name(error, "part of a date", name, names);
	return false;
}

/* Any run of months by their initials, such as JJAS for a monsoon. */
static bool mark_season(const ZfItem *item, bool *is_wanted, GError **error)
{
	static const char initials[] = "JFMAMJJASONDJFMAMJJASON";
	const char *text = item->is_single ? item->from : "", *found = strcasestr(initials, text);

	if (!found || strlen(text) < 2 || strlen(text) > 12)
		return zf_fail(error, USAGE,
		               "a season is DJF, MAM, JJA, SON or another run of months");
	for (size_t i = 0; i < strlen(text); i++)
		is_wanted[(found - initials + i) % 12] = true;
	return true;
}

static bool parse_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
	return !text || g_ascii_string_to_signed(text, 10, least, most, number, NULL);
}

/* `is_wanted` starts at the part's least value. */
static bool mark_item(Part part, const ZfItem *item, bool *is_wanted, GError **error)
{
	int64_t least = parts[part].least, most = parts[part].most, from = least, to = most,
	        stride = 1;

	if (part == SEASON)
		return mark_season(item, is_wanted, error);
	if (!parse_number(item->from, least, most, &from) ||
	    !parse_number(item->to, least, most, &to) ||
	    !parse_number(item->stride, 1, most, &stride))
		return zf_fail(error, USAGE, "each %s is a whole number from %d to %d",
		               parts[part].name, (int)least, (int)most);
	if (part == YEAR && item->stride && !item->from)
		return zf_fail(error, USAGE, "a stride of years needs a first year");
	to = item->is_single ? from : to;
	if (from > to && part != YEAR)
		return zf_fail(error, USAGE,
		               "\"%s..%s\" is ambiguous; write \"%s..,..%s\" or \"%s..%s\"",
		               item->from, item->to, item->from, item->to, item->to, item->from);
	for (int64_t number = MIN(from, to); number <= MAX(from, to); number += stride)
		is_wanted[number - least] = true;
	return true;
}

/* Remembers the day, which most steps share with the one before. */
typedef struct {
	ZfCalendar calendar;
	ZfDate date;
	ZfInstant midnight;
} Day;

static int64_t part_of(Day *day, ZfInstant instant, Part part)
{
	if (!day->date.month || instant < day->midnight ||
	    instant - day->midnight >= ZF_NANOSECONDS_PER_DAY) {
		day->date = zf_date_of(instant, day->calendar);
		day->midnight = zf_midnight_of(day->date, day->calendar);
	}
	if (part == HOUR)
		return (int64_t)(instant - day->midnight) / (3600 * ZF_NANOSECONDS_PER_SECOND);
	return part == YEAR ? day->date.year : part == DAY ? day->date.day : day->date.month;
}

bool zf_pick_date_part(ZfPicks *picks, const char *part, const ZfTerm *term, GError **error)
{
	const ZfCoordinate *coordinate = picks->coordinate;
	Day day = { .calendar = coordinate->time.calendar };
	Part found;

	if (!coordinate->time.has_dates)
		return zf_fail(error, USAGE, "the coordinate holds no dates");
	if (!find_part(part, &found, error))
		return false;

	int64_t least = parts[found].least, most = parts[found].most;
	g_autofree bool *is_wanted = g_new0(bool, most - least + 1);

	ZF_EACH (ZfItem, item, term->items)
		if (!mark_item(found, item, is_wanted, error))
			return false;
	for (uint64_t i = 0; i < coordinate->length; i++) {
		ZfLabel value = zf_coordinate_at(coordinate, i);
		int64_t number =
		        isnan(value.number) ? most + 1 : part_of(&day, value.period.first, found);

		if (number >= least && number <= most && is_wanted[number - least])
			zf_picks_add(picks, i, 0);
	}
	return picks->count > 0 ||
	       zf_fail(error, USAGE, "this selects nothing; no step has such a %s",
	               parts[found].name);
}
