#include "zarrfs/cf/values/conversion.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/cf/values/valid_range.h"

#define BATCH 1024 /* elements, which stay in the processor's cache */

static void find_marks_in_xarray(ZfMarks *marks, const ZfArray *array, ZfFillChoice fill)
{
	g_autoptr(GArray) missing =
	        zf_as_elements(array, array->type, zf_array_attribute(array, "missing_value"));
	ZfNumber mask;

	if (zf_find_mask(array, fill, &mask))
		zf_marks_add(marks, mask);
	for (guint i = 0; missing && i < missing->len; i++)
		zf_marks_add(marks, g_array_index(missing, ZfNumber, i));
}

/* Units that cannot be read as a time are text like any other. */
bool zf_conversion_init(ZfConversion *conversion, const ZfArray *array, const ZfRole *role,
                        ZfFillChoice fill)
{
	ZfPacking packing = zf_packing_of(array);

	*conversion = (ZfConversion){ .source.from = zf_value_type(array),
		                      .scale = packing.scale,
		                      .offset = packing.offset };
	if (zf_type_is_number(array->type))
		find_marks_in_xarray(&conversion->in_xarray, array, fill);
	if (!zf_is_axis_or_bounds(array, role))
		conversion->source.range = zf_read_valid_range(array, NULL).range;
	if (!(zf_type_is_number(array->type) || zf_type_is_time(array->type)) ||
	    !zf_time_units_of(array, role->bounded, &conversion->time, &conversion->counted,
	                      NULL) ||
	    conversion->time.has_leap_seconds)
		conversion->time = (ZfTimeUnits){ 0 };

	/* Views take netCDF's default for a gap, and would not know it once it is unpacked. */
	return zf_find_marks(array, role, fill, &conversion->source.marks) &&
	       (array->type.kind != ZF_FLOAT || !zf_is_packed(array) ||
	        zf_marks_add(&conversion->source.marks, ZF_DEFAULT_FILL));
}

static bool are_same_marks(const ZfMarks *one, const ZfMarks *other)
{
	for (size_t i = 0; i < one->count; i++)
		if (!zf_marks_have(other, one->values[i]))
			return false;
	return one->count == other->count;
}

static bool are_same_ranges(const ZfValidRange *one, const ZfValidRange *other)
{
	return one->is_bounded == other->is_bounded && one->has_hole == other->has_hole &&
	       (!one->is_bounded || (one->least == other->least && one->most == other->most)) &&
	       (!one->has_hole ||
	        (one->hole_after == other->hole_after && one->hole_before == other->hole_before));
}

static bool have_same_gaps(const ZfConversion *one, const ZfConversion *other)
{
	return are_same_marks(&one->source.marks, &other->source.marks) &&
	       are_same_marks(&one->in_xarray, &other->in_xarray) &&
	       are_same_ranges(&one->source.range, &other->source.range);
}

bool zf_conversions_agree(const ZfConversion *one, const ZfConversion *other)
{
	return zf_type_equal(one->source.from, other->source.from) && one->scale == other->scale &&
	       one->offset == other->offset && have_same_gaps(one, other) &&
	       one->time.unit == other->time.unit && one->time.epoch == other->time.epoch;
}

bool zf_conversion_is_packed(const ZfConversion *conversion)
{
	return conversion->scale != 1 || conversion->offset != 0;
}

static bool marks_gaps(const ZfConversion *conversion)
{
	return conversion->source.marks.count > 0 || conversion->source.range.is_bounded ||
	       conversion->source.range.has_hole;
}

static bool needs_new_time(const GPtrArray *conversions)
{
	const ZfConversion *first = conversions->pdata[0];

	ZF_EACH (ZfConversion, each, conversions)
		if (each->time.unit > 0 &&
		    (zf_type_is_time(each->source.from) || each->time.unit != first->time.unit ||
		     each->time.epoch != first->time.epoch))
			return true;
	return false;
}

