#include "zarrfs/shape/tiling.h"

#include "zarrfs/array/stencil.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/section.h"

#define LITTLE_SHARE 8
#define LEAST_BEHIND_TILE (64 * ZF_MIB)

bool zf_tiling_cuts_chunks(const ZfTiling *tiling, size_t d)
{
	const ZfArray *array = tiling->array;

	return tiling->grid[d] > 1 &&
	       (tiling->tile[d] % array->chunk[d] != 0 || array->phase[d] != 0);
}

ZfTiling zf_tiling_make(const ZfArray *array, const ZfEncoding *encoding, const uint64_t *tile)
{
	ZfTiling tiling = { array, *encoding, .slab = 1 };
	const ZfArray *first = zf_array_reads_chunks(array) && zf_array_size(array) > 0
	                               ? zf_array_member_at(array->stored, 0, 0)->array
	                               : NULL;
	double taken = array->type.size, decoded = (double)array->stored->chunk_bytes;

	for (size_t d = 0; d < array->rank; d++) {
		tiling.tile[d] = tile[d];
		tiling.grid[d] = zf_div_up(array->shape[d], tile[d]);
		tiling.slab *= (double)zf_div_up(tiling.shares_chunks ? array->shape[d] : tile[d],
		                                 array->chunk[d]);
		tiling.shares_chunks |= zf_tiling_cuts_chunks(&tiling, d);
		taken *= (double)tile[d];
		decoded *= (double)zf_div_up(tile[d], array->chunk[d]);
	}
	tiling.has_sections = first && zf_section_layout(first);
	tiling.only_masks = zf_encoding_only_masks(encoding, &tiling.masking);
	tiling.takes_little_of_chunks = decoded >= MAX(LITTLE_SHARE * taken, LEAST_BEHIND_TILE);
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

static void enter_member(ZfCursor *cursor, uint64_t index)
{
	uint64_t layer = 0;

	for (size_t d = 0; d < cursor->array->layer_rank; d++)
		layer = layer * cursor->array->shape[d] + cursor->piece[d].start;
	cursor->member = zf_array_member_at(cursor->array, layer, index);
	cursor->source = cursor->member->array;
}

/* Layers and then the member axis go outermost, since a member decides how the others are cut. */
static size_t nth_axis(const ZfCursor *cursor, size_t n)
{
	size_t axis = cursor->array->member_axis, first = cursor->array->layer_rank;

	return n < first ? n : n == first ? axis : n - (n <= axis);
}

/* Of tied axes, the one that is walked first has the positions, and the others follow it. */
static void arrange_axes(ZfCursor *cursor)
{
	const ZfArray *shown = cursor->shown;
	size_t rank = cursor->array->rank, count = 0;
	uint8_t first_of[ZF_MAX_RANK];
	uint32_t placed = 0;

	cursor->tied = 0;
	for (size_t n = rank; n-- > 0;)
		first_of[shown->leaders[nth_axis(cursor, n)]] = nth_axis(cursor, n);
	for (size_t axis = 0; axis < rank; axis++) {
		cursor->carriers[axis] = first_of[shown->leaders[axis]];
		if (cursor->carriers[axis] != axis)
			cursor->tied |= 1U << axis | 1U << cursor->carriers[axis];
	}
	for (size_t d = 0; d < shown->rank; d++)
		placed |= 1U << cursor->carriers[shown->axes[d]];
	for (size_t axis = 0; axis < rank; axis++)
		if (!(placed >> axis & 1))
			cursor->order[count++] = axis;
	for (size_t d = 0; d < shown->rank; d++)
		cursor->order[count++] = cursor->carriers[shown->axes[d]];
}

void zf_cursor_strides(const ZfCursor *cursor, size_t element_size, int64_t *strides)
{
	for (size_t n = cursor->array->rank; n-- > 0;
	     element_size *= cursor->shape[cursor->order[n]])
		strides[cursor->order[n]] = (int64_t)element_size;
}

void zf_cursor_start(ZfCursor *cursor, const ZfRun *run)
{
	const ZfTiling *tiling = run->tiling;
	const ZfArray *shown = tiling->array;
	uint64_t index[ZF_MAX_RANK];

	cursor->array = shown->stored;
	cursor->member = NULL;
	if (cursor->array->rank == 0) /* any other finds its member when it first moves */
		enter_member(cursor, 0);
	cursor->shown = shown;
	arrange_axes(cursor);
	cursor->all.rank = cursor->tile.rank = cursor->array->rank;
	for (size_t axis = 0; axis < cursor->array->rank; axis++) {
		cursor->all.low[axis] = cursor->tile.low[axis] = 0;
		cursor->all.high[axis] =
		        cursor->carriers[axis] == axis ? shown->indices[axis]->length : 1;
		cursor->shape[axis] = cursor->tile.high[axis] = 1;
	}
	zf_unravel(shown->rank, run->tile, tiling->grid, index);
	for (size_t d = 0; d < shown->rank; d++) {
		size_t axis = cursor->carriers[shown->axes[d]];

		cursor->shape[axis] = tiling->tile[d];
		cursor->tile.low[axis] = index[d] * tiling->tile[d];
		cursor->tile.high[axis] = cursor->tile.low[axis] + tiling->tile[d];
	}
	cursor->next = zf_run_first(run);
	cursor->end = cursor->next + zf_run_count(run);
	cursor->in_slab = false;
}

bool zf_cursor_overhangs(const ZfCursor *cursor)
{
	for (size_t d = 0; d < cursor->tile.rank; d++)
		if (cursor->tile.high[d] > cursor->all.high[d])
			return true;
	return false;
}

/* Takes the largest box that starts at `next`. A run is at most 2 * rank - 1 of them. */
static void take_slab(ZfCursor *cursor)
{
	const uint64_t *tile = cursor->shape;
	uint64_t rest = cursor->next, volume = 1;
	bool whole_so_far = true;

	cursor->slab.rank = cursor->tile.rank;
	for (size_t n = cursor->tile.rank; n-- > 0;) {
		size_t d = cursor->order[n];
		uint64_t at = rest % tile[d];
		uint64_t length =
		        whole_so_far ? MIN(tile[d] - at, (cursor->end - cursor->next) / volume) : 1;

		cursor->slab.low[d] = cursor->tile.low[d] + at;
		cursor->slab.high[d] = cursor->slab.low[d] + length;
		whole_so_far &= length == tile[d];
		volume *= length;
		rest /= tile[d];
	}
	cursor->next += volume;
}

/* Has the piece begin there in one dimension, and go as far as it can. */
static void move_to(ZfCursor *cursor, size_t axis, uint64_t position)
{
	ZfSegment *piece = &cursor->piece[axis];
	const ZfMember *member = cursor->member;
	size_t carrier = cursor->carriers[axis];
	uint64_t room = UINT64_MAX;

	*piece = zf_indices_from(cursor->shown->indices[axis],
	                         carrier == axis ? position : cursor->piece[carrier].position);
	piece->position = position;
	if (cursor->tied >> axis & 1)
		piece->count = 1;
	if (axis < cursor->array->layer_rank) {
		cursor->member = NULL;
		cursor->index[axis] = cursor->in_chunk[axis] = 0;
		cursor->chunk_shape[axis] = piece->count = 1;
		return;
	}
	if (axis == cursor->array->member_axis) {
		if (!member || piece->start - member->start >= member->count)
			enter_member(cursor, piece->start);
		member = cursor->member;
		room = member->is_repeated ? 1 : member->start + member->count - piece->start;
	}

	uint64_t at = zf_member_index(cursor->array, member, axis, piece->start);
	size_t own = member->orientation.axes[axis];
	ZfCell cell =
	        own != ZF_LACKED
	                ? zf_edges_at(cursor->source->edges[own], at)
	                : (ZfCell){ .start = at, .length = MIN(room, cursor->array->shape[axis]) };

	room = MIN(room, member->orientation.is_reversed[axis] ? at - cell.start + 1
	                                                       : cell.start + cell.length - at);
	cursor->index[axis] = cell.index;
	cursor->in_chunk[axis] = at - cell.start;
	cursor->chunk_shape[axis] = cell.length;
	piece->count = MIN(MIN(piece->count, cursor->slab.high[axis] - position),
	                   zf_div_up(room, piece->step));
}

static void restart_from(ZfCursor *cursor, size_t first)
{
	for (size_t n = first; n < cursor->array->rank; n++)
		move_to(cursor, nth_axis(cursor, n), cursor->slab.low[nth_axis(cursor, n)]);
}

static bool step_in_slab(ZfCursor *cursor)
{
	for (size_t n = cursor->array->rank; n-- > 0;) {
		size_t axis = nth_axis(cursor, n);
		uint64_t end = cursor->piece[axis].position + cursor->piece[axis].count;

		if (end < cursor->slab.high[axis]) {
			move_to(cursor, axis, end);
			restart_from(cursor, n + 1);
			return true;
		}
	}
	return false;
}

static bool advance(ZfCursor *cursor)
{
	cursor->in_slab = cursor->in_slab && step_in_slab(cursor);
	while (!cursor->in_slab) {
		if (cursor->next == cursor->end)
			return false;
		take_slab(cursor);
		cursor->in_slab = zf_box_intersect(&cursor->slab, &cursor->all);
		if (cursor->in_slab)
			restart_from(cursor, 0);
	}
	return true;
}

static bool is_hidden(const ZfCursor *cursor)
{
	const ZfArray *shown = cursor->shown;

	return shown->stencil &&
	       !zf_stencil_shows_any(shown->stencil, cursor->piece[shown->stencil_axes[0]],
	                             cursor->piece[shown->stencil_axes[1]]);
}

bool zf_cursor_next(ZfCursor *cursor)
{
	do {
		if (!advance(cursor))
			return false;
	} while (is_hidden(cursor));

	const ZfArray *source = cursor->source;
	uint64_t own[ZF_MAX_RANK];

	zf_member_reorder(cursor->array, cursor->member, cursor->index, own);
	cursor->chunk = source ? zf_ravel(source->rank, own, source->grid) : 0;
	return true;
}

bool zf_cursor_next_chunk(ZfCursor *cursor)
{
	while (zf_cursor_next(cursor))
		if (cursor->source)
			return true;
	return false;
}

size_t zf_run_unopened(const ZfRun *run, size_t most,
                       void (*visit)(void *context, const ZfMember *member), void *context)
{
	const ZfMember *last = NULL;
	size_t count = 0;
	ZfCursor cursor;

	if (!run->tiling->array->stored->opens_late)
		return 0;
	for (zf_cursor_start(&cursor, run); count < most && zf_cursor_next(&cursor);) {
		if (cursor.member->opener && cursor.member != last) {
			last = cursor.member;
			count++;
			if (visit)
				visit(context, last);
		}
	}
	return count;
}

const ZfArray *zf_run_source(const ZfRun *run)
{
	if (zf_array_has_own_chunks(run->tiling->array))
		return run->tiling->array->stored;

	ZfCursor cursor = { 0 };

	zf_cursor_start(&cursor, run);
	return zf_cursor_next_chunk(&cursor) ? cursor.source : NULL;
}
