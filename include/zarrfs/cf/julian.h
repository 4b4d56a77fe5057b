/*
 * CDO and NCO take the julian calendar for the standard one. They still find the right dates if no
 * leap day that the standard calendar lacks, as in 1900, lies between those and the epoch.
 */
#pragma once

#include "zarrfs/cf/calendar.h"

/* An epoch that suits the first date, a whole number of days from `epoch`. */
ZfInstant zf_julian_epoch_for(ZfInstant epoch, ZfInstant first);

bool zf_julian_passes_for_standard(ZfInstant epoch, ZfPeriod dates);
