#include "zarrfs/select/search.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/angles.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/time/time_plan.h"
#include "zarrfs/cf/values/valid_range.h"

static void free_match(void *data)
{
	ZfMatch *match = data;

	g_clear_pointer(&match->cut.positions, zf_indices_unref);
	g_bytes_unref(match->borrowed);
	g_clear_pointer(&match->values, zf_array_free);
	g_clear_pointer(&match->bounds, zf_array_free);
	g_free(match);
}

GPtrArray *zf_matches_new(void)
{
	return g_ptr_array_new_with_free_func(free_match);
}

static size_t footprint_of(const ZfArray *derived)
{
	return derived ? 2 * sizeof *derived + derived->chunk_bytes : 0;
}

size_t zf_matches_footprint(const GPtrArray *matches)
{
	size_t footprint = 0;

	ZF_EACH (ZfMatch, match, matches)
		footprint +=
		        (match->cut.positions ? zf_indices_footprint(match->cut.positions) : 0) +
		        (match->borrowed ? g_bytes_get_size(match->borrowed) : 0) +
		        footprint_of(match->values) + footprint_of(match->bounds);
	return footprint;
}

const ZfMatch *zf_search_recall(ZfSearch *search)
{
	return search->recalled < search->matches->len ? search->matches->pdata[search->recalled++]
	                                               : NULL;
}

void zf_search_keep_for_later(ZfSearch *search, ZfMatch match)
{
	g_ptr_array_add(search->matches, g_memdup2(&match, sizeof match));
}

const ZfMatch *zf_search_keep(ZfSearch *search, ZfMatch match)
{
	zf_search_keep_for_later(search, match);
	return zf_search_recall(search);
}

static bool may_hold_angles(const ZfArray *array)
{
	return zf_type_is_number(array->type) && zf_geographic_axis(array);
}

static bool survey(const ZfSearch *search, const ZfArray *array, const ZfRole *role, GError **error)
{
	g_autoptr(GPtrArray) summarised = g_ptr_array_new(), sampled = g_ptr_array_new();

	zf_times_list_surveyed(array, role, search->options, summarised,
	                       role->is_coordinate ? NULL : sampled);
	if (zf_valid_range_needs_sample(array, role))
		g_ptr_array_add(sampled, (void *)array);
	if (may_hold_angles(array))
		zf_list_angle_samples(search->dataset, array, sampled);
	return zf_survey_read(search->survey, summarised, sampled, search->values, error);
}

static void interpret_times(const ZfSearch *search, const ZfArray *array, const ZfRole *role,
                            ZfInterpretation *interpretation)
{
	ZfTimePlan plan;

	if (!zf_plan_times(&plan, array, role, search->options, search->survey))
		return;
	interpretation->counts_months =
	        plan.own->rescaling.months && zf_type_is_number(array->type);
	if (search->options->as_stored)
		return;
	interpretation->shown_unit = plan.unit;
	interpretation->is_rounded = plan.own->rescaling.fraction == ZF_ROUND_FRACTION;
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

bool zf_search_interpret(const ZfSearch *search, const ZfArray *array, const ZfRole *role,
                         ZfInterpretation *interpretation, GError **error)
{
	if (!survey(search, array, role, error))
		return false;
	*interpretation = (ZfInterpretation){
		.fill = search->options->fill,
		.valid = zf_read_valid_range(array, role, zf_survey_sample(search->survey, array))
		                 .range,
		.is_data = !role->is_coordinate,
	};
	interpret_times(search, array, role, interpretation);
	return true;
}

ZfCoordinate *zf_search_load(const ZfSearch *search, const ZfArray *array, GError **error)
{
	ZfInterpretation interpretation;

	if (!zf_search_interpret(search, array, &(ZfRole){ .is_coordinate = true }, &interpretation,
	                         error) ||
	    (may_hold_angles(array) &&
	     !interpret_angles(search, array, &interpretation.angle, error)))
		return NULL;
	return zf_coordinate_cache_get(search->coordinates, array, &interpretation, error);
}
