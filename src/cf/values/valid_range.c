#include "zarrfs/cf/values/valid_range.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/values/packing.h"
#include "zarrfs/zarr/metadata.h"

#define MOST_FLAGS 8      /* distinct values that a product sets aside, such as for land or cloud */
#define FLAGS_AT_ENDS 16  /* the values at either end of a type, where most products put them */
#define LEAST_SHARE 32    /* of its type, that a range in packed units is expected to take */
#define LEAST_PACKED 1000 /* that an end of such a range is expected to reach */

/* An end that is not stated is infinite. */
typedef struct {
	ZfNumber least, most;
} Interval;

typedef struct {
	const ZfArray *array;
	ZfType type;
	Interval ends;
	bool is_stated, is_readable;
	bool is_real; /* as it is written */
} Stated;

static bool is_written_as_real(const ZfArray *array, const char *name)
{
	const char *type = zf_json_get_string(
	        zf_json_get(zf_node_annotation(&array->node, "_nczarr_attr"), "types"), name);
	g_autofree char *text = zf_json_print(zf_array_attribute(array, name));

	return strpbrk(text, ".eE=") || (type && strchr(type, 'f'));
}

static bool read_ends(Stated *stated, const char *name, size_t count, ZfNumber *ends)
{
	const cJSON *json = zf_array_attribute(stated->array, name);
	g_autoptr(GArray) numbers = zf_numbers_meant(json);

	stated->is_stated |= json != NULL;
	if (!numbers || numbers->len != count)
		return false;
	memcpy(ends, numbers->data, count * sizeof *ends);
	stated->is_real |= is_written_as_real(stated->array, name);
	stated->is_readable = true;
	return true;
}

static Stated read_stated(const ZfArray *array, const ZfRole *role)
{
	Stated stated = { .array = array, .type = zf_value_type(array) };
	ZfNumber ends[] = { -INFINITY, INFINITY };

	if (zf_type_is_number(array->type) && !zf_is_axis_or_bounds(array, role) &&
	    !read_ends(&stated, "valid_range", 2, ends)) {
		read_ends(&stated, "valid_min", 1, &ends[0]);
		read_ends(&stated, "valid_max", 1, &ends[1]);
	}
	stated.ends = (Interval){ .least = isnan(ends[0]) ? -INFINITY : ends[0],
		                  .most = isnan(ends[1]) ? INFINITY : ends[1] };
	return stated;
}

static bool holds(Interval interval, ZfNumber number)
{
	return number >= interval.least && number <= interval.most;
}

static Interval clipped(Interval interval, ZfType type)
{
	return (Interval){ .least = fmaxl(interval.least, zf_type_least(type)),
		           .most = fminl(interval.most, zf_type_most(type)) };
}

static bool has_values_of(Interval interval, ZfType type)
{
	interval = clipped(interval, type);
	return interval.least <= interval.most;
}

static bool fits(Interval interval, ZfType type)
{
	return (isinf(interval.least) || zf_number_fits(type, interval.least)) &&
	       (isinf(interval.most) || zf_number_fits(type, interval.most));
}

static ZfRangeReading keep(const Stated *stated, Interval valid, const char *remark,
                           bool is_doubtful)
{
	if (!has_values_of(valid, stated->type))
		return (ZfRangeReading){
			.remark = "is left out of netCDF: no value could lie in it"
		};
	valid = clipped(valid, stated->type);
	return (ZfRangeReading){ .range = { .is_bounded =
		                                    valid.least > zf_type_least(stated->type) ||
		                                    valid.most < zf_type_most(stated->type),
		                            .least = valid.least,
		                            .most = valid.most },
		                 .remark = remark,
		                 .is_doubtful = is_doubtful };
}

/* Packers keep a few values at either end for marks. */
static bool is_near(ZfNumber end, ZfNumber limit, ZfType type)
{
	return end == floorl(end) && fabsl(end - limit) <= (type.size == 1 ? 2 : 8);
}

static bool spans(Interval ends, ZfType type)
{
	return is_near(ends.least, zf_type_least(type), type) &&
	       is_near(ends.most, zf_type_most(type), type);
}

/* 32767 is no physical limit. Near the end of a byte, 125 or 256 may well be one. */
static bool ends_with(Interval ends, ZfType type)
{
	if (type.size == 1)
		return spans(ends, type) || ends.most == zf_type_most(type);
	return is_near(ends.most, zf_type_most(type), type) ||
	       (type.kind == ZF_INT && is_near(ends.least, zf_type_least(type), type));
}

