#include "zarrfs/zarr/codecs/blosc.h"

#include <blosc.h>

#include "zarrfs/zarr/codecs/kind.h"

#define NOT_SPLIT                                                                      \
	0x10 /* a flag: each block is one stream, and not one for each byte of a value \
	      */

G_STATIC_ASSERT(sizeof(ZfBloscHeader) == ZF_BLOSC_HEADER_SIZE);

bool zf_blosc_read_header(const char *head, size_t size, ZfBloscHeader *header)
{
	if (size < sizeof *header)
		return false;
	memcpy(header, head, sizeof *header);
	return header->format == BLOSC_VERSION_FORMAT && header->type_size > 0 &&
	       header->block_size > 0 && header->block_size <= header->decoded_size;
}

bool zf_blosc_is_copied(const ZfBloscHeader *header)
{
	return header->flags & BLOSC_MEMCPYED;
}

uint64_t zf_blosc_head_size(uint64_t blocks)
{
	return sizeof(ZfBloscHeader) + blocks * sizeof(uint32_t);
}

static int compare_starts(const void *a, const void *b)
{
	uint64_t one = (*(ZfSpan *const *)a)->offset, other = (*(ZfSpan *const *)b)->offset;

	return (one > other) - (one < other);
}

/* A block ends where the next in the chunk starts. */
bool zf_blosc_find_blocks(const ZfBloscHeader *header, const char *head, ZfSpan *blocks)
{
	uint64_t count = zf_div_up(header->decoded_size, header->block_size);
	g_autofree ZfSpan **sorted = g_new(ZfSpan *, count);

	for (uint64_t n = 0; n < count; n++) {
		blocks[n].offset = zf_load_le(head + zf_blosc_head_size(n), sizeof(uint32_t));
		sorted[n] = &blocks[n];
	}
	qsort(sorted, count, sizeof(ZfSpan *), compare_starts);
	for (uint64_t n = 0; n < count; n++) {
		uint64_t end = n + 1 < count ? sorted[n + 1]->offset : header->stored_size;

		if (sorted[n]->offset < zf_blosc_head_size(count) || end <= sorted[n]->offset)
			return false;
		sorted[n]->size = end - sorted[n]->offset;
	}
	return true;
}

/* Blosc takes only whole chunks, so the block is made one. A short last block is never split. */
bool zf_blosc_decode_block(const ZfBloscHeader *header, GBytes *stored, char *out, size_t size)
{
	ZfBloscHeader own = *header;
	uint32_t start = zf_blosc_head_size(1);

	own.flags |= size < header->block_size ? NOT_SPLIT : 0;
	own.decoded_size = own.block_size = size;
	own.stored_size = start + g_bytes_get_size(stored);

	g_autofree char *chunk = g_malloc(own.stored_size);

	memcpy(mempcpy(mempcpy(chunk, &own, sizeof own), &start, sizeof start),
	       g_bytes_get_data(stored, NULL), g_bytes_get_size(stored));
	return blosc_decompress_ctx(chunk, out, size, 1) == (int)size;
}

/* Blosc itself would decode one block twice, if the table gave its start for two. */
static bool has_sound_table(const char *chunk, size_t size)
{
	ZfBloscHeader header;

	if (!zf_blosc_read_header(chunk, size, &header) || zf_blosc_is_copied(&header))
		return true;

	uint64_t count = zf_div_up(header.decoded_size, header.block_size);
	g_autofree ZfSpan *blocks = zf_blosc_head_size(count) <= size ? g_new(ZfSpan, count) : NULL;

	return blocks && zf_blosc_find_blocks(&header, chunk, blocks);
}

static bool expand_blosc(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	size_t stated;

	if (blosc_cbuffer_validate(in, in_size, &stated) < 0 || stated > *size ||
	    !has_sound_table(in, in_size) ||
	    blosc_decompress_ctx(in, out, stated, 1) != (int)stated)
		return zf_fail_corrupt(error);
	*size = stated;
	return true;
}

const ZfCodecKind zf_blosc_codecs[] = {
	{ "blosc", zf_setup_compressor, expand_blosc, .on_sections = ZF_IS_BLOSC },
	{ NULL },
};
