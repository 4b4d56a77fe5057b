#include "zarrfs/cf/valid_range.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"

/* An end that is not stated is infinite. */
typedef struct {
	ZfNumber least, most;
	bool is_real; /* as it is written */
} Range;

static bool read_ends(const ZfVariable *variable, const char *name, size_t count, ZfNumber *ends,
                      bool *is_real)
{
	const ZfAttribute *attribute = zf_variable_get(variable, name);
	g_autoptr(GArray) numbers = attribute ? zf_json_numbers(attribute->json) : NULL;
	g_autofree char *text = numbers ? zf_json_print(attribute->json) : NULL;

	if (!numbers || numbers->len != count)
		return false;
	memcpy(ends, numbers->data, count * sizeof *ends);
	*is_real |= attribute->type.kind == ZF_FLOAT || strpbrk(text, ".eE"); /* also in quotes */
	return true;
}

static bool read_range(const ZfVariable *variable, Range *range)
{
	ZfNumber ends[] = { -INFINITY, INFINITY };
	bool is_real = false, has_pair = read_ends(variable, "valid_range", 2, ends, &is_real);
	bool has_least = !has_pair && read_ends(variable, "valid_min", 1, &ends[0], &is_real);
	bool has_most = !has_pair && read_ends(variable, "valid_max", 1, &ends[1], &is_real);

	*range = (Range){ .least = isnan(ends[0]) ? -INFINITY : ends[0],
		          .most = isnan(ends[1]) ? INFINITY : ends[1],
		          .is_real = is_real };
	return has_pair || has_least || has_most;
}

/* Packers keep a few values at either end for marks. */
static bool is_near(ZfNumber end, ZfNumber limit, ZfType type)
{
	return end == floorl(end) && fabsl(end - limit) <= (type.size == 1 ? 2 : 8);
}

/* Of a type wider than a byte, one end is telling enough: 32767 is no physical limit. */
static bool spans(const Range *range, ZfType type)
{
	bool has_least = is_near(range->least, zf_type_least(type), type);
	bool has_most = is_near(range->most, zf_type_most(type), type);

	return (has_least && has_most) ||
	       (type.size > 1 && ((has_most && (isinf(range->least) || range->least == 0)) ||
	                          (has_least && type.kind == ZF_INT && isinf(range->most))));
}

static bool spans_an_integer_type(const Range *range)
{
	for (uint32_t size = 1; size <= 4; size *= 2)
		if (spans(range, ZF_TYPE(INT, size)) || spans(range, ZF_TYPE(UINT, size)))
			return true;
	return false;
}

static ZfNumber number_of(const ZfVariable *variable, const char *name, ZfNumber otherwise)
{
	const ZfAttribute *attribute = zf_variable_get(variable, name);

	return attribute && zf_type_is_number(attribute->type) ? zf_attribute_number(attribute, 0)
	                                                       : otherwise;
}

/* Each end goes to where the packer put that value, which may be half a step outside. */
static Range packed(const Range *range, ZfNumber scale, ZfNumber offset)
{
	ZfNumber one = (range->least - offset) / scale, other = (range->most - offset) / scale;
	const ZfNumber half = 0.5L + 1e-6L;

	return (Range){ .least = ceill(fminl(one, other) - half),
		        .most = floorl(fmaxl(one, other) + half) };
}

static bool has_values_of(const Range *range, ZfType type)
{
	return range->least <= range->most && range->least <= zf_type_most(type) &&
	       range->most >= zf_type_least(type);
}

/* The functions below return why the range is left out, or NULL. */
static const char *fit_to_reals(const ZfVariable *variable, Range *range, bool is_packed)
{
	if (!is_packed && spans_an_integer_type(range))
		return "it spans an integer type, and is left over from packing";
	zf_as_element(variable->array, variable->encoding.from, &range->least);
	zf_as_element(variable->array, variable->encoding.from, &range->most);
	return NULL;
}

static const char *fit_to_integers(const ZfVariable *variable, Range *range)
{
	ZfType type = variable->encoding.from;
	ZfType other_sign = { .kind = type.kind == ZF_INT ? ZF_UINT : ZF_INT, .size = type.size };

	if (spans(range, other_sign) && !zf_number_fits(type, range->most))
		return "it is that of an unsigned type";
	if (range->least > range->most) { /* as an _Unsigned variable has to write it */
		zf_as_element(variable->array, type, &range->least);
		zf_as_element(variable->array, type, &range->most);
	}
	range->least = ceill(range->least);
	range->most = floorl(range->most);
	return NULL;
}

static const char *fit(const ZfVariable *variable, Range *range)
{
	ZfType type = variable->encoding.from;
	ZfNumber scale = number_of(variable, "scale_factor", 1);
	ZfNumber offset = number_of(variable, "add_offset", 0);
	bool is_packed = scale != 1 || offset != 0;
	Range in_packed = packed(range, scale, offset);

	if (type.kind != ZF_FLOAT && is_packed && range->is_real &&
	    has_values_of(&in_packed, type) &&
	    !(is_near(range->least, zf_type_least(type), type) &&
	      is_near(range->most, zf_type_most(type), type))) {
		*range = in_packed;
		zf_note(&variable->notes,
		        "the valid range is taken to be in unpacked units, and is packed in netCDF");
		return NULL;
	}

	const char *cause = type.kind == ZF_FLOAT ? fit_to_reals(variable, range, is_packed)
	                                          : fit_to_integers(variable, range);

	return cause || has_values_of(range, type) ? cause : "no value could lie in it";
}

/* CDO reads no attribute that is a 64-bit integer. */
static void write_ends(ZfVariable *variable, const char *name, const ZfNumber *ends, size_t count)
{
	ZfType narrow = ZF_TYPE(INT, 4);

	if (zf_type_is_wide_integer(variable->type) && zf_number_fits(narrow, ends[0]) &&
	    zf_number_fits(narrow, ends[count - 1]))
		zf_attributes_set_numbers(variable->attributes, name, narrow, ends, count);
	else
		zf_variable_set(variable, name, ends, count);
}

/* Tools differ in which of the attributes they prefer, and GDAL needs both ends. */
static void write_range(ZfVariable *variable, const Range *range)
{
	ZfEncoding *encoding = &variable->encoding;
	ZfNumber ends[] = { fmaxl(range->least, zf_type_least(encoding->from)),
		            fminl(range->most, zf_type_most(encoding->from)) };

	encoding->has_range =
	        ends[0] > zf_type_least(encoding->from) || ends[1] < zf_type_most(encoding->from);
	encoding->least = ends[0];
	encoding->most = ends[1];
	if (zf_variable_get(variable, "valid_range"))
		write_ends(variable, "valid_range", ends, 2);
	if (zf_variable_get(variable, "valid_min") || zf_variable_get(variable, "valid_max")) {
		write_ends(variable, "valid_min", &ends[0], 1);
		write_ends(variable, "valid_max", &ends[1], 1);
	}
}

void zf_remove_valid_range(ZfVariable *variable)
{
	zf_attributes_remove(variable->attributes, "valid_range");
	zf_attributes_remove(variable->attributes, "valid_min");
	zf_attributes_remove(variable->attributes, "valid_max");
}

void zf_translate_valid_range(ZfVariable *variable)
{
	Range range;

	if (!zf_type_is_number(variable->encoding.from) || !read_range(variable, &range))
		return;

	const char *cause = fit(variable, &range);

	if (!cause) {
		write_range(variable, &range);
		return;
	}
	zf_remove_valid_range(variable);
	zf_note(&variable->notes, "the valid range is left out of netCDF: %s", cause);
}
