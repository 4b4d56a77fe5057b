#include "zarrfs/engine/piece.h"

#include "zarrfs/base/util.h"
#include "zarrfs/locate/locator.h"
#include "zarrfs/zarr/section.h"

#define SPILL_ON_STACK (32 * ZF_KIB)

/* In the order of the cursor's dimensions, which a member need not have. */
static void find_chunk_strides(const ZfCursor *cursor, size_t size, int64_t *strides)
{
	const ZfMember *member = cursor->member;
	uint64_t shape[ZF_MAX_RANK];
	int64_t own[ZF_MAX_RANK];

	zf_member_reorder(cursor->array, member, cursor->chunk_shape, shape);
	zf_strides(cursor->source ? cursor->source->rank : 0, shape, size, own);
	for (size_t axis = 0; axis < cursor->array->rank; axis++) {
		size_t d = member->orientation.axes[axis];

		strides[axis] = d == ZF_LACKED ? 0 : own[d];
	}
}

/* A reversed dimension is read forward in the chunk, and written backward. */
void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run,
                       ZfGathered *gathered)
{
	const ZfArray *array = cursor->array;
	ZfCopy *copy = &piece->copy;
	uint64_t in_tile = 0, size = (cursor->source ? cursor->source : array)->type.size;

	piece->tiling = run->tiling;
	piece->takes_all = run->tiling->is_for_scans;
	piece->member = cursor->member;
	piece->source = cursor->source;
	piece->chunk = cursor->chunk;
	piece->span = (ZfSpan){ .size = size };
	copy->element_size = size;
	copy->rank = array->rank;
	zf_cursor_strides(cursor, cursor->shown->type.size, copy->to_strides);
	find_chunk_strides(cursor, size, copy->from_strides);
	for (size_t d = 0; d < array->rank; d++) {
		const ZfSegment *indices = &cursor->piece[d];
		bool is_reversed = cursor->member->orientation.is_reversed[d];
		uint64_t back = is_reversed ? indices->count - 1 : 0;

		copy->count[d] = indices->count;
		in_tile += (indices->position + back - cursor->tile.low[d]) * copy->to_strides[d];
		piece->span.offset +=
		        (cursor->in_chunk[d] - back * indices->step) * copy->from_strides[d];
		copy->to_strides[d] *= is_reversed ? -1 : 1;
		copy->from_strides[d] *= indices->count > 1 ? (int64_t)indices->step : 1;
		piece->span.size += (copy->count[d] - 1) * copy->from_strides[d];
	}
	piece->gathered = gathered;
	piece->to = (int64_t)(in_tile - zf_run_first(run) * cursor->shown->type.size);
}

static char *destination_of(const ZfPiece *piece)
{
	return piece->gathered->elements + piece->to;
}

/* From one in a row-major chunk. A stride is such an offset too, of the next element taken. */
static uint64_t offset_as_stored(const ZfChunkLayout *layout, uint64_t offset)
{
	uint64_t index[ZF_MAX_RANK], stored = 0;

	zf_unravel(layout->rank, offset / layout->element_size, layout->shape, index);
	for (size_t d = 0; d < layout->rank; d++)
		stored += index[d] * layout->strides[d];
	return stored;
}

/* Sections are not transposed when they are decoded. Returns the piece itself, or `room`. */
static const ZfPiece *as_stored(const ZfPiece *piece, ZfPiece *room)
{
	const ZfChunkLayout *layout = zf_section_layout(piece->source);
	ZfCopy *copy = &room->copy;

	if (!layout->is_transposed)
		return piece;
	*room = *piece;
	room->span = (ZfSpan){ offset_as_stored(layout, piece->span.offset), copy->element_size };
	for (size_t d = 0; d < copy->rank; d++) {
		if (copy->count[d] > 1)
			copy->from_strides[d] =
			        (int64_t)offset_as_stored(layout, copy->from_strides[d]);
		room->span.size += (copy->count[d] - 1) * copy->from_strides[d];
	}
	return room;
}

static ZfPiece cut(const ZfPiece *piece, size_t d, uint64_t first, uint64_t count)
{
	ZfPiece part = *piece;

	part.to += (int64_t)first * piece->copy.to_strides[d];
	part.span.offset += first * piece->copy.from_strides[d];
	part.span.size -= (piece->copy.count[d] - count) * piece->copy.from_strides[d];
	part.copy.count[d] = count;
	return part;
}

static size_t outermost_dimension(const ZfCopy *copy)
{
	size_t outer = 0;

	for (size_t d = 1; d < copy->rank; d++)
		if (copy->count[d] > 1 &&
		    (copy->count[outer] == 1 || copy->from_strides[d] > copy->from_strides[outer]))
			outer = d;
	return outer;
}

/* Takes as many rows as end in one section. A row that crosses into the next is cut in its turn. */
void zf_piece_split(const ZfPiece *piece, uint64_t size, ZfVisitSection *visit, void *context)
{
	ZfPiece room;
	const ZfPiece *stored = as_stored(piece, &room);

	if (stored->span.offset % size + stored->span.size <= size) {
		visit(context, piece, stored->span.offset / size);
		return;
	}

	size_t d = outermost_dimension(&stored->copy);
	uint64_t rows = stored->copy.count[d], stride = stored->copy.from_strides[d];
	uint64_t row = stored->span.size - (rows - 1) * stride;

	for (uint64_t first = 0, count; first < rows; first += count) {
		uint64_t left = size - (stored->span.offset + first * stride) % size;

		count = left < row ? 1 : MIN((left - row) / stride + 1, rows - first);

		ZfPiece part = cut(piece, d, first, count);

		zf_piece_split(&part, size, visit, context);
	}
}

