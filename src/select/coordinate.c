#include "zarrfs/select/coordinate.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"

#define MOST_BYTES (256 * ZF_MIB)
#define MOST_CHUNKS 100000

static GPtrArray *texts_of(const ZfArray *array, const char *elements)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	for (uint64_t i = 0; i < zf_array_size(array); i++)
		g_ptr_array_add(
		        texts,
		        g_strstrip(array->strings
		                           ? g_strndup(zf_text_bytes(zf_array_string(array, i)),
		                                       zf_text_length(zf_array_string(array, i)))
		                           : g_strndup(elements + i * array->type.size,
		                                       array->type.size)));
	return texts;
}

static bool check_usable(const ZfArray *array, GError **error)
{
	uint64_t chunks;

	if (array->type.kind == ZF_COMPLEX)
		return zf_fail(error, UNSUPPORTED, "complex numbers have no order");
	zf_product(array->grid, array->rank, 1, &chunks);
	return (zf_array_size(array) <= MOST_BYTES / array->type.size && chunks <= MOST_CHUNKS) ||
	       zf_fail(error, UNSUPPORTED,
	               "the coordinate is past the limit of 256 MiB in %d chunks", MOST_CHUNKS);
}

static void examine(ZfCoordinate *coordinate)
{
	ZfLabel last = { 0 };
	int direction = 0;

	coordinate->sorted_to = coordinate->length;
	for (uint64_t i = 0; i < coordinate->length; i++) {
		ZfLabel value = zf_coordinate_at(coordinate, i);
		int step = i > 0 ? zf_coordinate_compare(coordinate, &value, &last) : 0;

		if (isnan(value.number) || step * direction < 0)
			coordinate->sorted_to = MIN(coordinate->sorted_to, i);
		if (!isnan(value.number) && value.period.first != 0)
			coordinate->grain =
			        zf_common_divisor(value.period.first, coordinate->grain);
		direction = direction ? direction : step;
		last = value;
	}
	coordinate->descends = direction < 0;
}

ZfCoordinate *zf_coordinate_load(const ZfArray *array, const ZfValues *values, GError **error)
{
	g_autoptr(ZfCoordinate) coordinate = g_atomic_rc_box_new(ZfCoordinate);
	ZfKind kind = array->type.kind;
	bool is_text = kind == ZF_STRING || kind == ZF_BYTES || kind == ZF_UNICODE;
	ZfEncoding encoding = { array->type, ZF_TYPE(BYTES, array->type.size) };

	*coordinate = (ZfCoordinate){
		.length = zf_array_size(array),
		.is_longitude = !is_text && zf_is_longitude(array),
		.is_derived = array->elements != NULL,
		.scale = (double)zf_attribute_or(array, "scale_factor", 1),
		.offset = (double)zf_attribute_or(array, "add_offset", 0),
	};
	g_mutex_init(&coordinate->lock);
	zf_find_marks(array, &(ZfRole){ .is_coordinate = true }, false, &coordinate->marks);
	if (!check_usable(array, error) ||
	    (!is_text && !zf_time_units_of(array, NULL, &coordinate->time, &encoding, error)))
		return NULL;
	if (coordinate->length == 0)
		return zf_fail_null(error, USAGE, "the dimension is empty");
	if (!array->strings &&
	    !(coordinate->elements = values->load(values->context, array, &encoding, error)))
		return NULL;
	coordinate->type = encoding.to;
	if (kind == ZF_BOOL || zf_type_is_integer(array->type))
		coordinate->type.kind = kind == ZF_BOOL ? ZF_UINT : zf_value_type(array).kind;
	if (is_text)
		coordinate->texts = texts_of(array, coordinate->elements);
	coordinate->is_longitude &= !coordinate->time.has_dates;
	examine(coordinate);
	return g_steal_pointer(&coordinate);
}

ZfCoordinate *zf_coordinate_ref(ZfCoordinate *coordinate)
{
	return g_atomic_rc_box_acquire(coordinate);
}

static void clear(void *data)
{
	ZfCoordinate *coordinate = data;

	g_clear_pointer(&coordinate->texts, g_ptr_array_unref);
	g_clear_pointer(&coordinate->by_rank, g_array_unref);
	g_mutex_clear(&coordinate->lock);
	g_free(coordinate->elements);
}

void zf_coordinate_unref(void *coordinate)
{
	g_atomic_rc_box_release_full(coordinate, clear);
}

