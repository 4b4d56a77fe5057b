#include "zarrfs/cf/time/rescaling.h"

#include <math.h>

#include "zarrfs/base/util.h"

/* As far as calendar.h can count, in months and in nanoseconds. */
#define MOST_MONTHS 1e8L
#define FARTHEST 1e23L
#define FARTHEST_DATE (3e9L * ZF_NANOSECONDS_PER_DAY)

/*
 * A real cannot hold a twenty-fourth of a day. It means the roundest time that would be stored as
 * it is, or else the whole second within its precision.
 */
static ZfInstant round_elapsed(const ZfTimeUnits *units, ZfNumber number, double precision)
{
	static const int64_t round_seconds[] = { 3600, 1800, 900, 600, 60, 1 };
	ZfNumber elapsed = number * units->unit;
	ZfNumber half_step = precision / 2 * exp2l(logbl(number)) * units->unit;

	for (const int64_t *seconds = round_seconds;; seconds++) {
		int64_t grain = *seconds * ZF_NANOSECONDS_PER_SECOND;
		ZfNumber count = roundl(elapsed / grain), rest = elapsed - count * grain;

		if (fabsl(rest) <= (*seconds > 1 ? half_step : precision * fabsl(elapsed)))
			return (ZfInstant)count * grain;
		if (*seconds == 1)
			return (ZfInstant)count * grain + llroundl(rest);
	}
}

bool zf_time_units_read(const ZfTimeUnits *units, ZfNumber number, double precision,
                        ZfInstant *instant)
{
	if (!(fabsl(number * units->unit) < FARTHEST_DATE))
		return false;

	ZfInstant elapsed = precision == 0 && units->unit >= 1
	                            ? (ZfInstant)number * (ZfInstant)units->unit
	                            : round_elapsed(units, number, precision);

	*instant = units->has_leap_seconds ? zf_utc_after(units->epoch, elapsed)
	                                   : units->epoch + elapsed;
	return true;
}

ZfInstant zf_common_divisor(ZfInstant a, ZfInstant b)
{
	for (ZfInstant rest; b != 0; a = b, b = rest)
		rest = a % b;
	return a < 0 ? -a : a;
}

void zf_rescaling_append(ZfRescaling *time, ZfInstant multiply, ZfInstant add, ZfInstant divide)
{
	multiply *= MAX(time->multiply, 1);

	ZfInstant common = zf_common_divisor(zf_common_divisor(multiply, add), divide);

	time->multiply = multiply / common;
	time->add = add / common;
	time->divide = divide / common;
}

bool zf_rescaling_changes(const ZfRescaling *time)
{
	return time->multiply > 1 || time->add != 0 || time->divide > 1 || time->months ||
	       time->packing.scale != 0 || time->drops_leap_seconds;
}

const ZfTimeUnit *zf_rescale_numpy_time(ZfRescaling *time, ZfType type)
{
	const ZfTimeUnit *unit = zf_find_numpy_unit(type.unit);
	int64_t count = type.multiplier;

	time->calendar = ZF_GREGORIAN;
	time->epoch = zf_midnight_of((ZfDate){ .year = 1970, .month = 1, .day = 1 }, ZF_GREGORIAN);
	if (zf_is(type.unit, "M") || zf_is(type.unit, "Y"))
		time->months = count * (zf_is(type.unit, "Y") ? 12 : 1);
	else
		time->multiply = (ZfInstant)count * (zf_is(type.unit, "W") ? 7 : 1);
	return unit ? unit : zf_find_numpy_unit("D");
}

static ZfNumber days_in_months(const ZfRescaling *time, ZfNumber months)
{
	ZfDate from = zf_date_of(time->epoch, time->calendar), to = from;
	ZfNumber month = from.month - 1 + months, years = floorl(month / 12);

	to.year += (int32_t)years;
	to.month = (uint8_t)(month - 12 * years) + 1;
	return (ZfNumber)(zf_midnight_of(to, time->calendar) -
	                  zf_midnight_of(from, time->calendar)) /
	       ZF_NANOSECONDS_PER_DAY;
}

/* Half a month is half of the month that it falls in. */
static bool count_days(const ZfRescaling *time, ZfNumber *number)
{
	ZfNumber months = *number * time->months, whole = floorl(months);

	if (!(fabsl(months) < MOST_MONTHS))
		return false;
	*number = days_in_months(time, whole);
	*number += (months - whole) * (days_in_months(time, whole + 1) - *number);
	return true;
}

/* A long double holds 64 bits, so whole numbers are rescaled as wider integers. */
static bool rescale_whole(const ZfRescaling *time, ZfNumber *number)
{
	ZfInstant value, divide = MAX(time->divide, 1);
	ZfInstant half = time->fraction == ZF_ROUND_FRACTION ? divide / 2 : 0;

	if (__builtin_mul_overflow((ZfInstant)*number, MAX(time->multiply, 1), &value) ||
	    __builtin_add_overflow(value, time->add + half, &value))
		return false;

	ZfInstant rest = value % divide, whole = value / divide - (rest < 0);

	*number = (ZfNumber)whole;
	if (rest == 0 || time->fraction == ZF_ROUND_FRACTION)
		return (ZfInstant)*number == whole;
	*number = (double)(*number + (ZfNumber)(value - whole * divide) / (ZfNumber)divide);
	return time->fraction == ZF_KEEP_FRACTION;
}

/* A real with a fraction was rounded when it was stored, and goes to the nearest double. */
static bool rescale_real(const ZfRescaling *time, ZfNumber *number)
{
	*number = (*number * (ZfNumber)MAX(time->multiply, 1) + (ZfNumber)time->add) /
	          (ZfNumber)MAX(time->divide, 1);
	*number = (double)(time->fraction == ZF_ROUND_FRACTION ? floorl(*number + 0.5L) : *number);
	return time->divide <= 1 || time->fraction != ZF_REFUSE_FRACTION;
}

/* Those that have passed since the stored epoch, which lies `add` after the new one. */
static ZfNumber without_leap_seconds(const ZfRescaling *time, ZfNumber number)
{
	ZfNumber since = number - (ZfNumber)time->add / (ZfNumber)MAX(time->divide, 1);
	ZfInstant elapsed = (ZfInstant)fminl(fmaxl(since * time->unit, -FARTHEST), FARTHEST);

	return (double)(number -
	                (ZfNumber)(time->epoch + elapsed - zf_utc_after(time->epoch, elapsed)) /
	                        time->unit);
}

bool zf_rescale(const ZfRescaling *time, ZfNumber *number)
{
	if (time->packing.scale != 0)
		*number = (double)*number * time->packing.scale + time->packing.offset;
	if (time->months && !count_days(time, number))
		return false;

	bool is_whole = *number == floorl(*number) && fabsl(*number) < 0x1p100L;

	if (!(is_whole ? rescale_whole : rescale_real)(time, number))
		return false;
	if (time->drops_leap_seconds)
		*number = without_leap_seconds(time, *number);
	return true;
}
