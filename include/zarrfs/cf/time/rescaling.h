/* A way of counting time, and the step from one such way to another. */
#pragma once

#include "zarrfs/cf/time/calendar.h"
#include "zarrfs/cf/values/packing.h"

typedef struct {
	long double unit; /* in nanoseconds; 0 if the numbers are not times at all */
	bool has_dates;   /* and not just durations */
	ZfCalendar calendar;
	ZfInstant epoch;
	const char *name;      /* of the unit, or NULL */
	bool has_leap_seconds; /* so that only zf_time_units_read() can count with it */
} ZfTimeUnits;

/* False for a number that is no time. `precision` is the relative one of a real, and else 0. */
bool zf_time_units_read(const ZfTimeUnits *units, ZfNumber number, double precision,
                        ZfInstant *instant);

/*
 * A time is shown as (stored * multiply + add) / divide. Starts as zeros, which change nothing.
 * Before that, it is unpacked, and its months become days.
 */
typedef struct {
	ZfPacking packing; /* unless its scale is 0 */
	int64_t months;    /* if not 0, the stored unit is this many */
	ZfInstant multiply, add, divide;

	/* What becomes of a time that is no whole number of the new unit. */
	enum { ZF_REFUSE_FRACTION, ZF_ROUND_FRACTION, ZF_KEEP_FRACTION } fraction;

	bool drops_leap_seconds;
	long double unit;    /* the new one, in nanoseconds, for leap seconds */
	ZfCalendar calendar; /* in which months are counted */
	ZfInstant epoch;     /* of the stored numbers, for months and leap seconds */
} ZfRescaling;

/* Adds a further step to a rescaling that has at most multiplied. */
void zf_rescaling_append(ZfRescaling *time, ZfInstant multiply, ZfInstant add, ZfInstant divide);
bool zf_rescaling_changes(const ZfRescaling *time);

/* Has it count NumPy's times in the unit returned. Weeks, months and years become days. */
const ZfTimeUnit *zf_rescale_numpy_time(ZfRescaling *time, ZfType type);

/* False if the number is too large, or has a fraction that is refused. */
bool zf_rescale(const ZfRescaling *time, ZfNumber *number);

ZfInstant zf_common_divisor(ZfInstant a, ZfInstant b);
