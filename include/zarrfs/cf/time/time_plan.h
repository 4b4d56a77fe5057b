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

const ZfTimes *zf_planned_times(const ZfTimePlan *plan, const ZfArray *array);

/* Whether it holds times whose plan, or what has to be said of it, depends on their values. */
bool zf_times_need_survey(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options);

/* The same, where a sample of them is enough. */
bool zf_times_need_sample(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options);

/* The first and the last, if the survey knows them. */
bool zf_find_dates(const ZfTimes *times, ZfSurvey *survey, ZfPeriod *dates);