/* The coarsest unit in which all count whole. A fine one reaches only centuries from its epoch. */
static ZfTimeUnits common_time(const GPtrArray *conversions)
{
	ZfTimeUnits common = ((const ZfConversion *)conversions->pdata[0])->time;
	const ZfTimeUnit *unit = zf_time_unit_named("days");
	ZfInstant grain = 0;

	ZF_EACH (ZfConversion, each, conversions)
		if (each->time.unit < MIN(common.unit, ZF_NANOSECONDS_PER_SECOND)) {
			common.unit = each->time.unit;
			common.epoch = each->time.epoch;
		}
	common.epoch -= common.epoch % ZF_NANOSECONDS_PER_SECOND;
	ZF_EACH (ZfConversion, each, conversions)
		grain = zf_common_divisor(
		        zf_common_divisor(grain, (ZfInstant)MAX(each->time.unit, 1)),
		        each->time.epoch - common.epoch);
	while (grain % (ZfInstant)zf_unit_nanoseconds(unit) != 0)
		unit--;
	common.unit = zf_unit_nanoseconds(unit);
	common.name = unit->name;
	return common;
}

static ZfType common_text_type(const GPtrArray *conversions)
{
	ZfType widest = ((const ZfConversion *)conversions->pdata[0])->source.from;

	ZF_EACH (ZfConversion, each, conversions) {
		if (each->source.from.kind != widest.kind)
			return ZF_TYPE(STRING, sizeof(ZfText));
		widest.size = MAX(widest.size, each->source.from.size);
	}
	return widest;
}

static bool need_gaps(const GPtrArray *conversions)
{
	ZF_EACH (ZfConversion, each, conversions)
		if (marks_gaps(each))
			return true;
	return false;
}

static bool are_plain_and_of_one_type(const GPtrArray *conversions)
{
	const ZfConversion *first = conversions->pdata[0];

	ZF_EACH (ZfConversion, each, conversions)
		if (!zf_type_equal(each->source.from, first->source.from) ||
		    zf_conversion_is_packed(each))
			return false;
	return true;
}

/* Integers with gaps become reals, unless they have 64 bits, which no real holds. */
static ZfType common_type(const GPtrArray *conversions, bool has_gaps)
{
	bool are_whole = true, are_unsigned = true, is_wide = false, fit_int = true,
	     fit_float = true;
	ZfType first = ((const ZfConversion *)conversions->pdata[0])->source.from;

	if (!zf_type_is_number(first))
		return common_text_type(conversions);
	if (!has_gaps && are_plain_and_of_one_type(conversions))
		return first;
	ZF_EACH (ZfConversion, each, conversions) {
		ZfType type = each->source.from;
		bool is_packed = zf_conversion_is_packed(each);

		are_whole &= zf_type_is_integer(type) && !is_packed;
		are_unsigned &= type.kind == ZF_UINT;
		is_wide |= zf_type_is_wide_integer(type);
		fit_int &= type.size + (type.kind == ZF_UINT) <= 4;
		fit_float &= !is_packed && type.size <= (type.kind == ZF_FLOAT ? 4 : 2);
	}
	if (are_whole && is_wide)
		return are_unsigned ? ZF_TYPE(UINT, 8) : ZF_TYPE(INT, 8);
	return are_whole && !has_gaps ? ZF_TYPE(INT, fit_int ? 4 : 8)
	                              : ZF_TYPE(FLOAT, fit_float ? 4 : 8);
}

void zf_conversions_unify(GPtrArray *conversions, bool has_gaps)
{
	has_gaps |= need_gaps(conversions);

	ZfTimeUnits time =
	        needs_new_time(conversions) ? common_time(conversions) : (ZfTimeUnits){ 0 };
	ZfType type = time.unit == 0                          ? common_type(conversions, has_gaps)
	              : time.unit < ZF_NANOSECONDS_PER_SECOND ? ZF_TYPE(INT, 8)
	                                                      : ZF_TYPE(FLOAT, 8);

	ZF_EACH (ZfConversion, each, conversions) {
		each->to = type;
		each->to_time = time;
		each->to_has_mark = has_gaps && time.unit == 0 && zf_type_is_integer(type);
	}
}

ZfNumber zf_conversion_gap(const ZfConversion *conversion)
{
	ZfType to = conversion->to;

	return to.kind == ZF_FLOAT  ? NAN
	       : to.kind == ZF_UINT ? zf_type_most(to)
	                            : zf_type_least(to);
}

