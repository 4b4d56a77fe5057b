#include "zarrfs/select/join/copy.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"

bool zf_fail_to_join(const ZfJoinedStore *one, const ZfJoinedStore *other, GError **error,
                     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return zf_fail(error, FAILED, "%s and %s cannot be joined: %s", one->name, other->name,
	               cause);
}

/* 1 is 1.0, and a float may have been written with the digits of a double. */
static bool is_same_value(const cJSON *one, const cJSON *other, double precision)
{
	g_autoptr(GArray) first = zf_json_numbers(one), second = zf_json_numbers(other);

	if (!first || !second || first->len != second->len)
		return cJSON_Compare(one, other, true);
	for (guint i = 0; i < first->len; i++) {
		ZfNumber a = g_array_index(first, ZfNumber, i),
		         b = g_array_index(second, ZfNumber, i);

		if (fabsl(a - b) > precision * fabsl(a))
			return false;
	}
	return true;
}

bool zf_check_same_meaning(const ZfJoinedStore *one, const ZfNode *first,
                           const ZfJoinedStore *other, const ZfNode *second, const char *subject,
                           GError **error)
{
	static const char *const telling[] = { "_CRS",
		                               "proj:wkt2",
		                               "proj:projjson",
		                               "proj:code",
		                               "proj:epsg",
		                               "proj:transform",
		                               "proj:bbox",
		                               "spatial:transform",
		                               "spatial:bbox",
		                               "spatial:registration",
		                               "GeoTransform",
		                               "transform",
		                               "crs_wkt",
		                               "spatial_ref",
		                               "grid_mapping_name",
		                               "positive",
		                               "flag_values",
		                               "flag_masks",
		                               "flag_meanings",
		                               NULL };
	bool is_mapping = zf_json_get(first->attributes, "grid_mapping_name");
	const cJSON *attribute;

	cJSON_ArrayForEach (attribute, first->attributes) {
		bool is_parameter =
		        is_mapping && *attribute->string != '_' && !cJSON_IsString(attribute);
		const cJSON *twin = is_parameter || g_strv_contains(telling, attribute->string)
		                            ? zf_json_get(second->attributes, attribute->string)
		                            : NULL;

		if (twin && !is_same_value(attribute, twin, is_parameter ? 1e-7 : 1e-12))
			return zf_fail_to_join(one, other, error,
			                       "they differ in the attribute %s of %s",
			                       attribute->string, subject);
	}
	return true;
}

static bool is_real_calendar(ZfCalendar calendar)
{
	return calendar == ZF_STANDARD || calendar == ZF_GREGORIAN;
}

/* The many spellings of degrees all mean one thing, and an axis is told by its values too. */
static bool have_same_units(const ZfVariableCopy *one, const ZfVariableCopy *other)
{
	g_autofree char *first = zf_trimmed(zf_array_text(one->array, "units")),
	                *second = zf_trimmed(zf_array_text(other->array, "units"));

	if (!first || !second)
		return first == second || one->role->is_coordinate;
	return zf_is(first, second) ||
	       (one->role->is_coordinate && g_str_has_prefix(first, "degree") &&
	        g_str_has_prefix(second, "degree"));
}

static const char *text_or(const ZfVariableCopy *copy, const char *name, const char *otherwise)
{
	const char *own = zf_array_text(copy->array, name);
	const char *text =
	        own || !copy->role->bounded ? own : zf_array_text(copy->role->bounded, name);

	return text ? text : otherwise;
}

static bool check_units(const ZfVariableCopy *one, const ZfVariableCopy *other, const char *label,
                        GError **error)
{
	ZfConversion first, second;

	zf_copy_conversion(one, &first);
	zf_copy_conversion(other, &second);

	bool are_times = first.time.unit > 0 || second.time.unit > 0;

	if (are_times ? first.time.unit == 0 || second.time.unit == 0 ||
	                        first.time.has_dates != second.time.has_dates
	              : !have_same_units(one, other))
		return zf_fail_to_join(one->store, other->store, error,
		                       "%s has the units \"%s\" and \"%s\"", label,
		                       text_or(one, "units", ""), text_or(other, "units", ""));

	const char *calendars[] = { text_or(one, "calendar", "standard"),
		                    text_or(other, "calendar", "standard") };

	return (are_times ? first.time.calendar == second.time.calendar ||
	                            (is_real_calendar(first.time.calendar) &&
	                             is_real_calendar(second.time.calendar))
	                  : zf_is(calendars[0], calendars[1])) ||
	       zf_fail_to_join(one->store, other->store, error, "%s has the calendars %s and %s",
	                       label, calendars[0], calendars[1]);
}

static char *describe_shape(const ZfArray *array)
{
	GString *text = g_string_new("(");

	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *name = zf_array_dimension(array, d);

		g_string_append_printf(text, "%s%s = %" PRIu64, d ? ", " : "", name,
		                       array->shape[d]);
	}
	return g_string_free(g_string_append_c(text, ')'), false);
}

static const ZfArray *grid_mapping_of(const ZfVariableCopy *copy)
{
	const char *name = zf_array_text(copy->array, "grid_mapping");

	return name ? zf_group_follow(copy->group, name, NULL) : NULL;
}

/* The two may have different names. */
static bool check_grid_mappings(const ZfVariableCopy *one, const ZfVariableCopy *other,
                                GError **error)
{
	const ZfArray *first = grid_mapping_of(one), *second = grid_mapping_of(other);

	return !first || !second ||
	       zf_check_same_meaning(one->store, &first->node, other->store, &second->node,
	                             first->name, error);
}

static bool check_alike(const ZfVariableCopy *one, const ZfVariableCopy *other, size_t joined,
                        GError **error)
{
	const ZfArray *first = one->array, *second = other->array;
	g_autofree char *label = zf_array_label(first);
	bool fits = first->rank == second->rank;

	for (size_t d = 0; fits && d < first->rank; d++)
		fits = g_strcmp0(first->dimensions[d], second->dimensions[d]) == 0 &&
		       (d == joined || first->shape[d] == second->shape[d]);
	if (fits)
		return check_units(one, other, label, error) &&
		       check_grid_mappings(one, other, error) &&
		       zf_check_same_meaning(one->store, &first->node, other->store, &second->node,
		                             label, error);

	g_autofree char *own = describe_shape(first), *others = describe_shape(second);

	return zf_fail_to_join(one->store, other->store, error, "%s has the dimensions %s and %s",
	                       label, own, others);
}

static char *attribute_names(const ZfVariableCopy *copy)
{
	const cJSON *attributes = copy->array->node.attributes, *attribute;
	GString *names = g_string_new(NULL);

	cJSON_ArrayForEach (attribute, attributes)
		g_string_append_printf(names, "%s\n", attribute->string);
	return g_string_free(names, false);
}

/* An attribute that one lacks passes, so each is held against the first with each set of
 * attributes. */
bool zf_check_all_alike(const GPtrArray *copies, size_t joined, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) firsts = g_ptr_array_new();

	ZF_EACH (ZfVariableCopy, copy, copies) {
		ZF_EACH (ZfVariableCopy, first, firsts)
			if (!check_alike(first, copy, joined, error))
				return false;
		if (g_hash_table_add(seen, attribute_names(copy)))
			g_ptr_array_add(firsts, copy);
	}
	return true;
}
