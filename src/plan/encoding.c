#include "zarrfs/plan/encoding.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static bool rescales(const ZfEncoding *encoding)
{
	return encoding->multiply > 1 || encoding->divide > 1 || encoding->months_to_days;
}

/* Times and booleans are stored as integers already. */
static bool has_same_bits(const ZfEncoding *encoding)
{
	ZfType from = encoding->from, to = encoding->to;

	return from.size == to.size && !rescales(encoding) &&
	       (from.kind == to.kind ||
	        (to.kind == ZF_INT && (from.kind == ZF_BOOL || zf_type_is_time(from))));
}

static bool swaps(const ZfEncoding *encoding)
{
	return encoding->to.big_endian && zf_type_word_size(encoding->to) > 1;
}

const ZfTimeUnit *zf_count_numpy_time(ZfEncoding *encoding)
{
	const char *symbol = encoding->from.unit;
	const ZfTimeUnit *unit = zf_find_numpy_unit(symbol);

	encoding->months_to_days = zf_is(symbol, "M") || zf_is(symbol, "Y");
	encoding->multiply = (int64_t)encoding->from.multiplier * (zf_is(symbol, "W")   ? 7
	                                                           : zf_is(symbol, "Y") ? 12
	                                                                                : 1);
	return unit ? unit : zf_find_numpy_unit("D");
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

/* The proleptic Gregorian calendar, counted from March so that leap days come last. */
static ZfNumber first_day_of(ZfNumber months)
{
	ZfNumber year = floorl((months - 2) / 12), month = months - 2 - 12 * year;

	year += 1970;
	return 365 * year + floorl(year / 4) - floorl(year / 100) + floorl(year / 400) +
	       floorl((153 * month + 2) / 5) - 719468;
}

static bool is_mark(const ZfEncoding *encoding, ZfNumber number)
{
	for (size_t i = 0; i < encoding->mark_count; i++)
		if (number == encoding->marks[i])
			return true;
	return isnan(number);
}

static bool rescale(const ZfEncoding *encoding, ZfNumber *number)
{
	if (is_mark(encoding, *number))
		return true;
	if (encoding->divide > 1) {
		if (fmodl(*number, encoding->divide) != 0)
			return false;
		*number /= encoding->divide;
	}
	*number *= MAX(encoding->multiply, 1);
	if (encoding->months_to_days)
		*number = first_day_of(*number);
	return !is_mark(encoding, *number);
}

static bool convert_numbers(const ZfEncoding *encoding, char *out, const char *in, size_t count,
                            GError **error)
{
	ZfType to = { encoding->to.kind, encoding->to.size };

	for (size_t i = 0; i < count; i++) {
		ZfNumber stored = zf_number_load(encoding->from, in + i * encoding->from.size);
		ZfNumber shown = stored;

		if ((rescales(encoding) && !rescale(encoding, &shown)) ||
		    !zf_number_fits(to, shown))
			return zf_fail(error, UNSUPPORTED,
			               "the stored value %.21Lg cannot be shown exactly", stored);
		zf_number_store(to, shown, out + i * to.size);
	}
	return true;
}

static bool convert(const ZfEncoding *encoding, char *out, const char *in, size_t count,
                    GError **error)
{
	size_t size = encoding->from.size;

	if (has_same_bits(encoding)) {
		if (out != in)
			memcpy(out, in, count * size);
	} else if (encoding->from.kind == ZF_UNICODE) {
		for (size_t i = 0; i < count; i++)
			if (!to_utf8(out + i * size, in + i * size, size, error))
				return false;
	} else if (encoding->from.kind == ZF_FLOAT && size == 2 && !rescales(encoding)) {
		for (size_t i = 0; i < count; i++) {
			float single = zf_half_to_float(zf_load_le(in + 2 * i, 2));

			memcpy(out + 4 * i, &single, 4);
		}
	} else {
		return convert_numbers(encoding, out, in, count, error);
	}
	return true;
}

static bool fill_nans(const ZfEncoding *encoding, char *values, size_t count, GError **error)
{
	float single, single_fill = (float)encoding->nan_fill;
	double real;
	bool collides = false;

	for (size_t i = 0; encoding->to.size == 4 && i < count; i++) {
		memcpy(&single, values + 4 * i, 4);
		collides |= single == single_fill;
		memcpy(values + 4 * i, isnan(single) ? &single_fill : &single, 4);
	}
	for (size_t i = 0; encoding->to.size == 8 && i < count; i++) {
		memcpy(&real, values + 8 * i, 8);
		collides |= real == encoding->nan_fill;
		memcpy(values + 8 * i, isnan(real) ? &encoding->nan_fill : &real, 8);
	}
	return !collides || !encoding->nan_fill_is_new ||
	       zf_fail(error, INVALID,
	               "the data holds %g, which would be masked; choose another --nan-fill",
	               encoding->nan_fill);
}

bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error)
{
	if (!convert(encoding, out, in, count, error))
		return false;
	if (encoding->fills_nan && !fill_nans(encoding, out, count, error))
		return false;
	if (swaps(encoding))
		zf_swap_words(out, out, count * encoding->to.size, zf_type_word_size(encoding->to));
	return true;
}
