#include "zarrfs/select/coordinate.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_BYTES (256 * ZF_MIB)
#define MOST_CHUNKS 100000
#define MOST_DRIFT 0.01 /* of the step between two values */

bool zf_coordinate_fits(const ZfArray *array)
{
	return zf_array_is_within(array, MOST_BYTES, MOST_CHUNKS);
}

static bool is_packed(const ZfCoordinate *coordinate)
{
	return coordinate->packing.scale != 1 || coordinate->packing.offset != 0;
}

/* Grids are summed up, and cast from floats. Unsorted numbers may be names, which are exact. */
static double drift_of(const ZfCoordinate *coordinate, ZfNumber magnitude, ZfNumber least_step)
{
	ZfNumber step = zf_coordinate_is_sorted(coordinate)     ? least_step
	                : coordinate->interpretation.angle.axis ? INFINITY
	                : is_packed(coordinate)                 ? fabs(coordinate->packing.scale)
	                                                        : 0;

	if (coordinate->interpretation.angle.axis)
		magnitude = zf_coordinate_is_longitude(coordinate) ? 360 : 90;
	return zf_coordinate_precision(coordinate) > 0 && !coordinate->time.has_dates
	               ? (double)fminl(2 * FLT_EPSILON * magnitude, MOST_DRIFT * step)
	               : 0;
}

static void examine(ZfCoordinate *coordinate)
{
	ZfLabel last = { 0 };
	ZfNumber magnitude = 0, least_step = INFINITY;
	uint64_t length = coordinate->rank > 1 ? 0 : coordinate->length;
	int direction = 0;

	coordinate->sorted_to = length;
	for (uint64_t i = 0; i < length; i++) {
		ZfLabel value = zf_coordinate_at(coordinate, i);
		int step = i > 0 ? zf_coordinate_compare(coordinate, &value, &last) : 0;

		if (isnan(value.number) || step * direction < 0)
			coordinate->sorted_to = MIN(coordinate->sorted_to, i);
		if (!isnan(value.number) && value.period.first != 0)
			coordinate->grain =
			        zf_common_divisor(value.period.first, coordinate->grain);
		if (step != 0)
			least_step = MIN(fabsl(value.number - last.number), least_step);
		magnitude = MAX(fabsl(value.number), magnitude);
		direction = direction ? direction : step;
		last = value;
	}
	coordinate->descends = direction < 0;
	coordinate->drift = drift_of(coordinate, magnitude, least_step);
}

ZfCoordinate *zf_coordinate_read(const ZfArray *array, const ZfInterpretation *interpretation,
                                 const ZfValues *values, GError **error)
{
	g_autoptr(ZfCoordinate) coordinate = g_new(ZfCoordinate, 1);
	ZfKind kind = array->type.kind;
	bool is_text = zf_type_is_text(array->type);
	ZfEncoding encoding = zf_encoding_unchanged(array->type);

	*coordinate = (ZfCoordinate){
		.length = zf_array_size(array),
		.rank = array->rank,
		.interpretation = *interpretation,
		.is_derived = array->is_derived || array->conversion,
		.packing = zf_packing_of(array),
	};
	g_atomic_ref_count_init(&coordinate->references);
	g_mutex_init(&coordinate->lock);
	zf_find_marks(array, &(ZfRole){ .is_coordinate = !interpretation->is_data },
	              interpretation->fill, &coordinate->marks);
	if (kind == ZF_COMPLEX)
		return zf_fail_null(error, UNSUPPORTED, "complex numbers have no order");
	if (!is_text &&
	    !(interpretation->counts_months
	              ? zf_time_units_in_months(array, NULL, &coordinate->time, &coordinate->months)
	              : zf_time_units_of(array, NULL, &coordinate->time, &encoding, error)))
		return NULL;
	if (coordinate->length == 0)
		return zf_fail_null(error, USAGE, "the dimension is empty");
	if (is_text)
		coordinate->texts = zf_load_texts(values, array, error);
	else
		coordinate->elements = values->load(values->context, array, &encoding, error);
	if (!coordinate->texts && !coordinate->elements)
		return NULL;
	coordinate->type = encoding.to;
	if (kind == ZF_BOOL || zf_type_is_integer(array->type))
		coordinate->type.kind = kind == ZF_BOOL ? ZF_UINT : zf_value_type(array).kind;
	for (guint i = 0; coordinate->texts && i < coordinate->texts->len; i++)
		g_strstrip(coordinate->texts->pdata[i]);
	examine(coordinate);
	return g_steal_pointer(&coordinate);
}

