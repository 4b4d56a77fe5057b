/* Counts the chunks, requests and bytes of a job. No I/O. */
#include "zarrfs/plan/cost.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/array/part.h"
#include "zarrfs/engine/merge.h"
#include "zarrfs/engine/needs.h"

#define MOST_RANGES 65536 /* of a shard that are looked at */
#define UNPREDICTED 2     /* tiles that a reader waits for before its walk is known */

/* How libnetcdf and the kernel read. */
#define LARGEST_READ ZF_MIB
#define CLASSIC_BLOCK (8 * ZF_KIB)
#define CLASSIC_COST 2 /* against netCDF-4, for such blocks and two swaps of bytes */
#define READAHEAD (128 * ZF_KIB)

/* What it takes to get some chunks that are all asked for at once. */
typedef struct {
	double chunks, indexes, requests, bytes, decoded;
} Batch;

static int compare_offsets(const void *a, const void *b)
{
	return ZF_ORDER(((const ZfSpan *)a)->offset, ((const ZfSpan *)b)->offset);
}

/* Ranges share a request by the rule of engine/merge.h. */
static Batch merge_ranges(GArray *ranges, const ZfPace *pace)
{
	Batch batch = { 0 };

	g_array_sort(ranges, compare_offsets);
	for (guint i = 0; i < ranges->len;) {
		uint64_t start = g_array_index(ranges, ZfSpan, i).offset, size = 0, wanted = 0;

		for (; i < ranges->len; i++) {
			ZfSpan next = g_array_index(ranges, ZfSpan, i);

			if (!zf_merge_is_worthwhile(next.offset + next.size - start,
			                            wanted + next.size))
				break;
			size = next.offset + next.size - start;
			wanted += next.size;
		}
		batch.requests += (double)zf_count_requests(pace, size);
		batch.bytes += (double)size;
	}
	return batch;
}

static uint64_t shard_at(const ZfChunkSet *set, size_t axis, uint64_t position)
{
	return zf_chunk_set_index(set, axis, position) / zf_array_sharding(set->stored)->grid[axis];
}

/* The positions in the set that lie in its middle shard. */
static ZfBox middle_shard(const ZfChunkSet *set)
{
	ZfBox shard = { .rank = set->stored->rank };

	for (size_t axis = 0; axis < shard.rank; axis++) {
		uint64_t low = set->shape[axis] / 2, high = low + 1, own = shard_at(set, axis, low);

		while (low > 0 && shard_at(set, axis, low - 1) == own)
			low--;
		while (high < set->shape[axis] && shard_at(set, axis, high) == own)
			high++;
		shard.low[axis] = low;
		shard.high[axis] = high;
	}
	return shard;
}

/* Writers order a shard as they like, so every one is taken to be laid out as the sampled one. */
static ZfSpan range_in_shard(const ZfArray *array, uint64_t chunk, const ZfSample *sample,
                             double size)
{
	const ZfSharding *sharding = zf_array_sharding(array);
	uint64_t shard, entry, offset, length;

	zf_array_find_shard(array, chunk, &shard, &entry);
	if (sample->index && sharding->count == zf_array_sharding(sample->source)->count &&
	    zf_shard_locate(sharding, sample->index, entry, &offset, &length, NULL))
		return (ZfSpan){ .offset = offset, .size = length };
	return (ZfSpan){ .offset = entry * (uint64_t)size, .size = (uint64_t)size };
}

static Batch count_in_shards(const ZfChunkSet *set, const ZfSample *sample, double size,
                             const ZfPace *pace)
{
	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(ZfSpan));
	ZfBox shard = middle_shard(set), at = shard;
	double shards = 1, seen = 0;

	for (size_t axis = 0; axis < shard.rank; axis++)
		shards *= (double)MIN(shard_at(set, axis, set->shape[axis] - 1) -
		                              shard_at(set, axis, 0) + 1,
		                      set->shape[axis]);
	do {
		uint64_t chunk = zf_chunk_set_nth(set, zf_ravel(shard.rank, at.low, set->shape));
		ZfSpan range = range_in_shard(set->stored, chunk, sample, size);

		g_array_append_vals(ranges, &range, range.size > 0);
	} while (++seen < MOST_RANGES && zf_box_step(&shard, at.low));

	Batch one = merge_ranges(ranges, pace);

	return (Batch){ .indexes = shards,
		        .requests = one.requests * shards * (double)zf_box_volume(&shard) / seen,
		        .bytes = one.bytes * (double)set->count / seen +
		                 shards * (double)zf_array_sharding(set->stored)->index_size };
}

