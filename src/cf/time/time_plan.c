#include "zarrfs/cf/time/time_plan.h"

#include <math.h>

#include "zarrfs/base/util.h"

#define ATTOSECONDS_PER_NANOSECOND 1000000000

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

static ZfInstant attoseconds_of(const ZfTimeUnits *units)
{
	return (ZfInstant)roundl(units->unit * ATTOSECONDS_PER_NANOSECOND);
}

/*
 * UDUNITS has a month of 30.44 days, and CDO those of the calendar. Numbers that are whole, or the
 * middles of months, were meant as the latter.
 */
static bool counts_calendar_months(const ZfArray *array, ZfSurvey *survey)
{
	ZfSummary values =
	        survey ? zf_survey_get(survey, array) : (ZfSummary){ .are_halves = true };

	return values.are_halves && !zf_is_packed(array);
}

static bool read_times(ZfTimes *times, const ZfArray *array, const ZfArray *axis, ZfSurvey *survey)
{
	ZfEncoding encoding = { 0 };
	bool ok = zf_type_is_quantity(array->type) &&
	          (zf_time_units_of(array, axis, &times->units, &encoding, NULL) ||
	           (zf_time_units_in_months(array, axis, &times->units, &encoding.time) &&
	            counts_calendar_months(array, survey)));

	if (!ok)
		return false;
	times->array = array;
	times->rescaling = encoding.time;
	times->rescaling.epoch = times->units.epoch;
	times->rescaling.drops_leap_seconds = times->units.has_leap_seconds;
	if (zf_is_packed(array)) /* which CDO and NCO do not expect of an axis */
		times->rescaling.packing = zf_packing_of(array);
	return times->units.unit > 0;
}

/* A quantity that is measured in milliseconds keeps its numbers. */
static bool is_time(const ZfTimes *times, const ZfRole *role)
{
	const ZfArray *array = times->array;
	const char *dtype = zf_array_text(array, "dtype");

	return times->units.has_dates || zf_type_is_time(array->type) ||
	       (dtype && g_str_has_prefix(dtype, "timedelta64")) ||
	       (role->is_coordinate && zf_type_is_integer(array->type) &&
	        zf_is(zf_array_text(array, "units"), times->units.name));
}

static bool can_share_units(const ZfTimeUnits *axis, const ZfTimeUnits *bounds)
{
	return axis->has_dates == bounds->has_dates &&
	       (axis->calendar == bounds->calendar ||
	        (axis->calendar < ZF_360_DAYS && bounds->calendar < ZF_360_DAYS));
}

static ZfInstant shift_of(const ZfTimePlan *plan, const ZfTimes *times)
{
	return (times->units.epoch - plan->epoch) * ATTOSECONDS_PER_NANOSECOND;
}

/* The coarsest unit that is exact whatever the values, but none finer than seconds. */
static const ZfTimeUnit *common_unit(const ZfTimePlan *plan)
{
	const ZfTimeUnit *unit = zf_time_unit_named("days"),
	                 *second = zf_time_unit_named("seconds");
	ZfInstant step = 0;

	for (const ZfTimes *times = plan->arrays; times < plan->arrays + plan->count; times++) {
		if (times->units.has_leap_seconds)
			return second;
		step = zf_common_divisor(zf_common_divisor(step, attoseconds_of(&times->units)),
		                         shift_of(plan, times));
	}
	while (unit > second && step % zf_unit_attoseconds(unit) != 0)
		unit--;
	return unit;
}

static bool date_of(const ZfTimes *times, ZfNumber number, ZfInstant *date)
{
	ZfRescaling own = times->rescaling;

	own.drops_leap_seconds = false;
	return zf_rescale(&own, &number) && zf_time_units_read(&times->units, number, 0, date);
}

/* NumPy counts from 1970 whatever the dates, and all its units but the nanosecond reach 1582. */
static bool needs_all_dates(const ZfTimes *axis)
{
	return axis->units.has_dates &&
	       (axis->array->type.kind == ZF_DATETIME ||
	        zf_epoch_may_mislead(axis->units.calendar, axis->units.epoch));
}

/* A late epoch may count back past 1582. Most axes of xarray's have one, so a sample has to do. */
static bool needs_some_dates(const ZfTimes *axis)
{
	return axis->units.has_dates && axis->units.calendar == ZF_GREGORIAN &&
	       zf_array_is_axis(axis->array->stored) && !needs_all_dates(axis);
}

