#include "zarrfs/cf/time/named_date.h"

static unsigned value_or(const ZfNamedDate *date, ZfPatternField field, unsigned otherwise)
{
	return zf_date_has(date, field) ? date->values[field] : otherwise;
}

bool zf_named_instant(const ZfNamedDate *date, ZfCalendar calendar, ZfInstant *instant)
{
	int32_t year = date->values[ZF_YEAR];
	ZfDate day = { year, value_or(date, ZF_MONTH, 1), value_or(date, ZF_DAY, 1) };
	ZfInstant midnight = zf_date_has(date, ZF_DAY_OF_YEAR)
	                             ? zf_midnight_of((ZfDate){ year, 1, 1 }, calendar) +
	                                       (ZfInstant)(date->values[ZF_DAY_OF_YEAR] - 1) *
	                                               ZF_NANOSECONDS_PER_DAY
	                             : zf_midnight_of(day, calendar);
	ZfDate found = zf_date_of(midnight, calendar);
	int64_t seconds = (date->values[ZF_HOUR] * INT64_C(60) + date->values[ZF_MINUTE]) * 60 +
	                  date->values[ZF_SECOND];

	*instant = midnight + (ZfInstant)seconds * ZF_NANOSECONDS_PER_SECOND;
	return found.year == year && found.month == value_or(date, ZF_MONTH, found.month) &&
	       found.day == value_or(date, ZF_DAY, found.day);
}
