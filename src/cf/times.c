#include "zarrfs/cf/times.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/julian.h"
#include "zarrfs/cf/time_units.h"
#include "zarrfs/cf/valid_range.h"

#define ATTOSECONDS_PER_NANOSECOND 1000000000

/* What CDO, ncview and GrADS all read. They differ on zones and on dates without dashes. */
#define PLAIN_EPOCH "^\\d{1,4}-\\d\\d?-\\d\\d?([ T]\\d\\d?:\\d\\d?(:\\d\\d?(\\.\\d*)?)?)?(Z| UTC)?$"

/* An axis or its bounds. */
typedef struct {
	const ZfArray *array;
	ZfTimeUnits units;
	ZfRescaling rescaling;
} Member;

/* Both are shown in one unit, counted from one epoch. */
typedef struct {
	Member members[2];
	size_t count;
	const ZfTimeUnit *unit;
	ZfInstant epoch;
	bool is_demanded; /* by --time-unit */
} Plan;

static ZfInstant attoseconds_of(const ZfTimeUnits *units)
{
	return (ZfInstant)roundl(units->unit * ATTOSECONDS_PER_NANOSECOND);
}

static bool read_member(Member *member, const ZfArray *array, const ZfArray *axis)
{
	ZfEncoding encoding = { 0 };
	bool ok = (zf_type_is_number(array->type) || zf_type_is_time(array->type)) &&
	          zf_time_units_of(array, axis, &member->units, &encoding, NULL) &&
	          !member->units.has_leap_seconds;

	member->array = array;
	member->rescaling = encoding.time;
	return ok && member->units.unit > 0;
}

/* A quantity that is measured in milliseconds keeps its numbers. */
static bool is_time(const Member *member, const ZfRole *role)
{
	const ZfArray *array = member->array;
	const char *dtype = zf_array_text(array, "dtype");

	return member->units.has_dates || zf_type_is_time(array->type) ||
	       (dtype && g_str_has_prefix(dtype, "timedelta64")) ||
	       (role->is_coordinate && zf_type_is_integer(array->type) &&
	        zf_is(zf_array_text(array, "units"), member->units.name));
}

static bool can_share_units(const ZfTimeUnits *axis, const ZfTimeUnits *bounds)
{
	return axis->has_dates == bounds->has_dates &&
	       (axis->calendar == bounds->calendar ||
	        (axis->calendar < ZF_360_DAYS && bounds->calendar < ZF_360_DAYS));
}

static ZfInstant shift_of(const Plan *plan, const Member *member)
{
	return (member->units.epoch - plan->epoch) * ATTOSECONDS_PER_NANOSECOND;
}

/* The coarsest unit that is exact whatever the values, but none finer than `least`. */
static const ZfTimeUnit *common_unit(const Plan *plan, const ZfTimeUnit *least)
{
	const ZfTimeUnit *unit = zf_time_unit_named("days");
	ZfInstant step = 0;

	for (const Member *member = plan->members; member < plan->members + plan->count; member++)
		step = zf_common_divisor(zf_common_divisor(step, attoseconds_of(&member->units)),
		                         shift_of(plan, member));
	while (unit > least && step % zf_unit_attoseconds(unit) != 0)
		unit--;
	return unit;
}

static bool states(const ZfArray *array, const char *name, ZfNumber neutral)
{
	ZfNumber number;

	return zf_array_attribute(array, name) &&
	       !(zf_number_from_json(zf_array_attribute(array, name), &number) &&
	         number == neutral);
}

static bool is_packed(const ZfArray *array)
{
	return states(array, "scale_factor", 1) || states(array, "add_offset", 0);
}

static bool is_julian(const Member *member)
{
	return member->units.has_dates && member->units.calendar == ZF_JULIAN;
}

static bool find_dates(const Member *axis, ZfSurvey *survey, ZfPeriod *dates)
{
	ZfSummary values = zf_survey_get(survey, axis->array);

	return !values.obstacle && !is_packed(axis->array) &&
	       zf_time_units_read(&axis->units, values.least, 0, &dates->first) &&
	       zf_time_units_read(&axis->units, values.most, 0, &dates->last);
}

static ZfInstant choose_epoch(const Member *axis, ZfSurvey *survey)
{
	ZfPeriod dates;

	return survey && is_julian(axis) && axis->units.epoch % ZF_NANOSECONDS_PER_SECOND == 0 &&
	                       find_dates(axis, survey, &dates)
	               ? zf_julian_epoch_for(axis->units.epoch, dates.first)
	               : axis->units.epoch;
}

static ZfInstant whole_second_of(ZfInstant instant)
{
	ZfInstant rest = instant % ZF_NANOSECONDS_PER_SECOND;

	return instant - rest - (rest < 0 ? ZF_NANOSECONDS_PER_SECOND : 0);
}

