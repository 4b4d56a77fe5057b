#include "zarrfs/engine/refetch_warning.h"

#include "zarrfs/base/units.h"
#include "zarrfs/cf/role.h"

static _Atomic uint64_t *slot_of(ZfRefetchWarning *refetch, ZfBlockId id)
{
	return &refetch->arrived[zf_block_id_hash(&id) % ZF_REFETCH_SLOTS];
}

static uint64_t mark_of(ZfBlockId id)
{
	return (uintptr_t)id.owner + id.number * UINT64_C(0x9E3779B97F4A7C15);
}

void zf_refetch_note_arrival(ZfRefetchWarning *refetch, ZfBlockId id)
{
	*slot_of(refetch, id) = mark_of(id);
}

bool zf_refetch_has_arrived(ZfRefetchWarning *refetch, const ZfCursor *cursor)
{
	ZfBlockId id = { cursor->array, cursor->chunk };

	return *slot_of(refetch, id) == mark_of(id);
}

/* The axis along which a thin tile lies past the start of its chunks, as a later step does. */
static size_t stepped_axis(const ZfCursor *cursor)
{
	for (size_t d = 0; d < cursor->array->rank; d++)
		if (cursor->shape[d] == 1 && cursor->tile.low[d] % cursor->array->chunk[d] != 0 &&
		    cursor->tile.low[d] != cursor->window->low[d])
			return d;
	return ZF_NO_AXIS;
}

void zf_refetch_warn(ZfRefetchWarning *refetch, const ZfCursor *cursor, ZfLog *log)
{
	const ZfArray *array = cursor->array;
	size_t axis = stepped_axis(cursor);

	if (axis == ZF_NO_AXIS || atomic_exchange(&refetch->has_warned, true))
		return;

	ZfBox chunks = zf_box_cells(cursor->window, array->chunk);

	chunks.high[axis] = chunks.low[axis] + 1;

	uint64_t slab = zf_box_volume(&chunks) * array->chunk_bytes;
	g_autofree char *label = zf_array_label(array), *size = zf_format_size(slab + slab / 16);

	zf_log(log, ZF_LOG_WARNING,
	       "stepping through %s downloads its chunks again; a --spill-size of %s would keep "
	       "them, and each variable that is read beside it needs its own share",
	       label, size);
}
