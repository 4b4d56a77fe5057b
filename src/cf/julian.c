#include "zarrfs/cf/julian.h"

/* How much later the day is than the one that bears its date in the standard calendar. */
static ZfInstant lag_at(ZfInstant instant)
{
	ZfDate date = zf_date_of(instant, ZF_JULIAN);

	return zf_midnight_of(date, ZF_JULIAN) - zf_midnight_of(date, ZF_STANDARD);
}

ZfInstant zf_julian_epoch_for(ZfInstant epoch, ZfInstant first)
{
	if (lag_at(epoch) == lag_at(first) || zf_date_of(first, ZF_JULIAN).year < 1)
		return epoch;

	ZfInstant behind = (first - epoch) % ZF_NANOSECONDS_PER_DAY;

	return first - behind + (behind > 0 ? ZF_NANOSECONDS_PER_DAY : 0);
}

bool zf_julian_passes_for_standard(ZfInstant epoch, ZfPeriod dates)
{
	return lag_at(epoch) == lag_at(dates.first) &&
	       lag_at(epoch) == lag_at(dates.last + ZF_NANOSECONDS_PER_DAY);
}