/* False if the array holds no times, or is data that has too many to be worth reading. */
static bool make_plan(Plan *plan, const ZfArray *array, const ZfRole *role,
                      const ZfCfOptions *options, ZfSurvey *survey)
{
	const ZfArray *axis = role->bounded ? role->bounded : array;
	const ZfArray *bounds = role->bounded ? array : role->bounds;
	Member *members = plan->members;
	bool has_axis = read_member(&members[0], axis, NULL) && is_time(&members[0], role);

	plan->count = 1;
	if (has_axis && (role->bounded || role->bounds) && read_member(&members[1], bounds, axis) &&
	    can_share_units(&members[0].units, &members[1].units))
		plan->count = 2;
	else if (role->bounded)
		has_axis = read_member(&members[0], array, NULL) && is_time(&members[0], role);
	if (!has_axis || (!role->is_coordinate && array->stored->rank > 1))
		return false;

	const ZfTimeUnit *demanded = zf_time_unit_named(options->time_unit);

	plan->epoch = choose_epoch(&members[0], survey);
	if (options->round_times) /* or the dates would keep the epoch's fraction */
		plan->epoch = whole_second_of(plan->epoch);
	plan->is_demanded = demanded && role->is_coordinate && members[0].units.has_dates;
	plan->unit =
	        common_unit(plan, plan->is_demanded ? demanded : zf_time_unit_named("seconds"));
	for (Member *member = members; member < members + plan->count; member++)
		zf_rescaling_append(&member->rescaling, attoseconds_of(&member->units),
		                    shift_of(plan, member), zf_unit_attoseconds(plan->unit));
	return true;
}

static const Member *member_for(const Plan *plan, const ZfArray *array)
{
	return &plan->members[plan->members[0].array != array];
}

static bool depends_on_values(const Plan *plan, const Member *member, const ZfCfOptions *options)
{
	return member->rescaling.divide > 1 && !plan->is_demanded && !options->round_times;
}

bool zf_times_need_survey(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options)
{
	Plan plan;

	return make_plan(&plan, array, role, options, NULL) &&
	       (depends_on_values(&plan, member_for(&plan, array), options) ||
	        (is_julian(&plan.members[0]) && plan.members[0].array == array));
}

static bool packing_is_in_the_way(const Member *member)
{
	return (zf_rescaling_changes(&member->rescaling) &&
	        states(member->array, "add_offset", 0)) ||
	       (member->rescaling.add != 0 && states(member->array, "scale_factor", 1));
}

/* Zero has to be exact as well, since it pads the last chunk. */
static bool is_exact(const ZfRescaling *rescaling, ZfSummary values)
{
	ZfInstant divide = rescaling->divide;

	return values.are_whole && rescaling->add % divide == 0 &&
	       values.divisor % (divide / zf_common_divisor(divide, rescaling->multiply)) == 0;
}

/* Why the plan cannot be followed, or NULL. */
static char *find_obstacle(const Plan *plan, const ZfCfOptions *options, ZfSurvey *survey)
{
	for (const Member *member = plan->members; member < plan->members + plan->count; member++) {
		ZfSummary values = zf_survey_get(survey, member->array);

		if (!plan->is_demanded && packing_is_in_the_way(member))
			return g_strdup("they are packed");
		if (depends_on_values(plan, member, options) &&
		    !is_exact(&member->rescaling, values))
			return g_strdup_printf(
			        "they %s; --round-times or the folder round-times/yes/ "
			        "rounds them to seconds",
			        values.obstacle ? values.obstacle : "are not whole seconds");
	}
	return NULL;
}

void zf_remove_ranges(ZfVariable *variable)
{
	zf_remove_valid_range(variable);
	zf_attributes_remove(variable->attributes, "actual_range");
}

static char *epoch_text(const Plan *plan)
{
	const Member *axis = &plan->members[0];
	const char *stated = zf_type_is_time(axis->array->type)
	                             ? "1970-01-01"
	                             : zf_epoch_in(zf_array_text(axis->array, "units"));

	if (plan->epoch % ZF_NANOSECONDS_PER_SECOND != 0 ||
	    (plan->epoch == axis->units.epoch &&
	     g_regex_match_simple(PLAIN_EPOCH, stated, G_REGEX_RAW, 0)))
		return g_strdup(stated);
	return g_strdelimit(zf_format_instant(plan->epoch, axis->units.calendar), "T", ' ');
}

