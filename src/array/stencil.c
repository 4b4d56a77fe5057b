#include "zarrfs/array/stencil.h"

#include <limits.h>

#include "zarrfs/base/util.h"

static void surround(ZfStencil *stencil, size_t side, const ZfIndices *indices)
{
	uint64_t low = UINT64_MAX, last = 0;

	for (const ZfSegment *own = indices->segments; own < indices->segments + indices->count;
	     own++) {
		low = MIN(low, own->start);
		last = MAX(last, own->start + (own->count - 1) * own->step);
	}
	stencil->low[side] = low;
	stencil->count[side] = last - low + 1;
}

size_t zf_stencil_size(const ZfStencil *stencil)
{
	return sizeof *stencil + zf_div_up(stencil->count[0] * stencil->count[1], CHAR_BIT);
}

GBytes *zf_stencil_new(const ZfIndices *rows, const ZfIndices *columns, uint64_t most_cells)
{
	ZfStencil frame;

	surround(&frame, 0, rows);
	surround(&frame, 1, columns);
	if (frame.count[0] > most_cells / frame.count[1])
		return NULL;

	size_t size = zf_stencil_size(&frame);

	return g_bytes_new_take(memcpy(g_malloc0(size), &frame, sizeof frame), size);
}

static uint64_t bit_of(const ZfStencil *stencil, uint64_t row, uint64_t column)
{
	return (row - stencil->low[0]) * stencil->count[1] + column - stencil->low[1];
}

void zf_stencil_add(ZfStencil *stencil, uint64_t row, uint64_t column)
{
	uint64_t bit = bit_of(stencil, row, column);

	stencil->bits[bit / CHAR_BIT] |= 1U << bit % CHAR_BIT;
}

bool zf_stencil_shows(const ZfStencil *stencil, uint64_t row, uint64_t column)
{
	uint64_t bit = bit_of(stencil, row, column);

	return stencil->bits[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

bool zf_stencil_shows_any(const ZfStencil *stencil, ZfSegment rows, ZfSegment columns)
{
	for (; rows.count-- > 0; rows.start += rows.step)
		for (uint64_t i = 0; i < columns.count; i++)
			if (zf_stencil_shows(stencil, rows.start, columns.start + i * columns.step))
				return true;
	return false;
}
