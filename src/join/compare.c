#include "zarrfs/join/compare.h"

#include "zarrfs/array/part.h"
#include "zarrfs/join/contents.h"

#define SMALL ZF_MIB             /* values, as many as a global map at a quarter of a degree has */
#define MOST_IN_BOX (4 * ZF_MIB) /* values */
#define AHEAD (32 * ZF_MIB)      /* bytes that are loaded before their turn */
#define BOXES 3

/* A list of stations may differ in any one place. */
bool zf_is_compared_whole(const ZfVariableCopy *copy)
{
	return zf_array_is_axis(copy->array) ||
	       zf_array_size(copy->array) <= (copy->array->rank == 1 ? ZF_MOST_COMPARED : SMALL);
}

/* The part of `array` that lies where `like` has a chunk, so many halves along each dimension. */
static ZfArray *box_at(const ZfArray *array, const ZfArray *like, uint64_t halves)
{
	ZfArray *part = zf_part_new(array);
	uint64_t room = MOST_IN_BOX;

	for (size_t d = like->rank; d-- > 0;) {
		uint64_t at = (like->shape[d] - 1) * halves / 2, start = at - at % like->chunk[d];
		uint64_t length = MIN(like->chunk[d], like->shape[d] - start),
		         count = MIN(length, room);

		zf_part_narrow(part, d, start + (length - count) * halves / 2, count);
		room /= count;
	}
	return part;
}

static GPtrArray *compared_parts(const ZfVariableCopy *copy, const ZfVariableCopy *first)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);

	if (zf_is_compared_whole(first))
		g_ptr_array_add(parts, zf_part_new(copy->array));
	for (uint64_t halves = 0; !zf_is_compared_whole(first) && halves < BOXES; halves++)
		g_ptr_array_add(parts, box_at(copy->array, first->array, halves));
	return parts;
}

static guint copies_ahead(const GPtrArray *copies)
{
	const ZfArray *array = zf_first_copy(copies)->array;
	uint64_t bytes = zf_is_compared_whole(zf_first_copy(copies))
	                         ? zf_array_size(array) * array->type.size
	                         : BOXES * array->chunk_bytes;

	return CLAMP(AHEAD / MAX(bytes, 1), 2, MAX(copies->len, 2));
}

static void prefetch_copy(const GPtrArray *copies, guint n, const ZfValues *values)
{
	if (n >= copies->len)
		return;

	g_autoptr(GPtrArray) parts = compared_parts(copies->pdata[n], zf_first_copy(copies));

	ZF_EACH (ZfArray, part, parts)
		values->prefetch(values->context, part);
}

void zf_prefetch_compared(const GPtrArray *copies, const ZfValues *values)
{
	for (guint n = 0; n < copies_ahead(copies); n++)
		prefetch_copy(copies, n, values);
}

void zf_prefetch_beyond(const GPtrArray *copies, guint n, const ZfValues *values)
{
	prefetch_copy(copies, n + copies_ahead(copies), values);
}

static GPtrArray *load_compared(const GPtrArray *copies, guint n, const ZfValues *values,
                                GError **error)
{
	g_autoptr(GPtrArray) parts = compared_parts(copies->pdata[n], zf_first_copy(copies)),
	                     loaded = g_ptr_array_new_with_free_func(zf_contents_free);

	zf_prefetch_beyond(copies, n, values);
	ZF_EACH (ZfArray, part, parts) {
		ZfContents *contents = zf_contents_load(copies->pdata[n], part, values, error);

		if (!contents)
			return NULL;
		g_ptr_array_add(loaded, contents);
	}
	return g_steal_pointer(&loaded);
}

bool zf_find_differing(const GPtrArray *copies, const ZfValues *values,
                       const ZfVariableCopy **other, GError **error)
{
	g_autoptr(GPtrArray) first = load_compared(copies, 0, values, error);

	*other = NULL;
	for (guint n = 1; first && !*other && n < copies->len; n++) {
		g_autoptr(GPtrArray) own = load_compared(copies, n, values, error);

		if (!own || !zf_contents_check_calendars(first->pdata[0], own->pdata[0], error))
			return false;
		for (guint i = 0; !*other && i < own->len; i++)
			if (!zf_contents_are_equal(first->pdata[i], own->pdata[i]))
				*other = copies->pdata[n];
	}
	return first != NULL;
}
