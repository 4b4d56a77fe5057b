#include "zarrfs/join/encodings.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/sample.h"
#include "zarrfs/cf/values/valid_range.h"

/* Units that cannot be read as a time are text like any other. */
bool zf_input_encoding(const ZfJoinInput *input, ZfEncoding *encoding)
{
	const ZfArray *array = input->array;
	ZfTimeUnits units;

	if (!zf_type_is_quantity(array->type) ||
	    !zf_time_units_of(array, input->role->bounded, &units, encoding, NULL) ||
	    units.has_leap_seconds) {
		*encoding = (ZfEncoding){ 0 };
		units = (ZfTimeUnits){ 0 };
	}
	encoding->from = zf_value_type(array);
	encoding->from_units = units;
	encoding->packing = zf_packing_of(array);
	encoding->unpacks = encoding->packing.scale != 1 || encoding->packing.offset != 0;
	encoding->range = zf_read_valid_range(array, input->role, NULL).range;

	/* Views take netCDF's default for a gap, and would not know it once it is unpacked. */
	return zf_find_marks(array, input->role, input->fill, &encoding->marks) &&
	       (array->type.kind != ZF_FLOAT || !zf_is_packed(array) ||
	        zf_marks_add(&encoding->marks, ZF_DEFAULT_FILL));
}

