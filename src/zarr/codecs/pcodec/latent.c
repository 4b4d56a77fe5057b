#include "zarrfs/zarr/codecs/pcodec/latent.h"

#define MOST_TABLE_LOG 14

/* What a state of tANS stands for, and how the next one is found. */
typedef struct ZfPcoNode {
	uint64_t lower;
	uint16_t next, mask;
	uint8_t next_bits, offset_bits;
} Node;

void zf_pco_latent_clear(ZfPcoLatent *latent)
{
	g_free(latent->nodes);
	g_free(latent->history);
}

/* Each bin has as many states as its weight, and they are counted from that weight on. */
static void link_states(Node *nodes, unsigned table_log, unsigned *counts)
{
	for (Node *node = nodes; node < nodes + (1U << table_log); node++) {
		unsigned count = counts[node->next]++;

		node->next_bits = table_log + 1 - g_bit_storage(count);
		node->mask = (1U << node->next_bits) - 1;
		node->next = (count << node->next_bits) - (1U << table_log);
	}
}

bool zf_pco_read_bins(ZfPcoLatent *latent, ZfBits *bits)
{
	latent->table_log = zf_bits_read(bits, 4);
	latent->bin_count = zf_bits_read(bits, 15);

	unsigned size = 1U << latent->table_log, stride = 3 * size / 5 | 1, taken = 0;

	if (latent->table_log > MOST_TABLE_LOG || latent->bin_count > size ||
	    (latent->bin_count <= 1 && size > 1))
		return false;

	g_autofree unsigned *weights = g_new(unsigned, latent->bin_count);

	latent->nodes = g_new0(Node, size);
	for (unsigned bin = 0; bin < latent->bin_count; bin++) {
		Node node = { .next = bin }; /* until the states are linked */

		weights[bin] = zf_bits_read(bits, latent->table_log) + 1;
		node.lower = zf_bits_read(bits, latent->width);
		node.offset_bits = zf_bits_read(bits, g_bit_storage(latent->width));
		if (node.offset_bits > latent->width || weights[bin] > size - taken)
			return false;
		latent->most_offset_bits = MAX(latent->most_offset_bits, node.offset_bits);
		for (unsigned end = taken + weights[bin]; taken < end; taken++)
			latent->nodes[taken * stride % size] = node;
	}
	if (taken == size)
		link_states(latent->nodes, latent->table_log, weights);
	return taken == size || latent->bin_count == 0;
}

bool zf_pco_start_page(ZfPcoLatent *latent, ZfBits *bits, uint64_t count)
{
	const ZfPcoDelta *delta = &latent->delta;
	uint64_t size = delta->state_count + MIN(delta->window, count) + ZF_PCO_BATCH;

	if (delta->kind != ZF_PCO_NO_DELTA) {
		latent->ring_mask = zf_low_bits(g_bit_storage(size));
		latent->history = g_new0(uint64_t, latent->ring_mask + 1);
		for (; latent->produced < delta->state_count; latent->produced++)
			latent->history[latent->produced] = zf_bits_read(bits, latent->width);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(latent->states); i++)
		latent->states[i] = zf_bits_read(bits, latent->table_log);
	return latent->bin_count > 0 || count <= delta->state_count;
}

/* Four decoders take turns, and one load has the bits of all four. */
static uint64_t read_bins(ZfPcoLatent *latent, const uint8_t *data, uint64_t at, size_t count,
                          uint8_t *restrict offset_bits)
{
	const Node *nodes = latent->nodes;
	uint64_t *restrict batch = latent->batch;
	unsigned states[4];

	memcpy(states, latent->states, sizeof states);
	for (size_t i = 0; i < count; i += 4) {
		uint64_t window = zf_bits_peek(data, at);

#pragma GCC unroll 4
		for (size_t turn = 0; turn < 4; turn++) {
			if (i + turn >= count)
				break;

			const Node *node = &nodes[states[turn]];

			batch[i + turn] = node->lower;
			offset_bits[i + turn] = node->offset_bits;
			states[turn] = node->next + (window & node->mask);
			window >>= node->next_bits;
			at += node->next_bits;
		}
	}
	memcpy(latent->states, states, sizeof states);
	return at;
}

