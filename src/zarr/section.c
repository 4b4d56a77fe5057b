#include "zarrfs/zarr/section.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/zarr/codecs/kind.h"
#include "zarrfs/zarr/storage.h"

#define LEAST_CHUNK (2 * ZF_MIB)  /* a smaller one is only a few sections */
#define LEAST_BLOCK (32 * ZF_KIB) /* which keeps a table to a ten-thousandth of its chunk */
#define USUAL_BLOCK (512 * ZF_KIB)
#define PLAIN_SECTION (128 * ZF_KIB)

const ZfChunkLayout *zf_section_layout(const ZfArray *array)
{
	return array->chunk_bytes >= LEAST_CHUNK && !array->storage->rectilinear
	               ? zf_chain_layout(zf_array_codecs(array))
	               : NULL;
}

uint64_t zf_section_head_size(const ZfChunkLayout *layout)
{
	return layout->is_blosc ? zf_blosc_head_size(zf_div_up(layout->chunk_bytes, LEAST_BLOCK))
	                        : 0;
}

/* All but the spans. */
static bool read_header(const ZfChunkLayout *layout, GBytes *head, ZfSectionTable *table)
{
	ZfBloscHeader *header = &table->header;

	*table = (ZfSectionTable){ .size = zf_round_up(PLAIN_SECTION, layout->element_size),
		                   .stored_size = layout->chunk_bytes };
	if (!layout->is_blosc)
		return true;
	if (!zf_blosc_read_header(g_bytes_get_data(head, NULL), g_bytes_get_size(head), header) ||
	    header->decoded_size != layout->chunk_bytes)
		return false;
	table->stored_size = header->stored_size;
	table->is_compressed = !zf_blosc_is_copied(header);
	if (table->is_compressed)
		table->size = header->block_size;
	return table->is_compressed || table->stored_size == sizeof *header + layout->chunk_bytes;
}

bool zf_section_size_agrees(const ZfChunkLayout *layout, GBytes *head, uint64_t stored_size)
{
	ZfSectionTable table;

	return read_header(layout, head, &table) && table.stored_size == stored_size;
}

static bool find_spans(const ZfChunkLayout *layout, GBytes *head, ZfSectionTable *table)
{
	if (table->is_compressed)
		return g_bytes_get_size(head) >= zf_blosc_head_size(table->count) &&
		       zf_blosc_find_blocks(&table->header, g_bytes_get_data(head, NULL),
		                            table->stored);
	for (uint64_t n = 0; n < table->count; n++) {
		table->stored[n] = zf_section_span(layout, table, n);
		table->stored[n].offset += table->stored_size - layout->chunk_bytes;
	}
	return true;
}

GBytes *zf_section_table_parse(const ZfChunkLayout *layout, GBytes *head, uint64_t stored_size,
                               const char *version, ZfMemory *memory, GError **error)
{
	ZfSectionTable begun;

	if (!read_header(layout, head, &begun) ||
	    (stored_size && stored_size != begun.stored_size) ||
	    begun.stored_size > 2 * layout->chunk_bytes)
		return zf_fail_null(
		        error, INVALID,
		        "the chunk is corrupt, or has not the size that the metadata calls for");
	if (begun.size < LEAST_BLOCK || begun.size > layout->chunk_bytes / 2 ||
	    begun.size % layout->element_size != 0)
		return NULL;
	begun.count = zf_div_up(layout->chunk_bytes, begun.size);

	size_t size = sizeof begun + begun.count * sizeof(ZfSpan);
	ZfSectionTable *table = zf_buffer_new(memory, size, error);

	if (!table)
		return NULL;

	g_autoptr(GBytes) bytes = zf_buffer_seal(table, size);

	*table = begun;
	if (!find_spans(layout, head, table))
		return zf_fail_null(error, INVALID, "blosc: the table of blocks is corrupt");
	table->digest = zf_digest(table->stored, size - sizeof begun) + table->size +
	                (version ? zf_digest(version, strlen(version)) : 0);
	return g_steal_pointer(&bytes);
}

ZfSpan zf_section_span(const ZfChunkLayout *layout, const ZfSectionTable *table, uint64_t section)
{
	uint64_t offset = section * table->size;

	return (ZfSpan){ .offset = offset, .size = MIN(table->size, layout->chunk_bytes - offset) };
}

GBytes *zf_section_decode(const ZfChunkLayout *layout, const ZfSectionTable *table,
                          uint64_t section, GBytes *stored, ZfMemory *memory, GError **error)
{
	uint64_t size = zf_section_span(layout, table, section).size;
	const char *plain = g_bytes_get_data(stored, NULL);

	if (g_bytes_get_size(stored) != table->stored[section].size)
		return zf_fail_null(error, INVALID, "a part of the chunk has the wrong length");
	if (!table->is_compressed && !layout->swapped_word)
		return g_bytes_ref(stored);

	char *out = zf_buffer_new(memory, size, error);
	g_autoptr(GBytes) bytes = out ? zf_buffer_seal(out, size) : NULL;

	if (!out)
		return NULL;
	if (table->is_compressed && !zf_blosc_decode_block(&table->header, stored, out, size))
		return zf_fail_null(error, INVALID, "blosc: the data is corrupt");
	if (layout->swapped_word)
		zf_swap_words(out, table->is_compressed ? out : plain, size, layout->swapped_word);
	return g_steal_pointer(&bytes);
}

/* Of the dimensions that have not been `taken`, the one whose elements lie closest together. */
static size_t take_innermost(const ZfChunkLayout *layout, bool *taken)
{
	size_t inner = SIZE_MAX;

	for (size_t d = 0; d < layout->rank; d++)
		if (!taken[d] && (inner == SIZE_MAX || layout->strides[d] < layout->strides[inner]))
			inner = d;
	taken[inner] = true;
	return inner;
}

/* The indices make rows with no whole section between their elements. A row touches one more. */
double zf_section_share(const ZfChunkLayout *layout, const uint64_t *counts, const uint64_t *steps)
{
	double section = layout->is_blosc ? USUAL_BLOCK : PLAIN_SECTION;
	double rows = 1, row = (double)layout->element_size;
	bool taken[ZF_MAX_RANK] = { false };

	for (size_t i = 0; i < layout->rank; i++) {
		size_t d = take_innermost(layout, taken);
		uint64_t count = MIN(counts[d], zf_div_up(layout->shape[d], steps[d]));
		double stride = (double)layout->strides[d] * (double)steps[d];

		if (stride < row + section)
			row += stride * (double)(count - 1);
		else
			rows *= (double)count;
	}
	return MIN(rows * (row + section) / (double)layout->chunk_bytes, 1);
}
