#include "zarrfs/select/extents.h"

#include "zarrfs/array/part.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/role.h"

/* How the attributes' names begin, in any case. GDAL and GMT place a grid by its actual_range. */
static const char *const of_values[] = {
	"actual_range",      "actual_min",       "actual_max", "statistics_m",
	"statistics_stddev", "statistics_valid", NULL
};

/* ACDD's and GHRSST's, on groups. */
static const char *const of_places[] = { "geospatial_lat_m",  "geospatial_lon_m",
	                                 "geospatial_bounds", "northernmost_",
	                                 "southernmost_",     "easternmost_",
	                                 "westernmost_",      NULL };
static const char *const of_heights[] = { "geospatial_vertical_m", NULL };
static const char *const of_times[] = { "time_coverage_start", "time_coverage_end",
	                                "time_coverage_duration", NULL };

/* The first of the attributes whose name begins in one of these ways, or NULL. */
static cJSON *find_one(const cJSON *attributes, const char *const *beginnings)
{
	cJSON *attribute;

	cJSON_ArrayForEach (attribute, attributes)
		for (const char *const *text = beginnings; attribute->string && *text; text++)
			if (g_ascii_strncasecmp(attribute->string, *text, strlen(*text)) == 0)
				return attribute;
	return NULL;
}

static void remove_all(cJSON *attributes, const char *const *beginnings)
{
	for (cJSON *attribute; (attribute = find_one(attributes, beginnings));)
		cJSON_Delete(cJSON_DetachItemViaPointer(attributes, attribute));
}

static void remove_from_groups(const ZfGroup *group, const char *const *beginnings)
{
	for (; group; group = group->parent)
		if (find_one(group->node.attributes, beginnings))
			remove_all(zf_group_own_attributes((ZfGroup *)group), beginnings);
}

/* A track has its places along time, so one cut may bear on several kinds. */
void zf_use_forget_extents(const ZfUse *use)
{
	ZfArray *array = use->array;
	const char *dimension = array->dimensions[use->d];
	bool is_horizontal =
	        zf_is_horizontal(dimension, use->coordinate) || zf_geographic_axis(array);

	if (find_one(array->node.attributes, of_values))
		remove_all(zf_part_own_attributes(array), of_values);
	if (is_horizontal)
		remove_from_groups(use->group, of_places);
	else if (array->rank == 1 && zf_is_vertical(array))
		remove_from_groups(use->group, of_heights);
	if (zf_is_time(dimension, use->coordinate) || zf_holds_times(array))
		remove_from_groups(use->group, of_times);
}