static void read_offsets(ZfPcoLatent *latent, ZfBits *bits, size_t count,
                         const uint8_t *offset_bits)
{
	uint64_t *restrict batch = latent->batch;
	const uint8_t *data = bits->data;
	uint64_t at = bits->at;

	if (latent->most_offset_bits > ZF_BITS_AT_ONCE) {
		for (size_t i = 0; i < count; i++)
			batch[i] += zf_bits_read(bits, offset_bits[i]);
		return;
	}
	for (size_t i = 0; i < count && latent->most_offset_bits > 0; i++) {
		batch[i] += zf_bits_peek(data, at) & ((UINT64_C(1) << offset_bits[i]) - 1);
		at += offset_bits[i];
	}
	bits->at = at;
}

/* Differences have their top bit flipped, so that small ones of either sign lie together. */
static uint64_t middle_of(const ZfPcoLatent *latent)
{
	return UINT64_C(1) << (latent->width - 1);
}

static void sum_differences(ZfPcoLatent *latent)
{
	uint64_t flip = middle_of(latent);

	for (size_t order = latent->delta.state_count; order-- > 0; flip = 0) {
		uint64_t sum = latent->history[order];

		for (size_t i = 0; i < ZF_PCO_BATCH; i++) {
			uint64_t difference = latent->batch[i] ^ flip;

			latent->batch[i] = sum;
			sum += difference;
		}
		latent->history[order] = sum;
	}
}

static uint64_t convolve(const ZfPcoLatent *latent, uint64_t position)
{
	const ZfPcoDelta *delta = &latent->delta;
	uint64_t sum = delta->bias;

	position -= delta->state_count;
	for (size_t i = 0; i < delta->state_count; i++)
		sum += delta->weights[i] * latent->history[(position + i) & latent->ring_mask];
	return (int64_t)sum < 0 ? 0 : sum >> delta->quantization;
}

/* The page's first latents are its state, so what is decoded runs ahead of what is given out. */
static bool add_predictions(ZfPcoLatent *latent, size_t count, const uint64_t *lookbacks)
{
	uint64_t *history = latent->history, ring = latent->ring_mask, position = latent->produced;
	uint64_t flip = middle_of(latent), mask = zf_low_bits(latent->width);

	for (size_t i = 0; i < count; i++, position++) {
		uint64_t prediction;

		if (latent->delta.kind == ZF_PCO_LOOKBACK) {
			uint64_t back = (uint32_t)lookbacks[i];

			if (back == 0 || back > latent->delta.window)
				return false;
			prediction = back <= position ? history[(position - back) & ring] : 0;
		} else {
			prediction = convolve(latent, position);
		}
		history[position & ring] = ((latent->batch[i] ^ flip) + prediction) & mask;
	}
	latent->produced = position;
	for (size_t i = 0; i < ZF_PCO_BATCH; i++)
		latent->batch[i] = history[(latent->given + i) & ring];
	latent->given += ZF_PCO_BATCH;
	return true;
}

bool zf_pco_read_batch(ZfPcoLatent *latent, ZfBits *bits, uint64_t left, const uint64_t *lookbacks)
{
	size_t count = MIN(left - MIN(left, latent->delta.state_count), ZF_PCO_BATCH);
	uint8_t offset_bits[ZF_PCO_BATCH];

	if (!zf_bits_are_left(bits))
		return false;
	if (latent->bin_count > 1) {
		bits->at = read_bins(latent, bits->data, bits->at, count, offset_bits);
	} else {
		memset(offset_bits, latent->nodes->offset_bits, sizeof offset_bits);
		for (size_t i = 0, lower = latent->nodes->lower; i < ZF_PCO_BATCH; i++)
			latent->batch[i] = lower;
	}
	read_offsets(latent, bits, count, offset_bits);
	if (latent->delta.kind == ZF_PCO_CONSECUTIVE)
		sum_differences(latent);
	return latent->delta.kind <= ZF_PCO_CONSECUTIVE ||
	       add_predictions(latent, count, lookbacks);
}
