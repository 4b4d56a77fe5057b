#include "zarrfs/plan/estimate.h"

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/util.h"
#include "zarrfs/plan/simulation.h"
#include "zarrfs/view/classic/classic.h"

#define SAMPLE_BUDGET (64 * ZF_MIB)
#define USUAL_DECODE_RATE 5e8
#define USUAL_HANDSHAKE_SECONDS 0.002

/* A job is costly when it decodes this many times what it reads, and downloads this much. */
#define COSTLY_RATIO 100
#define COSTLY_BYTES (64 * ZF_MIB)

/* The file that is made for a job is recommended, unless another is this much faster. */
#define CLEARLY_FASTER 1.5

const char *const zf_job_names[ZF_JOB_COUNT] = { "map", "series", "scan" };

static const ZfPurpose made_for[ZF_JOB_COUNT] = { ZF_MAPS, ZF_SERIES, ZF_DATA };

typedef struct {
	const ZfSubset *subset;
	const ZfArray *array;
	const ZfSample *sample;
	const ZfConditions *conditions;
	bool no_prefetch;
} Planner;

static bool cost_through(const Planner *planner, const ZfViewSpec *spec, const ZfBox *box,
                         ZfCost *cost, GError **error)
{
	ZfTiling tiling;

	if (!zf_subset_tiling(planner->subset, planner->array, spec->purpose, &tiling, error))
		return false;
	if (spec->format == ZF_CLASSIC)
		tiling = zf_tiling_contiguous(planner->array, &tiling.encoding,
		                              ZF_LEAST_CLASSIC_TILE);

	ZfScript script = { &tiling,
		            spec->format == ZF_CLASSIC ? *box : zf_box_of_tiles(&tiling, box),
		            planner->no_prefetch };
	ZfTraffic traffic = zf_simulate(&script, planner->sample, planner->conditions);

	/* A contiguous tile is read in pieces, and needs what a line of it does. */
	if (tiling.is_contiguous)
		tiling = zf_tiling_contiguous(planner->array, &tiling.encoding, 1);
	*cost = zf_cost(&tiling, &script.read, &traffic, planner->conditions);
	return true;
}

static bool estimate_job(const Planner *planner, ZfJob job, ZfJobEstimate *estimate, GError **error)
{
	const ZfArray *array = planner->array;
	bool is_in_root = zf_group_find(planner->subset->dataset->root, array->name) == array;
	double least_seconds = G_MAXDOUBLE;
	ZfBox box;

	if (!zf_job_box(job, array, g_hash_table_lookup(planner->subset->roles, array), &box))
		return true;
	for (const ZfViewSpec *spec = zf_view_specs; spec < zf_view_specs + ZF_VIEW_SPEC_COUNT;
	     spec++) {
		ZfCost *cost = &estimate->costs[estimate->file_count];

		if (spec->format == ZF_ZARR || !zf_is_offered(&planner->subset->options, spec) ||
		    (spec->format == ZF_CLASSIC && !is_in_root))
			continue;
		if (!cost_through(planner, spec, &box, cost, error))
			return false;

		double seconds = cost->seconds /
		                 (spec->format == ZF_NETCDF4 && spec->purpose == made_for[job]
		                          ? CLEARLY_FASTER
		                          : 1);

		estimate->best = seconds < least_seconds ? estimate->file_count : estimate->best;
		least_seconds = MIN(least_seconds, seconds);
		estimate->files[estimate->file_count++] = spec->name;
	}

	estimate->wanted_bytes = zf_box_volume(&box) * array->type.size;
	estimate->least_chunks = zf_count_chunks(array, &box);
	estimate->least_bytes = (double)estimate->least_chunks * planner->sample->stored_size;
	estimate->is_costly = estimate->least_chunks * array->chunk_bytes / COSTLY_RATIO >=
	                              estimate->wanted_bytes &&
	                      estimate->least_bytes >= COSTLY_BYTES;
	return true;
}

bool zf_estimate(ZfEstimate *estimate, const ZfServices *services, const ZfEngineOptions *engine,
                 const ZfSubset *subset, const ZfArray *array, const ZfConditions *network,
                 uid_t user, GError **error)
{
	const ZfNetOptions *net = &services->io->context.options;
	ZfConditions *conditions = &estimate->conditions;
	g_auto(ZfSample) sample = { 0 };
	Planner planner = { subset, array, &sample, conditions, engine->no_prefetch };

	if (!zf_sample_take(&sample, services, array, SAMPLE_BUDGET, user, error))
		return false;
	*estimate = (ZfEstimate){ *network };
	if (network->latency == 0)
		conditions->latency = sample.latency;
	if (network->connect_seconds == 0 && services->stats->values[ZF_HANDSHAKES] > 0)
		conditions->connect_seconds = USUAL_HANDSHAKE_SECONDS;
	if (net->max_rate)
		conditions->link_rate = MIN(network->link_rate, (double)net->max_rate);
	conditions->decode_rate =
	        services->cores * (sample.decode_rate > 0 ? sample.decode_rate : USUAL_DECODE_RATE);
	conditions->pace = zf_first_pace(net);
	if (!net->request_size)
		conditions->pace.request_size =
		        zf_request_size_for(conditions->latency * conditions->stream_rate);
	conditions->memory = zf_memory_limit(services->memory);
	conditions->spill = zf_spill_room(engine->spill_folder, engine->spill_size);
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (!estimate_job(&planner, job, &estimate->jobs[job], error))
			return false;
	return true;
}