/* Takes the elements. The encoding may be NULL. */
static char *encode(const ZfEncoding *encoding, char *elements, uint64_t count, GError **error)
{
	if (!encoding || !elements)
		return elements;

	g_autofree char *from = elements, *to = g_malloc(count * encoding->to.size);

	return zf_encode(encoding, to, from, count, error) ? g_steal_pointer(&to) : NULL;
}

/* Room for the elements in row-major order, and the copy that would put them there. */
static char *new_compact(const ZfCopy *copy, ZfCopy *gather, uint64_t *count)
{
	*gather = *copy;
	zf_product(copy->count, copy->rank, 1, count);
	zf_strides(copy->rank, copy->count, copy->element_size, gather->to_strides);
	return g_malloc(*count * copy->element_size);
}

/* Takes row-major elements of the stored array's type, or NULL after an error. */
static void scatter(const ZfPiece *piece, char *elements, uint64_t count, GError **error)
{
	const ZfArray *shown = piece->tiling->array;
	g_autofree char *converted = encode(shown->conversion, elements, count, error);
	ZfCopy copy = piece->copy;

	copy.element_size = shown->type.size;
	zf_strides(copy.rank, copy.count, copy.element_size, copy.from_strides);
	if (converted)
		zf_copy(&copy, destination_of(piece), converted);
}

static void convert(const ZfPiece *piece, const ZfCopy *copy, const char *from, GError **error)
{
	const ZfMember *member = piece->member;
	ZfCopy gather;
	uint64_t count;
	char *elements = new_compact(copy, &gather, &count);

	zf_copy(&gather, elements, from);
	elements = encode(member->encoding, elements, count, error);
	for (size_t i = 0; i < ZF_MOST_LAYER_RANK; i++)
		elements = encode(member->further[i], elements, count, error);
	scatter(piece, elements, count, error);
	if (*error)
		g_prefix_error(error, "%s: %s: ", zf_store_name(member->array->locator->store),
		               member->array->name);
}

static void copy_from(const ZfPiece *piece, const ZfCopy *copy, const char *from, GError **error)
{
	const ZfTiling *tiling = piece->tiling;
	bool is_converted = piece->member->encoding || piece->member->further[0] ||
	                    piece->member->further[1] || tiling->array->conversion;

	if (!is_converted && tiling->only_masks &&
	    zf_copy_by_rows(copy, destination_of(piece), from, zf_mask, &tiling->masking))
		return;
	atomic_store_explicit(&piece->gathered->needs_encoding, true, memory_order_relaxed);
	if (is_converted)
		convert(piece, copy, from, error);
	else
		zf_copy(copy, destination_of(piece), from);
}

void zf_piece_write(const ZfPiece *piece, const ZfCursor *cursor, GError **error)
{
	if (cursor->shown->conversion) {
		ZfCopy gather;
		uint64_t count;
		char *elements = new_compact(&piece->copy, &gather, &count);

		zf_array_write(cursor->array, cursor->piece, gather.to_strides, elements);
		scatter(piece, elements, count, error);
	} else {
		zf_array_write(cursor->array, cursor->piece, piece->copy.to_strides,
		               destination_of(piece));
	}
	atomic_store_explicit(&piece->gathered->needs_encoding, true, memory_order_relaxed);
}

/* As for an absent chunk. */
static void fill(const ZfPiece *piece, GError **error)
{
	ZfCopy copy = piece->copy;

	memset(copy.from_strides, 0, sizeof copy.from_strides);
	copy_from(piece, &copy, piece->source->fill, error);
}

void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache, GError **error)
{
	ZfPiece room;
	uint64_t bytes;

	piece = zf_is_section(block->id) ? as_stored(piece, &room) : piece;

	const ZfCopy *copy = &piece->copy;

	zf_product(copy->count, copy->rank, copy->element_size, &bytes);
	zf_cache_note_read(cache, block, piece->span.offset, bytes);
	if (block->bytes)
		copy_from(piece, copy,
		          (const char *)g_bytes_get_data(block->bytes, NULL) +
		                  (piece->span.offset - block->offset),
		          error);
	else
		fill(piece, error);
}

bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, uint64_t offset, ZfSpill *spill,
                              ZfMemory *memory, GError **error)
{
	char small[SPILL_ON_STACK];
	ZfPiece room;

	piece = zf_is_section(id) ? as_stored(piece, &room) : piece;

	ZfSpan span = { .offset = piece->span.offset - offset, .size = piece->span.size };

	if (span.size > sizeof small && !zf_spill_has(spill, id))
		return false;

	char *bytes = span.size > sizeof small ? zf_buffer_new(memory, span.size, error) : small;
	bool found = bytes && zf_spill_read(spill, id, span.offset, span.size, bytes);

	if (found)
		copy_from(piece, &piece->copy, bytes, error);
	if (bytes != small)
		zf_buffer_free(bytes);
	return found;
}
