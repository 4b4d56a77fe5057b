#include "zarrfs/cf/values/masking.h"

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

bool zf_is_valid(const ZfValidRange *range, ZfNumber number)
{
	return !isnan(number) &&
	       (!range->is_bounded || (number >= range->least && number <= range->most)) &&
	       !(range->has_hole && number > range->hole_after && number < range->hole_before);
}

/* memcpy() uses the widest vectors too. ThreadSanitizer is not yet up when a clone is chosen. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

/*
 * One for each type, so that the loops are vectorised. NaN lies in no range. The first loop is all
 * that most arrays need.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define DEFINE_COPY(Type)                                                                          \
	static Type as_##Type(uint64_t bits)                                                       \
	{                                                                                          \
		return (union {                                                                    \
			       uint64_t bits;                                                      \
			       Type value;                                                         \
		       }){ bits }                                                                  \
		        .value;                                                                    \
	}                                                                                          \
                                                                                                   \
	WIDE_VECTORS static void copy_##Type(const ZfMasking *masking, void *to, const void *from, \
	                                     size_t size)                                          \
	{                                                                                          \
		typedef Type __attribute__((aligned(1), may_alias)) Unaligned;                     \
		const Unaligned *in = from;                                                        \
		Unaligned *out = to;                                                               \
		size_t count = size / sizeof(Type);                                                \
		Type fill = as_##Type(masking->fill), mark = as_##Type(masking->marks[0]);         \
		Type least = as_##Type(masking->least), most = as_##Type(masking->most);           \
		Type after = as_##Type(masking->hole_after),                                       \
		     before = as_##Type(masking->hole_before);                                     \
                                                                                                   \
		for (size_t i = 0; i < count; i++) {                                               \
			Type value = in[i];                                                        \
                                                                                                   \
			out[i] = ((value >= least) & (value <= most) & (value != mark)) ? value    \
			                                                                : fill;    \
		}                                                                                  \
		for (size_t m = 1; m < masking->mark_count; m++) {                                 \
			mark = as_##Type(masking->marks[m]);                                       \
			for (size_t i = 0; i < count; i++)                                         \
				out[i] = out[i] == mark ? fill : out[i];                           \
		}                                                                                  \
		if (after < before)                                                                \
			for (size_t i = 0; i < count; i++)                                         \
				out[i] = ((out[i] > after) & (out[i] < before)) ? fill : out[i];   \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_COPY(int8_t)
DEFINE_COPY(int16_t)
DEFINE_COPY(int32_t)
DEFINE_COPY(int64_t)
DEFINE_COPY(uint8_t)
DEFINE_COPY(uint16_t)
DEFINE_COPY(uint32_t)
DEFINE_COPY(uint64_t)
DEFINE_COPY(float)
DEFINE_COPY(double)

static uint64_t bits_of(ZfType type, ZfNumber number)
{
	uint64_t bits = 0;

	zf_number_store(type, number, &bits);
	return bits;
}

void zf_masking_init(ZfMasking *masking, ZfType type, const ZfMarks *marks,
                     const ZfValidRange *range, ZfNumber fill)
{
	static typeof(copy_float) *const by_size[][4] = {
		{ copy_int8_t, copy_int16_t, copy_int32_t, copy_int64_t },
		{ copy_uint8_t, copy_uint16_t, copy_uint32_t, copy_uint64_t },
		{ NULL, NULL, copy_float, copy_double },
	};
	ZfNumber least = zf_type_least(type), most = zf_type_most(type);

	type.big_endian = false;
	masking->copy = by_size[(type.kind == ZF_UINT) + 2 * (type.kind == ZF_FLOAT)]
	                       [g_bit_nth_lsf(type.size, -1)];
	masking->fill = bits_of(type, fill);
	masking->least = bits_of(type, range->is_bounded ? fmaxl(least, range->least) : least);
	masking->most = bits_of(type, range->is_bounded ? fminl(most, range->most) : most);
	masking->hole_after = range->has_hole ? bits_of(type, range->hole_after) : 0;
	masking->hole_before = range->has_hole ? bits_of(type, range->hole_before) : 0;
	masking->marks[0] = masking->fill;
	masking->mark_count = 0;
	for (size_t i = 0; i < marks->count; i++)
		if (marks->values[i] != fill)
			masking->marks[masking->mark_count++] = bits_of(type, marks->values[i]);
	masking->mark_count = MAX(masking->mark_count, 1);
}

void zf_mask(const void *masking, void *to, const void *from, size_t size)
{
	((const ZfMasking *)masking)->copy(masking, to, from, size);
}
