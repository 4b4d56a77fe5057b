#include "zarrfs/cf/geo/degrees.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/geo/angles.h"
#include "zarrfs/cf/geo/geographic.h"

#define CF_DEGREES "^degrees?(_north|_east|_?[NE])$"
#define PLAIN_DEGREES \
	"(?i)^\\s*(?:(?:arc|decimal)[ _]?)?(?:deg(?:ree)?s?|°)[ _.-]*(n|north|e|east)?\\s*$"

static bool has_units(const ZfArray *array, const char *pattern)
{
	const char *units = zf_array_text(array, "units");

	return units && g_regex_match_simple(pattern, units, G_REGEX_RAW, 0);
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

static const char *standard_name_for(const ZfArray *array)
{
	return zf_geographic_axis(array) == 'Y' ? "latitude" : "longitude";
}

/* A standard name outranks the array's own. Degrees west must not be spelled as degrees east. */
static bool may_get_units(const ZfGroup *group, const ZfArray *array, const ZfRole *role)
{
	const char *name = zf_array_text(array, "standard_name");

	if (!role->is_coordinate || role->bounded || !zf_type_is_number(array->type) ||
	    !zf_geographic_axis(array) || (name && !zf_is(name, standard_name_for(array))) ||
	    has_units(array, CF_DEGREES))
		return false;
	return (!has_units(array, "\\S") || has_units(array, PLAIN_DEGREES) ||
	        zf_stated_angle_unit(array) == ZF_RADIANS) &&
	       !(zf_array_is_axis(array->stored) && !array->geographic_axis &&
	         has_other_grid(group));
}

static GPtrArray *find_candidates(const ZfDataset *subset, GHashTable *roles)
{
	GPtrArray *arrays = g_ptr_array_new();

	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (may_get_units(group, array, g_hash_table_lookup(roles, array)))
				g_ptr_array_add(arrays, array);
	return arrays;
}

/* Radians that are stated only get their spelling, which claims nothing new. */
void zf_degrees_list_samples(const ZfDataset *subset, GHashTable *roles, GPtrArray *sampled)
{
	g_autoptr(GPtrArray) arrays = find_candidates(subset, roles);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_stated_angle_unit(array) != ZF_RADIANS)
			zf_list_angle_samples(subset, array, sampled);
}

static void give_units(ZfArray *coordinate, ZfAngleUnit unit, const ZfNotes *notes)
{
	const char *text = unit == ZF_RADIANS                      ? "radian"
	                   : zf_geographic_axis(coordinate) == 'Y' ? "degrees_north"
	                                                           : "degrees_east";

	if (!zf_is(zf_array_text(coordinate, "units"), text))
		zf_note(notes, "the units are \"%s\" in netCDF", text);
	if (unit == ZF_RADIANS || coordinate->geographic_axis)
		zf_part_set_attribute(coordinate, "standard_name", standard_name_for(coordinate));
	zf_part_set_attribute(coordinate, "units", text);
}

static void apply(ZfArray *array, ZfAngleUnit unit, GPtrArray *notes, GPtrArray *warnings)
{
	static const char *const doubts[] = {
		[ZF_NO_ANGLES] = "cannot be degrees",
		[ZF_INDICES] = "count from 0 as indices do",
		[ZF_DEGREES_OR_RADIANS] = "may be degrees or radians",
	};
	g_autofree char *label = zf_array_label(array);
	ZfNotes warned = { .lines = warnings, .subject = label };

	if (unit == ZF_RADIANS && zf_stated_angle_unit(array) != ZF_RADIANS)
		zf_note(&warned, "no units are stated, and the values are taken for radians");
	if (doubts[unit])
		zf_note(&warned, "%sthe values %s, so CDO does not weight means by area",
		        has_units(array, "\\S") ? "" : "no units are stated, and ", doubts[unit]);
	else
		give_units(array, unit, &(ZfNotes){ .lines = notes, .subject = label });
}

/* All are judged first, or the units that one is given would be evidence for its other half. */
void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, ZfSurvey *survey, GPtrArray *notes,
                          GPtrArray *warnings)
{
	g_autoptr(GPtrArray) arrays = find_candidates(subset, roles);
	g_autofree ZfAngleUnit *units = g_new(ZfAngleUnit, arrays->len);

	for (guint i = 0; i < arrays->len; i++)
		units[i] = zf_stated_angle_unit(arrays->pdata[i]) == ZF_RADIANS
		                   ? ZF_RADIANS
		                   : zf_find_angle_unit(subset, arrays->pdata[i], survey);
	for (guint i = 0; i < arrays->len; i++)
		apply(arrays->pdata[i], units[i], notes, warnings);
}
