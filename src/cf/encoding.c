#include "zarrfs/cf/encoding.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

bool zf_marks_have(const ZfMarks *marks, ZfNumber number)
{
	for (size_t i = 0; i < marks->count; i++)
		if (number == marks->values[i])
			return true;
	return false;
}

bool zf_marks_add(ZfMarks *marks, ZfNumber number)
{
	if (isnan(number) || zf_marks_have(marks, number))
		return true;
	if (marks->count == ZF_MOST_MARKS)
		return false;
	marks->values[marks->count++] = number;
	return true;
}

ZfInstant zf_common_divisor(ZfInstant a, ZfInstant b)
{
	for (ZfInstant rest; b != 0; a = b, b = rest)
		rest = a % b;
	return a < 0 ? -a : a;
}

void zf_rescaling_append(ZfRescaling *time, ZfInstant multiply, ZfInstant add, ZfInstant divide)
{
	multiply *= MAX(time->multiply, 1);

	ZfInstant common = zf_common_divisor(zf_common_divisor(multiply, add), divide);

	time->multiply = multiply / common;
	time->add = add / common;
	time->divide = divide / common;
}

bool zf_rescaling_changes(const ZfRescaling *time)
{
	return time->multiply > 1 || time->add != 0 || time->divide > 1 || time->months;
}

/* Times and booleans are stored as integers already. */
static bool has_same_bits(const ZfEncoding *encoding)
{
	ZfType from = encoding->from, to = encoding->to;

	return from.size == to.size && !zf_rescaling_changes(&encoding->time) &&
	       (from.kind == to.kind ||
	        (to.kind == ZF_INT && (from.kind == ZF_BOOL || zf_type_is_time(from))));
}

static bool widens_halves(const ZfEncoding *encoding)
{
	return encoding->from.kind == ZF_FLOAT && encoding->from.size == 2 &&
	       encoding->to.size == 4 && !zf_rescaling_changes(&encoding->time);
}

static bool swaps(const ZfEncoding *encoding)
{
	return encoding->to.big_endian && zf_type_word_size(encoding->to) > 1;
}