/* Chunks share a request only where references put them side by side, in row-major order. */
static Batch count_in_files(const ZfChunkSet *set, const ZfSample *sample, double size,
                            const ZfPace *pace)
{
	uint64_t run = 1;

	for (size_t axis = set->stored->rank; axis-- > 0;) {
		uint64_t length = set->shape[axis];

		if (zf_chunk_set_index(set, axis, length - 1) - zf_chunk_set_index(set, axis, 0) <
		    length)
			run *= length;
		if (length < set->stored->grid[axis])
			break;
	}
	run = CLAMP(sample->neighbours, 1, run);
	return (Batch){ .requests = (double)zf_div_up(set->count, run) *
		                    (double)zf_count_requests(pace, (uint64_t)((double)run * size)),
		        .bytes = (double)set->count * size };
}

static GPtrArray *stored_parts_in(const ZfArray *array, const ZfBox *box)
{
	ZfArray *part = zf_part_new(array);

	for (size_t d = 0; d < array->rank; d++)
		zf_part_narrow(part, d, box->low[d], box->high[d] - box->low[d]);

	GPtrArray *parts = zf_likely_parts(part);

	zf_array_free(part);
	return parts;
}

/* The members of a join are taken to be laid out as the one that gives most, and as compressed. */
static Batch count_batch(const ZfArray *array, const ZfBox *box, const ZfSample *sample,
                         const ZfPace *pace)
{
	g_autoptr(GPtrArray) parts = stored_parts_in(array, box);
	const ZfArray *largest = zf_largest_part(parts);
	Batch all = { 0 };

	if (!largest)
		return all;
	ZF_EACH (ZfArray, part, parts) {
		double chunks = (double)zf_count_chunks(part, NULL);

		all.chunks += chunks;
		all.decoded += chunks * (double)part->stored->chunk_bytes;
	}

	g_auto(ZfChunkSet) set = zf_chunk_set_of(largest, NULL);
	double decoded = (double)set.stored->chunk_bytes, scale = all.chunks / (double)set.count;
	double size = sample->stored_size * (decoded / (double)sample->source->chunk_bytes);
	Batch one = (zf_array_sharding(set.stored) ? count_in_shards : count_in_files)(&set, sample,
	                                                                               size, pace);

	all.indexes = one.indexes * scale;
	all.requests = one.requests * scale;
	all.bytes = one.bytes * (all.decoded / decoded / (double)set.count);
	return all;
}

/* The elements of a box that lie side by side in a contiguous file. */
static uint64_t row_length(const ZfArray *array, const ZfBox *box)
{
	uint64_t length = 1;

	for (size_t d = array->rank; d-- > 0;) {
		length *= box->high[d] - box->low[d];
		if (box->high[d] - box->low[d] < array->shape[d])
			break;
	}
	return length;
}

/* Has each row of the box begin so many elements earlier, and run on for at least so many. */
static void lengthen_rows(const ZfArray *array, ZfBox *box, uint64_t before, uint64_t length)
{
	for (size_t d = array->rank; d-- > 0 && length > 1;) {
		box->high[d] = CLAMP(box->low[d] + length, box->high[d], array->shape[d]);
		box->low[d] -= length >= array->shape[d] ? box->low[d] : MIN(before, box->low[d]);
		before = zf_div_up(before, array->shape[d]);
		length = zf_div_up(length, array->shape[d]);
	}
}

