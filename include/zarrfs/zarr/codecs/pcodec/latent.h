/*
 * One of the streams of unsigned *latents* that pcodec splits its numbers into. Each latent is
 * coded as a bin, by tANS, and an offset within that; and it may be a difference from earlier ones.
 * The words are those of pcodec's docs/format.md. Bits above the latent's width are left undefined.
 */
#pragma once

#include "zarrfs/zarr/codecs/pcodec/bits.h"

#define ZF_PCO_BATCH 256
#define ZF_PCO_MOST_WEIGHTS 32

typedef struct {
	enum { ZF_PCO_NO_DELTA, ZF_PCO_CONSECUTIVE, ZF_PCO_LOOKBACK, ZF_PCO_CONVOLUTION } kind;
	uint64_t state_count; /* of the latents that a page begins with */
	uint64_t window;      /* that a lookback may reach */
	unsigned quantization;
	int64_t bias, weights[ZF_PCO_MOST_WEIGHTS];
} ZfPcoDelta;

/* The owner sets the first two. The others start as zeros. */
typedef struct {
	unsigned width;   /* in bits; 0 if the chunk has no such latent */
	ZfPcoDelta delta; /* lookbacks have only the `state_count` of the latents that they serve */

	unsigned table_log, most_offset_bits, bin_count;
	struct ZfPcoNode *nodes; /* by state */
	unsigned states[4];
	uint64_t *history; /* a ring of the latest latents, or the moments of differences */
	uint64_t ring_mask, produced, given;
	uint64_t batch[ZF_PCO_BATCH];
} ZfPcoLatent;

void zf_pco_latent_clear(ZfPcoLatent *latent);

/* These give false for corrupt data. They read a chunk's bins, and then the start of its page. */
bool zf_pco_read_bins(ZfPcoLatent *latent, ZfBits *bits);
bool zf_pco_start_page(ZfPcoLatent *latent, ZfBits *bits, uint64_t count);

/* Fills `batch`, as far as the page has latents `left`. `lookbacks` is the batch of those. */
bool zf_pco_read_batch(ZfPcoLatent *latent, ZfBits *bits, uint64_t left, const uint64_t *lookbacks);