static ZfSummary ends_of(const GArray *sample)
{
	return (ZfSummary){ .least = sample->len ? g_array_index(sample, double, 0) : NAN,
		            .most = sample->len ? g_array_index(sample, double, sample->len - 1)
		                                : NAN };
}

bool zf_find_dates(const ZfTimes *times, ZfSurvey *survey, ZfPeriod *dates)
{
	const GArray *sample =
	        needs_some_dates(times) ? zf_survey_sample(survey, times->array) : NULL;
	ZfSummary values = sample ? ends_of(sample) : zf_survey_get(survey, times->array);
	ZfTimes stored;
	ZfInstant one, other;

	if (values.obstacle || !read_times(&stored, times->array, NULL, survey) ||
	    !date_of(&stored, values.least, &one) || !date_of(&stored, values.most, &other))
		return false;
	*dates = (ZfPeriod){ .first = MIN(one, other), .last = MAX(one, other) };
	return true;
}

static ZfInstant choose_epoch(const ZfTimes *axis, const ZfCfOptions *options, ZfSurvey *survey)
{
	ZfInstant epoch = axis->units.epoch, fraction = epoch % ZF_NANOSECONDS_PER_SECOND;
	ZfPeriod dates;

	if (options->round_times) /* or the dates would keep the epoch's fraction */
		epoch -= fraction + (fraction < 0 ? ZF_NANOSECONDS_PER_SECOND : 0);
	return survey && (needs_all_dates(axis) || needs_some_dates(axis)) &&
	                       zf_find_dates(axis, survey, &dates)
	               ? zf_epoch_for(axis->units.calendar, epoch, dates.first)
	               : epoch;
}

static bool find_arrays(ZfTimePlan *plan, const ZfArray *array, const ZfRole *role,
                        ZfSurvey *survey)
{
	const ZfArray *axis = role->bounded ? role->bounded : array;
	const ZfArray *bounds = role->bounded ? array : role->bounds;
	ZfTimes *arrays = plan->arrays;
	bool has_axis = read_times(&arrays[0], axis, NULL, survey) && is_time(&arrays[0], role);

	plan->count = 1;
	if (has_axis && (role->bounded || role->bounds) &&
	    read_times(&arrays[1], bounds, axis, survey) &&
	    can_share_units(&arrays[0].units, &arrays[1].units))
		plan->count = 2;
	else if (role->bounded)
		has_axis = read_times(&arrays[0], array, NULL, survey) && is_time(&arrays[0], role);
	return has_axis && (role->is_coordinate || array->stored->rank <= 1);
}

bool zf_plan_times(ZfTimePlan *plan, const ZfArray *array, const ZfRole *role,
                   const ZfCfOptions *options, ZfSurvey *survey)
{
	const ZfTimeUnit *demanded = zf_time_unit_named(options->time_unit);

	if (!find_arrays(plan, array, role, survey))
		return false;
	plan->own = &plan->arrays[plan->arrays[0].array != array];
	plan->epoch = choose_epoch(&plan->arrays[0], options, survey);
	plan->is_demanded = demanded && role->is_coordinate && plan->arrays[0].units.has_dates;
	plan->unit = plan->is_demanded ? demanded : common_unit(plan);
	for (ZfTimes *times = plan->arrays; times < plan->arrays + plan->count; times++) {
		ZfRescaling *rescaling = &times->rescaling;

		zf_rescaling_append(rescaling, attoseconds_of(&times->units), shift_of(plan, times),
		                    zf_unit_attoseconds(plan->unit));
		rescaling->unit = zf_unit_nanoseconds(plan->unit);
		rescaling->fraction = options->round_times && rescaling->divide > 1
		                              ? ZF_ROUND_FRACTION
		                      : plan->is_demanded ? ZF_REFUSE_FRACTION
		                                          : ZF_KEEP_FRACTION;
	}
	return true;
}

void zf_times_list_surveyed(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options,
                            GPtrArray *summarised, GPtrArray *sampled)
{
	ZfTimePlan plan;

	if (!zf_plan_times(&plan, array, role, options, NULL))
		return;
	if (plan.own->rescaling.months ||
	    (plan.own->rescaling.divide > 1 && plan.own->rescaling.fraction == ZF_KEEP_FRACTION) ||
	    (plan.own == plan.arrays && needs_all_dates(plan.own)))
		g_ptr_array_add(summarised, (void *)array);
	if (sampled && plan.own == plan.arrays && needs_some_dates(plan.own))
		g_ptr_array_add(sampled, (void *)array);
}