/* Bounds that state no units or calendar have those of their axis. */
static void write_units(ZfVariable *variable, const Plan *plan)
{
	const Member *axis = &plan->members[0];
	g_autofree char *epoch = axis->units.has_dates ? epoch_text(plan) : NULL;
	g_autofree char *text = g_strjoin(" since ", plan->unit->name, epoch, NULL);
	const char *old = zf_attribute_text(zf_variable_get(variable, "units"));
	const char *calendar = zf_type_is_time(axis->array->type)
	                               ? "proleptic_gregorian"
	                               : zf_array_text(axis->array, "calendar");

	if (old && !zf_is(old, text)) {
		zf_note(&variable->notes, "\"%s\" becomes \"%s\" in netCDF", old, text);
		zf_attributes_set_text(variable->attributes, "units", text);
	}
	if (variable->array != axis->array && zf_variable_get(variable, "calendar"))
		zf_attributes_set_text(variable->attributes, "calendar",
		                       calendar ? calendar : "standard");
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

/* Such as "months since", which only some tools can read, and each in its own way. */
static bool translate_unplanned(ZfVariable *variable)
{
	const char *text = zf_attribute_text(zf_variable_get(variable, "units"));
	const char *epoch = zf_epoch_in(text);
	const ZfTimeUnit *unit = epoch ? zf_find_time_unit(text, strcspn(text, " ")) : NULL;

	if (epoch && unit && unit < zf_time_unit_named("seconds")) {
		zf_note(&variable->notes, "times are shown as stored, in %s", unit->name);
		return false;
	}
	return epoch && variable->role->is_coordinate && has_unsuited_type(variable) &&
	       become_doubles(variable);
}

static void warn_of_other_units(const ZfVariable *variable)
{
	const ZfArray *axis = variable->role->bounded;
	const char *own = zf_attribute_text(zf_variable_get(variable, "units"));

	if (axis && zf_epoch_in(own) && !zf_is(zf_array_text(axis, "units"), own))
		zf_note(&variable->warnings,
		        "these bounds cannot be put into the units of their axis, so CDO misreads them");
}

static void warn_of_julian_dates(const ZfVariable *variable, const Plan *plan, ZfSurvey *survey)
{
	const Member *axis = &plan->members[0];
	ZfPeriod dates;

	if (variable->array == axis->array && is_julian(axis) &&
	    !(find_dates(axis, survey, &dates) &&
	      zf_julian_passes_for_standard(plan->epoch, dates)))
		zf_note(&variable->warnings,
		        "CDO and NCO know no julian calendar, so their dates are off after 29 February of a year such as 1900");
}

bool zf_translate_times(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey)
{
	Plan plan;
	bool has_plan = make_plan(&plan, variable->array, variable->role, options, survey);

	if (!has_plan || plan.count == 1)
		warn_of_other_units(variable);
	if (!has_plan)
		return translate_unplanned(variable);

	g_autofree char *obstacle = find_obstacle(&plan, options, survey);
	ZfRescaling *rescaling = &variable->encoding.time;

	if (obstacle) {
		zf_note(&variable->warnings,
		        "times are shown as stored, which CDO and ncview may misread: %s",
		        obstacle);
		return false;
	}
	*rescaling = member_for(&plan, variable->array)->rescaling;
	rescaling->rounds = options->round_times && rescaling->divide > 1;
	write_units(variable, &plan);
	warn_of_julian_dates(variable, &plan, survey);
	if (rescaling->rounds)
		zf_note(&variable->notes, "times are rounded to whole %s in netCDF",
		        plan.unit->name);
	if (zf_rescaling_changes(rescaling))
		zf_remove_ranges(variable);
	if (plan.unit < zf_time_unit_named("seconds")) /* a double cannot hold them all */
		return false;
	return (zf_rescaling_changes(rescaling) || has_unsuited_type(variable)) &&
	       become_doubles(variable);
}

static bool check_attributes(const ZfVariable *variable, GError **error)
{
	const ZfAttribute *marks = zf_variable_get(variable, "missing_value");
	Member member = { .array = variable->array, .rescaling = variable->encoding.time };

	if (!member.rescaling.rounds && member.rescaling.add % member.rescaling.divide != 0)
		return zf_fail(error, UNSUPPORTED, "%s counts from another time than its axis",
		               variable->name);
	return (!packing_is_in_the_way(&member) && (!marks || marks->count == 1)) ||
	       zf_fail(error, UNSUPPORTED, "%s has an add_offset, or several missing values",
	               variable->name);
}

bool zf_check_time_unit(const ZfVariable *variable, const ZfCfOptions *options,
                        const ZfValues *values, GError **error)
{
	const ZfRescaling *rescaling = &variable->encoding.time;

	if (!options->time_unit || !variable->role->is_coordinate ||
	    (rescaling->divide <= 1 && rescaling->add == 0))
		return true;

	g_autofree void *converted =
	        check_attributes(variable, error)
	                ? values->load(values->context, variable->array, &variable->encoding, error)
	                : NULL;

	g_prefix_error(error, "--time-unit cannot be applied: ");
	return converted != NULL;
}