ZfCoordinate *zf_coordinate_load(const ZfArray *array, const ZfInterpretation *interpretation,
                                 const ZfValues *values, GError **error)
{
	return zf_coordinate_fits(array)
	               ? zf_coordinate_read(array, interpretation, values, error)
	               : zf_fail_null(error, UNSUPPORTED,
	                              "the coordinate is past the limit of 256 MiB in %d chunks",
	                              MOST_CHUNKS);
}

ZfCoordinate *zf_coordinate_ref(ZfCoordinate *coordinate)
{
	g_atomic_ref_count_inc(&coordinate->references);
	return coordinate;
}

void zf_coordinate_unref(ZfCoordinate *coordinate)
{
	if (!g_atomic_ref_count_dec(&coordinate->references))
		return;
	g_clear_pointer(&coordinate->texts, g_ptr_array_unref);
	g_clear_pointer(&coordinate->by_rank, g_array_unref);
	g_free(coordinate->elements);
	g_mutex_clear(&coordinate->lock);
	g_free(coordinate);
}

bool zf_coordinate_is_unshared(ZfCoordinate *coordinate)
{
	return g_atomic_ref_count_compare(&coordinate->references, 1);
}

size_t zf_coordinate_likely_footprint(const ZfArray *array)
{
	return zf_coordinate_fits(array) ? zf_array_size(array) * array->type.size : 0;
}

/* A text has a pointer, a block of the heap and about as many bytes again. */
size_t zf_coordinate_footprint(const ZfCoordinate *coordinate)
{
	size_t each = coordinate->texts ? 2 * coordinate->type.size + 40 : coordinate->type.size;

	return sizeof *coordinate +
	       coordinate->length * (each + (coordinate->by_rank ? sizeof(uint32_t) : 0));
}

static double precision_of(ZfType type)
{
	return type.kind != ZF_FLOAT ? 0 : type.size == 8 ? 2 * DBL_EPSILON : FLT_EPSILON;
}

/* That of the values once they are unpacked, and in degrees. */
static ZfType shown_type(const ZfCoordinate *coordinate)
{
	return is_packed(coordinate) || zf_coordinate_is_in_radians(coordinate) ? ZF_TYPE(FLOAT, 8)
	                                                                        : coordinate->type;
}

double zf_coordinate_precision(const ZfCoordinate *coordinate)
{
	return is_packed(coordinate) ? 2 * DBL_EPSILON : precision_of(coordinate->type);
}

bool zf_coordinate_is_converted(const ZfCoordinate *coordinate)
{
	return is_packed(coordinate) || zf_coordinate_is_in_radians(coordinate) ||
	       coordinate->is_derived;
}

/* 0.3 means 0.30000000000000004 too, whereas 9.999999 is written so as to leave out 10. */
static bool is_round(const ZfCoordinate *coordinate, ZfNumber written)
{
	ZfNumber grain = powl(10, ceill(log10l(4 * coordinate->drift)));

	return fabsl(remainderl(written, grain)) <=
	       precision_of(shown_type(coordinate)) / 2 * fabsl(written);
}

ZfNumber zf_coordinate_slack(const ZfCoordinate *coordinate, ZfNumber written)
{
	ZfNumber magnitude = fabsl(written) + (zf_coordinate_is_longitude(coordinate) ? 180 : 0);
	ZfNumber rounding = zf_coordinate_is_converted(coordinate) && isfinite(written)
	                            ? 2 * zf_coordinate_precision(coordinate) * magnitude
	                            : 0;

	return coordinate->drift > rounding && is_round(coordinate, written) ? coordinate->drift
	                                                                     : rounding;
}

/* A half goes up, as in the files. */
static ZfInstant rounded(const ZfInterpretation *interpretation, ZfInstant instant)
{
	ZfInstant unit = (ZfInstant)zf_unit_nanoseconds(interpretation->shown_unit);
	ZfInstant rest = unit > 1 ? (instant + unit / 2 - interpretation->epoch) % unit : 0;

	return instant + unit / 2 - rest - (rest < 0 ? unit : 0);
}

