/*
 * CDO and NCO take the julian calendar for the standard one, and NCO the proleptic Gregorian too.
 * They still find the right dates if the calendars agree on all the days between those and the
 * epoch. That rules out 29 February 1900 for the first, and 1582 for the second.
 */
#pragma once

#include "zarrfs/cf/time/calendar.h"

/* Whether some dates could pass for standard ones from another epoch, and not from this one. */
bool zf_epoch_may_mislead(ZfCalendar calendar, ZfInstant epoch);

/* An epoch that suits the first date, a whole number of days from `epoch`. */
ZfInstant zf_epoch_for(ZfCalendar calendar, ZfInstant epoch, ZfInstant first);

bool zf_passes_for_standard(ZfCalendar calendar, ZfInstant epoch, ZfPeriod dates);
