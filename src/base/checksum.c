#include "zarrfs/base/checksum.h"

#include "zarrfs/base/util.h"

#define CASTAGNOLI 0x82F63B78

/* Row k holds the remainder of a byte followed by k zero bytes, to take eight bytes a step. */
static uint32_t table[8][256];

/* Before main(), so that every thread finds it constant. */
static __attribute__((constructor)) void make_crc_table(void)
{
	for (size_t row = 0; row < 8; row++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint32_t crc = row ? table[row - 1][byte] : byte;

			for (int bit = 0; bit < 8; bit++)
				crc = crc >> 1 ^ (crc & 1 ? CASTAGNOLI : 0);
			table[row][byte] = crc;
		}
	}
}

uint32_t zf_crc32c(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint32_t crc = UINT32_MAX;

	for (; size >= 8; size -= 8, bytes += 8) {
		uint64_t word = zf_load_le(bytes, 8) ^ crc;

		crc = 0;
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++)
			crc ^= table[7 - i][word >> 8 * i & 0xFF];
	}
	for (; size > 0; size--)
		crc = crc >> 8 ^ table[0][(crc ^ *bytes++) & 0xFF];
	return ~crc;
}

/* One's-complement reduction: unlike a remainder, it gives 0 only for 0. */
static uint64_t fold(uint64_t sum)
{
	return sum ? (sum - 1) % UINT16_MAX + 1 : 0;
}

uint32_t zf_fletcher32(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t low = 0, high = 0;

	for (size_t i = 0; i < size; i += 2) {
		low += bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
		high += low;
		if (i % ZF_MIB == 0) {
			low = fold(low);
			high = fold(high);
		}
	}
	return fold(high) << 16 | fold(low);
}

static uint32_t rotate(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

uint32_t zf_lookup3(const void *data, size_t size)
{
	static const int mix[] = { 4, 6, 8, 16, 19, 4 }, finish[] = { 14, 11, 25, 16, 4, 14, 24 };
	const uint32_t seed = 0xDEADBEEF + (uint32_t)size;
	uint32_t state[3] = { seed, seed, seed };

	for (const char *bytes = data; size > 0; bytes += sizeof state) {
		uint32_t block[3] = { 0 };

		memcpy(block, bytes, MIN(size, sizeof block));
		size -= MIN(size, sizeof block);
		for (size_t i = 0; i < 3; i++)
			state[i] += block[i];
		for (size_t i = 0; size > 0 && i < G_N_ELEMENTS(mix); i++) {
			uint32_t *previous = &state[(i + 2) % 3];

			state[i % 3] = (state[i % 3] - *previous) ^ rotate(*previous, mix[i]);
			*previous += state[(i + 1) % 3];
		}
		for (size_t i = 0; size == 0 && i < G_N_ELEMENTS(finish); i++) {
			uint32_t previous = state[(i + 1) % 3];

			state[(i + 2) % 3] ^= previous;
			state[(i + 2) % 3] -= rotate(previous, finish[i]);
		}
	}
	return state[2];
}

uint64_t zf_digest(const void *data, size_t size)
{
	g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, data, size);

	digits[16] = '\0';
	return g_ascii_strtoull(digits, NULL, 16);
}
