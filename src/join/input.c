#include "zarrfs/join/input.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/units.h"
#include "zarrfs/join/encodings.h"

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

size_t zf_find_dimension(const ZfArray *array, const char *name)
{
	for (size_t d = 0; name && d < array->rank; d++)
		if (zf_is(array->dimensions[d], name))
			return d;
	return ZF_NO_AXIS;
}

static const char *text_or(const ZfJoinInput *input, const char *name, const char *otherwise)
{
	const char *own = zf_array_text(input->array, name);
	const char *text =
	        own || !input->role->bounded ? own : zf_array_text(input->role->bounded, name);

	return text ? text : otherwise;
}

/* A coordinate that states no units is told by its values, unless those are put end to end. */
static bool compare_units(const ZfJoinInput *one, const ZfJoinInput *other, const char *joined,
                          bool *are_same, GError **error)
{
	const char *first = text_or(one, "units", ""), *second = text_or(other, "units", "");

	*are_same = one->role->is_coordinate && (!*first || !*second) &&
	            (zf_is_axis_or_bounds(one->array, one->role) || !joined);
	return *are_same || zf_units_compare(first, second, are_same, error);
}

static bool are_same_calendars(ZfCalendar one, ZfCalendar other)
{
	return one == other || ((one == ZF_STANDARD || one == ZF_GREGORIAN) &&
	                        (other == ZF_STANDARD || other == ZF_GREGORIAN));
}

/* Of times that cannot be converted, such as months, and of those that are no times at all. */
static bool state_same_calendar(const ZfJoinInput *one, const ZfJoinInput *other)
{
	ZfCalendar first, second;

	return zf_calendar_of(one->array, one->role->bounded, &first, NULL) &&
	                       zf_calendar_of(other->array, other->role->bounded, &second, NULL)
	               ? first == second
	               : zf_is(text_or(one, "calendar", ""), text_or(other, "calendar", ""));
}

static bool check_units(const ZfJoinInput *one, const ZfJoinInput *other, const char *joined,
                        GError **error)
{
	ZfEncoding first, second;

	zf_input_encoding(one, &first);
	zf_input_encoding(other, &second);

	bool are_times = first.from_units.unit > 0 || second.from_units.unit > 0;
	bool are_same = first.from_units.unit > 0 && second.from_units.unit > 0 &&
	                first.from_units.has_dates == second.from_units.has_dates;

	if (!are_times && !compare_units(one, other, joined, &are_same, error))
		return false;
	if (!are_same && (zf_type_is_time(one->array->type) || zf_type_is_time(other->array->type)))
		return zf_fail_to_join(
		        one->store, other->store, error, "%s holds %s in only one", one->label,
		        first.from_units.has_dates || second.from_units.has_dates ? "dates"
		                                                                  : "durations");
	if (!are_same)
		return zf_fail_to_join(one->store, other->store, error,
		                       "%s has the units \"%s\" and \"%s\"", one->label,
		                       text_or(one, "units", ""), text_or(other, "units", ""));
	return (are_times
	                ? are_same_calendars(first.from_units.calendar, second.from_units.calendar)
	                : state_same_calendar(one, other)) ||
	       zf_fail_to_join(one->store, other->store, error, "%s has the calendars %s and %s",
	                       one->label, text_or(one, "calendar", "standard"),
	                       text_or(other, "calendar", "standard"));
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

/* Writers call the last dimension of bounds bnds, nv, d2 and more. */
static bool have_same_shape(const ZfJoinInput *one, const ZfJoinInput *other, const char *joined)
{
	const ZfArray *first = one->array, *second = other->array;
	size_t own = zf_find_dimension(first, joined), others = zf_find_dimension(second, joined);
	size_t rank = first->rank - (own != ZF_NO_AXIS);

	if (rank != second->rank - (others != ZF_NO_AXIS) ||
	    (own != others && own != ZF_NO_AXIS && others != ZF_NO_AXIS))
		return false;
	for (size_t n = 0; n < rank; n++) {
		size_t d = n + (n >= own), e = n + (n >= others);
		bool is_of_vertices = n + 1 == rank && (one->role->bounded || other->role->bounded);

		if (first->shape[d] != second->shape[e] ||
		    (!is_of_vertices &&
		     g_strcmp0(first->dimensions[d], second->dimensions[e]) != 0))
			return false;
	}
	return true;
}

bool zf_check_alike(const ZfJoinInput *one, const ZfJoinInput *other, const char *joined,
                    GError **error)
{
	if (have_same_shape(one, other, joined))
		return check_units(one, other, joined, error);

	g_autofree char *own = describe_shape(one->array), *others = describe_shape(other->array);

	return zf_fail_to_join(one->store, other->store, error, "%s has the dimensions %s and %s",
	                       one->label, own, others);
}

/* An input that lacks the units or the dimension would let two others pass that differ in them. */
bool zf_check_all_alike(const GPtrArray *inputs, const char *joined, GError **error)
{
	const ZfJoinInput *firsts[4] = { NULL };

	ZF_EACH (ZfJoinInput, input, inputs) {
		size_t kind = 2 * (*text_or(input, "units", "") != '\0') +
		              (zf_find_dimension(input->array, joined) != ZF_NO_AXIS);

		for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
			if (firsts[i] && !zf_check_alike(firsts[i], input, joined, error))
				return false;
		firsts[kind] = firsts[kind] ? firsts[kind] : input;
	}
	return true;
}
