#include "zarrfs/cf/conversion.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"
#include "zarrfs/cf/valid_range.h"

#define BATCH 1024 /* elements, which stay in the processor's cache */

/* Units that cannot be read as a time are text like any other. */
void zf_conversion_init(ZfConversion *conversion, const ZfArray *array, const ZfRole *role,
                        ZfFillChoice fill)
{
	*conversion = (ZfConversion){
		.source = { .from = zf_value_type(array) },
		.scale = (double)zf_attribute_or(array, "scale_factor", 1),
		.offset = (double)zf_attribute_or(array, "add_offset", 0),
	};
	zf_find_marks(array, role, fill, &conversion->source.marks);
	if (!role->is_coordinate)
		conversion->source.range = zf_read_valid_range(array, NULL).range;
	if (!(zf_type_is_number(array->type) || zf_type_is_time(array->type)) ||
	    !zf_time_units_of(array, role->bounded, &conversion->time, &conversion->counted,
	                      NULL) ||
	    conversion->time.has_leap_seconds)
		conversion->time = (ZfTimeUnits){ 0 };
}

static bool have_same_gaps(const ZfEncoding *one, const ZfEncoding *other)
{
	for (size_t i = 0; i < one->marks.count; i++)
		if (!zf_marks_have(&other->marks, one->marks.values[i]))
			return false;
	return one->marks.count == other->marks.count &&
	       one->range.is_bounded == other->range.is_bounded &&
	       (!one->range.is_bounded ||
	        (one->range.least == other->range.least && one->range.most == other->range.most));
}

bool zf_conversions_agree(const ZfConversion *one, const ZfConversion *other)
{
	return zf_type_equal(one->source.from, other->source.from) && one->scale == other->scale &&
	       one->offset == other->offset && have_same_gaps(&one->source, &other->source) &&
	       one->time.unit == other->time.unit && one->time.epoch == other->time.epoch;
}

static bool is_packed(const ZfConversion *conversion)
{
	return conversion->scale != 1 || conversion->offset != 0;
}

static bool marks_gaps(const ZfConversion *conversion)
{
	return conversion->source.marks.count > 0 || conversion->source.range.is_bounded;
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

static ZfType common_type(const GPtrArray *conversions, bool has_gaps)
{
	ZfType widest = ((const ZfConversion *)conversions->pdata[0])->source.from;
	bool are_whole = !has_gaps, fit_int = true, fit_float = true;

	ZF_EACH (ZfConversion, each, conversions) {
		ZfType type = each->source.from;

		widest = type.size > widest.size ? type : widest;
		are_whole &= zf_type_is_integer(type) && !is_packed(each) && !marks_gaps(each);
		fit_int &= type.size + (type.kind == ZF_UINT) <= 4;
		fit_float &= !is_packed(each) && type.size <= (type.kind == ZF_FLOAT ? 4 : 2);
	}
	if (!zf_type_is_number(widest))
		return widest;
	return are_whole ? ZF_TYPE(INT, fit_int ? 4 : 8) : ZF_TYPE(FLOAT, fit_float ? 4 : 8);
}

void zf_conversions_unify(GPtrArray *conversions, bool has_gaps)
{
	ZfTimeUnits time =
	        needs_new_time(conversions) ? common_time(conversions) : (ZfTimeUnits){ 0 };
	ZfType type = time.unit == 0                          ? common_type(conversions, has_gaps)
	              : time.unit < ZF_NANOSECONDS_PER_SECOND ? ZF_TYPE(INT, 8)
	                                                      : ZF_TYPE(FLOAT, 8);

	ZF_EACH (ZfConversion, each, conversions) {
		each->to = type;
		each->to_time = time;
	}
}

bool zf_conversion_is_idle(const ZfConversion *conversion)
{
	return zf_type_equal(conversion->source.from, conversion->to) &&
	       conversion->to_time.unit == 0 && !is_packed(conversion) && !marks_gaps(conversion);
}

cJSON *zf_converted_attributes(const ZfArray *array, const ZfConversion *conversion)
{
	static const char *const spent[] = { "scale_factor", "add_offset",    "_Unsigned",
		                             "_FillValue",   "missing_value", "valid_range",
		                             "valid_min",    "valid_max",     "actual_range" };
	const ZfTimeUnits *time = &conversion->to_time;
	cJSON *attributes = array->node.attributes ? cJSON_Duplicate(array->node.attributes, true)
	                                           : cJSON_CreateObject();

	for (size_t i = 0; i < G_N_ELEMENTS(spent); i++)
		zf_json_set(attributes, spent[i], NULL);
	if (time->unit == 0)
		return attributes;

	g_autofree char *epoch =
	        time->has_dates ? zf_format_instant(time->epoch, time->calendar) : NULL;
	g_autofree char *units = g_strjoin(" since ", time->name,
	                                   epoch ? g_strdelimit(epoch, "T", ' ') : NULL, NULL);

	zf_json_set(attributes, "units", cJSON_CreateString(units));
	if (array->type.kind == ZF_DATETIME)
		zf_json_set(attributes, "calendar", cJSON_CreateString("proleptic_gregorian"));
	return attributes;
}

static ZfNumber unpack(const ZfConversion *conversion, const char *element)
{
	const ZfEncoding *source = &conversion->source;
	ZfNumber number = zf_number_load(source->from, element);
	int64_t count;

	if ((number == ZF_NOT_A_TIME && conversion->time.unit > 0) ||
	    zf_marks_have(&source->marks, number) ||
	    (source->range.is_bounded &&
	     (number < source->range.least || number > source->range.most)))
		return NAN;
	if (zf_type_is_time(source->from) && conversion->time.unit > 0)
		return zf_encode(&conversion->counted, &count, element, 1, NULL) ? (ZfNumber)count
		                                                                 : NAN;
	return is_packed(conversion) ? (double)number * conversion->scale + conversion->offset
	                             : number;
}

/* False for a gap. */
static bool read_time(const ZfConversion *conversion, const char *element, ZfInstant *instant)
{
	ZfType type = conversion->source.from;
	double precision = is_packed(conversion) || (type.kind == ZF_FLOAT && type.size == 8)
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
	bool is_real = conversion->to.kind == ZF_FLOAT;
	ZfNumber number = time->unit == 0 ? unpack(conversion, in)
	                  : is_real       ? NAN
	                                  : (ZfNumber)ZF_NOT_A_TIME;
	ZfInstant instant;

	if (time->unit > 0 && read_time(conversion, in, &instant)) {
		number = (ZfNumber)(instant - time->epoch) / time->unit;
		number = is_real ? (double)number : roundl(number);
	}
	return ((isnan(number) || zf_number_fits(conversion->to, number)) &&
	        zf_number_store(conversion->to, number, out)) ||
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
	double values[BATCH], least = (double)source->range.least,
	                      most = (double)source->range.most;
	float narrow[BATCH];

	widen_for(source->from)(values, in, count);
	for (size_t m = 0; m < source->marks.count; m++) {
		double mark = (double)source->marks.values[m];

		for (size_t i = 0; i < count; i++)
			values[i] = values[i] == mark ? NAN : values[i];
	}
	for (size_t i = 0; source->range.is_bounded && i < count; i++)
		values[i] = values[i] < least || values[i] > most ? NAN : values[i];
	for (size_t i = 0; is_packed(conversion) && i < count; i++)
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