/* NaN for a gap. */
static ZfNumber number_at(const ZfCoordinate *coordinate, uint64_t index)
{
	const ZfAngle *angle = &coordinate->interpretation.angle;
	ZfNumber number = zf_number_load(coordinate->type,
	                                 coordinate->elements + index * coordinate->type.size);

	if (zf_is_gap(&coordinate->marks, &coordinate->interpretation.valid, number))
		return NAN;
	if (is_packed(coordinate))
		number = (double)number * coordinate->packing.scale + coordinate->packing.offset;
	if (angle->is_in_radians)
		number = (double)number * (180 / G_PI);
	return angle->axis && fabsl(number) > angle->limit ? NAN : number;
}

ZfLabel zf_coordinate_at(const ZfCoordinate *coordinate, uint64_t index)
{
	if (coordinate->texts)
		return (ZfLabel){ .text = coordinate->texts->pdata[index] };

	const ZfInterpretation *interpretation = &coordinate->interpretation;
	ZfLabel value = { .number = number_at(coordinate, index) };

	if (!coordinate->time.has_dates)
		return value;
	if ((interpretation->counts_months && !zf_rescale(&coordinate->months, &value.number)) ||
	    !zf_time_units_read(&coordinate->time, value.number,
	                        zf_coordinate_precision(coordinate), &value.period.first))
		value.number = NAN;
	else if (interpretation->is_rounded)
		value.period.first = rounded(interpretation, value.period.first);
	value.period.last = value.period.first;
	return value;
}

int zf_coordinate_compare(const ZfCoordinate *coordinate, const ZfLabel *a, const ZfLabel *b)
{
	if (coordinate->texts) {
		int order = strcmp(a->text, b->text);

		return (order > 0) - (order < 0);
	}
	if (coordinate->time.has_dates)
		return (a->period.first > b->period.last) - (a->period.last < b->period.first);
	return ZF_ORDER(a->number, b->number);
}

ZfNumber zf_coordinate_measure(const ZfCoordinate *coordinate, const ZfLabel *label)
{
	return coordinate->time.has_dates && !isnan(label->number) ? (ZfNumber)label->period.first
	                                                           : label->number;
}

/* A real is rounded as the coordinate's own were, so that 35.1 finds the float nearest to it. */
static bool parse_number(const ZfCoordinate *coordinate, const char *label, ZfLabel *value,
                         GError **error)
{
	ZfType type = shown_type(coordinate);
	ZfNumber *number = &value->number;
	char *end;
	uint64_t element;

	*number = type.kind == ZF_FLOAT ? strtod(label, &end) : strtold(label, &end);

	const ZfTimeUnit *unit = value->unit =
	        coordinate->time.unit > 0 ? zf_time_unit_named(end) : NULL;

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

bool zf_coordinate_check_bare(const ZfCoordinate *coordinate, ZfNumber number, GError **error)
{
	const ZfTimeUnit *shown = coordinate->interpretation.shown_unit;

	return number == 0 || !shown || zf_unit_nanoseconds(shown) == coordinate->time.unit ||
	       zf_fail(error, USAGE,
	               "the netCDF files count this in %s, and the store does not; give a unit, as in 6h",
	               shown->name);
}

bool zf_coordinate_parse(const ZfCoordinate *coordinate, const char *text, ZfLabel *label,
                         GError **error)
{
	*label = (ZfLabel){ .text = text };
	if (coordinate->time.has_dates)
		return zf_parse_date(text, coordinate->time.calendar, &label->period, error);
	return coordinate->texts ||
	       (parse_number(coordinate, text, label, error) &&
	        (label->unit || zf_coordinate_check_bare(coordinate, label->number, error)));
}

static bool finds(const ZfCoordinate *coordinate, ZfNumber written, ZfNumber value)
{
	return written == value ||
	       (zf_coordinate_is_converted(coordinate) &&
	        fabsl(written - value) <= zf_coordinate_slack(coordinate, written));
}

char *zf_coordinate_format(const ZfCoordinate *coordinate, uint64_t index)
{
	ZfLabel value = zf_coordinate_at(coordinate, index), back = { NAN };
	char text[40];

	if (value.text || isnan(value.number))
		return g_strdup(value.text ? value.text : "a missing value");
	if (coordinate->time.has_dates)
		return zf_format_instant(value.period.first, coordinate->time.calendar);
	for (int digits = 6; digits <= 21 && !finds(coordinate, back.number, value.number);
	     digits++) {
		g_snprintf(text, sizeof text, "%.*Lg", digits, value.number);
		parse_number(coordinate, text, &back, NULL);
	}
	return g_strdup(text);
}
