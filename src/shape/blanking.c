/* The gaps that a stencil makes in a run. */
#include "zarrfs/shape/tiling.h"

#include <string.h>

#include "zarrfs/array/stencil.h"

/* The dimension that has the positions of a stored one; or the rank, if that has been dropped. */
static size_t carrier_of(const ZfArray *array, size_t axis)
{
	size_t d = 0;

	while (d < array->rank && array->axes[d] != array->leaders[axis])
		d++;
	return d;
}

void zf_run_blank(const ZfRun *run, char *elements)
{
	const ZfTiling *tiling = run->tiling;
	const ZfArray *array = tiling->array;
	const ZfIndices *rows = array->indices[array->stencil_axes[0]],
	                *columns = array->indices[array->stencil_axes[1]];
	size_t y = carrier_of(array, array->stencil_axes[0]),
	       x = carrier_of(array, array->stencil_axes[1]);
	uint64_t at[ZF_MAX_RANK + 1] = { 0 }, size = array->type.size;
	ZfBox tile = { .rank = array->rank };

	zf_unravel(array->rank, run->tile, tiling->grid, tile.low);
	zf_unravel(array->rank, zf_run_first(run), tiling->tile, at);
	for (size_t d = 0; d < array->rank; d++) {
		tile.low[d] *= tiling->tile[d];
		tile.high[d] = tile.low[d] + tiling->tile[d];
		at[d] += tile.low[d];
	}
	for (uint64_t i = 0, count = zf_run_count(run); i < count; i++, zf_box_step(&tile, at))
		if (at[y] < rows->length && at[x] < columns->length &&
		    !zf_stencil_shows(array->stencil, zf_indices_at(rows, at[y]),
		                      zf_indices_at(columns, at[x])))
			memcpy(elements + i * size, array->fill, size);
}
