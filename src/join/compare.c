#include "zarrfs/join/compare.h"

#include "zarrfs/array/part.h"
#include "zarrfs/join/contents.h"

#define SMALL ZF_MIB             /* values, as many as a global map at a quarter of a degree has */
#define MOST_IN_BOX (4 * ZF_MIB) /* values */
#define AHEAD (32 * ZF_MIB)      /* bytes that are loaded before their turn */
#define BOXES 3

/* A list of stations may differ in any one place. */
bool zf_is_compared_whole(const ZfJoinInput *input)
{
	return zf_array_is_axis(input->array) ||
	       zf_array_size(input->array) <= (input->array->rank == 1 ? ZF_MOST_COMPARED : SMALL);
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

static GPtrArray *compared_parts(const ZfJoinInput *input, const ZfJoinInput *first)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);

	if (zf_is_compared_whole(first))
		g_ptr_array_add(parts, zf_part_new(input->array));
	for (uint64_t halves = 0; !zf_is_compared_whole(first) && halves < BOXES; halves++)
		g_ptr_array_add(parts, box_at(input->array, first->array, halves));
	return parts;
}

static guint inputs_ahead(const GPtrArray *inputs)
{
	const ZfArray *array = zf_first_input(inputs)->array;
	uint64_t bytes = zf_is_compared_whole(zf_first_input(inputs))
	                         ? zf_array_size(array) * array->type.size
	                         : BOXES * array->chunk_bytes;

	return CLAMP(AHEAD / MAX(bytes, 1), 2, MAX(inputs->len, 2));
}

static void prefetch_input(const GPtrArray *inputs, guint n, const ZfValues *values)
{
	if (n >= inputs->len)
		return;

	g_autoptr(GPtrArray) parts = compared_parts(inputs->pdata[n], zf_first_input(inputs));

	ZF_EACH (ZfArray, part, parts)
		values->prefetch(values->context, part);
}

void zf_prefetch_compared(const GPtrArray *inputs, const ZfValues *values)
{
	for (guint n = 0; n < inputs_ahead(inputs); n++)
		prefetch_input(inputs, n, values);
}

void zf_prefetch_beyond(const GPtrArray *inputs, guint n, const ZfValues *values)
{
	prefetch_input(inputs, n + inputs_ahead(inputs), values);
}

static GPtrArray *load_compared(const GPtrArray *inputs, guint n, const ZfValues *values,
                                GError **error)
{
	g_autoptr(GPtrArray) parts = compared_parts(inputs->pdata[n], zf_first_input(inputs)),
	                     loaded = g_ptr_array_new_with_free_func(zf_contents_free);

	zf_prefetch_beyond(inputs, n, values);
	ZF_EACH (ZfArray, part, parts) {
		ZfContents *contents = zf_contents_load(inputs->pdata[n], part, values, error);

		if (!contents)
			return NULL;
		g_ptr_array_add(loaded, contents);
	}
	return g_steal_pointer(&loaded);
}

bool zf_find_differing(const GPtrArray *inputs, const ZfValues *values, const ZfJoinInput **other,
                       GError **error)
{
	g_autoptr(GPtrArray) first = load_compared(inputs, 0, values, error);

	*other = NULL;
	for (guint n = 1; first && !*other && n < inputs->len; n++) {
		g_autoptr(GPtrArray) own = load_compared(inputs, n, values, error);

		if (!own || !zf_contents_check_calendars(first->pdata[0], own->pdata[0], error))
			return false;
		for (guint i = 0; !*other && i < own->len; i++)
			if (!zf_contents_are_equal(first->pdata[i], own->pdata[i]))
				*other = inputs->pdata[n];
	}
	return first != NULL;
}