bool zf_conversion_is_idle(const ZfConversion *conversion)
{
	return zf_type_equal(conversion->source.from, conversion->to) &&
	       conversion->to_time.unit == 0 && !zf_conversion_is_packed(conversion) &&
	       !marks_gaps(conversion) && !conversion->to_has_mark;
}

void zf_convert_attributes(const ZfConversion *conversion, cJSON *attributes)
{
	const ZfTimeUnits *time = &conversion->to_time;

	for (cJSON *each = attributes->child, *next; each; each = next) {
		next = each->next;
		if (zf_is_encoding_attribute(each->string))
			cJSON_Delete(cJSON_DetachItemViaPointer(attributes, each));
	}
	if (conversion->to_has_mark)
		zf_json_set(attributes, "_FillValue",
		            conversion->to.kind == ZF_UINT ? zf_json_new_uint(UINT64_MAX)
		                                           : zf_json_new_int(INT64_MIN));
	if (time->unit == 0)
		return;

	g_autofree char *epoch =
	        time->has_dates ? zf_format_instant(time->epoch, time->calendar) : NULL;
	g_autofree char *units = g_strjoin(" since ", time->name,
	                                   epoch ? g_strdelimit(epoch, "T", ' ') : NULL, NULL);

	zf_json_set(attributes, "units", cJSON_CreateString(units));
	if (conversion->source.from.kind == ZF_DATETIME)
		zf_json_set(attributes, "calendar", cJSON_CreateString("proleptic_gregorian"));
}

/* xarray and libnetcdf write these for a missing time, with no attribute. */
static bool is_unmarked_gap(const ZfConversion *conversion, ZfNumber number)
{
	return conversion->time.unit > 0 &&
	       (number == ZF_NOT_A_TIME || number == ZF_NOT_A_TIME + 2 ||
	        number == ZF_DEFAULT_FILL);
}

static ZfNumber unpack(const ZfConversion *conversion, const char *element)
{
	const ZfEncoding *source = &conversion->source;
	ZfNumber number = zf_number_load(source->from, element);
	int64_t count;

	if (is_unmarked_gap(conversion, number) || zf_marks_have(&source->marks, number) ||
	    !zf_is_valid(&source->range, number))
		return NAN;
	if (zf_type_is_time(source->from) && conversion->time.unit > 0)
		return zf_encode(&conversion->counted, &count, element, 1, NULL) ? (ZfNumber)count
		                                                                 : NAN;
	return zf_conversion_is_packed(conversion)
	               ? (double)number * conversion->scale + conversion->offset
	               : number;
}

/* False for a gap. */
static bool read_time(const ZfConversion *conversion, const char *element, ZfInstant *instant)
{
	ZfType type = conversion->source.from;
	double precision =
	        zf_conversion_is_packed(conversion) || (type.kind == ZF_FLOAT && type.size == 8)
	                ? 2 * DBL_EPSILON
	        : type.kind == ZF_FLOAT ? FLT_EPSILON
	                                : 0;

	return zf_time_units_read(&conversion->time, unpack(conversion, element), precision,
	                          instant);
}

static ZfInstant origin_of(const ZfTimeUnits *time)
{
	return time->has_dates ? zf_midnight_of((ZfDate){ 2000, 1, 1 }, time->calendar) : 0;
}

ZfNumber zf_conversion_read(const ZfConversion *conversion, const char *element)
{
	ZfInstant instant;

	if (conversion->time.unit == 0)
		return unpack(conversion, element);
	return read_time(conversion, element, &instant)
	               ? (ZfNumber)(instant - origin_of(&conversion->time))
	               : NAN;
}

char *zf_conversion_format_date(const ZfConversion *conversion, ZfNumber number)
{
	return zf_format_instant((ZfInstant)number + origin_of(&conversion->time),
	                         conversion->time.calendar);
}

