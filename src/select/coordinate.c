#include "zarrfs/select/coordinate.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"
#include "zarrfs/cf/time_units.h"
#include "zarrfs/zarr/fill.h"

#define MOST_BYTES (256 * ZF_MIB)
#define MOST_CHUNKS 100000
#define UNORDERED 2

struct ZfCoordinate {
	const ZfArray *array;
	uint64_t length;
	ZfType type; /* of `elements` */
	char *elements;
	GPtrArray *texts; /* in place of `elements` */
	ZfTimeUnits time;
	bool is_longitude;
	double scale, offset;
	ZfMarks marks;
};

/* An element or a label. Which field counts depends on the coordinate. */
typedef struct {
	ZfNumber number; /* NaN for a missing value of any kind */
	ZfPeriod period;
	const char *text;
	const ZfTimeUnit *unit; /* that a label was written in */
} Value;

static GPtrArray *texts_of(const ZfArray *array, const char *elements)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	for (uint64_t i = 0; i < array->shape[0]; i++)
		g_ptr_array_add(
		        texts,
		        g_strstrip(array->strings
		                           ? g_strndup(zf_text_bytes(zf_array_string(array, i)),
		                                       zf_text_length(zf_array_string(array, i)))
		                           : g_strndup(elements + i * array->type.size,
		                                       array->type.size)));
	return texts;
}

static ZfNumber number_in(const ZfArray *array, const char *attribute, ZfNumber otherwise)
{
	const cJSON *json = zf_array_attribute(array, attribute);
	ZfNumber number;

	return zf_number_from_json(cJSON_IsArray(json) ? json->child : json, &number) ||
	                       zf_fill_from_base64(json, &number)
	               ? number
	               : otherwise;
}

static bool check_usable(const ZfArray *array, GError **error)
{
	if (array->type.kind == ZF_COMPLEX)
		return zf_fail(error, UNSUPPORTED, "complex numbers have no order");
	return (array->shape[0] <= MOST_BYTES / array->type.size &&
	        array->grid[0] <= MOST_CHUNKS) ||
	       zf_fail(error, UNSUPPORTED,
	               "the coordinate is past the limit of 256 MiB in %d chunks", MOST_CHUNKS);
}

ZfCoordinate *zf_coordinate_load(const ZfArray *array, const ZfValues *values, GError **error)
{
	g_autoptr(ZfCoordinate) coordinate = g_new(ZfCoordinate, 1);
	ZfKind kind = array->type.kind;
	bool is_text = kind == ZF_STRING || kind == ZF_BYTES || kind == ZF_UNICODE;
	ZfEncoding encoding = { array->type, ZF_TYPE(BYTES, array->type.size) };

	*coordinate = (ZfCoordinate){
		array,
		array->shape[0],
		.scale = (double)number_in(array, "scale_factor", 1),
		.offset = (double)number_in(array, "add_offset", 0),
	};
	zf_find_marks(array, &(ZfRole){ .is_coordinate = true }, false, &coordinate->marks);
	if (!check_usable(array, error) ||
	    (!is_text && !zf_time_units_of(array, NULL, &coordinate->time, &encoding, error)))
		return NULL;
	if (!array->strings &&
	    !(coordinate->elements = values->load(values->context, array, &encoding, error)))
		return NULL;
	coordinate->type = encoding.to;
	if (kind == ZF_BOOL || zf_type_is_integer(array->type))
		coordinate->type.kind = kind == ZF_BOOL ? ZF_UINT : zf_value_type(array).kind;
	coordinate->is_longitude = !is_text && zf_is_longitude(array);
	if (is_text)
		coordinate->texts = texts_of(array, coordinate->elements);
	return g_steal_pointer(&coordinate);
}

void zf_coordinate_free(ZfCoordinate *coordinate)
{
	g_clear_pointer(&coordinate->texts, g_ptr_array_unref);
	g_free(coordinate->elements);
	g_free(coordinate);
}

static bool is_packed(const ZfCoordinate *coordinate)
{
	return coordinate->scale != 1 || coordinate->offset != 0;
}

