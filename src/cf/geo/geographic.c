#include "zarrfs/cf/geo/geographic.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"

/* The names that models use without CF's attributes: clat, geolon, TLONG, latCell, nav_lon. */
static char axis_by_name(const char *name)
{
	static const char *const prefixes[] = { "",  "c", "e",   "v",    "t",
		                                "u", "x", "geo", "nav_", "grid_center_",
		                                NULL };
	static const char *const stems[] = { "lat", "latitude", "lon", "long", "longitude", NULL };
	static const char *const suffixes[] = { "",     "cell", "edge", "vertex", "_rho",
		                                "_psi", "_t",   "_u",   "_v",     NULL };
	g_autofree char *lower = g_ascii_strdown(name, -1);
	const char *start = strchr(lower, 'l');
	g_autofree char *prefix = start ? g_strndup(lower, start - lower) : NULL;

	for (const char *const *stem = stems; start && *stem; stem++)
		if (g_str_has_prefix(start, *stem) && g_strv_contains(prefixes, prefix) &&
		    g_strv_contains(suffixes, start + strlen(*stem)))
			return (*stem)[1] == 'a' ? 'Y' : 'X';
	return 0;
}

char zf_geographic_axis(const ZfArray *array)
{
	const char *units = zf_array_text(array, "units");

	if (zf_is_longitude(array))
		return 'X';
	if (zf_is_latitude(array))
		return 'Y';
	if (zf_array_text(array, "standard_name") ||
	    (units && !strcasestr(units, "deg") && g_ascii_strncasecmp(units, "rad", 3) != 0))
		return 0;
	return axis_by_name(array->stored->name);
}

char zf_grid_axis(const ZfArray *axis)
{
	const char *name = zf_array_text(axis, "standard_name") ?: axis->name;

	return (char)(zf_matches("^(grid_latitude|rlat)$", name) ? 'Y'
	              : zf_matches("^(grid_longitude|rlon)$", name)
	                      ? 'X'
	                      : zf_horizontal_axis(axis->name, axis));
}

bool zf_have_same_dimensions(const ZfArray *a, const ZfArray *b)
{
	bool are_same = a->rank == b->rank;

	for (size_t d = 0; are_same && d < a->rank; d++) {
		g_autofree char *one = zf_array_dimension(a, d), *other = zf_array_dimension(b, d);

		are_same = zf_is(one, other) && a->shape[d] == b->shape[d];
	}
	return are_same;
}

/* "_u" of "lat_u", which tells the grids of one model apart. */
static char *affixes_of(const char *name)
{
	g_autoptr(GRegex) stem =
	        g_regex_new("lat(itude)?|lon(gitude|g)?", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(stem, name, -1, 0, "", 0, NULL);
}

const ZfArray *zf_find_other_half(const ZfGroup *group, const ZfArray *array)
{
	g_autofree char *own = affixes_of(array->name);
	char wanted = zf_geographic_axis(array) == 'X' ? 'Y' : 'X';
	const ZfArray *first = NULL;

	ZF_EACH (ZfArray, other, group->arrays) {
		if (!zf_type_is_number(other->type) || zf_geographic_axis(other) != wanted ||
		    !(zf_have_same_dimensions(array->stored, other->stored) ||
		      (zf_array_is_axis(array->stored) && zf_array_is_axis(other->stored))))
			continue;

		g_autofree char *affixes = affixes_of(other->name);

		if (zf_is(own, affixes))
			return other;
		first = first ? first : other;
	}
	return first;
}

const ZfGroup *zf_group_of(const ZfDataset *dataset, const ZfArray *array)
{
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (zf_group_find(group, array->name) == array)
			return group;
	return NULL;
}