/* A time that was stored with a fraction of its unit goes to the nearest that the new type has. */
static bool convert_one(const ZfConversion *conversion, char *out, const char *in, GError **error)
{
	const ZfTimeUnits *time = &conversion->to_time;
	ZfNumber number = time->unit == 0 ? unpack(conversion, in) : NAN,
	         gap = zf_conversion_gap(conversion);
	ZfInstant instant;

	if (time->unit > 0 && read_time(conversion, in, &instant)) {
		number = (ZfNumber)(instant - time->epoch) / time->unit;
		number = conversion->to.kind == ZF_FLOAT ? (double)number : roundl(number);
	}

	bool fits = isnan(number) || (zf_number_fits(conversion->to, number) &&
	                              !(conversion->to_has_mark && number == gap));

	return (fits && zf_number_store(conversion->to, isnan(number) ? gap : number, out)) ||
	       zf_fail(error, UNSUPPORTED,
	               "the stored value %.21Lg does not fit the type of the joined variable",
	               zf_number_load(conversion->source.from, in));
}

/* One for each type that a double holds exactly, so that the loops are vectorised. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define DEFINE_WIDEN(Type)                                                           \
	static void widen_##Type(double *values, const void *elements, size_t count) \
	{                                                                            \
		typedef Type __attribute__((aligned(1), may_alias)) Unaligned;       \
                                                                                     \
		for (size_t i = 0; i < count; i++)                                   \
			values[i] = ((const Unaligned *)elements)[i];                \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_WIDEN(int8_t)
DEFINE_WIDEN(int16_t)
DEFINE_WIDEN(int32_t)
DEFINE_WIDEN(uint8_t)
DEFINE_WIDEN(uint16_t)
DEFINE_WIDEN(uint32_t)
DEFINE_WIDEN(float)
DEFINE_WIDEN(double)

typedef void Widen(double *values, const void *elements, size_t count);

static Widen *widen_for(ZfType type)
{
	static Widen *const by_size[][4] = { { widen_int8_t, widen_int16_t, widen_int32_t },
		                             { widen_uint8_t, widen_uint16_t, widen_uint32_t },
		                             { NULL, NULL, widen_float, widen_double } };

	return zf_type_is_number(type)
	               ? by_size[(type.kind == ZF_UINT) + 2 * (type.kind == ZF_FLOAT)]
	                        [g_bit_nth_lsf(type.size, -1)]
	               : NULL;
}

static void convert_batch(const ZfConversion *conversion, char *out, const char *in, size_t count)
{
	const ZfEncoding *source = &conversion->source;
	const ZfValidRange *range = &source->range;
	double values[BATCH], least = (double)range->least, most = (double)range->most,
	                      after = (double)range->hole_after,
	                      before = (double)range->hole_before;
	float narrow[BATCH];

	widen_for(source->from)(values, in, count);
	for (size_t m = 0; m < source->marks.count; m++) {
		double mark = (double)source->marks.values[m];

		for (size_t i = 0; i < count; i++)
			values[i] = values[i] == mark ? NAN : values[i];
	}
	for (size_t i = 0; range->is_bounded && i < count; i++)
		values[i] = values[i] < least || values[i] > most ? NAN : values[i];
	for (size_t i = 0; range->has_hole && i < count; i++)
		values[i] = values[i] > after && values[i] < before ? NAN : values[i];
	for (size_t i = 0; zf_conversion_is_packed(conversion) && i < count; i++)
		values[i] = values[i] * conversion->scale + conversion->offset;
	for (size_t i = 0; conversion->to.size == sizeof(float) && i < count; i++)
		narrow[i] = (float)values[i];
	memcpy(out, conversion->to.size == sizeof(float) ? (void *)narrow : values,
	       count * conversion->to.size);
}

bool zf_convert(const ZfConversion *conversion, char *out, const char *in, size_t count,
                GError **error)
{
	ZfType from = conversion->source.from, to = conversion->to;
	bool is_quick = to.kind == ZF_FLOAT && conversion->to_time.unit == 0 && widen_for(from);

	if (to.kind == ZF_STRING) /* views take them from the array's `strings` */
		return zf_fail(error, UNSUPPORTED, "joined strings are not read from their chunks");
	for (size_t i = 0; i < count; i += is_quick ? BATCH : 1) {
		char *target = out + i * to.size;
		const char *element = in + i * from.size;

		if (is_quick)
			convert_batch(conversion, target, element, MIN(count - i, BATCH));
		else if (!zf_type_is_number(to))
			memset(mempcpy(target, element, from.size), 0, to.size - from.size);
		else if (!convert_one(conversion, target, element, error))
			return false;
	}
	return true;
}
