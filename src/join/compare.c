#include "zarrfs/join/compare.h"

#include <float.h>
#include <math.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"

#define ROUNDINGS 2 /* that computing a coordinate may have taken, in units of its last place */
#define SHARE_OF_STEP 100 /* of which no rounding explains more than one part */
#define REFORM (-152384.0L * ZF_NANOSECONDS_PER_DAY) /* 1582-10-15, as dates are counted here */
#define MOST_COMPARED (16 * ZF_MIB)                  /* values that are loaded at once */
#define SMALL ZF_MIB             /* values, as many as a global map at a quarter of a degree has */
#define MOST_IN_BOX (4 * ZF_MIB) /* values */
#define AHEAD (32 * ZF_MIB)      /* bytes that are loaded before their turn */
#define BOXES 3

ZfContents *zf_contents_load(const ZfJoinInput *input, const ZfArray *part, const ZfValues *values,
                             GError **error)
{
	g_autoptr(ZfContents) contents = g_new(ZfContents, 1);
	ZfType *type = &contents->encoding.from;

	*contents = (ZfContents){
		.input = input, .count = zf_array_size(part), .least = NAN, .most = NAN
	};
	zf_input_encoding(input, &contents->encoding);
	if (contents->count > MOST_COMPARED)
		return zf_fail_null(error, UNSUPPORTED,
		                    "%s is too long to be compared: the limit is %u values",
		                    part->name, (unsigned)MOST_COMPARED);
	if (zf_type_is_text(part->type)) {
		contents->texts = zf_load_texts(values, part, error);
		for (guint i = 0; contents->texts && i < contents->texts->len; i++)
			g_strstrip(contents->texts->pdata[i]);
		return contents->texts ? g_steal_pointer(&contents) : NULL;
	}
	if (type->kind == ZF_COMPLEX) {
		*type = ZF_TYPE(FLOAT, type->size / 2);
		contents->count *= 2;
	}
	if (contents->count > 0)
		contents->elements = zf_load_unchanged(values, part, error);
	return contents->count == 0 || contents->elements ? g_steal_pointer(&contents) : NULL;
}

void zf_contents_free(void *data)
{
	ZfContents *contents = data;

	g_clear_pointer(&contents->texts, g_ptr_array_unref);
	g_free(contents->elements);
	g_free(contents);
}

static ZfInstant origin_of(const ZfTimeUnits *units)
{
	return units->has_dates ? zf_midnight_of((ZfDate){ 2000, 1, 1 }, units->calendar) : 0;
}

ZfNumber zf_contents_number(const ZfContents *contents, uint64_t index)
{
	const ZfEncoding *encoding = &contents->encoding;

	return zf_encoding_read(encoding, contents->elements + index * encoding->from.size,
	                        origin_of(&encoding->from_units));
}

bool zf_contents_date(const ZfContents *contents, uint64_t index, ZfInstant *date)
{
	const ZfTimeUnits *units = &contents->encoding.from_units;
	ZfNumber number = units->has_dates ? zf_contents_number(contents, index) : NAN;

	*date = isnan(number) ? 0 : (ZfInstant)number + origin_of(units);
	return !isnan(number);
}

char *zf_contents_format(const ZfContents *contents, uint64_t index)
{
	if (contents->texts)
		return g_strdup(contents->texts->pdata[index]);

	const ZfTimeUnits *units = &contents->encoding.from_units;
	ZfNumber number = zf_contents_number(contents, index);

	if (units->has_dates && !isnan(number))
		return zf_format_instant((ZfInstant)number + origin_of(units), units->calendar);
	number /= MAX(units->unit, 1);
	return g_strdup_printf("%.*Lg", number == floorl(number) ? LDBL_DIG + 2 : DBL_DIG, number);
}

