/* The step of `attrs`. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/subset.h"

#define NEXT_ITEM ",(?=[^,=:]*:[^,=:]+=)"
#define NUMBER "\\s*(-?\\d+(\\.\\d+)?([eE][-+]?\\d+)?|NaN)\\s*"
#define ALWAYS_TEXT "^(units|title|comment|history|source|.*_name|.*_id|.*_label|Conventions)$"
#define PLACING "^(proj:.*|spatial:.*|_CRS|crs_wkt|spatial_ref|GeoTransform|transform)$"

/* Numbers are those that JSON spells, unless the attribute is one of text. Empty gives NULL. */
static cJSON *new_value(const char *name, const char *text, const cJSON *old)
{
	g_autofree char *json = g_strdup_printf(strchr(text, ',') ? "[%s]" : "%s", text);
	bool is_text = !zf_is_encoding_attribute(name) &&
	               (cJSON_IsString(old) || zf_matches(ALWAYS_TEXT, name));

	if (!*text)
		return NULL;
	return (!is_text && zf_matches("^" NUMBER "(," NUMBER ")*$", text)
	                ? zf_json_parse(json, strlen(json), NULL)
	                : NULL)
	               ?: cJSON_CreateString(text);
}

/* Bounds that only repeat an attribute lose it, and so follow their coordinate's new one. */
static void release_bounds(const ZfDataset *subset, const ZfArray *array, const char *name)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	const ZfArray *bounds = ((const ZfRole *)g_hash_table_lookup(roles, array))->bounds;

	if (bounds && zf_is(zf_array_text(bounds, name), zf_array_text(array, name)))
		zf_part_set_attribute((ZfArray *)bounds, name, NULL);
}

/* "t:units=K", or ":title=..." for the dataset's own. */
static bool set_one(ZfDataset *subset, const char *item, GError **error)
{
	g_auto(GStrv) sides = g_strsplit(item, "=", 2), names = g_strsplit(sides[0], ":", 2);
	const char *owner = g_strstrip(names[0]), *name = g_strstrip(names[1]);
	ZfArray *array = *owner ? (ZfArray *)zf_find_variable_meant(subset, owner, error) : NULL;

	if (*owner && !array)
		return false;
	if (zf_is_bookkeeping(name))
		return zf_fail(error, USAGE, "%s is the format's own; rename changes dimensions",
		               name);
	if (zf_matches(PLACING, name))
		return zf_fail(
		        error, USAGE,
		        "%s places a raster when the store is opened, and cannot be changed after",
		        name);

	cJSON *attributes =
	        array ? zf_part_own_attributes(array) : zf_group_own_attributes(subset->root);
	g_autoptr(cJSON) value =
	        new_value(name, g_strstrip(sides[1]), zf_json_get(attributes, name));
	g_autoptr(GArray) numbers = zf_numbers_meant(value);

	if (value && !numbers && zf_is_encoding_attribute(name) && !zf_is(name, "_Unsigned"))
		return zf_fail(error, USAGE, "%s has to be a number", name);
	if (!value && !cJSON_GetObjectItemCaseSensitive(attributes, name))
		return zf_fail(error, USAGE, "there is no attribute \"%s\" to remove", name);
	if (array && (zf_is(name, "units") || zf_is(name, "calendar")))
		release_bounds(subset, array, name);
	zf_json_set(attributes, name, g_steal_pointer(&value));
	return true;
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	for (char **item = step->data; *item; item++) {
		if (!set_one(subset, *item, error)) {
			g_prefix_error(error, "%s: ", *item);
			return false;
		}
	}
	return true;
}

/* A comma is part of a value, unless another NAME:ATTRIBUTE= follows. */
bool zf_parse_attrs(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply, .free_data = (GDestroyNotify)g_strfreev };

	if (!zf_matches("^[^=:,]*:\\s*[^=,\\s][^=,]*=", text) || !g_utf8_validate(text, -1, NULL))
		return zf_fail_value(error, text, "not VARIABLE:ATTRIBUTE=VALUE, in UTF-8");
	zf_selection_add_data(selection, &kind,
	                      g_regex_split_simple(NEXT_ITEM, text, G_REGEX_RAW, 0));
	return true;
}
