#include "zarrfs/cf/values/encoding.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define BATCH 1024 /* elements, which stay in the processor's cache */

/* A real takes a new fill last, in check_fill_is_free(). An integer has no NaN until then. */
static bool has_new_integer_fill(const ZfEncoding *encoding)
{
	return encoding->fill_is_new && encoding->to.kind != ZF_FLOAT;
}

static bool keeps_numbers(const ZfEncoding *encoding)
{
	return !zf_rescaling_changes(&encoding->time) && !encoding->unpacks &&
	       encoding->to_units.unit == 0 && !has_new_integer_fill(encoding);
}

/* Times and booleans are stored as integers already. */
static bool has_same_bits(const ZfEncoding *encoding)
{
	ZfType from = encoding->from, to = encoding->to;

	return from.size == to.size && keeps_numbers(encoding) &&
	       (from.kind == to.kind ||
	        (to.kind == ZF_INT && (from.kind == ZF_BOOL || zf_type_is_time(from))));
}

static bool widens_halves(const ZfEncoding *encoding)
{
	return encoding->from.kind == ZF_FLOAT && encoding->from.size == 2 &&
	       encoding->to.size == 4 && keeps_numbers(encoding);
}

static bool widens_unsigned_shorts(const ZfEncoding *encoding)
{
	return encoding->from.kind == ZF_UINT && encoding->from.size == 2 &&
	       encoding->to.kind == ZF_INT && encoding->to.size == 4 && keeps_numbers(encoding);
}

static void widen_unsigned_shorts(char *restrict out, const char *restrict in, size_t count)
{
	typedef uint16_t __attribute__((aligned(1), may_alias)) Short;
	typedef int32_t __attribute__((aligned(1), may_alias)) Int;

	for (size_t i = 0; i < count; i++)
		((Int *)out)[i] = ((const Short *)in)[i];
}

static bool swaps(const ZfEncoding *encoding)
{
	return encoding->to.big_endian && zf_type_word_size(encoding->to) > 1;
}

/* Four bytes a character always suffice, and the UTF-8 never overtakes the UTF-32 it replaces. */
static bool to_utf8(char *out, const char *in, size_t size, GError **error)
{
	size_t written = 0;

	for (size_t at = 0; at < size; at += 4) {
		gunichar character = zf_load_le(in + at, 4);

		if (!g_unichar_validate(character))
			return zf_fail(error, INVALID,
			               "a string holds something other than Unicode");
		written += g_unichar_to_utf8(character, out + written);
	}
	memset(out + written, 0, size - written);
	return true;
}

/* Only a time has gaps that no mark states. One more of them is libnetcdf's fill for an int64. */
static bool is_gap(const ZfEncoding *encoding, ZfNumber number)
{
	if (encoding->from_units.unit > 0)
		return zf_is_gap(&encoding->marks, &encoding->range, number) ||
		       number == ZF_NOT_A_TIME + 2;
	return !zf_is_valid(&encoding->range, number) || zf_marks_have(&encoding->marks, number);
}

/* For a number that is no gap. False if it cannot be rescaled. */
static bool unpack(const ZfEncoding *encoding, ZfNumber *number)
{
	if (zf_rescaling_changes(&encoding->time) && !zf_rescale(&encoding->time, number))
		return false;
	if (encoding->unpacks)
		*number = (double)*number * encoding->packing.scale + encoding->packing.offset;
	return true;
}

/* NaN for a number that is no time. */
static ZfNumber nanoseconds_from(const ZfEncoding *encoding, ZfNumber unpacked, ZfInstant origin)
{
	ZfType type = encoding->from;
	double precision = encoding->unpacks || (type.kind == ZF_FLOAT && type.size == 8)
	                           ? 2 * DBL_EPSILON
	                   : type.kind == ZF_FLOAT ? FLT_EPSILON
	                                           : 0;
	ZfInstant instant;

	return zf_time_units_read(&encoding->from_units, unpacked, precision, &instant)
	               ? (ZfNumber)(instant - origin)
	               : NAN;
}