/* What the input's type would make of a number. */
static ZfNumber as_stored_in(const ZfContents *contents, ZfNumber number)
{
	ZfType type = contents->encoding.from;
	uint64_t element;

	if (type.kind != ZF_FLOAT || contents->encoding.unpacks)
		return number;
	zf_number_store(type, number, &element);
	return zf_number_load(type, &element);
}

static ZfNumber distance_to_neighbour(const ZfContents *axis, uint64_t i)
{
	ZfNumber own = zf_contents_number(axis, i);

	return fminl(i > 0 ? fabsl(own - zf_contents_number(axis, i - 1)) : INFINITY,
	             i + 1 < axis->count ? fabsl(own - zf_contents_number(axis, i + 1)) : INFINITY);
}

/* An axis is computed from its ends, so a value near 0 is off by as much as those are. */
static ZfNumber error_of_coordinate(const ZfContents *contents, uint64_t i)
{
	const ZfEncoding *encoding = &contents->encoding;
	ZfType type = encoding->from;
	ZfNumber relative = ROUNDINGS * (type.size == sizeof(double) ? DBL_EPSILON : FLT_EPSILON);
	ZfNumber own = fabsl(zf_contents_number(contents, i));

	if (type.kind != ZF_FLOAT)
		return encoding->unpacks ? fabs(encoding->packing.scale) / 2 : 0;
	if (!zf_array_is_axis(contents->input->array))
		return relative * own;

	ZfNumber ends = fmaxl(fabsl(zf_contents_number(contents, 0)),
	                      fabsl(zf_contents_number(contents, contents->count - 1)));

	/* numpy.arange multiplies the error of its step. In floats that would excuse a shift. */
	if (type.size == sizeof(double))
		relative *= contents->count;
	return fminl(relative * fmaxl(own, ends),
	             distance_to_neighbour(contents, i) / SHARE_OF_STEP);
}

bool zf_contents_match(const ZfContents *one, uint64_t i, const ZfContents *other, uint64_t j)
{
	if (one->texts && other->texts)
		return zf_is(one->texts->pdata[i], other->texts->pdata[j]);
	if (one->texts || other->texts) {
		g_autofree char *first = zf_contents_format(one, i),
		                *second = zf_contents_format(other, j);

		return zf_is(first, second);
	}

	ZfNumber a = zf_contents_number(one, i), b = zf_contents_number(other, j);

	if (a == b || !isfinite(a) || !isfinite(b) || one->encoding.from_units.unit > 0)
		return a == b || (isnan(a) && isnan(b));
	if (a == as_stored_in(one, b) || b == as_stored_in(other, a))
		return true;

	/* Whole numbers may well count or name something, and then no two are close. */
	return one->input->role->is_coordinate && (a != floorl(a) || b != floorl(b)) &&
	       fabsl(a - b) <= fmaxl(error_of_coordinate(one, i), error_of_coordinate(other, j));
}

static bool are_equal(const ZfContents *one, const ZfContents *other)
{
	if (one->count != other->count)
		return false;
	if (one->elements && other->elements &&
	    zf_encodings_agree(&one->encoding, &other->encoding) &&
	    memcmp(one->elements, other->elements, one->count * one->encoding.from.size) == 0)
		return true;
	for (uint64_t i = 0; i < one->count; i++)
		if (!zf_contents_match(one, i, other, i))
			return false;
	return true;
}

static bool begins_before_reform(const ZfContents *contents)
{
	for (uint64_t i = 0; contents->encoding.from_units.has_dates && i < contents->count; i++)
		if (zf_contents_number(contents, i) < REFORM)
			return true;
	return false;
}

/* The standard and the proleptic calendar give the same dates only since the reform. */
bool zf_contents_check_calendars(const ZfContents *one, const ZfContents *other, GError **error)
{
	return one->encoding.from_units.calendar == other->encoding.from_units.calendar ||
	       !(begins_before_reform(one) || begins_before_reform(other)) ||
	       zf_fail_to_join(
	               one->input->store, other->input->store, error,
	               "%s has dates before 1582, in the calendars standard and proleptic_gregorian",
	               one->input->array->name);
}

