#include "zarrfs/engine/refetch_warning.h"

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cf/role.h"

#define MOST_VARIABLES 16 /* read together; a spill file with room for more is not the cause */

/* The axis along which a tile is one step long, and lies past the start of its chunks. */
static size_t stepped_axis(const ZfCursor *cursor)
{
	for (size_t d = 0; d < cursor->array->rank; d++)
		if (cursor->shape[d] == 1 && cursor->tile.low[d] > 0 && cursor->in_chunk[d] != 0)
			return d;
	return ZF_NO_AXIS;
}

void zf_warn_of_refetch(const ZfCursor *cursor, uint64_t spill_size, atomic_bool *has_warned,
                        ZfLog *log)
{
	const ZfArray *array = cursor->array;
	size_t axis = stepped_axis(cursor);

	if (axis == ZF_NO_AXIS || *has_warned)
		return;

	g_auto(ZfChunkSet) chunks = zf_chunk_set_of(cursor->shown, NULL);
	uint64_t slab = chunks.count / chunks.shape[axis] * array->chunk_bytes;

	if (slab < spill_size / MOST_VARIABLES || atomic_exchange(has_warned, true))
		return;

	g_autofree char *label = zf_array_label(array), *size = zf_format_size(slab + slab / 16);

	zf_log(log, ZF_LOG_WARNING,
	       "stepping through %s downloads its chunks again; a --spill-size of %s would keep "
	       "them, and each variable that is read beside it needs its own share",
	       label, size);
}