/* A text has a pointer, a block of the heap and about as many bytes again. */
size_t zf_coordinate_footprint(const ZfCoordinate *coordinate)
{
	size_t each = coordinate->texts ? 2 * coordinate->type.size + 40 : coordinate->type.size;

	return sizeof *coordinate +
	       coordinate->length *
	               (each + (zf_coordinate_is_sorted(coordinate) ? 0 : sizeof(uint32_t)));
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

double zf_coordinate_precision(const ZfCoordinate *coordinate)
{
	ZfType type = shown_type(coordinate);

	return type.kind != ZF_FLOAT ? 0 : type.size == 8 ? 2 * DBL_EPSILON : FLT_EPSILON;
}

ZfLabel zf_coordinate_at(const ZfCoordinate *coordinate, uint64_t index)
{
	if (coordinate->texts)
		return (ZfLabel){ .text = coordinate->texts->pdata[index] };

	ZfLabel value = { .number = zf_number_load(coordinate->type,
		                                   coordinate->elements +
		                                           index * coordinate->type.size) };

	if (value.number == ZF_NOT_A_TIME || zf_marks_have(&coordinate->marks, value.number))
		value.number = NAN;
	if (is_packed(coordinate))
		value.number = (double)value.number * coordinate->scale + coordinate->offset;
	if (coordinate->time.has_dates &&
	    !zf_time_units_read(&coordinate->time, value.number,
	                        zf_coordinate_precision(coordinate), &value.period.first))
		value.number = NAN;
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
	return (a->number > b->number) - (a->number < b->number);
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

bool zf_coordinate_parse(const ZfCoordinate *coordinate, const char *text, ZfLabel *label,
                         GError **error)
{
	*label = (ZfLabel){ .text = text };
	if (coordinate->time.has_dates)
		return zf_parse_date(text, coordinate->time.calendar, &label->period, error);
	return coordinate->texts || parse_number(coordinate, text, label, error);
}

char *zf_coordinate_format(const ZfCoordinate *coordinate, uint64_t index)
{
	ZfLabel value = zf_coordinate_at(coordinate, index), back = { NAN };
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

bool zf_coordinate_check_sorted(const ZfCoordinate *coordinate, GError **error)
{
	g_autofree char *text = zf_coordinate_is_sorted(coordinate)
	                                ? NULL
	                                : zf_coordinate_format(coordinate, coordinate->sorted_to);

	return !text || zf_fail(error, USAGE,
	                        "the coordinate is not sorted, having %s at index %" PRIu64
	                        "; select by index",
	                        text, coordinate->sorted_to);
}

static int compare_indices(const void *a, const void *b, void *coordinate)
{
	ZfLabel one = zf_coordinate_at(coordinate, *(const uint32_t *)a),
	        other = zf_coordinate_at(coordinate, *(const uint32_t *)b);

	return zf_coordinate_compare(coordinate, &one, &other);
}

/* NULL if it is sorted. Sorting waits until it is needed, since a box of stations does without. */
static const GArray *indices_by_rank(ZfCoordinate *coordinate)
{
	if (zf_coordinate_is_sorted(coordinate))
		return NULL;

	ZF_LOCK_SCOPE(&coordinate->lock);

	if (coordinate->by_rank)
		return coordinate->by_rank;
	coordinate->by_rank = g_array_sized_new(false, false, sizeof(uint32_t), coordinate->length);
	for (uint32_t i = 0; i < coordinate->length; i++)
		if (!isnan(zf_coordinate_at(coordinate, i).number))
			g_array_append_val(coordinate->by_rank, i);
	g_array_sort_with_data(coordinate->by_rank, compare_indices, coordinate);
	return coordinate->by_rank;
}

uint64_t zf_coordinate_index_of_rank(ZfCoordinate *coordinate, uint64_t rank)
{
	const GArray *by_rank = indices_by_rank(coordinate);

	if (by_rank)
		return g_array_index(by_rank, uint32_t, rank);
	return coordinate->descends ? coordinate->length - 1 - rank : rank;
}

uint64_t zf_coordinate_count_below(ZfCoordinate *coordinate, const ZfLabel *label, bool including)
{
	const GArray *by_rank = indices_by_rank(coordinate);
	uint64_t low = 0, high = by_rank ? by_rank->len : coordinate->length;

	while (label && low < high) {
		uint64_t middle = (low + high) / 2;
		ZfLabel value = zf_coordinate_at(coordinate,
		                                 zf_coordinate_index_of_rank(coordinate, middle));

		if (zf_coordinate_compare(coordinate, &value, label) < including)
			low = middle + 1;
		else
			high = middle;
	}
	return including ? high : low;
}

static ZfNumber distance(const ZfCoordinate *coordinate, uint64_t index, const ZfLabel *wanted)
{
	ZfLabel value = zf_coordinate_at(coordinate, index);
	ZfNumber difference = zf_coordinate_measure(coordinate, &value) -
	                      zf_coordinate_measure(coordinate, wanted);

	if (isnan(difference))
		return INFINITY;
	return fabsl(coordinate->is_longitude ? remainderl(difference, 360) : difference);
}

bool zf_coordinate_fail_absent(const ZfCoordinate *coordinate, const ZfLabel *wanted,
                               GError **error)
{
	uint64_t best = 0;

	if (coordinate->texts) {
		zf_set_unknown_name(error, "value", wanted->text, coordinate->texts);
		return false;
	}
	for (uint64_t i = 1; i < coordinate->length; i++)
		best = distance(coordinate, i, wanted) < distance(coordinate, best, wanted) ? i
		                                                                            : best;

	g_autofree char *nearest = zf_coordinate_format(coordinate, best),
	                *first = zf_coordinate_format(coordinate, 0),
	                *last = zf_coordinate_format(coordinate, coordinate->length - 1);
	const char *unit = coordinate->time.has_dates ? NULL : coordinate->time.name;

	return zf_fail(
	        error, USAGE,
	        "this selects nothing; the coordinate runs from %s to %s%s%s, and the nearest value is %s",
	        first, last, unit ? " " : "", unit ? unit : "", nearest);
}