ZfNumber zf_encoding_read(const ZfEncoding *encoding, const void *element, ZfInstant origin)
{
	ZfNumber number = zf_number_load(encoding->from, element);

	if (is_gap(encoding, number) || !unpack(encoding, &number))
		return NAN;
	return encoding->from_units.unit > 0 ? nanoseconds_from(encoding, number, origin) : number;
}

/* A time that was stored with a fraction of its unit goes to the nearest that the new type has. */
static ZfNumber count_anew(const ZfEncoding *encoding, ZfNumber unpacked)
{
	const ZfTimeUnits *units = &encoding->to_units;
	ZfNumber count = nanoseconds_from(encoding, unpacked, units->epoch) / units->unit;

	return encoding->to.kind == ZF_FLOAT ? (double)count : roundl(count);
}

static bool passes_for_gap(const ZfEncoding *encoding, ZfNumber shown)
{
	if (!zf_rescaling_changes(&encoding->time) && !has_new_integer_fill(encoding))
		return false;
	return encoding->unifies_gaps ? shown == encoding->fill
	                              : zf_marks_have(&encoding->marks, shown);
}

static bool show_gap(const ZfEncoding *encoding, ZfType to, ZfNumber *number)
{
	if (encoding->unifies_gaps)
		*number = to.kind == ZF_FLOAT ? NAN : encoding->fill;
	return to.kind == ZF_FLOAT || zf_number_fits(to, *number);
}

/* False if it cannot be shown, or would be taken for a gap. */
static bool show_number(const ZfEncoding *encoding, ZfType to, ZfNumber *number)
{
	if (is_gap(encoding, *number))
		return show_gap(encoding, to, number);
	if (!unpack(encoding, number))
		return false;
	if (encoding->to_units.unit > 0)
		*number = count_anew(encoding, *number);
	return isnan(*number) ? show_gap(encoding, to, number)
	                      : zf_number_fits(to, *number) && !passes_for_gap(encoding, *number);
}

