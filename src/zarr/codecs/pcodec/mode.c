/* The functions that take a size are inlined for each, so that their loops are vectorised. */
#include "zarrfs/zarr/codecs/pcodec/mode.h"

#include <math.h>

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint64_t sign_bit(size_t size)
{
	return UINT64_C(1) << (8 * size - 1);
}

/* With the bit that is not stored. */
SPECIALISED unsigned precision_of(size_t size)
{
	return size == 2 ? 11 : size == 4 ? 24 : 53;
}

/* All ones if the sign bit is set, and otherwise none. */
SPECIALISED uint64_t spread_sign(uint64_t bits, size_t size)
{
	return -(bits >> (8 * size - 1) & 1);
}

/* Latents are in the order of the numbers. */
SPECIALISED uint64_t real_from_latent(uint64_t latent, size_t size)
{
	return latent ^ (~spread_sign(latent, size) | sign_bit(size));
}

SPECIALISED uint64_t latent_from_real(uint64_t bits, size_t size)
{
	return bits ^ (spread_sign(bits, size) | sign_bit(size));
}

typedef union {
	uint64_t bits;
	double as_double;
	float as_float;
} Real;

static uint64_t half_from(ZfNumber number)
{
	uint64_t bits = 0;

	zf_number_store(ZF_TYPE(FLOAT, 2), number, &bits);
	return bits;
}

SPECIALISED uint64_t real_from_integer(uint64_t integer, size_t size)
{
	Real real = { 0 };

	if (size == 2)
		return half_from(integer);
	if (size == 4)
		real.as_float = (float)(int32_t)integer;
	else
		real.as_double = (double)(int64_t)integer;
	return real.bits;
}

/* A NaN stays the same NaN, and becomes quiet. */
SPECIALISED uint64_t multiply(uint64_t one, uint64_t other, size_t size)
{
	Real real = { one }, factor = { other };

	if (size == 2)
		return isnan(zf_half_to_float(one))
		               ? one | 0x200
		               : half_from(zf_half_to_float(one) * zf_half_to_float(other));
	if (size == 4)
		real.as_float *= factor.as_float;
	else
		real.as_double *= factor.as_double;
	return real.bits;
}

/* Past the integers that a real holds exactly, the latent counts the reals that follow. */
SPECIALISED uint64_t multiple_of(uint64_t latent, uint64_t base, size_t size)
{
	uint64_t is_negative = ~spread_sign(latent, size), exact = UINT64_C(1)
	                                                           << precision_of(size);
	uint64_t magnitude = (latent ^ is_negative) & (sign_bit(size) - 1);
	uint64_t bits = magnitude < exact ? real_from_integer(magnitude, size)
	                                  : real_from_integer(exact, size) + (magnitude - exact);

	return multiply(bits ^ (is_negative & sign_bit(size)), base, size);
}

SPECIALISED bool join(const ZfPcoMode *mode, uint64_t *restrict first,
                      const uint64_t *restrict second, size_t count, size_t size)
{
	uint64_t parameter = mode->parameter, base = real_from_latent(parameter, size);

	if (mode->kind == ZF_PCO_INT_MULT)
		for (size_t i = 0; i < count; i++)
			first[i] = first[i] * parameter + second[i];
	if (mode->kind == ZF_PCO_FLOAT_MULT)
		for (size_t i = 0; i < count; i++)
			first[i] = latent_from_real(multiple_of(first[i], base, size), size) +
			           second[i] + sign_bit(size);
	if (mode->kind == ZF_PCO_FLOAT_QUANT)
		for (size_t i = 0; i < count; i++) {
			uint64_t high = first[i] << parameter;

			first[i] =
			        high + (high & sign_bit(size) ? second[i]
			                                      : zf_low_bits(parameter) - second[i]);
		}
	if (mode->kind == ZF_PCO_DICT)
		for (size_t i = 0; i < count; i++) {
			if ((uint32_t)first[i] >= parameter)
				return false;
			first[i] = zf_load_le(mode->dictionary + (uint32_t)first[i] * size, size);
		}
	return true;
}

SPECIALISED bool join_and_store(const ZfPcoMode *mode, uint64_t *restrict first,
                                const uint64_t *second, size_t count, char *restrict out,
                                size_t size)
{
	uint64_t always = mode->type.kind == ZF_UINT ? 0 : sign_bit(size);
	uint64_t if_negative = mode->type.kind == ZF_FLOAT ? UINT64_MAX : 0;

	if (!join(mode, first, second, count, size))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t bits = first[i] ^ (always | (if_negative & ~spread_sign(first[i], size)));

		if (size == sizeof(uint32_t))
			memcpy(out + i * size, &(uint32_t){ bits }, sizeof(uint32_t));
		else
			memcpy(out + i * size, &bits, size);
	}
	return true;
}

bool zf_pco_join(const ZfPcoMode *mode, uint64_t *first, const uint64_t *second, size_t count,
                 char *out)
{
	switch (mode->type.size) {
	case 1:
		return join_and_store(mode, first, second, count, out, 1);
	case 2:
		return join_and_store(mode, first, second, count, out, 2);
	case 4:
		return join_and_store(mode, first, second, count, out, 4);
	default:
		return join_and_store(mode, first, second, count, out, 8);
	}
}

static bool read_dictionary(ZfPcoMode *mode, ZfBits *bits)
{
	mode->parameter = zf_bits_read(bits, 25);
	if (!zf_bits_align(bits))
		return false;
	mode->dictionary = bits->data + bits->at / 8;
	bits->at += 8 * mode->parameter * mode->type.size;
	return zf_bits_are_left(bits);
}

bool zf_pco_read_mode(ZfPcoMode *mode, ZfBits *bits)
{
	size_t size = mode->type.size;
	bool is_real = mode->type.kind == ZF_FLOAT;

	mode->kind = zf_bits_read(bits, 4);
	if (mode->kind == ZF_PCO_CLASSIC || mode->kind == ZF_PCO_DICT)
		return mode->kind == ZF_PCO_CLASSIC || read_dictionary(mode, bits);
	mode->parameter = zf_bits_read(bits, mode->kind == ZF_PCO_FLOAT_QUANT ? 8 : 8 * size);
	if (mode->kind == ZF_PCO_FLOAT_QUANT)
		return is_real && mode->parameter > 0 && mode->parameter < precision_of(size);
	if (mode->kind == ZF_PCO_FLOAT_MULT && is_real) {
		ZfNumber base = zf_number_load(
		        mode->type, &(uint64_t){ real_from_latent(mode->parameter, size) });

		return isfinite(base) && base != 0;
	}
	return mode->kind == ZF_PCO_INT_MULT && !is_real && mode->parameter > 0;
}
