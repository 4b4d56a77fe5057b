#include "zarrfs/cf/degrees.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/packing.h"
#include "zarrfs/zarr/part.h"

#define CF_DEGREES "^degrees?(_north|_east|_?[NE])$"
#define ANY_DEGREES "^\\s*(?:(?:arc|decimal)[ _]?)?(?:deg(?:ree)?s?|°)[ _.-]*(n|north|e|east)?\\s*$"
#define ANY_RADIANS "^\\s*rad(ian)?s?\\s*$"
#define MARGIN 1.001 /* for the rounding of a pole */

typedef enum { UNSTATED, IN_CF_DEGREES, IN_DEGREES, IN_RADIANS, IN_OTHER_UNITS } Units;

/* What the latitudes and longitudes of one group that have no units show together. */
typedef struct {
	bool exceed_degrees, exceed_radians;
	bool are_round; /* whole half-minutes of arc, if they are degrees */
	bool go_round;  /* the earth, if they are radians */
	bool are_not_indices;
} Evidence;

static bool matches(const char *pattern, const char *text, GRegexCompileFlags flags)
{
	return g_regex_match_simple(pattern, text, flags | G_REGEX_RAW, 0);
}

static Units units_of(const ZfArray *coordinate)
{
	const char *text = zf_array_text(coordinate, "units");

	if (!zf_array_attribute(coordinate, "units") || zf_is(text, ""))
		return UNSTATED;
	return !text                                          ? IN_OTHER_UNITS
	       : matches(CF_DEGREES, text, 0)                 ? IN_CF_DEGREES
	       : matches(ANY_DEGREES, text, G_REGEX_CASELESS) ? IN_DEGREES
	       : matches(ANY_RADIANS, text, G_REGEX_CASELESS) ? IN_RADIANS
	                                                      : IN_OTHER_UNITS;
}

/* 'Y' for a latitude, 'X' for a longitude, or 0. A standard name outranks the array's own. */
static char letter_of(const ZfArray *array, const ZfRole *role)
{
	const char *name = zf_array_text(array, "standard_name");

	if (!role->is_coordinate || role->bounded || !zf_type_is_number(array->type))
		return 0;
	if (name ? zf_is(name, "latitude") : zf_is_latitude(array))
		return 'Y';
	return (name ? zf_is(name, "longitude") : zf_is_longitude(array)) ? 'X' : 0;
}

bool zf_degrees_need_sample(const ZfArray *array, const ZfRole *role)
{
	return letter_of(array, role) && units_of(array) == UNSTATED;
}

static void weigh(Evidence *evidence, const ZfArray *coordinate, char letter, const GArray *sample)
{
	ZfPacking packing = zf_packing_of(coordinate);
	double least = INFINITY, most = -INFINITY;

	for (guint i = 0; i < sample->len; i++) {
		double value = g_array_index(sample, double, i) * packing.scale + packing.offset;

		least = fmin(least, value);
		most = fmax(most, value);
		evidence->are_round &= fabs(remainder(value * 120, 1)) < 1e-3;
		evidence->are_not_indices |= value != floor(value);
	}

	double reach = fmax(-least, most) / MARGIN;

	/* Ocean models count longitudes from anywhere, such as from -300 or 20, and repeat a few.
	 */
	evidence->exceed_degrees |= letter == 'Y' ? reach > 90 : reach > 720 || most - least > 400;
	evidence->exceed_radians |= reach > (letter == 'Y' ? G_PI_2 : 2 * G_PI);
	evidence->go_round |= letter == 'X' && most - least > 1.8 * G_PI;
	evidence->are_not_indices |= !zf_array_is_axis(coordinate->stored) || least != 0 ||
	                             most + 1 != (double)coordinate->stored->shape[0];
}

/* A latitude of 40 in a group whose longitude is 500,000 is in metres too. */
static Evidence gather(const ZfGroup *group, GHashTable *roles, ZfSurvey *survey)
{
	Evidence evidence = { .are_round = true };
	bool has[2] = { false, false };

	ZF_EACH (ZfArray, array, group->arrays) {
		char letter = letter_of(array, g_hash_table_lookup(roles, array));
		const GArray *sample = letter ? zf_survey_sample(survey, array) : NULL;

		evidence.exceed_degrees |= letter && units_of(array) == IN_OTHER_UNITS &&
		                           !strcasestr(zf_array_text(array, "units") ?: "", "deg");
		if (sample && sample->len > 0 && units_of(array) == UNSTATED) {
			weigh(&evidence, array, letter, sample);
			has[letter == 'Y'] = true;
		}
	}
	evidence.are_not_indices |= !has[0] || !has[1];
	return evidence;
}

static void give_units(ZfArray *coordinate, char letter, Units units, const ZfNotes *notes)
{
	const char *text = units == IN_RADIANS ? "radian"
	                   : letter == 'Y'     ? "degrees_north"
	                                       : "degrees_east";

	if (!zf_is(zf_array_text(coordinate, "units"), text))
		zf_note(notes, "the units are \"%s\" in netCDF", text);
	zf_part_set_attribute(coordinate, "units", text);
	if (units == IN_RADIANS || coordinate->geographic_axis)
		zf_part_set_attribute(coordinate, "standard_name",
		                      letter == 'Y' ? "latitude" : "longitude");
}

/* UNSTATED if they are none that CDO could weight by. A reference system in degrees settles it. */
static Units infer_units(const ZfArray *coordinate, const Evidence *evidence,
                         const ZfNotes *warnings)
{
	bool may_be_radians = !evidence->exceed_radians && !evidence->are_round;
	const char *doubt = evidence->exceed_degrees ? "cannot be degrees"
	                    : coordinate->geographic_axis || evidence->are_not_indices
	                            ? NULL
	                            : "count from 0 as indices do";

	if (doubt) {
		zf_note(warnings,
		        "no units are stated, and the values %s, so CDO does not weight means by area",
		        doubt);
		return UNSTATED;
	}
	if (coordinate->geographic_axis || !may_be_radians)
		return IN_DEGREES;
	zf_note(warnings, "no units are stated, and the values are taken for %s",
	        evidence->go_round ? "radians" : "degrees, though they could be radians");
	return evidence->go_round ? IN_RADIANS : IN_DEGREES;
}

/* Under a rotated pole or a projection, the axes may be named lat and lon and be neither. */
static bool has_other_grid(const ZfGroup *group)
{
	ZF_EACH (ZfArray, array, group->arrays) {
		const char *name = zf_array_text(array, "grid_mapping");
		const ZfArray *mapping = name ? zf_group_follow(group, name, NULL) : NULL;

		if (name && !(mapping && zf_is(zf_array_text(mapping, "grid_mapping_name"),
		                               "latitude_longitude")))
			return true;
	}
	return false;
}

void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, ZfSurvey *survey, GPtrArray *notes,
                          GPtrArray *warnings)
{
	ZF_EACH (ZfGroup, group, subset->groups) {
		Evidence evidence = gather(group, roles, survey);
		bool is_mapped = has_other_grid(group);

		ZF_EACH (ZfArray, array, group->arrays) {
			char letter = letter_of(array, g_hash_table_lookup(roles, array));

			if (!letter || (is_mapped && zf_array_is_axis(array->stored) &&
			                !array->geographic_axis))
				continue;

			g_autofree char *label = zf_array_label(array);
			Units units = units_of(array);

			if (units == UNSTATED)
				units = infer_units(array, &evidence,
				                    &(ZfNotes){ warnings, label });
			if (units == IN_DEGREES || units == IN_RADIANS)
				give_units(array, letter, units, &(ZfNotes){ notes, label });
		}
	}
}