static bool convert_numbers(const ZfEncoding *encoding, char *out, const char *in, size_t count,
                            GError **error)
{
	ZfType to = { encoding->to.kind, encoding->to.size };

	for (size_t i = 0; i < count; i++) {
		ZfNumber stored = zf_number_load(encoding->from, in + i * encoding->from.size);
		ZfNumber shown = stored;

		if (!show_number(encoding, to, &shown))
			return zf_fail(
			        error, UNSUPPORTED,
			        "the stored value %.21Lg cannot be shown exactly%s", stored,
			        encoding->unpacks && to.kind != ZF_FLOAT
			                ? ", since it is packed, and the stores that set the type were not"
			                : "");
		zf_number_store(to, shown, out + i * to.size);
	}
	return true;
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

static void unpack_batch(const ZfEncoding *encoding, char *out, const char *in, size_t count)
{
	const ZfValidRange *range = &encoding->range;
	double values[BATCH], least = (double)range->least, most = (double)range->most,
	                      after = (double)range->hole_after,
	                      before = (double)range->hole_before;
	float narrow[BATCH];

	widen_for(encoding->from)(values, in, count);
	for (size_t m = 0; m < encoding->marks.count; m++) {
		double mark = (double)encoding->marks.values[m];

		for (size_t i = 0; i < count; i++)
			values[i] = values[i] == mark ? NAN : values[i];
	}
	for (size_t i = 0; range->is_bounded && i < count; i++)
		values[i] = values[i] < least || values[i] > most ? NAN : values[i];
	for (size_t i = 0; range->has_hole && i < count; i++)
		values[i] = values[i] > after && values[i] < before ? NAN : values[i];
	for (size_t i = 0; encoding->unpacks && i < count; i++)
		values[i] = values[i] * encoding->packing.scale + encoding->packing.offset;
	for (size_t i = 0; encoding->to.size == sizeof(float) && i < count; i++)
		narrow[i] = (float)values[i];
	memcpy(out, encoding->to.size == sizeof(float) ? (void *)narrow : values,
	       count * encoding->to.size);
}

/* Whether a batch gives the right reals, with NaN for gaps. A float holds 16 bits. */
static bool can_unpack_batches(const ZfEncoding *encoding)
{
	ZfType from = encoding->from, to = encoding->to;

	return to.kind == ZF_FLOAT && encoding->unifies_gaps && widen_for(from) &&
	       !zf_rescaling_changes(&encoding->time) && encoding->to_units.unit == 0 &&
	       (to.size == sizeof(double) || from.size <= 2 || encoding->rounds);
}

static bool convert(const ZfEncoding *encoding, char *out, const char *in, size_t count,
                    GError **error)
{
	size_t size = encoding->from.size;

	if (has_same_bits(encoding)) {
		if (out != in)
			memcpy(out, in, count * size);
	} else if (encoding->to.kind == ZF_STRING) { /* views take them from `strings` */
		return zf_fail(error, UNSUPPORTED, "joined strings are not read from their chunks");
	} else if (encoding->from.kind == encoding->to.kind && !zf_type_is_number(encoding->to)) {
		for (size_t i = 0; i < count; i++) /* text, which gets longer */
			memset(mempcpy(out + i * encoding->to.size, in + i * size, size), 0,
			       encoding->to.size - size);
	} else if (encoding->from.kind == ZF_UNICODE) {
		for (size_t i = 0; i < count; i++)
			if (!to_utf8(out + i * size, in + i * size, size, error))
				return false;
	} else if (widens_halves(encoding)) {
		for (size_t i = 0; i < count; i++) {
			float single = zf_half_to_float(zf_load_le(in + 2 * i, 2));

			memcpy(out + 4 * i, &single, 4);
		}
	} else if (widens_unsigned_shorts(encoding)) {
		widen_unsigned_shorts(out, in, count);
	} else if (can_unpack_batches(encoding)) {
		for (size_t i = 0; i < count; i += BATCH)
			unpack_batch(encoding, out + i * encoding->to.size, in + i * size,
			             MIN(count - i, BATCH));
	} else {
		return convert_numbers(encoding, out, in, count, error);
	}
	return true;
}

static bool check_fill_is_free(const ZfEncoding *encoding, const char *values, size_t count,
                               GError **error)
{
	float single = (float)encoding->fill;
	double fill = (double)encoding->fill;
	typedef float __attribute__((aligned(1), may_alias)) Single;
	typedef double __attribute__((aligned(1), may_alias)) Double;
	int64_t found = 0;

	if (encoding->to.size == sizeof single)
		for (size_t i = 0; i < count; i++)
			found += ((const Single *)values)[i] == single;
	else
		for (size_t i = 0; i < count; i++)
			found += ((const Double *)values)[i] == fill;
	return found == 0 ||
	       zf_fail(error, INVALID,
	               "the data holds %Lg, which would be masked; choose another --nan-fill",
	               encoding->fill);
}

/* Numbers that were converted one by one have only NaN left, and a time may now equal a mark. */
static bool unify_gaps(const ZfEncoding *encoding, void *values, size_t count, GError **error)
{
	bool is_as_stored = has_same_bits(encoding) || widens_halves(encoding) ||
	                    widens_unsigned_shorts(encoding);
	ZfMasking masking;

	if (!is_as_stored && (encoding->to.kind != ZF_FLOAT || isnan(encoding->fill)))
		return true;
	if (encoding->fill_is_new && !check_fill_is_free(encoding, values, count, error))
		return false;
	zf_masking_init(&masking, encoding->to, is_as_stored ? &encoding->marks : &(ZfMarks){ 0 },
	                is_as_stored ? &encoding->range : &(ZfValidRange){ 0 }, encoding->fill);
	zf_mask(&masking, values, values, count * encoding->to.size);
	return true;
}

bool zf_encoding_only_masks(const ZfEncoding *encoding, ZfMasking *masking)
{
	if (!encoding->unifies_gaps || encoding->fill_is_new || !has_same_bits(encoding) ||
	    swaps(encoding))
		return false;
	zf_masking_init(masking, encoding->to, &encoding->marks, &encoding->range, encoding->fill);
	return true;
}

bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error)
{
	if (!convert(encoding, out, in, count, error))
		return false;
	if (encoding->unifies_gaps && !unify_gaps(encoding, out, count, error))
		return false;
	if (swaps(encoding))
		zf_swap_words(out, out, count * encoding->to.size, zf_type_word_size(encoding->to));
	return true;
}
