/* Dates in the calendars of the CF conventions, and the units that count time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_NANOSECONDS_PER_SECOND INT64_C(1000000000)
#define ZF_NANOSECONDS_PER_DAY (86400 * ZF_NANOSECONDS_PER_SECOND)

typedef enum {
	ZF_STANDARD, /* Julian until 4 October 1582, and Gregorian from the next day, the 15th */
	ZF_GREGORIAN,
	ZF_JULIAN,
	ZF_360_DAYS = 360,
	ZF_365_DAYS = 365,
	ZF_366_DAYS = 366,
} ZfCalendar;

/* Nanoseconds from some midnight. Only those of one calendar can be compared. */
typedef __int128 ZfInstant;

typedef struct {
	int32_t year;
	uint8_t month, day;
} ZfDate;

/* A partial date such as 2020-06 stands for all of this. */
typedef struct {
	ZfInstant first, last;
} ZfPeriod;

/* By its CF names, and their customary spellings. */
bool zf_parse_calendar(const char *name, ZfCalendar *calendar, GError **error);

/* A name by which all the tools know it, and whether a name is such. */
const char *zf_calendar_name(ZfCalendar calendar);
bool zf_is_name_of(ZfCalendar calendar, const char *name);

/* ISO 8601 to any precision, with or without colons. */
bool zf_parse_date(const char *text, ZfCalendar calendar, ZfPeriod *period, GError **error);

/* The same, and CF's looser forms such as "1-1-1 0:0". */
bool zf_parse_epoch(const char *text, ZfCalendar calendar, ZfInstant *epoch, GError **error);

/* For instants within ten million years. */
ZfDate zf_date_of(ZfInstant instant, ZfCalendar calendar);
ZfInstant zf_midnight_of(ZfDate date, ZfCalendar calendar);
char *zf_format_instant(ZfInstant instant, ZfCalendar calendar);

/* So long after an instant of CF's "utc" calendar. A leap second shows as the one before it. */
ZfInstant zf_utc_after(ZfInstant epoch, ZfInstant elapsed);

/* As CF's units have it, with any fraction of a second. */
char *zf_format_epoch(ZfInstant epoch, ZfCalendar calendar);

/* Units lie in one array, from fine to coarse. */
typedef struct {
	const char *name, *numpy, *symbols[4];
	int64_t per_next; /* how many make one of the next unit */
} ZfTimeUnit;

/* These return NULL if there is no such unit. */
const ZfTimeUnit *zf_find_numpy_unit(const char *symbol);
const ZfTimeUnit *zf_time_unit_named(const char *name); /* which may be NULL */

/* As a user gives it. */
const ZfTimeUnit *zf_parse_time_unit(const char *text, GError **error);

long double zf_unit_nanoseconds(const ZfTimeUnit *unit);
ZfInstant zf_unit_attoseconds(const ZfTimeUnit *unit);