double zf_share_in_sections(const ZfArray *array, const ZfBox *box)
{
	g_autoptr(GPtrArray) parts = stored_parts_in(array, box);
	const ZfArray *part = zf_largest_part(parts);
	const ZfChunkLayout *layout = part ? zf_section_layout(part->stored) : NULL;
	uint64_t counts[ZF_MAX_RANK], steps[ZF_MAX_RANK];

	if (!layout || part->stored->locator->loads_whole)
		return 1;
	for (size_t axis = 0; axis < layout->rank; axis++) {
		counts[axis] = part->indices[axis]->length;
		steps[axis] = part->indices[axis]->segments[0].step;
	}
	return zf_section_share(layout, counts, steps);
}

/* Each chunk costs a request for its table, and then one for each doubling of a walk through it. */
static void take_sections(ZfTraffic *traffic, const Batch *all, double first_share, double share,
                          const ZfPace *pace)
{
	double runs =
	        MAX(1 + log2(share / first_share),
	            (double)zf_count_requests(pace, (uint64_t)(all->bytes * share / all->chunks)));

	traffic->requests = all->indexes + all->chunks * (1 + runs);
	traffic->bytes *= share;
	traffic->decoded *= share;
	traffic->waits *= 2;
	traffic->kept_share = first_share;
}

ZfTraffic zf_count_traffic(const ZfTiling *tiling, const ZfBox *read, const ZfSample *sample,
                           const ZfConditions *conditions)
{
	const ZfArray *array = tiling->array;
	ZfBox touched = *read, first = *read, tiles = zf_box_cells(read, tiling->tile);
	uint64_t element = tiling->encoding.to.size, row = row_length(array, read) * element;
	double steps = (double)zf_box_volume(&tiles);
	ZfTraffic traffic = { .delivered = steps * (double)tiling->tile_bytes,
		              .reads =
		                      steps * (double)zf_div_up(tiling->tile_bytes, LARGEST_READ) };

	/*
	 * Each row is read in whole blocks, which on average begin a quarter of one before it. The
	 * kernel reads on after a long row.
	 */
	if (tiling->is_contiguous) {
		double rows = (double)zf_box_volume(read) * (double)element / (double)row;
		uint64_t reach =
		        MAX(row + (row > READAHEAD ? READAHEAD : 0), CLASSIC_BLOCK * 3 / 4);

		lengthen_rows(array, &touched, CLASSIC_BLOCK / 4 / element, reach / element);
		traffic.delivered = CLASSIC_COST * rows * (double)MAX(row, CLASSIC_BLOCK);
		traffic.reads = rows * (double)zf_div_up(row, READAHEAD);
	}
	for (size_t d = 0; d < array->rank; d++)
		first.high[d] = MIN(first.low[d] + tiling->tile[d], first.high[d]);

	Batch all = count_batch(array, &touched, sample, &conditions->pace);
	Batch one = count_batch(array, &first, sample, &conditions->pace);

	/* Of the tiles that need new chunks, these are asked for one at a time. */
	double fetching = CLAMP(all.chunks / MAX(one.chunks, 1), 1, steps);
	double alone =
	        conditions->no_prefetch ? fetching : MIN(fetching, UNPREDICTED + log2(fetching));

	/* Those share no requests with the others. A scan is foreseen from its first tile on. */
	double unshared = tiling->is_for_scans && !conditions->no_prefetch ? 1 : alone;

	traffic.requests = all.indexes + all.requests +
	                   unshared * MAX(one.requests - all.requests / fetching, 0);
	traffic.bytes = all.bytes;
	traffic.decoded = all.decoded;
	traffic.waits = alone + MIN(all.indexes, alone);
	traffic.kept_share = 1;

	ZfBox whole = zf_box_of_shape(array->rank, array->shape);
	double first_share = zf_share_in_sections(array, tiling->is_for_scans ? &whole : &first);

	if (zf_sections_pay(tiling, first_share, sample->stored_size, &conditions->pace,
	                    conditions->memory))
		take_sections(&traffic, &all, zf_share_in_sections(array, &first),
		              zf_share_in_sections(array, &touched), &conditions->pace);
	return traffic;
}
