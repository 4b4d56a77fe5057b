#include "zarrfs/array/late.h"

#include <math.h>

#include "zarrfs/array/kind.h"
#include "zarrfs/base/checksum.h"
#include "zarrfs/base/util.h"

typedef struct {
	ZfArray array;
	const ZfUnopened *unopened;
	const ZfMember *_Atomic *opened; /* for each store */
} Late;

static const ZfMember *member_at(const ZfArray *array, uint64_t layer, uint64_t index)
{
	const Late *late = (const Late *)array;
	const ZfMember *members = late->unopened->members;
	size_t store =
	        zf_last_up_to(&members->start, sizeof *members, late->unopened->count, index);
	const ZfMember *opened = late->opened[store];

	return opened ? opened : &members[store];
}

static void write_gap(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to)
{
	uint64_t gap = 0;

	zf_number_store(array->type, NAN, &gap);
	zf_copy(copy, to, array->type.kind == ZF_FLOAT ? &gap : array->fill);
}

static void clear(ZfArray *array)
{
	g_free((void *)((Late *)array)->opened);
}

static const ZfArrayKind kind = {
	.size = sizeof(Late),
	.member_at = member_at,
	.write = write_gap,
	.clear = clear,
};

ZfMember zf_unopened_member(ZfOpener *opener, size_t store, const char *address)
{
	return (ZfMember){ .orientation.axes = { [0 ... ZF_MAX_RANK - 1] = ZF_LACKED },
		           .opener = opener,
		           .store = store,
		           .address_digest = zf_digest(address, strlen(address)) | 1 };
}

ZfArray *zf_late_new(const ZfArray *sample, const ZfUnopened *unopened, GError **error)
{
	size_t axis = sample->member_axis;
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ZfCell));
	g_autofree ZfEdges *usual = zf_edges_regular(sample->chunk[axis]);
	ZfArray like = *sample;

	for (const ZfMember *member = unopened->members;
	     member < unopened->members + unopened->count; member++) {
		zf_edges_append(runs, member->start, usual, 0, member->count);
		like.shape[axis] = member->start + member->count;
	}

	g_autofree ZfEdges *along = zf_edges_new(runs);

	like.edges[axis] = along;
	like.fill = g_memdup2(sample->fill, sample->type.size);

	ZfArray *array = zf_array_new(&kind, &like, error);

	if (!array)
		return NULL;
	array->member_axis = axis;
	array->opens_late = true;
	((Late *)array)->unopened = unopened;
	((Late *)array)->opened = g_malloc0_n(unopened->count, sizeof(ZfMember *));
	return array;
}

void zf_late_set_member(ZfArray *array, const ZfMember *member)
{
	((Late *)array)->opened[member->store] = member;
}

bool zf_late_can_lack(const ZfArray *array)
{
	return array->type.kind == ZF_FLOAT;
}