/* That of the values once they are unpacked. */
static ZfType shown_type(const ZfCoordinate *coordinate)
{
	return is_packed(coordinate) ? ZF_TYPE(FLOAT, 8) : coordinate->type;
}

static Value value_at(const ZfCoordinate *coordinate, uint64_t index)
{
	if (coordinate->texts)
		return (Value){ .text = coordinate->texts->pdata[index] };

	Value value = { zf_number_load(coordinate->type,
		                       coordinate->elements + index * coordinate->type.size) };
	ZfType type = shown_type(coordinate);
	double precision = type.kind != ZF_FLOAT ? 0
	                   : type.size == 8      ? 2 * DBL_EPSILON
	                                         : FLT_EPSILON;

	if (value.number == ZF_NOT_A_TIME || zf_marks_have(&coordinate->marks, value.number))
		value.number = NAN;
	if (is_packed(coordinate))
		value.number = (double)value.number * coordinate->scale + coordinate->offset;
	if (coordinate->time.has_dates &&
	    !zf_time_units_read(&coordinate->time, value.number, precision, &value.period.first))
		value.number = NAN;
	value.period.last = value.period.first;
	return value;
}

/* -1, 0, 1 or UNORDERED. Periods that overlap are equal. */
static int compare(const ZfCoordinate *coordinate, const Value *a, const Value *b)
{
	if (isnan(a->number) || isnan(b->number))
		return UNORDERED;
	if (coordinate->texts)
		return CLAMP(g_strcmp0(a->text, b->text), -1, 1);
	if (coordinate->time.has_dates)
		return (a->period.first > b->period.last) - (a->period.last < b->period.first);
	return (a->number > b->number) - (a->number < b->number);
}

/* A real is rounded as the coordinate's own were, so that 35.1 finds the float nearest to it. */
static bool parse_number(const ZfCoordinate *coordinate, const char *label, Value *value,
                         GError **error)
{
	ZfType type = shown_type(coordinate);
	ZfNumber *number = &value->number;
	char *end;
	uint64_t element;

	*number = type.kind == ZF_FLOAT ? strtod(label, &end) : strtold(label, &end);

	const ZfTimeUnit *unit = value->unit =
	        coordinate->time.unit > 0 ? zf_find_time_unit(end, strlen(end)) : NULL;

	if (end == label || (*end && !unit) || isnan(*number))
		return zf_fail(error, USAGE, "\"%s\" is not a number%s", label,
		               coordinate->time.unit > 0 ? ", or a duration such as 6h"
		                                         : "; a range is written a..b");
	if (unit)
		*number = roundl(*number * zf_unit_nanoseconds(unit)) / coordinate->time.unit;
	if (type.kind == ZF_FLOAT) {
		zf_number_store(type, *number, &element);
		*number = zf_number_load(type, &element);
	}
	return true;
}

static bool parse(const ZfCoordinate *coordinate, const char *label, Value *value, GError **error)
{
	*value = (Value){ .text = label };
	if (coordinate->time.has_dates)
		return zf_parse_date(label, coordinate->time.calendar, &value->period, error);
	return coordinate->texts || parse_number(coordinate, label, value, error);
}

/* With the fewest digits that find the value again. */
static char *format_at(const ZfCoordinate *coordinate, uint64_t index)
{
	Value value = value_at(coordinate, index), back = { NAN };
	char text[40];

	if (value.text || isnan(value.number))
		return g_strdup(value.text ? value.text : "a missing value");
	if (coordinate->time.has_dates)
		return zf_format_instant(value.period.first, coordinate->time.calendar);
	for (int digits = 6; digits <= 21 && back.number != value.number; digits++) {
		g_snprintf(text, sizeof text, "%.*Lg", digits, value.number);
		parse_number(coordinate, text, &back, NULL);
	}
	return g_strdup(text);
}