/* A list of stations may differ in any one place. */
bool zf_is_compared_whole(const ZfJoinInput *input)
{
	return zf_array_is_axis(input->array) ||
	       zf_array_size(input->array) <= (input->array->rank == 1 ? MOST_COMPARED : SMALL);
}

/* The part of `array` that lies where `like` has a chunk, so many halves along each dimension. */
static ZfArray *box_at(const ZfArray *array, const ZfArray *like, uint64_t halves)
{
	ZfArray *part = zf_part_new(array);
	uint64_t room = MOST_IN_BOX;

	for (size_t d = like->rank; d-- > 0;) {
		uint64_t at = (like->shape[d] - 1) * halves / 2, start = at - at % like->chunk[d];
		uint64_t length = MIN(like->chunk[d], like->shape[d] - start),
		         count = MIN(length, room);

		zf_part_narrow(part, d, start + (length - count) * halves / 2, count);
		room /= count;
	}
	return part;
}

static GPtrArray *compared_parts(const ZfJoinInput *input, const ZfJoinInput *first)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);

	if (zf_is_compared_whole(first))
		g_ptr_array_add(parts, zf_part_new(input->array));
	for (uint64_t halves = 0; !zf_is_compared_whole(first) && halves < BOXES; halves++)
		g_ptr_array_add(parts, box_at(input->array, first->array, halves));
	return parts;
}

static guint inputs_ahead(const GPtrArray *inputs)
{
	const ZfArray *array = zf_first_input(inputs)->array;
	uint64_t bytes = zf_is_compared_whole(zf_first_input(inputs))
	                         ? zf_array_size(array) * array->type.size
	                         : BOXES * array->chunk_bytes;

	return CLAMP(AHEAD / MAX(bytes, 1), 2, MAX(inputs->len, 2));
}

static void prefetch_input(const GPtrArray *inputs, guint n, const ZfValues *values)
{
	if (n >= inputs->len)
		return;

	g_autoptr(GPtrArray) parts = compared_parts(inputs->pdata[n], zf_first_input(inputs));

	ZF_EACH (ZfArray, part, parts)
		values->prefetch(values->context, part);
}

void zf_prefetch_compared(const GPtrArray *inputs, const ZfValues *values)
{
	for (guint n = 0; n < inputs_ahead(inputs); n++)
		prefetch_input(inputs, n, values);
}

void zf_prefetch_beyond(const GPtrArray *inputs, guint n, const ZfValues *values)
{
	prefetch_input(inputs, n + inputs_ahead(inputs), values);
}

static GPtrArray *load_compared(const GPtrArray *inputs, guint n, const ZfValues *values,
                                GError **error)
{
	g_autoptr(GPtrArray) parts = compared_parts(inputs->pdata[n], zf_first_input(inputs)),
	                     loaded = g_ptr_array_new_with_free_func(zf_contents_free);

	zf_prefetch_beyond(inputs, n, values);
	ZF_EACH (ZfArray, part, parts) {
		ZfContents *contents = zf_contents_load(inputs->pdata[n], part, values, error);

		if (!contents)
			return NULL;
		g_ptr_array_add(loaded, contents);
	}
	return g_steal_pointer(&loaded);
}

bool zf_find_differing(const GPtrArray *inputs, const ZfValues *values, const ZfJoinInput **other,
                       GError **error)
{
	g_autoptr(GPtrArray) first = load_compared(inputs, 0, values, error);

	*other = NULL;
	for (guint n = 1; first && !*other && n < inputs->len; n++) {
		g_autoptr(GPtrArray) own = load_compared(inputs, n, values, error);

		if (!own || !zf_contents_check_calendars(first->pdata[0], own->pdata[0], error))
			return false;
		for (guint i = 0; !*other && i < own->len; i++)
			if (!are_equal(first->pdata[i], own->pdata[i]))
				*other = inputs->pdata[n];
	}
	return first != NULL;
}
