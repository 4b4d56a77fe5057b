/* Single values of the types in type.h. */
#include "zarrfs/array/type.h"

#include <float.h>
#include <math.h>

#include "zarrfs/base/util.h"

G_STATIC_ASSERT(LDBL_MANT_DIG >= 64);

static inline __attribute__((always_inline)) void swap_each(char *to, const char *from,
                                                            size_t bytes, size_t size)
{
	for (size_t i = 0; i < bytes; i += size) {
		uint64_t word = zf_load_le(from + i, size);

		word = size == 2   ? __builtin_bswap16(word)
		       : size == 4 ? __builtin_bswap32(word)
		                   : __builtin_bswap64(word);
		memcpy(to + i, &word, size);
	}
}

/* Plain x86-64 has no instruction that shuffles the bytes of a vector. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
void zf_swap_words(void *to, const void *from, size_t bytes, size_t word_size)
{
	if (word_size == 2)
		swap_each(to, from, bytes, 2);
	else if (word_size == 4)
		swap_each(to, from, bytes, 4);
	else if (word_size == 8)
		swap_each(to, from, bytes, 8);
	else if (to != from)
		memcpy(to, from, bytes);
}

float zf_half_to_float(uint16_t half)
{
	union {
		uint32_t bits;
		float value;
	} single = { .bits = (uint32_t)(half & 0x7FFF) << 13 };

	if ((half & 0x7C00) == 0x7C00)
		single.bits |= 0x7F800000;
	else
		single.value *= 0x1p112F; /* the difference in bias; right for subnormals too */
	single.bits |= (uint32_t)(half & 0x8000) << 16;
	return single.value;
}

static uint16_t half_from_double(double value)
{
	uint16_t sign = signbit(value) ? 0x8000 : 0;
	double magnitude = fabs(value);

	if (isnan(value))
		return sign | 0x7E00;
	if (magnitude >= 65520)
		return sign | 0x7C00;

	int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);

	/* The leading bit of the rounded significand carries into the exponent. */
	return sign | (((exponent + 14) << 10) + (int)rint(ldexp(magnitude, 10 - exponent)));
}

typedef union {
	uint64_t bits;
	float single;
	double real;
} Word;

ZfNumber zf_number_load(ZfType type, const void *element)
{
	Word word = { .bits = zf_load_le(element, type.size) };
	unsigned unused = 64 - 8 * type.size;

	if (type.big_endian)
		word.bits = __builtin_bswap64(word.bits) >> unused;
	if (type.kind == ZF_UINT || type.kind == ZF_BOOL)
		return word.bits;
	if (type.kind != ZF_FLOAT)
		return (int64_t)(word.bits << unused) >> unused;
	return type.size == 8   ? word.real
	       : type.size == 4 ? word.single
	                        : zf_half_to_float(word.bits);
}

ZfNumber zf_type_most(ZfType type)
{
	if (type.kind == ZF_FLOAT)
		return INFINITY;
	return UINT64_MAX >> (64 - 8 * type.size + (type.kind != ZF_UINT));
}

ZfNumber zf_type_least(ZfType type)
{
	return type.kind == ZF_UINT ? 0 : -zf_type_most(type) - 1;
}

bool zf_number_store(ZfType type, ZfNumber number, void *element)
{
	Word word = { 0 };

	if (type.kind == ZF_BOOL)
		word.bits = number != 0;
	else if (type.kind == ZF_FLOAT && type.size == 8)
		word.real = (double)number;
	else if (type.kind == ZF_FLOAT && type.size == 4)
		word.single = (float)number;
	else if (type.kind == ZF_FLOAT)
		word.bits = half_from_double((double)number);
	else if (number > zf_type_least(type) - 1 && number < zf_type_most(type) + 1)
		word.bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
	else
		return false;
	if (type.big_endian)
		word.bits = __builtin_bswap64(word.bits << (64 - 8 * type.size));
	memcpy(element, &word, type.size);
	return true;
}

bool zf_number_fits(ZfType type, ZfNumber number)
{
	uint64_t element;

	return zf_number_store(type, number, &element) &&
	       (isnan(number) ? type.kind == ZF_FLOAT : zf_number_load(type, &element) == number);
}

bool zf_number_from_json(const cJSON *node, ZfNumber *number)
{
	int64_t negative;
	uint64_t positive;
	double real;

	if (cJSON_IsBool(node))
		*number = cJSON_IsTrue(node);
	else if (!zf_json_to_double(node, &real))
		return false;
	else if (real > 0 && zf_json_to_uint(node, &positive))
		*number = positive;
	else if (real < 0 && zf_json_to_int(node, &negative))
		*number = negative;
	else
		*number = real;
	return true;
}
