/* Reads pcodec's bits, from the least significant. */
#pragma once

#include "zarrfs/base/util.h"

/* The zeros that must follow the data, so that a batch can be read before its end is checked. */
#define ZF_PCO_PADDING (16 * ZF_KIB)

typedef struct {
	const uint8_t *data;
	uint64_t at, end; /* in bits */
} ZfBits;

#define ZF_BITS_AT_ONCE 56

/* At least that many from a position on. */
static inline uint64_t zf_bits_peek(const uint8_t *data, uint64_t at)
{
	return zf_load_le(data + at / 8, sizeof(uint64_t)) >> at % 8;
}

static inline uint64_t zf_low_bits(unsigned count)
{
	return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline bool zf_bits_are_left(const ZfBits *bits)
{
	return bits->at <= bits->end;
}

/* Up to 64. Past the end it gives zeros, and stays there. */
static inline uint64_t zf_bits_read(ZfBits *bits, unsigned count)
{
	if (!zf_bits_are_left(bits))
		return 0;

	uint64_t value = (zf_bits_peek(bits->data, bits->at) & UINT32_MAX) |
	                 zf_bits_peek(bits->data, bits->at + 32) << 32;

	bits->at += count;
	return value & zf_low_bits(count);
}

/* False unless zeros fill the rest of the byte. */
static inline bool zf_bits_align(ZfBits *bits)
{
	return zf_bits_read(bits, -bits->at % 8) == 0 && zf_bits_are_left(bits);
}
