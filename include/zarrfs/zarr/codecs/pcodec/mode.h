/* How pcodec joins one or two latents into each number. */
#pragma once

#include "zarrfs/array/type.h"
#include "zarrfs/zarr/codecs/pcodec/bits.h"

typedef struct {
	enum {
		ZF_PCO_CLASSIC,
		ZF_PCO_INT_MULT,
		ZF_PCO_FLOAT_MULT,
		ZF_PCO_FLOAT_QUANT,
		ZF_PCO_DICT,
	} kind;
	ZfType type;
	uint64_t parameter; /* the multiplier as a latent, the bits cut off, or the entries */
	const uint8_t *dictionary; /* within the data */
} ZfPcoMode;

/* The caller has set the type. False for corrupt data. */
bool zf_pco_read_mode(ZfPcoMode *mode, ZfBits *bits);

/* Writes `count` numbers, and uses `first` as scratch space. False for corrupt data. */
bool zf_pco_join(const ZfPcoMode *mode, uint64_t *first, const uint64_t *second, size_t count,
                 char *out);
