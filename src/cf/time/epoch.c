#include "zarrfs/cf/time/epoch.h"

/* How much later the day is than the one that bears its date in the standard calendar. */
static ZfInstant lag_at(ZfCalendar calendar, ZfInstant instant)
{
	ZfDate date = zf_date_of(instant, calendar);

	return calendar >= ZF_360_DAYS
	               ? 0
	               : zf_midnight_of(date, calendar) - zf_midnight_of(date, ZF_STANDARD);
}

bool zf_epoch_may_mislead(ZfCalendar calendar, ZfInstant epoch)
{
	return calendar == ZF_JULIAN ||
	       (calendar == ZF_GREGORIAN && zf_date_of(epoch, calendar).year <= 1582);
}

ZfInstant zf_epoch_for(ZfCalendar calendar, ZfInstant epoch, ZfInstant first)
{
	if (lag_at(calendar, epoch) == lag_at(calendar, first) ||
	    zf_date_of(first, calendar).year < 1)
		return epoch;

	ZfInstant behind = (first - epoch) % ZF_NANOSECONDS_PER_DAY;

	return first - behind + (behind > 0 ? ZF_NANOSECONDS_PER_DAY : 0);
}

bool zf_passes_for_standard(ZfCalendar calendar, ZfInstant epoch, ZfPeriod dates)
{
	return lag_at(calendar, epoch) == lag_at(calendar, dates.first) &&
	       lag_at(calendar, epoch) == lag_at(calendar, dates.last + ZF_NANOSECONDS_PER_DAY);
}
