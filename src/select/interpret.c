#include "zarrfs/select/interpret.h"

#include "zarrfs/base/error.h"
#include "zarrfs/cf/geo/angles.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/time/time_plan.h"
#include "zarrfs/cf/values/valid_range.h"

static const ZfRole coordinate_role = { .is_coordinate = true };

static bool may_hold_angles(const ZfArray *array)
{
	return zf_type_is_number(array->type) && zf_geographic_axis(array);
}

/* That of an axis is ignored in the files too. */
static bool heeds_valid_range(const ZfArray *array)
{
	return zf_type_is_number(array->type) && !zf_array_is_axis(array->stored);
}

static bool survey(const ZfSearch *search, const ZfArray *array, GError **error)
{
	g_autoptr(GPtrArray) summarised = g_ptr_array_new(), sampled = g_ptr_array_new();

	if (zf_times_need_survey(array, &coordinate_role, search->options))
		g_ptr_array_add(summarised, (void *)array);
	if (heeds_valid_range(array) && zf_valid_range_needs_sample(array))
		g_ptr_array_add(sampled, (void *)array);
	if (may_hold_angles(array))
		zf_list_angle_samples(search->dataset, array, sampled);
	return zf_survey_read(search->survey, summarised, sampled, search->values, error);
}

static void interpret_times(const ZfSearch *search, const ZfArray *array,
                            ZfInterpretation *interpretation)
{
	ZfTimePlan plan;

	if (!zf_plan_times(&plan, array, &coordinate_role, search->options, search->survey))
		return;

	const ZfTimes *times = zf_planned_times(&plan, array);

	interpretation->counts_months = times->rescaling.months && zf_type_is_number(array->type);
	if (search->options->as_stored)
		return;
	interpretation->shown_unit = plan.unit;
	interpretation->is_rounded = times->rescaling.fraction == ZF_ROUND_FRACTION;
	interpretation->epoch = plan.epoch;
}

static bool interpret_angles(const ZfSearch *search, const ZfArray *array, ZfAngle *angle,
                             GError **error)
{
	ZfAngleUnit unit = zf_find_angle_unit(search->dataset, array, search->survey);

	/* What counts from 0 can be degrees, and nobody asks for indices across a seam. */
	if (unit == ZF_DEGREES || unit == ZF_RADIANS || unit == ZF_INDICES)
		*angle = (ZfAngle){ .axis = zf_geographic_axis(array),
			            .is_in_radians = unit == ZF_RADIANS,
			            .limit = zf_angle_limit(array) };
	return unit != ZF_DEGREES_OR_RADIANS ||
	       zf_fail(error, USAGE,
	               "the units and values of %s leave open whether it holds degrees or radians; select by index",
	               array->name);
}

bool zf_interpret(const ZfSearch *search, const ZfArray *array, ZfInterpretation *interpretation,
                  GError **error)
{
	*interpretation = (ZfInterpretation){ .fill = search->options->fill };
	if (!survey(search, array, error))
		return false;
	if (heeds_valid_range(array))
		interpretation->valid =
		        zf_read_valid_range(array, zf_survey_sample(search->survey, array)).range;
	interpret_times(search, array, interpretation);
	return !may_hold_angles(array) ||
	       interpret_angles(search, array, &interpretation->angle, error);
}
