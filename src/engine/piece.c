#include "zarrfs/engine/piece.h"

#include "zarrfs/base/util.h"

#define SPILL_ON_STACK (32 * ZF_KIB)

void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run, char *gathered)
{
	const ZfArray *array = cursor->array;
	ZfCopy *copy = &piece->copy;
	uint64_t in_tile = 0;

	piece->tiling = run->tiling;
	piece->chunk = cursor->chunk;
	piece->span = (ZfSpan){ .size = array->type.size };
	copy->element_size = array->type.size;
	copy->rank = array->rank;
	zf_strides(array->rank, cursor->shape, array->type.size, copy->to_strides);
	zf_strides(array->rank, cursor->chunk_shape, array->type.size, copy->from_strides);
	for (size_t d = 0; d < array->rank; d++) {
		const ZfSegment *indices = &cursor->piece[d];

		copy->count[d] = indices->count;
		in_tile += (indices->position - cursor->tile.low[d]) * copy->to_strides[d];
		piece->span.offset +=
		        (indices->start - cursor->chunk_start[d]) * copy->from_strides[d];
		copy->from_strides[d] *= indices->count > 1 ? indices->step : 1;
		piece->span.size += (copy->count[d] - 1) * copy->from_strides[d];
	}
	piece->to = gathered + (in_tile - zf_run_first(run) * array->type.size);
}

static void fill(const ZfPiece *piece)
{
	const ZfTiling *tiling = piece->tiling;
	ZfCopy copy = piece->copy;

	memset(copy.from_strides, 0, sizeof copy.from_strides);
	zf_copy(&copy, piece->to,
	        zf_absent_element(&tiling->encoding, tiling->array->stored->fill));
}

void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache)
{
	const ZfCopy *copy = &piece->copy;
	uint64_t bytes;

	zf_product(copy->count, copy->rank, copy->element_size, &bytes);
	zf_cache_note_read(cache, block, bytes);
	if (block->bytes)
		zf_copy(copy, piece->to,
		        (const char *)g_bytes_get_data(block->bytes, NULL) +
		                (piece->span.offset - block->offset));
	else
		fill(piece);
}

bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, ZfSpill *spill, ZfMemory *memory,
                              GError **error)
{
	char small[SPILL_ON_STACK];
	ZfSpan span = piece->span;

	if (span.size > sizeof small && !zf_spill_has(spill, id))
		return false;

	char *bytes = span.size > sizeof small ? zf_buffer_new(memory, span.size, error) : small;
	bool found = bytes && zf_spill_read(spill, id, span.offset, span.size, bytes);

	if (found)
		zf_copy(&piece->copy, piece->to, bytes);
	if (bytes != small)
		zf_buffer_free(bytes);
	return found;
}