const ZfTimeUnit *zf_count_numpy_time(ZfEncoding *encoding)
{
	const char *symbol = encoding->from.unit;
	const ZfTimeUnit *unit = zf_find_numpy_unit(symbol);
	int64_t count = encoding->from.multiplier;

	if (zf_is(symbol, "M") || zf_is(symbol, "Y"))
		encoding->time.months = count * (zf_is(symbol, "Y") ? 12 : 1);
	else
		encoding->time.multiply = (ZfInstant)count * (zf_is(symbol, "W") ? 7 : 1);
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

/* A long double holds 64 bits, so whole numbers are rescaled as wider integers. */
static bool rescale_whole(const ZfRescaling *time, ZfNumber *number)
{
	ZfInstant value, divide = MAX(time->divide, 1);

	if (__builtin_mul_overflow((ZfInstant)*number, MAX(time->multiply, 1), &value) ||
	    __builtin_add_overflow(value, time->add + (time->rounds ? divide / 2 : 0), &value) ||
	    (!time->rounds && value % divide != 0))
		return false;
	value = value / divide - (value % divide < 0);
	*number = (ZfNumber)value;
	return (ZfInstant)*number == value;
}

/* A real with a fraction was rounded when it was stored, and goes to the nearest double. */
static bool rescale(const ZfRescaling *time, ZfNumber *number)
{
	if (time->months)
		*number = first_day_of(*number * time->months);
	if (*number == floorl(*number) && fabsl(*number) < 0x1p100L)
		return rescale_whole(time, number);
	*number = *number * (ZfNumber)MAX(time->multiply, 1) + (ZfNumber)time->add;
	if (time->divide > 1)
		*number = floorl(*number / (ZfNumber)time->divide + 0.5L);
	*number = (double)*number;
	return time->divide <= 1 || time->rounds;
}

/* False if it cannot be shown, or would be taken for a gap. */
static bool show_number(const ZfEncoding *encoding, ZfType to, ZfNumber *number)
{
	const ZfMarks *marks = &encoding->marks;

	if (isnan(*number) || zf_marks_have(marks, *number) ||
	    (encoding->has_range && (*number < encoding->least || *number > encoding->most))) {
		if (encoding->unifies_gaps) /* a new fill is put in last, to see it collide */
			*number = encoding->fill_is_new ? NAN : encoding->fill;
		return to.kind == ZF_FLOAT || zf_number_fits(to, *number);
	}
	if (zf_rescaling_changes(&encoding->time) &&
	    (!rescale(&encoding->time, number) ||
	     (encoding->unifies_gaps ? *number == encoding->fill : zf_marks_have(marks, *number))))
		return false;
	return zf_number_fits(to, *number);
}

static bool convert_numbers(const ZfEncoding *encoding, char *out, const char *in, size_t count,
                            GError **error)
{
	ZfType to = { encoding->to.kind, encoding->to.size };

	for (size_t i = 0; i < count; i++) {
		ZfNumber stored = zf_number_load(encoding->from, in + i * encoding->from.size);
		ZfNumber shown = stored;

		if (!show_number(encoding, to, &shown))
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
	} else if (widens_halves(encoding)) {
		for (size_t i = 0; i < count; i++) {
			float single = zf_half_to_float(zf_load_le(in + 2 * i, 2));

			memcpy(out + 4 * i, &single, 4);
		}
	} else {
		return convert_numbers(encoding, out, in, count, error);
	}
	return true;
}

/*
 * One for each type, so that the loops are vectorised. NaN lies in no range. They return whether a
 * value was equal to the fill already.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define DEFINE_UNIFY(Type)                                                                         \
	static bool unify_##Type(void *elements, size_t count, const ZfNumber *range, ZfNumber to, \
	                         const ZfMarks *marks)                                             \
	{                                                                                          \
		typedef Type __attribute__((aligned(1), may_alias)) Unaligned;                     \
		Unaligned *values = elements;                                                      \
		Type fill = (Type)to, least = (Type)range[0], most = (Type)range[1];               \
		int collisions = 0;                                                                \
                                                                                                   \
		for (size_t i = 0; i < count; i++) {                                               \
			collisions |= values[i] == fill;                                           \
			values[i] =                                                                \
			        ((values[i] >= least) & (values[i] <= most)) ? values[i] : fill;   \
		}                                                                                  \
		for (size_t m = 0; m < marks->count; m++) {                                        \
			Type mark = (Type)marks->values[m];                                        \
                                                                                                   \
			for (size_t i = 0; i < count && mark != fill; i++)                         \
				values[i] = values[i] == mark ? fill : values[i];                  \
		}                                                                                  \
		return collisions;                                                                 \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_UNIFY(int8_t)
DEFINE_UNIFY(int16_t)
DEFINE_UNIFY(int32_t)
DEFINE_UNIFY(int64_t)
DEFINE_UNIFY(uint8_t)
DEFINE_UNIFY(uint16_t)
DEFINE_UNIFY(uint32_t)
DEFINE_UNIFY(uint64_t)
DEFINE_UNIFY(float)
DEFINE_UNIFY(double)

/* Numbers that were converted one by one have no marks left, and a time may now equal one. */
static bool unify_gaps(const ZfEncoding *encoding, void *values, size_t count, GError **error)
{
	static typeof(unify_float) *const by_size[][4] = {
		{ unify_int8_t, unify_int16_t, unify_int32_t, unify_int64_t },
		{ unify_uint8_t, unify_uint16_t, unify_uint32_t, unify_uint64_t },
		{ NULL, NULL, unify_float, unify_double },
	};
	ZfType type = encoding->to;
	bool has_marks = has_same_bits(encoding) || widens_halves(encoding);
	ZfNumber range[] = { zf_type_least(type), zf_type_most(type) };

	if (encoding->has_range) {
		range[0] = fmaxl(range[0], encoding->least);
		range[1] = fminl(range[1], encoding->most);
	}

	bool collides = by_size[(type.kind == ZF_UINT) + 2 * (type.kind == ZF_FLOAT)][g_bit_nth_lsf(
	        type.size, -1)](values, count, range, encoding->fill,
	                        has_marks ? &encoding->marks : &(ZfMarks){ 0 });

	return !collides || !encoding->fill_is_new ||
	       zf_fail(error, INVALID,
	               "the data holds %Lg, which would be masked; choose another --nan-fill",
	               encoding->fill);
}

const void *zf_absent_element(const ZfEncoding *encoding, const void *fill)
{
	static const uint64_t nans[] = { [2] = 0x7E00, [4] = 0x7FC00000, [8] = 0x7FF8000000000000 };

	return encoding->absent_is_nan ? &nans[encoding->from.size] : fill;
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
