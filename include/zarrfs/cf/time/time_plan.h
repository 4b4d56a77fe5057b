/* In which unit, and from which epoch, an axis of times and its bounds are shown in netCDF. */
#pragma once

#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/survey.h"
#include "zarrfs/cf/variable.h"

/* An axis or its bounds. */
typedef struct {
	const ZfArray *array;
	ZfTimeUnits units;
	ZfRescaling rescaling;
} ZfTimes;

typedef struct {
	ZfTimes arrays[2]; /* the axis first */
	size_t count;
	const ZfTimes *own; /* the one of those that it was made for */
	const ZfTimeUnit *unit;
	ZfInstant epoch;
	bool is_demanded; /* by --time-unit */
} ZfTimePlan;

/*
 * False if the array holds no times that can be read, or is data that has too many to be worth
 * converting. Without a survey, it is the plan as far as the metadata gives it.
 */
bool zf_plan_times(ZfTimePlan *plan, const ZfArray *array, const ZfRole *role,
                   const ZfCfOptions *options, ZfSurvey *survey);

/* Lists times whose plan, or what is said of it, depends on their values. `sampled` may be NULL. */
void zf_times_list_surveyed(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options,
                            GPtrArray *summarised, GPtrArray *sampled);

/* The first and the last, if the survey knows them. */
bool zf_find_dates(const ZfTimes *times, ZfSurvey *survey, ZfPeriod *dates);

/*
 * CDO and NCO take the julian calendar for the standard one, and NCO the proleptic Gregorian too.
 * They still find the right dates if the calendars agree on all the days between those and the
 * epoch. That rules out 29 February 1900 for the first, and 1582 for the second.
 * This says whether some dates could pass for standard ones only from another epoch.
 */
bool zf_epoch_may_mislead(ZfCalendar calendar, ZfInstant epoch);

/* An epoch that suits the first date, a whole number of days from `epoch`. */
ZfInstant zf_epoch_for(ZfCalendar calendar, ZfInstant epoch, ZfInstant first);

bool zf_passes_for_standard(ZfCalendar calendar, ZfInstant epoch, ZfPeriod dates);
