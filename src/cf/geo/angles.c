#include "zarrfs/cf/geo/angles.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/values/packing.h"

#define OPEN ZF_DEGREES_OR_RADIANS
#define DEGREES_PER_RADIAN (180 / G_PI)
#define MARGIN 1.001     /* for the rounding of a pole */
#define MOST_FILLS 2     /* distinct numbers such as -999, which no attribute marks as missing */
#define ROUND_PARTS 600  /* of a degree: 0.01, 1/8, 1/12 and 1/120 are round */
#define HALVED_PARTS 128 /* and so are the centres of cells of 1/16 or 1/64 */
#define WIDEST_AXIS 400  /* degrees, with the columns that a model repeats */

/* A sample's distinct values, read as degrees or as radians. */
typedef struct {
	size_t possible, impossible;
	double least, most; /* of the possible ones, in degrees */
	bool are_round, are_whole;
} Reading;

typedef struct {
	ZfAngleUnit unit; /* by itself */
	Reading as_degrees, as_radians;
} Evidence;

/* Units such as "1" or "N" are as good as none. */
ZfAngleUnit zf_stated_angle_unit(const ZfArray *array)
{
	const char *units = zf_array_text(array, "units");

	if (zf_matches("deg|°", units))
		return ZF_DEGREES;
	if (zf_matches("^\\s*rad", units))
		return ZF_RADIANS;
	if (zf_matches("(^|[^a-z])(k|kilo)?m(et(er|re)s?)?\\s*$|ft|feet|foot|mile|ind[ei]|pixel",
	               units) ||
	    zf_matches("^projection_", zf_array_text(array, "standard_name")))
		return ZF_NO_ANGLES;
	return array->geographic_axis ? ZF_DEGREES : OPEN;
}

/* Ocean models count longitudes from anywhere, and HYCOM's wind nearly three times round. */
double zf_angle_limit(const ZfArray *array)
{
	if (zf_geographic_axis(array) == 'Y')
		return 90 * MARGIN;
	return array->is_derived ? INFINITY : array->stored->rank > 1 ? 1080 : 720;
}

static bool is_multiple(double degrees, double parts_each)
{
	double parts = degrees * parts_each;

	return fabs(remainder(parts, 1)) <= 2 * FLT_EPSILON * MAX(fabs(parts), parts_each);
}

static Reading read_sample(const ZfArray *array, const GArray *sample, double degrees_each)
{
	ZfPacking packing = zf_packing_of(array);
	Reading reading = { .least = NAN, .most = NAN, .are_round = true, .are_whole = true };
	double limit = zf_angle_limit(array);

	for (guint i = 0; sample && i < sample->len; i++) {
		double degrees =
		        (g_array_index(sample, double, i) * packing.scale + packing.offset) *
		        degrees_each;

		if (fabs(degrees) > limit) {
			reading.impossible++;
			continue;
		}
		reading.possible++;
		reading.least = fmin(reading.least, degrees);
		reading.most = fmax(reading.most, degrees);
		reading.are_round &=
		        is_multiple(degrees, ROUND_PARTS) || is_multiple(degrees, HALVED_PARTS);
		reading.are_whole &= degrees == floor(degrees);
	}
	return reading;
}

/*
 * An axis has no gaps. Elsewhere a few impossible numbers mark cells that have no place, and under
 * stated degrees such cells of a grid may hold anything.
 */
static bool can_be(const Reading *reading, const ZfArray *array, bool are_stated_degrees)
{
	if (zf_array_is_axis(array->stored))
		return reading->impossible == 0 &&
		       (are_stated_degrees || !(reading->most - reading->least > WIDEST_AXIS));
	return reading->impossible == 0 ||
	       (reading->possible > 0 && reading->impossible <= MOST_FILLS) ||
	       (are_stated_degrees && array->stored->rank > 1 &&
	        reading->possible > reading->impossible);
}

/* Without units, one value that is too large for radians is a place, and no mark of a gap. */
static Evidence gather(const ZfArray *array, ZfSurvey *survey)
{
	const GArray *sample = zf_survey_sample(survey, array);
	Evidence found = { .unit = zf_stated_angle_unit(array),
		           .as_degrees = read_sample(array, sample, 1),
		           .as_radians = read_sample(array, sample, DEGREES_PER_RADIAN) };
	double most_radians = zf_geographic_axis(array) == 'Y' ? G_PI_2 : 2 * G_PI;

	if (!can_be(&found.as_degrees, array, found.unit == ZF_DEGREES))
		found.unit = ZF_NO_ANGLES;
	else if (found.unit == OPEN &&
	         fmax(-found.as_degrees.least, found.as_degrees.most) > MARGIN * most_radians)
		found.unit = ZF_DEGREES;
	return found;
}

static bool counts_from_zero(const ZfArray *array, const Evidence *evidence)
{
	const Reading *values = &evidence->as_degrees;

	return zf_stated_angle_unit(array) == OPEN && zf_array_is_axis(array->stored) &&
	       values->are_whole && values->least == 0 &&
	       values->most + 1 == (double)array->stored->shape[0];
}

/* For numbers that are small enough to be radians. ICON and MPAS always write those. */
static ZfAngleUnit weigh(const ZfArray *array, const Evidence *own, const Evidence *other)
{
	const Reading *east = &(zf_geographic_axis(array) == 'X' ? own : other)->as_radians;
	bool are_round = own->as_degrees.are_round && other->as_degrees.are_round;
	bool seem_radians =
	        zf_matches("^([cev](lat|lon)|(lat|lon)(cell|edge|vertex))$", array->stored->name) ||
	        (!are_round && ((own->as_radians.are_round && other->as_radians.are_round) ||
	                        east->most - east->least > 0.9 * 360));

	return are_round == seem_radians ? OPEN : are_round ? ZF_DEGREES : ZF_RADIANS;
}

/* The store may have it though `vars` has left it out. */
static const ZfArray *other_half_of(const ZfDataset *dataset, const ZfArray *array)
{
	const ZfGroup *group = zf_group_of(dataset, array),
	              *stored_group = zf_group_of(dataset->stored, array->stored);
	const ZfArray *half = group ? zf_find_other_half(group, array) : NULL;

	return half || !stored_group ? half : zf_find_other_half(stored_group, array);
}

void zf_list_angle_samples(const ZfDataset *dataset, const ZfArray *array, GPtrArray *sampled)
{
	const ZfArray *half = other_half_of(dataset, array);

	g_ptr_array_add(sampled, (void *)array);
	if (half)
		g_ptr_array_add(sampled, (void *)half);
}

/* A latitude of 40 whose longitude is 500,000 is in metres too. */
ZfAngleUnit zf_find_angle_unit(const ZfDataset *dataset, const ZfArray *array, ZfSurvey *survey)
{
	const ZfArray *half = other_half_of(dataset, array);
	Evidence own = gather(array, survey), other = half ? gather(half, survey) : own;

	if (own.unit == ZF_NO_ANGLES || other.unit == ZF_NO_ANGLES)
		return ZF_NO_ANGLES;
	if (half && counts_from_zero(array, &own) && counts_from_zero(half, &other))
		return ZF_INDICES;

	ZfAngleUnit unit = own.unit != OPEN     ? own.unit
	                   : other.unit != OPEN ? other.unit
	                                        : weigh(array, &own, &other);

	return unit == ZF_RADIANS && !can_be(&own.as_radians, array, false) ? OPEN : unit;
}