static bool ends_with_an_integer_type(Interval ends)
{
	for (uint32_t size = 1; size <= 4; size *= 2)
		if (ends_with(ends, ZF_TYPE(INT, size)) || ends_with(ends, ZF_TYPE(UINT, size)))
			return true;
	return false;
}

/* The range, if it is in the units of the elements. */
static Interval as_elements(const Stated *stated)
{
	Interval ends = stated->ends;
	bool is_real = stated->type.kind == ZF_FLOAT;

	if (is_real || ends.least > ends.most) { /* as an _Unsigned variable has to write it */
		zf_as_element(stated->array, stated->type, &ends.least);
		zf_as_element(stated->array, stated->type, &ends.most);
	}
	return is_real ? ends : (Interval){ .least = ceill(ends.least), .most = floorl(ends.most) };
}

/* The same if it is in physical units. The packer may have put an end half a step outside. */
static Interval packed(const Stated *stated)
{
	ZfPacking packing = zf_packing_of(stated->array);
	ZfNumber one = (stated->ends.least - packing.offset) / packing.scale,
	         other = (stated->ends.most - packing.offset) / packing.scale;
	Interval ends = { .least = fminl(one, other), .most = fmaxl(one, other) };
	const ZfNumber half = 0.5L + 1e-6L;

	if (stated->type.kind != ZF_FLOAT)
		return (Interval){ .least = ceill(ends.least - half),
			           .most = floorl(ends.most + half) };
	zf_as_element(stated->array, stated->type, &ends.least);
	zf_as_element(stated->array, stated->type, &ends.most);
	return ends;
}

/* A sample's distinct values, by where they lie. */
typedef struct {
	size_t inside;
	size_t disputed, at_ends; /* which only the other reading allows */
} Tally;

static Tally tally(const GArray *sample, ZfType type, Interval inside, Interval other)
{
	Interval inner = { .least = zf_type_least(type) + (type.kind == ZF_INT ? FLAGS_AT_ENDS : 0),
		           .most = zf_type_most(type) - FLAGS_AT_ENDS };
	Tally found = { 0 };

	for (guint i = 0; sample && i < sample->len; i++) {
		ZfNumber value = g_array_index(sample, double, i);

		if (holds(inside, value))
			found.inside++;
		else if (holds(other, value))
			*(holds(inner, value) ? &found.disputed : &found.at_ends) += 1;
	}
	return found;
}

/* Whole numbers of a packer's size, on reals that are not packed. */
static bool may_be_left_over(const Stated *stated)
{
	Interval ends = stated->ends;

	return !stated->is_real && !ends_with_an_integer_type(ends) &&
	       (fits(ends, ZF_TYPE(INT, 2)) || fits(ends, ZF_TYPE(UINT, 2))) &&
	       ((isfinite(ends.least) && fabsl(ends.least) >= LEAST_PACKED) ||
	        (isfinite(ends.most) && fabsl(ends.most) >= LEAST_PACKED));
}

/* Whoever converts values mends their units and forgets their range, which then holds no data. */
static bool may_be_in_other_units(const Stated *stated)
{
	const char *units = zf_array_text(stated->array, "units");
	Interval ends = stated->ends;

	return (ends.least >= 100 && zf_matches("^(deg(rees?)?|°)?[ _]?c(elsius)?$", units)) ||
	       (ends.most <= 100 && zf_matches("^(deg(rees?)?)?[ _]?k(elvins?)?$", units)) ||
	       (ends.least >= 2000 && zf_matches("^(hpa|mb|mbar|millibars?)$", units)) ||
	       (ends.least > 0 && ends.most <= 2000 && zf_matches("^(pa|pascals?)$", units));
}

static bool may_be_stale(const Stated *stated)
{
	return may_be_left_over(stated) || may_be_in_other_units(stated);
}

static ZfRangeReading read_on_reals(const Stated *stated, const GArray *sample)
{
	Interval ends = as_elements(stated);

	if (ends_with_an_integer_type(stated->ends))
		return (ZfRangeReading){
			.remark =
			        "is left out of netCDF: it ends where an integer type does, and is left over from packing",
			.is_doubtful = fits(stated->ends, ZF_TYPE(INT, 1)) ||
			               fits(stated->ends, ZF_TYPE(UINT, 1)) /* 255 may be a limit */
		};
	if (may_be_stale(stated) && sample && sample->len > 1 &&
	    tally(sample, stated->type, ends, ends).inside == 0)
		return (ZfRangeReading){
			.remark =
			        "holds none of the values that were sampled, so it is taken to be left over from packing or from other units, and masks nothing",
			.is_doubtful = true
		};
	return keep(stated, ends, NULL, false);
}