bool zf_read_input_range(const ZfJoiner *joiner, const ZfJoinInput *input, ZfEncoding *encoding,
                         GError **error)
{
	bool needs_sample = zf_valid_range_needs_sample(input->array, input->role);
	g_autoptr(GArray) sample =
	        needs_sample ? zf_sample_read(input->array, joiner->values, error) : NULL;

	if (needs_sample && !sample)
		return false;

	ZfRangeReading reading = zf_read_valid_range(input->array, input->role, sample);

	encoding->range = reading.range;
	if (reading.remark)
		zf_add_printf(reading.is_doubtful ? joiner->dataset->warnings
		                                  : joiner->dataset->notes,
		              "%s: a store's valid range %s", input->label, reading.remark);
	return true;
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

static ZfMarks marks_in_xarray(const ZfArray *array, ZfFillChoice fill)
{
	ZfMarks marks = { 0 };
	ZfNumber mask;

	if (!zf_type_is_number(array->type))
		return marks;

	g_autoptr(GArray) missing =
	        zf_as_elements(array, array->type, zf_array_attribute(array, "missing_value"));

	if (zf_find_mask(array, fill, &mask))
		zf_marks_add(&marks, mask);
	for (guint i = 0; missing && i < missing->len; i++)
		zf_marks_add(&marks, g_array_index(missing, ZfNumber, i));
	return marks;
}

bool zf_xarray_masks_alike(const ZfArray *one, const ZfArray *other, ZfFillChoice fill)
{
	ZfMarks first = marks_in_xarray(one, fill), second = marks_in_xarray(other, fill);

	return are_same_marks(&first, &second);
}

bool zf_encodings_agree(const ZfEncoding *one, const ZfEncoding *other)
{
	return zf_type_equal(one->from, other->from) &&
	       one->packing.scale == other->packing.scale &&
	       one->packing.offset == other->packing.offset &&
	       are_same_marks(&one->marks, &other->marks) &&
	       are_same_ranges(&one->range, &other->range) &&
	       one->from_units.unit == other->from_units.unit &&
	       one->from_units.epoch == other->from_units.epoch;
}

static bool marks_gaps(const ZfEncoding *encoding)
{
	return encoding->marks.count > 0 || zf_range_masks(&encoding->range);
}

static bool needs_new_time(const GPtrArray *encodings)
{
	const ZfEncoding *first = encodings->pdata[0];

	ZF_EACH (ZfEncoding, each, encodings)
		if (each->from_units.unit > 0 &&
		    (zf_type_is_time(each->from) ||
		     each->from_units.unit != first->from_units.unit ||
		     each->from_units.epoch != first->from_units.epoch))
			return true;
	return false;
}

/* The coarsest unit in which all count whole. A fine one reaches only centuries from its epoch. */
static ZfTimeUnits common_time(const GPtrArray *encodings)
{
	ZfTimeUnits common = ((const ZfEncoding *)encodings->pdata[0])->from_units;
	const ZfTimeUnit *unit = zf_time_unit_named("days");
	ZfInstant grain = 0;

	ZF_EACH (ZfEncoding, each, encodings)
		if (each->from_units.unit < MIN(common.unit, ZF_NANOSECONDS_PER_SECOND)) {
			common.unit = each->from_units.unit;
			common.epoch = each->from_units.epoch;
		}
	common.epoch -= common.epoch % ZF_NANOSECONDS_PER_SECOND;
	ZF_EACH (ZfEncoding, each, encodings)
		grain = zf_common_divisor(
		        zf_common_divisor(grain, (ZfInstant)MAX(each->from_units.unit, 1)),
		        each->from_units.epoch - common.epoch);
	while (grain % (ZfInstant)zf_unit_nanoseconds(unit) != 0)
		unit--;
	common.unit = zf_unit_nanoseconds(unit);
	common.name = unit->name;
	return common;
}

static ZfType common_text_type(const GPtrArray *encodings)
{
	ZfType widest = ((const ZfEncoding *)encodings->pdata[0])->from;

	ZF_EACH (ZfEncoding, each, encodings) {
		if (each->from.kind != widest.kind)
			return ZF_TYPE(STRING, sizeof(ZfText));
		widest.size = MAX(widest.size, each->from.size);
	}
	return widest;
}

/* Integers with gaps become reals, unless they have 64 bits, which no real holds. */
static ZfType common_type(const GPtrArray *encodings, bool has_gaps)
{
	bool are_whole = true, are_unsigned = true, is_wide = false, fit_int = true,
	     fit_float = true, are_alike = true;
	ZfType first = ((const ZfEncoding *)encodings->pdata[0])->from;

	if (!zf_type_is_number(first))
		return common_text_type(encodings);
	ZF_EACH (ZfEncoding, each, encodings) {
		ZfType type = each->from;
		bool is_packed = each->unpacks;

		are_alike &= zf_type_equal(type, first) && !is_packed;
		are_whole &= zf_type_is_integer(type) && !is_packed;
		are_unsigned &= type.kind == ZF_UINT;
		is_wide |= zf_type_is_wide_integer(type);
		fit_int &= type.size + (type.kind == ZF_UINT) <= 4;
		fit_float &= !is_packed && type.size <= (type.kind == ZF_FLOAT ? 4 : 2);
	}
	if (are_alike && !has_gaps)
		return first;
	if (are_whole && is_wide)
		return are_unsigned ? ZF_TYPE(UINT, 8) : ZF_TYPE(INT, 8);
	return are_whole && !has_gaps ? ZF_TYPE(INT, fit_int ? 4 : 8)
	                              : ZF_TYPE(FLOAT, fit_float ? 4 : 8);
}

void zf_encodings_unify(GPtrArray *encodings, bool has_gaps)
{
	ZF_EACH (ZfEncoding, each, encodings)
		has_gaps |= marks_gaps(each);

	ZfTimeUnits time = needs_new_time(encodings) ? common_time(encodings) : (ZfTimeUnits){ 0 };
	ZfType type = time.unit == 0                          ? common_type(encodings, has_gaps)
	              : time.unit < ZF_NANOSECONDS_PER_SECOND ? ZF_TYPE(INT, 8)
	                                                      : ZF_TYPE(FLOAT, 8);

	ZF_EACH (ZfEncoding, each, encodings) {
		each->to = type;
		each->to_units = time;
		each->unifies_gaps = zf_type_is_number(type);
		each->fill = type.kind == ZF_UINT  ? zf_type_most(type)
		             : type.kind == ZF_INT ? zf_type_least(type)
		                                   : NAN;
		each->fill_is_new = has_gaps && time.unit == 0 && zf_type_is_integer(type);
	}
}

/* Each mark and range of `shown` would hide values, unless it is checked for or they are gaps. */
bool zf_encoding_aim_at(ZfEncoding *own, const ZfEncoding *shown)
{
	bool is_real = shown->from.kind == ZF_FLOAT;

	own->to = shown->from;
	if (!zf_type_is_quantity(own->from) || !zf_type_is_number(shown->from))
		return own->from.kind == shown->from.kind && zf_type_is_text(own->from) &&
		       own->from.size <= shown->from.size;
	own->to_units = shown->from_units;
	own->unifies_gaps = is_real || shown->marks.count > 0;
	own->fill = shown->marks.count > 0 ? shown->marks.values[0] : NAN;
	own->fill_is_new =
	        shown->marks.count > 0 && (own->unpacks || !zf_marks_have(&own->marks, own->fill));
	return !shown->unpacks && (own->unifies_gaps || !marks_gaps(own)) &&
	       (shown->marks.count <= 1 ||
	        (!own->unpacks && are_same_marks(&own->marks, &shown->marks))) &&
	       (!zf_range_masks(&shown->range) ||
	        (!own->unpacks && are_same_ranges(&own->range, &shown->range)));
}

bool zf_encoding_is_idle(const ZfEncoding *encoding)
{
	return zf_type_equal(encoding->from, encoding->to) && encoding->to_units.unit == 0 &&
	       !encoding->unpacks && !marks_gaps(encoding) && !encoding->fill_is_new;
}

void zf_encode_attributes(const ZfEncoding *encoding, cJSON *attributes)
{
	const ZfTimeUnits *time = &encoding->to_units;

	for (cJSON *each = attributes->child, *next; each; each = next) {
		next = each->next;
		if (zf_is_encoding_attribute(each->string))
			cJSON_Delete(cJSON_DetachItemViaPointer(attributes, each));
	}
	if (encoding->fill_is_new)
		zf_json_set(attributes, "_FillValue",
		            encoding->to.kind == ZF_UINT ? zf_json_new_uint(UINT64_MAX)
		                                         : zf_json_new_int(INT64_MIN));
	if (time->unit == 0)
		return;

	g_autofree char *epoch =
	        time->has_dates ? zf_format_epoch(time->epoch, time->calendar) : NULL;
	g_autofree char *units = g_strjoin(" since ", time->name, epoch, NULL);

	zf_json_set(attributes, "units", cJSON_CreateString(units));
	if (encoding->from.kind == ZF_DATETIME)
		zf_json_set(attributes, "calendar", cJSON_CreateString("proleptic_gregorian"));
}
