#include "zarrfs/cf/time/times.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/gaps.h"

/* What CDO, ncview and GrADS all read. They differ on zones and on dates without dashes. */
#define PLAIN_EPOCH "^\\d{1,4}-\\d\\d?-\\d\\d?([ T]\\d\\d?:\\d\\d?(:\\d\\d?(\\.\\d*)?)?)?(Z| UTC)?$"

static void set_text(ZfVariable *variable, const char *name, const char *text)
{
	const char *old = zf_attributes_text(variable->attributes, name);

	if (old && !zf_is(old, text))
		zf_note(&variable->notes, "\"%s\" becomes \"%s\" in netCDF", old, text);
	zf_attributes_set_text(variable->attributes, name, text);
}

static char *epoch_text(const ZfTimePlan *plan)
{
	const ZfTimes *axis = &plan->arrays[0];
	const char *stated = zf_type_is_time(axis->array->type)
	                             ? "1970-01-01"
	                             : zf_epoch_in(zf_array_text(axis->array, "units"));

	if (plan->epoch == axis->units.epoch &&
	    g_regex_match_simple(PLAIN_EPOCH, stated, G_REGEX_RAW, 0))
		return g_strdup(stated);
	return zf_format_epoch(plan->epoch, axis->units.calendar);
}

/* Bounds that state no units have those of their axis. */
static void write_units(ZfVariable *variable, const ZfTimePlan *plan)
{
	g_autofree char *epoch = plan->arrays[0].units.has_dates ? epoch_text(plan) : NULL;
	g_autofree char *text = g_strjoin(" since ", plan->unit->name, epoch, NULL);

	if (zf_attributes_text(variable->attributes, "units"))
		set_text(variable, "units", text);
}

/* A tool takes a name that it does not know for the standard calendar. */
static void write_calendar(ZfVariable *variable, const ZfArray *axis, bool has_leap_seconds)
{
	const char *stated = zf_attributes_text(variable->attributes, "calendar");
	ZfCalendar calendar = ZF_GREGORIAN;

	if (axis->type.kind != ZF_DATETIME && !zf_calendar_of(axis, NULL, &calendar, NULL))
		return;
	if (stated ? !zf_is_name_of(calendar, stated) && !has_leap_seconds
	           : calendar != ZF_STANDARD && variable->array == axis)
		set_text(variable, "calendar", zf_calendar_name(calendar));
}

static bool become_doubles(ZfVariable *variable)
{
	variable->type = variable->encoding.to = ZF_TYPE(FLOAT, 8);
	zf_note(&variable->notes, "times are shown as double in netCDF");
	return true;
}

/* ncview and GrADS read no 64-bit integers, and NCO computes dates in the type of their axis. */
static bool has_unsuited_type(const ZfVariable *variable)
{
	return zf_type_is_wide_integer(variable->type) ||
	       zf_type_equal(variable->type, ZF_TYPE(FLOAT, 4));
}

/* Data with many dates, or an axis in units that each tool reads in its own way. */
static bool translate_unplanned(ZfVariable *variable)
{
	const ZfArray *array = variable->array;
	g_autoptr(GError) cause = NULL;
	ZfTimeUnits units;

	if (!zf_epoch_in(zf_attributes_text(variable->attributes, "units")))
		return false;
	zf_time_units_of(array, variable->role->bounded, &units, NULL, &cause);
	write_calendar(variable, array, units.has_leap_seconds);
	if (cause && variable->role->is_coordinate)
		zf_note(&variable->warnings,
		        "times are shown as stored, and the tools may differ on their dates: %s",
		        cause->message);
	else if (!cause && units.unit < ZF_NANOSECONDS_PER_SECOND)
		zf_note(&variable->notes, "times are shown as stored, in %s", units.name);
	return variable->role->is_coordinate && has_unsuited_type(variable) &&
	       (units.unit == 0 || units.unit >= ZF_NANOSECONDS_PER_SECOND) &&
	       become_doubles(variable);
}

/* CDO would read them in the units of their axis. */
static void detach_bounds_in_other_units(ZfVariable *variable)
{
	const ZfArray *axis = variable->array, *bounds = variable->role->bounds;
	const char *units = bounds ? zf_array_text(bounds, "units") : NULL;
	const char *calendar = bounds ? zf_array_text(bounds, "calendar") : NULL;

	if (!units || !zf_epoch_in(units) ||
	    (zf_is(zf_array_text(axis, "units"), units) &&
	     (!calendar || zf_is(zf_array_text(axis, "calendar"), calendar))))
		return;
	zf_attributes_remove(variable->attributes, "bounds");
	zf_attributes_remove(variable->attributes, "climatology");
	zf_note(&variable->warnings,
	        "has no bounds in netCDF, since \"%s\" cannot be put into its units", bounds->name);
}

