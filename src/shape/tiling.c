#include "zarrfs/shape/tiling.h"

#include "zarrfs/base/util.h"

#define THIN_SHARE 8
#define LEAST_BEHIND_THIN (64 * ZF_MIB)

bool zf_tiling_cuts_chunks(const ZfTiling *tiling, size_t d)
{
	const ZfArray *array = tiling->array;

	return tiling->grid[d] > 1 && (tiling->tile[d] % array->chunk[d] != 0 ||
	                               array->window.low[array->axes[d]] % array->chunk[d] != 0);
}

ZfTiling zf_tiling_make(const ZfArray *array, const ZfEncoding *encoding, const uint64_t *tile)
{
	ZfTiling tiling = { array, *encoding };
	double taken = array->type.size, decoded = (double)array->stored->chunk_bytes;

	for (size_t d = 0; d < array->rank; d++) {
		tiling.tile[d] = tile[d];
		tiling.grid[d] = zf_div_up(array->shape[d], tile[d]);
		tiling.shares_chunks |= zf_tiling_cuts_chunks(&tiling, d);
		taken *= (double)tile[d];
		decoded *= (double)zf_div_up(tile[d], array->chunk[d]);
	}
	tiling.is_thin = decoded >= MAX(THIN_SHARE * taken, LEAST_BEHIND_THIN);
	zf_product(tiling.grid, array->rank, 1, &tiling.count);
	zf_product(tiling.tile, array->rank, encoding->to.size, &tiling.tile_bytes);
	return tiling;
}

ZfTiling zf_tiling_contiguous(const ZfArray *array, const ZfEncoding *encoding,
                              uint64_t least_bytes)
{
	uint64_t tile[ZF_MAX_RANK], bytes = encoding->to.size;

	for (size_t d = array->rank; d-- > 0; bytes *= tile[d])
		tile[d] = bytes < least_bytes ? MAX(array->shape[d], 1) : 1;

	ZfTiling tiling = zf_tiling_make(array, encoding, tile);

	tiling.is_contiguous = tiling.is_for_extracts = true;
	return tiling;
}

uint64_t zf_run_first(const ZfRun *run)
{
	return run->offset / run->tiling->encoding.to.size;
}

uint64_t zf_run_count(const ZfRun *run)
{
	return zf_div_up(run->offset + run->size, run->tiling->encoding.to.size) -
	       zf_run_first(run);
}

void zf_cursor_start(ZfCursor *cursor, const ZfRun *run)
{
	const ZfTiling *tiling = run->tiling;
	const ZfArray *shown = tiling->array;
	uint64_t index[ZF_MAX_RANK];

	cursor->array = shown->stored;
	cursor->window = &shown->window;
	cursor->tile = shown->window;
	zf_unravel(shown->rank, run->tile, tiling->grid, index);
	for (size_t d = 0; d < shown->rank; d++) {
		size_t axis = shown->axes[d];

		cursor->tile.low[axis] += index[d] * tiling->tile[d];
		cursor->tile.high[axis] = cursor->tile.low[axis] + tiling->tile[d];
	}
	for (size_t d = 0; d < cursor->tile.rank; d++)
		cursor->shape[d] = cursor->tile.high[d] - cursor->tile.low[d];
	cursor->next = zf_run_first(run);
	cursor->end = cursor->next + zf_run_count(run);
	cursor->in_slab = false;
}

bool zf_cursor_overhangs(const ZfCursor *cursor)
{
	for (size_t d = 0; d < cursor->tile.rank; d++)
		if (cursor->tile.high[d] > cursor->window->high[d])
			return true;
	return false;
}

/* Takes the largest box that starts at `next`. A run is at most 2 * rank - 1 of them. */
static void take_slab(ZfCursor *cursor)
{
	const uint64_t *tile = cursor->shape;
	uint64_t at[ZF_MAX_RANK], volume = 1;
	bool whole_so_far = true;

	cursor->slab.rank = cursor->tile.rank;
	zf_unravel(cursor->tile.rank, cursor->next, tile, at);
	for (size_t d = cursor->tile.rank; d-- > 0;) {
		uint64_t length =
		        whole_so_far ? MIN(tile[d] - at[d], (cursor->end - cursor->next) / volume)
		                     : 1;

		cursor->slab.low[d] = cursor->tile.low[d] + at[d];
		cursor->slab.high[d] = cursor->slab.low[d] + length;
		whole_so_far &= length == tile[d];
		volume *= length;
	}
	cursor->next += volume;
}

bool zf_cursor_next(ZfCursor *cursor)
{
	const ZfArray *array = cursor->array;

	cursor->in_slab = cursor->in_slab && zf_box_step(&cursor->chunks, cursor->index);
	while (!cursor->in_slab) {
		if (cursor->next == cursor->end)
			return false;
		take_slab(cursor);
		cursor->in_slab = zf_box_intersect(&cursor->slab, cursor->window);
		cursor->chunks = zf_box_cells(&cursor->slab, array->chunk);
		memcpy(cursor->index, cursor->chunks.low, sizeof cursor->index);
	}
	cursor->piece.rank = array->rank;
	for (size_t d = 0; d < array->rank; d++) {
		uint64_t start = cursor->index[d] * array->chunk[d];

		cursor->piece.low[d] = MAX(cursor->slab.low[d], start);
		cursor->piece.high[d] = MIN(cursor->slab.high[d], start + array->chunk[d]);
	}
	cursor->chunk = zf_ravel(array->rank, cursor->index, array->grid);
	return true;
}
