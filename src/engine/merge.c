#include "zarrfs/engine/merge.h"

#include "zarrfs/engine/scheduler.h"

#define FREE_GAP (4 * ZF_KIB) /* between references, such as the records of a netCDF-3 file */

static int compare_objects(const ZfLocation *one, const ZfLocation *other)
{
	if (one->store != other->store)
		return (uintptr_t)one->store < (uintptr_t)other->store ? -1 : 1;
	return strcmp(one->fetch.key, other->fetch.key);
}

int zf_merge_compare(const void *a, const void *b, void *unused)
{
	const ZfLocation *one = &((const ZfQueueEntry *)a)->location,
	                 *other = &((const ZfQueueEntry *)b)->location;
	int order = compare_objects(one, other);

	return order ? order
	             : (one->fetch.offset > other->fetch.offset) -
	                       (one->fetch.offset < other->fetch.offset);
}

static uint64_t size_of(const ZfMerged *merged)
{
	return merged->end - merged->start;
}

/* Takes in the next entry on one side, if it lies near and both limits hold. */
static bool try_to_extend(ZfMerged *merged, bool is_forward, uint64_t most_size, uint64_t most_cost)
{
	GSequenceIter *from = is_forward ? merged->last : merged->first;
	GSequenceIter *place = is_forward ? g_sequence_iter_next(from) : g_sequence_iter_prev(from);

	if (place == from || g_sequence_iter_is_end(place))
		return false;

	const ZfQueueEntry *inner = g_sequence_get(from), *entry = g_sequence_get(place);
	const ZfFetch *fetch = &entry->location.fetch;
	ZfMerged grown = { .first = is_forward ? merged->first : place,
		           .last = is_forward ? place : merged->last,
		           .start = MIN(merged->start, fetch->offset),
		           .end = MAX(merged->end, fetch->offset + fetch->length),
		           .wanted = merged->wanted + fetch->length,
		           .cost = merged->cost + entry->cost };
	uint64_t gap = MAX(size_of(&grown) - size_of(merged), fetch->length) - fetch->length;

	if (entry->location.reference && gap <= FREE_GAP)
		grown.wanted += gap;
	if (compare_objects(&entry->location, &inner->location) != 0 ||
	    g_strcmp0(fetch->version, inner->location.fetch.version) != 0 ||
	    size_of(&grown) > most_size || !zf_merge_is_worthwhile(size_of(&grown), grown.wanted) ||
	    grown.cost > most_cost)
		return false;
	*merged = grown;
	return true;
}

/* Takes in the rest on one side, if that would be too small a request of its own. */
static void absorb_remainder(ZfMerged *merged, bool is_forward, uint64_t least, uint64_t most_cost)
{
	ZfMerged grown = *merged;

	while (size_of(&grown) - size_of(merged) < least &&
	       try_to_extend(&grown, is_forward, UINT64_MAX, UINT64_MAX))
		continue;
	if (size_of(&grown) - size_of(merged) < least && grown.cost <= most_cost)
		*merged = grown;
}

ZfMerged zf_merge_around(GSequenceIter *seed, const ZfPace *pace, uint64_t most_cost)
{
	const ZfQueueEntry *entry = g_sequence_get(seed);
	const ZfFetch *fetch = &entry->location.fetch;
	ZfMerged merged = { .first = seed,
		            .last = seed,
		            .start = fetch->offset,
		            .end = fetch->offset + fetch->length,
		            .wanted = fetch->length,
		            .cost = entry->cost };

	/* In little memory, room is left for the remainders. */
	uint64_t size =
	        pace->least_request ? MIN(pace->request_size, most_cost / 3) : pace->request_size;

	for (int is_forward = 1; is_forward >= 0; is_forward--)
		while (try_to_extend(&merged, is_forward,
		                     size_of(&merged) < pace->least_request ? UINT64_MAX : size,
		                     most_cost))
			continue;
	absorb_remainder(&merged, true, pace->least_request, most_cost);
	absorb_remainder(&merged, false, pace->least_request, most_cost);
	return merged;
}
