#include "zarrfs/cf/time/leap_seconds.h"

/* The months that began just after one, as the IERS has announced them. */
static const int32_t months[] = { 197207, 197301, 197401, 197501, 197601, 197701, 197801,
	                          197901, 198001, 198107, 198207, 198307, 198507, 198801,
	                          199001, 199101, 199207, 199307, 199407, 199601, 199707,
	                          199901, 200601, 200901, 201207, 201507, 201701 };

static ZfInstant start_of(size_t leap)
{
	return zf_midnight_of(
	        (ZfDate){ .year = months[leap] / 100, .month = months[leap] % 100, .day = 1 },
	        ZF_GREGORIAN);
}

ZfInstant zf_utc_after(ZfInstant epoch, ZfInstant elapsed)
{
	ZfInstant instant = epoch + elapsed;

	for (size_t leap = 0; leap < G_N_ELEMENTS(months) && start_of(leap) <= epoch; leap++)
		instant += ZF_NANOSECONDS_PER_SECOND;
	for (size_t leap = 0; leap < G_N_ELEMENTS(months) && start_of(leap) <= instant; leap++)
		instant -= ZF_NANOSECONDS_PER_SECOND;
	return instant;
}