static bool check_sorted(const ZfCoordinate *coordinate, GError **error)
{
	Value last = coordinate->length ? value_at(coordinate, 0) : (Value){ 0 };
	int direction = 0;

	for (uint64_t i = 0; i < coordinate->length; i++) {
		Value value = value_at(coordinate, i);
		int step = compare(coordinate, &value, &last);

		if (step == UNORDERED || step * direction < 0) {
			g_autofree char *text = format_at(coordinate, i);

			return zf_fail(error, USAGE,
			               "the coordinate is not sorted, having %s at index %" PRIu64
			               "; select by index",
			               text, i);
		}
		direction = step ? step : direction;
		last = value;
	}
	return true;
}

/* Returns how many values lie within the bounds, and sets `cut` to enclose them. */
static uint64_t enclose(const ZfCoordinate *coordinate, const Value *least, const Value *most,
                        ZfCut *cut)
{
	uint64_t count = 0;

	*cut = (ZfCut){ 0 };
	for (uint64_t i = 0; i < coordinate->length; i++) {
		Value value = value_at(coordinate, i);

		if (isnan(value.number) || (least && compare(coordinate, &value, least) < 0) ||
		    (most && compare(coordinate, &value, most) > 0))
			continue;
		cut->low = count++ ? cut->low : i;
		cut->high = i + 1;
	}
	return count;
}

static ZfNumber distance(const ZfCoordinate *coordinate, uint64_t index, const Value *wanted)
{
	Value value = value_at(coordinate, index);

	if (isnan(value.number))
		return INFINITY;
	if (coordinate->is_longitude)
		return fabsl(remainderl(value.number - wanted->number, 360));
	return fabsl(coordinate->time.has_dates
	                     ? (ZfNumber)(value.period.first - wanted->period.first)
	                     : value.number - wanted->number);
}

static bool fail_with_nearest(const ZfCoordinate *coordinate, const Value *wanted, GError **error)
{
	uint64_t best = 0;

	if (coordinate->length == 0 || !wanted)
		return zf_fail(error, USAGE, "the dimension is empty");
	if (coordinate->texts) {
		zf_set_unknown_name(error, "value", wanted->text, coordinate->texts);
		return false;
	}
	for (uint64_t i = 1; i < coordinate->length; i++)
		best = distance(coordinate, i, wanted) < distance(coordinate, best, wanted) ? i
		                                                                            : best;

	g_autofree char *nearest = format_at(coordinate, best), *first = format_at(coordinate, 0),
	                *last = format_at(coordinate, coordinate->length - 1);
	const char *unit = coordinate->time.has_dates ? NULL : coordinate->time.name;

	return zf_fail(
	        error, USAGE,
	        "this selects nothing; the coordinate runs from %s to %s%s%s, and the nearest value is %s",
	        first, last, unit ? " " : "", unit ? unit : "", nearest);
}

/* As pandas has it: a day names one step of daily midnights, but a period of anything finer. */
static bool is_exact(const ZfCoordinate *coordinate, ZfPeriod period)
{
	ZfInstant grain = period.last - period.first + 1;

	for (uint64_t i = 0; i < coordinate->length; i++)
		if (value_at(coordinate, i).period.first % grain != 0)
			return false;
	return grain <= ZF_NANOSECONDS_PER_DAY;
}

bool zf_coordinate_find(const ZfCoordinate *coordinate, const char *label, ZfCut *cut,
                        GError **error)
{
	Value wanted;

	if (!parse(coordinate, label, &wanted, error))
		return false;

	uint64_t count = enclose(coordinate, &wanted, &wanted, cut);

	if (count == 0)
		return fail_with_nearest(coordinate, &wanted, error);
	cut->drops = count == 1 && is_exact(coordinate, wanted.period);
	return count == cut->high - cut->low ||
	       zf_fail(error, USAGE, "the coordinate has this in several places; select by index");
}

/* The 1200 of "2020-06-01T0600..1200" and the 0615 of "2020-06-01..0615" read as years. */
static bool is_cut_short(ZfPeriod from, ZfPeriod to)
{
	ZfInstant grain = from.last - from.first + 1;

	return to.last - to.first > 31 * ZF_NANOSECONDS_PER_DAY &&
	       (grain < ZF_NANOSECONDS_PER_DAY ||
	        (grain == ZF_NANOSECONDS_PER_DAY && to.last < from.first));
}

