/* How the numbers of a time coordinate count time, as its type or its CF attributes say. */
#pragma once

#include "zarrfs/plan/encoding.h"
#include "zarrfs/zarr/array.h"

typedef struct {
	long double unit; /* in nanoseconds; 0 if the numbers are not times at all */
	bool has_dates;   /* and not just durations */
	ZfCalendar calendar;
	ZfInstant epoch;
	const char *name; /* of the unit, or NULL */
} ZfClock;

/* Sets `encoding` to give the numbers that the clock counts. */
bool zf_clock_of(const ZfArray *array, ZfClock *clock, ZfEncoding *encoding, GError **error);

/* False for a number that is no time. `precision` is the relative one of a real, and else 0. */
bool zf_clock_read(const ZfClock *clock, ZfNumber number, double precision, ZfInstant *instant);
