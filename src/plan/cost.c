#include "zarrfs/plan/cost.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/util.h"

#define DELIVERY_RATE 1.5e9 /* through FUSE and into a reader, on one core */
#define SPILL_RATE 1e9      /* each way, to a local solid-state disk */
#define READ_SECONDS 75e-6  /* from the kernel to the daemon and back */
#define LEAST_MEMORY (256 * ZF_MIB)

static void keep_middle(ZfBox *box, size_t d)
{
	box->low[d] = box->high[d] / 2;
	box->high[d] = box->low[d] + 1;
}

bool zf_job_box(ZfJob job, const ZfArray *array, const ZfRole *role, ZfBox *box)
{
	size_t grid[2] = { ZF_NO_AXIS, ZF_NO_AXIS }, grid_axes = zf_find_grid(array, role, grid);

	*box = zf_box_of_shape(array->rank, array->shape);
	for (size_t d = 0; d < array->rank && job != ZF_SCAN; d++)
		if (job == ZF_ONE_MAP ? d != grid[0] && d != grid[1] : d != role->time)
			keep_middle(box, d);
	return zf_array_size(array) > 0 &&
	       (job == ZF_SCAN || (job == ZF_ONE_MAP ? grid_axes > 0 : role->time != ZF_NO_AXIS));
}

ZfBox zf_box_of_tiles(const ZfTiling *tiling, const ZfBox *box)
{
	ZfBox whole = zf_box_cells(box, tiling->tile);

	for (size_t d = 0; d < box->rank; d++) {
		whole.low[d] *= tiling->tile[d];
		whole.high[d] = MIN(whole.high[d] * tiling->tile[d], tiling->array->shape[d]);
	}
	return whole;
}

/* Whether tiles that follow each other along a dimension have source chunks in common. */
static bool shares_chunks(const ZfTiling *tiling, const ZfBox *read, size_t d)
{
	return read->high[d] - read->low[d] > tiling->tile[d] && zf_tiling_cuts_chunks(tiling, d);
}

/*
 * A chunk is needed from the first tile that touches it to the last. So the outermost dimension in
 * which tiles share chunks decides: everything inside one step of it has to stay.
 */
static uint64_t working_set(const ZfTiling *tiling, const ZfBox *read, double *visits)
{
	const ZfArray *array = tiling->array;
	ZfBox step = *read;

	*visits = 1;
	for (size_t d = 0; d < array->rank; d++) {
		step.high[d] = MIN(step.low[d] + tiling->tile[d], step.high[d]);
		if (shares_chunks(tiling, read, d)) {
			g_auto(ZfChunkSet) all = zf_chunk_set_of(array, read),
			                   some = zf_chunk_set_of(array, &step);
			size_t axis = array->axes[d];

			*visits = (double)zf_div_up(read->high[d] - read->low[d], tiling->tile[d]) *
			          (double)some.shape[axis] / (double)all.shape[axis];
			break;
		}
	}
	return zf_count_chunks(array, &step) * array->chunk_bytes;
}

ZfCost zf_cost(const ZfTiling *tiling, const ZfBox *read, const ZfTraffic *traffic,
               const ZfConditions *conditions)
{
	double visits;
	ZfCost cost = { .working_set = (uint64_t)(traffic->kept_share *
		                                  (double)working_set(tiling, read, &visits)) };

	if (cost.working_set > MAX(conditions->memory, tiling->array->chunk_bytes))
		cost.fate = cost.working_set > conditions->memory + conditions->spill ? ZF_REPEATS
		                                                                      : ZF_SPILLS;
	visits = cost.fate == ZF_REPEATS ? MAX(visits, 1) : 1;
	cost.requests = traffic->requests * visits;
	cost.bytes = traffic->bytes * visits;

	double rounds = MAX(traffic->waits * visits,
	                    ceil(cost.requests / (double)conditions->pace.connections));
	double parallel = MAX(cost.requests / MAX(rounds, 1), 1);

	/* The first burst is shared among fewer connections, and so takes more rounds. */
	double burst = zf_connections_for_burst(parallel, conditions->latency);
	double connections = MIN(parallel, burst);

	cost.seconds = (rounds + parallel / connections - 1) * conditions->latency +
	               connections * conditions->connect_seconds +
	               cost.bytes / MIN(conditions->link_rate, parallel * conditions->stream_rate) +
	               traffic->decoded * visits / conditions->decode_rate +
	               traffic->delivered / DELIVERY_RATE + traffic->reads * READ_SECONDS +
	               (cost.fate == ZF_FITS || conditions->spill == 0
	                        ? 0
	                        : 2 * traffic->decoded * visits / SPILL_RATE);
	return cost;
}

uint64_t zf_memory_for(uint64_t working_set)
{
	uint64_t size = working_set + working_set / 2;

	return zf_round_up(MAX(size, LEAST_MEMORY), size > ZF_GIB ? ZF_GIB : LEAST_MEMORY);
}
