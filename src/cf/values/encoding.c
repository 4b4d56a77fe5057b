#include "zarrfs/cf/values/encoding.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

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

static bool widens_unsigned_shorts(const ZfEncoding *encoding)
{
	return encoding->from.kind == ZF_UINT && encoding->from.size == 2 &&
	       encoding->to.kind == ZF_INT && encoding->to.size == 4 &&
	       !zf_rescaling_changes(&encoding->time);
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

/* False if it cannot be shown, or would be taken for a gap. */
static bool show_number(const ZfEncoding *encoding, ZfType to, ZfNumber *number)
{
	const ZfMarks *marks = &encoding->marks;

	if (!zf_is_valid(&encoding->range, *number) || zf_marks_have(marks, *number)) {
		if (encoding->unifies_gaps) /* a new fill is put in last, to see it collide */
			*number = encoding->fill_is_new ? NAN : encoding->fill;
		return to.kind == ZF_FLOAT || zf_number_fits(to, *number);
	}
	if (zf_rescaling_changes(&encoding->time) &&
	    (!zf_rescale(&encoding->time, number) ||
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
	} else if (widens_unsigned_shorts(encoding)) {
		widen_unsigned_shorts(out, in, count);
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
