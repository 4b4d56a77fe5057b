#include "zarrfs/array/indices.h"

#include "zarrfs/base/util.h"

GArray *zf_segments_new(void)
{
	return g_array_new(false, false, sizeof(ZfSegment));
}

static uint64_t last_of(const ZfSegment *segment)
{
	return segment->start + (segment->count - 1) * segment->step;
}

static bool continues(const ZfSegment *segment, const ZfSegment *next)
{
	uint64_t gap = next->start - last_of(segment);

	return next->start > last_of(segment) && (segment->count == 1 || segment->step == gap) &&
	       (next->count == 1 || next->step == gap);
}

void zf_segments_add(GArray *segments, uint64_t start, uint64_t step, uint64_t count)
{
	ZfSegment *last =
	        segments->len ? &g_array_index(segments, ZfSegment, segments->len - 1) : NULL;
	ZfSegment next = { .start = start,
		           .step = count > 1 ? step : 1,
		           .count = count,
		           .position = last ? last->position + last->count : 0 };

	if (count == 0)
		return;
	if (last && continues(last, &next)) {
		last->step = start - last_of(last);
		last->count += count;
	} else {
		g_array_append_val(segments, next);
	}
}

ZfIndices *zf_indices_new(const GArray *segments)
{
	ZfIndices *indices =
	        g_atomic_rc_box_alloc0(sizeof *indices + segments->len * sizeof(ZfSegment));

	for (; indices->count < segments->len; indices->count++) {
		indices->segments[indices->count] =
		        g_array_index(segments, ZfSegment, indices->count);
		indices->length += indices->segments[indices->count].count;
	}
	return indices;
}

ZfIndices *zf_indices_range(uint64_t low, uint64_t high)
{
	g_autoptr(GArray) segments = zf_segments_new();

	zf_segments_add(segments, low, 1, high - low);
	return zf_indices_new(segments);
}

ZfIndices *zf_indices_ref(ZfIndices *indices)
{
	return g_atomic_rc_box_acquire(indices);
}

void zf_indices_unref(ZfIndices *indices)
{
	g_atomic_rc_box_release_full(indices, NULL);
}

ZfSegment zf_indices_from(const ZfIndices *indices, uint64_t position)
{
	g_assert(position < indices->length);

	const ZfSegment *segment = &indices->segments[zf_last_up_to(
	        &indices->segments->position, sizeof *segment, indices->count, position)];
	uint64_t passed = position - segment->position;

	return (ZfSegment){ .start = segment->start + passed * segment->step,
		            .step = segment->step,
		            .count = segment->count - passed,
		            .position = position };
}

ZfIndices *zf_indices_pick(const ZfIndices *indices, const ZfIndices *positions)
{
	g_autoptr(GArray) segments = zf_segments_new();

	for (size_t i = 0; i < positions->count; i++) {
		const ZfSegment *wanted = &positions->segments[i];

		for (uint64_t done = 0, count; done < wanted->count; done += count) {
			ZfSegment rest =
			        zf_indices_from(indices, wanted->start + done * wanted->step);

			count = MIN(wanted->count - done, zf_div_up(rest.count, wanted->step));
			zf_segments_add(segments, rest.start, rest.step * wanted->step, count);
		}
	}
	return zf_indices_new(segments);
}

/* The chunks from `first` up to `end` all have an index. Both count in indices. */
typedef struct {
	uint64_t first, end;
} Covered;

/* The segment lies within one run of chunks. */
static void add_chunks(GArray *segments, ZfSegment segment, const ZfCell *run, Covered *covered)
{
	uint64_t length = run->length;
	uint64_t first = segment.start - (segment.start - run->start) % length;
	uint64_t end = run->start + zf_round_up(last_of(&segment) + 1 - run->start, length);
	bool is_known = first >= covered->first && first < covered->end;

	if (segment.step > length) {
		zf_segments_add(segments, segment.start + is_known * segment.step, segment.step,
		                segment.count - is_known);
		*covered = (Covered){ .first = end - length, .end = end };
	} else if (is_known) {
		end = MAX(end, covered->end);
		zf_segments_add(segments, covered->end, length, (end - covered->end) / length);
		covered->end = end;
	} else {
		zf_segments_add(segments, first, length, (end - first) / length);
		*covered = (Covered){ .first = first, .end = end };
	}
}

static void add_runs(GArray *segments, ZfSegment rest, const ZfEdges *edges, Covered *covered)
{
	while (rest.count > 0) {
		ZfSegment part = rest;
		uint64_t end;
		const ZfCell *run = zf_edges_run_at(edges, rest.start, &end);

		part.count = MIN(rest.count, zf_div_up(end - rest.start, rest.step));
		add_chunks(segments, part, run, covered);
		rest.start += part.count * rest.step;
		rest.count -= part.count;
	}
}

ZfIndices *zf_indices_one_per_chunk(const ZfIndices *indices, const ZfEdges *edges)
{
	g_autoptr(GArray) sorted = zf_segments_new(), segments = zf_segments_new();
	Covered covered = { 0 };

	g_array_sort(g_array_append_vals(sorted, indices->segments, indices->count),
	             zf_compare_uint64s); /* by their starts */
	for (guint i = 0; i < sorted->len; i++)
		add_runs(segments, g_array_index(sorted, ZfSegment, i), edges, &covered);
	return zf_indices_new(segments);
}

bool zf_indices_are_range(const ZfIndices *indices)
{
	return indices->count == 0 || (indices->count == 1 && indices->segments[0].step == 1);
}

bool zf_indices_agree(const ZfIndices *a, const ZfIndices *b)
{
	for (uint64_t position = 0; position < MIN(a->length, b->length);) {
		ZfSegment one = zf_indices_from(a, position), other = zf_indices_from(b, position);

		if (one.start != other.start)
			return false;
		position += one.step == other.step ? MIN(one.count, other.count) : 1;
	}
	return true;
}

size_t zf_indices_footprint(const ZfIndices *indices)
{
	return sizeof *indices + indices->count * sizeof(ZfSegment);
}
