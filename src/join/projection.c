#include "zarrfs/join/projection.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/values/marks.h"

#define NAME "grid_mapping_name"

static double number_or_nan(const cJSON *mapping, const char *name)
{
	g_autoptr(GArray) numbers = zf_json_numbers(zf_json_get(mapping, name));

	return numbers ? (double)g_array_index(numbers, ZfNumber, 0) : NAN;
}

/* Attributes are often floats. NaN is close to anything. */
static bool are_close(double one, double other)
{
	return !(fabs(one - other) > FLT_EPSILON * fmax(fabs(one), fabs(other)));
}

static double major_axis(const cJSON *mapping)
{
	double axis = number_or_nan(mapping, "semi_major_axis");

	return isnan(axis) ? number_or_nan(mapping, "earth_radius") : axis;
}

static double minor_axis(const cJSON *mapping)
{
	double axis = number_or_nan(mapping, "semi_minor_axis"),
	       inverse = number_or_nan(mapping, "inverse_flattening");

	return isnan(axis) ? major_axis(mapping) * (inverse > 0 ? 1 - 1 / inverse : 1) : axis;
}

/* A cone that touches may have its parallel once or twice. */
static bool are_same_numbers(const char *name, const GArray *one, const GArray *other)
{
	for (guint i = 0; i < MAX(one->len, other->len); i++) {
		double a = (double)g_array_index(one, ZfNumber, MIN(i, one->len - 1)),
		       b = (double)g_array_index(other, ZfNumber, MIN(i, other->len - 1));

		if (strstr(name, "longitude") && fabs(a - b) > 180)
			*(a < b ? &a : &b) += 360;
		if (!are_close(a, b))
			return false;
	}
	return true;
}

static bool moves_cells(const char *name, ZfNumber value)
{
	if (strstr(name, "scale_factor_at"))
		return value != 1;
	return value != 0 && (strstr(name, "longitude") || strstr(name, "latitude") ||
	                      strstr(name, "parallel") || g_str_has_prefix(name, "false_"));
}

static bool is_parameter(const char *name)
{
	return *name != '_' && !zf_is_encoding_attribute(name) && !strstr(name, "transform") &&
	       !strstr(name, "Transform") && !strchr(name, ':') &&
	       !zf_is(name, "inverse_flattening");
}

static const char *find_unmatched(const cJSON *one, const cJSON *other, bool stand_alone)
{
	const cJSON *each;

	cJSON_ArrayForEach (each, one) {
		const char *name = each->string;
		g_autoptr(GArray) own = is_parameter(name) ? zf_json_numbers(each) : NULL,
		                  twin = own ? zf_json_numbers(zf_json_get(other, name)) : NULL;

		if (twin ? !are_same_numbers(name, own, twin)
		         : own && stand_alone && moves_cells(name, g_array_index(own, ZfNumber, 0)))
			return name;
	}
	return NULL;
}

const char *zf_find_other_parameter(const cJSON *one, const cJSON *other, bool stand_alone)
{
	const char *name = zf_json_get_string(one, NAME);

	if (!name || !zf_is(zf_json_get_string(other, NAME), name))
		return NAME;
	if (!are_close(major_axis(one), major_axis(other)) ||
	    !are_close(minor_axis(one), minor_axis(other)))
		return "figure of the Earth";
	name = find_unmatched(one, other, stand_alone);
	return name ? name : find_unmatched(other, one, stand_alone);
}