static ZfRangeReading keep_either(const Stated *stated, Interval one, Interval other)
{
	Interval low = one.least < other.least ? one : other,
	         high = one.least < other.least ? other : one;
	ZfRangeReading reading =
	        keep(stated, (Interval){ .least = low.least, .most = fmaxl(low.most, high.most) },
	             "may be in packed units or not, so only what both readings exclude is masked",
	             true);

	reading.range.has_hole = high.least - low.most > (stated->type.kind != ZF_FLOAT);
	reading.range.hole_after = low.most;
	reading.range.hole_before = high.least;
	return reading;
}

typedef enum { IN_PACKED_UNITS, IN_PHYSICAL_UNITS, IN_EITHER, ASK_THE_SAMPLE } Units;

/* What the attributes of a packed array settle. */
static Units units_of(const Stated *stated)
{
	ZfType type = stated->type;
	Interval own = as_elements(stated), physical = packed(stated);
	Interval taken = clipped(own, type);
	bool is_wide = (taken.most - taken.least) * LEAST_SHARE >=
	               zf_type_most(type) - zf_type_least(type);

	if (!has_values_of(physical, type) || spans(stated->ends, type) ||
	    stated->ends.least > stated->ends.most)
		return IN_PACKED_UNITS;
	if (type.kind == ZF_FLOAT)
		return ends_with_an_integer_type(stated->ends) ? IN_PACKED_UNITS : IN_EITHER;
	if (!fits(stated->ends, type))
		return stated->is_real || fits(physical, type) ? IN_PHYSICAL_UNITS : IN_EITHER;
	if (fits(physical, type))
		return stated->is_real ? IN_EITHER : ASK_THE_SAMPLE;
	/* Or the values were packed more tightly than their physical limits. */
	return !stated->is_real && is_wide ? IN_PACKED_UNITS : ASK_THE_SAMPLE;
}

/* In packed units, it leaves out a few flags. Taken so by mistake, it would leave out the data. */
static ZfRangeReading ask_the_sample(const Stated *stated, const GArray *sample)
{
	Interval own = as_elements(stated), physical = packed(stated);
	Tally found = tally(sample, stated->type, own, physical);
	bool has_flags = found.disputed + found.at_ends > 0;

	if (found.disputed > MOST_FLAGS || found.disputed >= found.inside ||
	    !(has_flags || (found.inside > 1 && !fits(physical, stated->type))))
		return keep_either(stated, own, physical);
	return keep(stated, own,
	            "is taken to be in packed units, as a sample of the values suggests", true);
}

static bool is_of_other_sign(const Stated *stated)
{
	return stated->type.kind == ZF_INT && spans(stated->ends, ZF_TYPE(UINT, stated->type.size));
}

bool zf_valid_range_needs_sample(const ZfArray *array, const ZfRole *role)
{
	Stated stated = read_stated(array, role);

	return stated.is_readable &&
	       (zf_is_packed(array) ? units_of(&stated) == ASK_THE_SAMPLE
	                            : stated.type.kind == ZF_FLOAT && may_be_stale(&stated));
}

ZfRangeReading zf_read_valid_range(const ZfArray *array, const ZfRole *role, const GArray *sample)
{
	Stated stated = read_stated(array, role);

	if (!stated.is_readable)
		return (ZfRangeReading){ .remark = stated.is_stated
			                                   ? "cannot be read, and masks nothing"
			                                   : NULL,
			                 .is_doubtful = true };
	if (is_of_other_sign(&stated))
		return (ZfRangeReading){
			.remark = "is left out of netCDF: it is that of an unsigned type"
		};
	if (!zf_is_packed(array) && stated.type.kind == ZF_FLOAT)
		return read_on_reals(&stated, sample);
	switch (zf_is_packed(array) ? units_of(&stated) : IN_PACKED_UNITS) {
	case IN_PACKED_UNITS:
		return keep(&stated, as_elements(&stated), NULL, false);
	case IN_PHYSICAL_UNITS:
		return keep(&stated, packed(&stated),
		            "is in unpacked units, since it does not fit the type", false);
	case IN_EITHER:
		return has_values_of(as_elements(&stated), stated.type)
		               ? keep_either(&stated, as_elements(&stated), packed(&stated))
		               : keep(&stated, packed(&stated), NULL, false);
	default:
		return ask_the_sample(&stated, sample);
	}
}