static void warn_of_calendar(const ZfVariable *variable, const ZfTimePlan *plan, ZfSurvey *survey)
{
	const ZfTimes *axis = &plan->arrays[0];
	ZfCalendar calendar = axis->units.calendar;
	ZfPeriod dates;

	if (variable->array != axis->array || !axis->units.has_dates)
		return;
	if (calendar == ZF_366_DAYS)
		zf_note(&variable->warnings,
		        "NCL's cd_calendar misreads the all_leap calendar, and gives dates such as 30 February");
	if (zf_find_dates(axis, survey, &dates)
	            ? zf_passes_for_standard(calendar, plan->epoch, dates)
	            : !zf_epoch_may_mislead(calendar, plan->epoch))
		return;
	zf_note(&variable->warnings, "%s",
	        calendar == ZF_JULIAN
	                ? "CDO and NCO know no julian calendar, so their dates are off after 29 February of a year such as 1900"
	                : "NCO knows no proleptic Gregorian calendar, so its dates are off after 1582, or after February of a year such as 1500");
}

/* A double holds the seconds of any date to a microsecond or two. */
static void remark_on_fractions(const ZfVariable *variable, const ZfTimePlan *plan,
                                ZfSurvey *survey)
{
	const ZfRescaling *rescaling = &variable->encoding.time;
	ZfSummary values = zf_survey_get(survey, variable->array);
	ZfInstant step = zf_common_divisor(values.divisor % rescaling->divide * rescaling->multiply,
	                                   rescaling->add) %
	                 rescaling->divide;

	if (rescaling->fraction == ZF_ROUND_FRACTION)
		zf_note(&variable->notes, "times are rounded to whole %s in netCDF",
		        plan->unit->name);
	if (rescaling->fraction != ZF_KEEP_FRACTION || rescaling->divide <= 1)
		return;
	if (values.obstacle)
		zf_note(&variable->warnings,
		        "times are shown to a microsecond in netCDF, and whether they are finer is not known: they %s",
		        values.obstacle);
	else if (step * 1000000 % rescaling->divide != 0)
		zf_note(&variable->warnings,
		        "times are shown to a microsecond in netCDF, and are finer; as-stored/yes/ has all their digits");
	else if (step != 0 || !values.are_whole)
		zf_note(&variable->notes,
		        "times have fractions of a second, which CDO drops; --round-times rounds them");
}

bool zf_translate_times(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey)
{
	static const char *const spent[] = { "scale_factor", "add_offset", "actual_range" };
	ZfTimePlan plan;
	bool has_plan = zf_plan_times(&plan, variable->array, variable->role, options, survey);

	if (!has_plan || plan.count == 1)
		detach_bounds_in_other_units(variable);
	if (!has_plan)
		return translate_unplanned(variable);
	variable->encoding.time = plan.own->rescaling;
	write_units(variable, &plan);
	if (plan.arrays[0].units.has_dates)
		write_calendar(variable, plan.arrays[0].array, false);
	warn_of_calendar(variable, &plan, survey);
	remark_on_fractions(variable, &plan, survey);
	if (!zf_rescaling_changes(&variable->encoding.time))
		return has_unsuited_type(variable) && become_doubles(variable);
	zf_remove_valid_range(variable);
	for (size_t i = 0; i < G_N_ELEMENTS(spent); i++)
		zf_attributes_remove(variable->attributes, spent[i]);
	return become_doubles(variable);
}

static bool check_calendar(const ZfVariable *variable, GError **error)
{
	const ZfArray *array = variable->array;
	const char *name = zf_array_text(array, "calendar");
	ZfCalendar calendar;

	if (!zf_array_is_axis(array->stored) || !zf_epoch_in(zf_array_text(array, "units")) ||
	    (name && g_ascii_strcasecmp(name, "none") == 0) ||
	    zf_calendar_of(array, NULL, &calendar, error))
		return true;
	g_prefix_error(error,
	               "the tools would misread the dates of %s (--as-stored shows its numbers): ",
	               variable->name);
	return false;
}

bool zf_check_times(const ZfVariable *variable, const ZfCfOptions *options, const ZfValues *values,
                    GError **error)
{
	const ZfRescaling *rescaling = &variable->encoding.time;

	if (!check_calendar(variable, error))
		return false;
	if (!options->time_unit || rescaling->fraction != ZF_REFUSE_FRACTION ||
	    rescaling->divide <= 1)
		return true;

	g_autofree void *converted =
	        values->load(values->context, variable->array, &variable->encoding, error);

	g_prefix_error(error, "--time-unit cannot be applied: ");
	return converted != NULL;
}