/* "100..-70" on a global grid may be the Pacific, or all the rest. */
static bool may_go_round(const ZfCoordinate *coordinate, const Value *from, const Value *to)
{
	return coordinate->is_longitude && from->number - to->number >= 90 &&
	       coordinate->length > 0 &&
	       value_at(coordinate, coordinate->length - 1).number -
	                       value_at(coordinate, 0).number >
	               180;
}

/* Refuses a range whose ends, each read alone, are probably not what was meant. */
static bool check_ends(const ZfCoordinate *coordinate, const Value *from, const Value *to,
                       GError **error)
{
	const ZfTimeUnit *unit = from->unit ? from->unit : to->unit;

	if (is_cut_short(from->period, to->period))
		return zf_fail(error, USAGE, "\"%s\" is ambiguous; write both ends in full",
		               to->text);
	if (may_go_round(coordinate, from, to))
		return zf_fail(error, USAGE,
		               "longitudes do not wrap; select each side, or write %s..%s",
		               to->text, from->text);
	return !from->unit == !to->unit || (from->unit ? to : from)->number == 0 ||
	       zf_unit_nanoseconds(unit) == coordinate->time.unit ||
	       zf_fail(error, USAGE, "give both ends a unit, or neither");
}

/* Bytes put "10" before "2", so only texts that are there make sure bounds. */
static bool check_text_is_there(const ZfCoordinate *coordinate, const Value *end, GError **error)
{
	ZfCut cut;

	return !coordinate->texts || enclose(coordinate, end, end, &cut) > 0 ||
	       fail_with_nearest(coordinate, end, error);
}

/* On a grid from 0 to 360, -10..30 would lose its west unsaid; 300..360 only ends at the seam. */
static bool check_seam(const ZfCoordinate *coordinate, ZfNumber least, ZfNumber most,
                       GError **error)
{
	ZfNumber first = value_at(coordinate, 0).number,
	         last = value_at(coordinate, coordinate->length - 1).number;

	for (uint64_t i = 0; i < coordinate->length; i++) {
		ZfNumber number = value_at(coordinate, i).number;
		ZfNumber turned = number + (number < least ? 360 : -360);
		bool is_off_grid = turned < MIN(first, last) || turned > MAX(first, last);
		bool is_lost =
		        (number < least || number > most) && turned >= least && turned <= most;

		if (is_lost && is_off_grid &&
		    !((turned == least || turned == most) && fmodl(turned, 180) == 0))
			return zf_fail(
			        error, USAGE,
			        "longitudes do not wrap, and the store has %Lg as %Lg; select each side",
			        turned, number);
	}
	return true;
}

bool zf_coordinate_find_range(const ZfCoordinate *coordinate, const char *from, const char *to,
                              ZfCut *cut, GError **error)
{
	const char *labels[] = { from, to };
	Value ends[2];

	for (size_t i = 0; i < 2; i++)
		if (labels[i] && !(parse(coordinate, labels[i], &ends[i], error) &&
		                   check_text_is_there(coordinate, &ends[i], error)))
			return false;
	if (!check_sorted(coordinate, error) ||
	    (from && to && !check_ends(coordinate, &ends[0], &ends[1], error)))
		return false;

	bool is_reversed = from && to && compare(coordinate, &ends[0], &ends[1]) > 0;
	const Value *least = from ? &ends[is_reversed] : NULL,
	            *most = to ? &ends[!is_reversed] : NULL;

	if (enclose(coordinate, least, most, cut) == 0)
		return fail_with_nearest(coordinate, least ? least : most, error);
	return !coordinate->is_longitude || !least || !most ||
	       check_seam(coordinate, least->number, most->number, error);
}

bool zf_coordinate_check_dates(const ZfCoordinate *coordinate, GError **error)
{
	return coordinate->time.has_dates
	               ? check_sorted(coordinate, error)
	               : zf_fail(error, USAGE,
	                         "the coordinate holds no dates; give a number of steps");
}

ZfDate zf_coordinate_date(const ZfCoordinate *coordinate, uint64_t index)
{
	return zf_date_of(value_at(coordinate, index).period.first, coordinate->time.calendar);
}
