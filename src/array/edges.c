#include "zarrfs/array/edges.h"

#include "zarrfs/base/util.h"

static ZfEdges *new_edges(const ZfCell *runs, size_t count)
{
	ZfEdges *edges = g_malloc(sizeof *edges + count * sizeof *runs);

	edges->count = count;
	memcpy(edges->runs, runs, count * sizeof *runs);
	return edges;
}

ZfEdges *zf_edges_regular(uint64_t length)
{
	return new_edges(&(ZfCell){ .length = length }, 1);
}

/* The last run whose field, given as that of the first run, is at most `value`. */
static const ZfCell *search(const ZfEdges *edges, const uint64_t *field, uint64_t value)
{
	return &edges->runs[zf_last_up_to(field, sizeof(ZfCell), edges->count, value)];
}

const ZfCell *zf_edges_run_at(const ZfEdges *edges, uint64_t element, uint64_t *end)
{
	const ZfCell *run = search(edges, &edges->runs->start, element);

	*end = run + 1 < edges->runs + edges->count ? run[1].start : UINT64_MAX;
	return run;
}

static ZfCell cell_of(const ZfCell *run, uint64_t passed)
{
	return (ZfCell){ .index = run->index + passed,
		         .start = run->start + passed * run->length,
		         .length = run->length };
}

ZfCell zf_edges_at(const ZfEdges *edges, uint64_t element)
{
	const ZfCell *run = search(edges, &edges->runs->start, element);

	return cell_of(run, (element - run->start) / run->length);
}

ZfCell zf_edges_nth(const ZfEdges *edges, uint64_t index)
{
	const ZfCell *run = search(edges, &edges->runs->index, index);

	return cell_of(run, index - run->index);
}

uint64_t zf_edges_count(const ZfEdges *edges, uint64_t extent)
{
	return extent ? zf_edges_at(edges, extent - 1).index + 1 : 0;
}

ZfEdges *zf_edges_new(const GArray *runs)
{
	return runs->len ? new_edges((const ZfCell *)runs->data, runs->len) : zf_edges_regular(1);
}

ZfEdges *zf_edges_copy(const ZfEdges *edges)
{
	return new_edges(edges->runs, edges->count);
}

static void append_run(GArray *runs, uint64_t start, uint64_t length)
{
	const ZfCell *last = runs->len ? &g_array_index(runs, ZfCell, runs->len - 1) : NULL;
	ZfCell run = { .index = last ? last->index + (start - last->start) / last->length : 0,
		       .start = start,
		       .length = length };

	if (!last || last->length != length)
		g_array_append_val(runs, run);
}

void zf_edges_append(GArray *runs, uint64_t start, const ZfEdges *edges, uint64_t first,
                     uint64_t count)
{
	for (uint64_t at = first, end = first + count, run_end; at < end;) {
		ZfCell cell = zf_edges_at(edges, at);
		uint64_t length = MIN(cell.start + cell.length, end) - at;

		append_run(runs, start + (at - first), length);
		zf_edges_run_at(edges, at, &run_end);
		at += length == cell.length ? (MIN(run_end, end) - at) / length * length : length;
	}
}

uint64_t zf_edges_longest(const ZfEdges *edges)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < edges->count; i++)
		longest = MAX(longest, edges->runs[i].length);
	return longest;
}
