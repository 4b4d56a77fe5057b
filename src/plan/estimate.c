#include "zarrfs/plan/estimate.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/classic/classic.h"

#define SAMPLE_BUDGET (64 * ZF_MIB)

/* Without a probe: what S3 gives one connection, on a link of 1 Gbit/s. */
#define USUAL_STREAM_RATE 90e6
#define USUAL_LINK_RATE 125e6
#define USUAL_DECODE_RATE 5e8
#define USUAL_HANDSHAKE_SECONDS 0.002

/* A job is costly when it decodes this many times what it reads, and downloads this much. */
#define COSTLY_RATIO 100
#define COSTLY_BYTES (64 * ZF_MIB)

/* The file that is made for a job is recommended, unless another is this much faster. */
#define CLEARLY_FASTER 1.5

const char *const zf_job_names[ZF_JOB_COUNT] = { "map", "series", "scan" };

static const ZfPurpose made_for[ZF_JOB_COUNT] = { ZF_MAPS, ZF_SERIES, ZF_DATA };

static const char *const fates[] = {
	[ZF_FITS] = "fits", [ZF_SPILLS] = "spills", [ZF_REPEATS] = "repeats"
};

typedef struct {
	const ZfSubset *subset;
	const ZfArray *array;
	const ZfSample *sample;
	ZfConditions conditions;
} Planner;

static void add_count(cJSON *json, const char *key, double amount)
{
	zf_json_set(json, key, zf_json_new_uint((uint64_t)MIN(round(amount), 0x1p63)));
}

static bool add_file(cJSON *files, const Planner *planner, const ZfViewSpec *spec, const ZfBox *box,
                     ZfCost *cost, GError **error)
{
	cJSON *json = cJSON_AddObjectToObject(files, spec->name);
	ZfTiling tiling;

	if (!zf_subset_tiling(planner->subset, planner->array, spec->purpose, &tiling, error))
		return false;
	if (spec->format == ZF_CLASSIC)
		tiling = zf_tiling_contiguous(planner->array, &tiling.encoding,
		                              ZF_LEAST_CLASSIC_TILE);

	ZfBox read = spec->format == ZF_CLASSIC ? *box : zf_box_of_tiles(&tiling, box);
	ZfTraffic traffic = zf_count_traffic(&tiling, &read, planner->sample, &planner->conditions);

	/* A contiguous tile is read in pieces, and needs what a line of it does. */
	if (tiling.is_contiguous)
		tiling = zf_tiling_contiguous(planner->array, &tiling.encoding, 1);
	*cost = zf_cost(&tiling, &read, &traffic, &planner->conditions);
	add_count(json, "requests", cost->requests);
	add_count(json, "downloaded_bytes", cost->bytes);
	add_count(json, "working_set_bytes", (double)cost->working_set);
	cJSON_AddStringToObject(json, "working_set", fates[cost->fate]);
	zf_json_set(json, "seconds", zf_json_new_double(cost->seconds));
	return true;
}

/* What no file can change. */
static void add_least(cJSON *json, const Planner *planner, const ZfBox *box)
{
	const ZfArray *array = planner->array;
	double wanted = (double)zf_box_volume(box) * (double)array->type.size;
	double chunks = (double)zf_count_chunks(array, box),
	       share = zf_share_in_sections(array, box),
	       bytes = chunks * share * planner->sample->stored_size;

	add_count(json, "wanted_bytes", wanted);
	add_count(json, "least_chunks", chunks);
	add_count(json, "least_bytes", bytes);
	cJSON_AddBoolToObject(json, "is_inherently_dear",
	                      chunks * share * (double)array->chunk_bytes >=
	                                      COSTLY_RATIO * wanted &&
	                              bytes >= COSTLY_BYTES);
}

static bool add_job(cJSON *variable, const Planner *planner, ZfJob job, GError **error)
{
	const ZfArray *array = planner->array;
	bool is_in_root = zf_group_find(planner->subset->dataset->root, array->name) == array;
	g_autoptr(cJSON) json = cJSON_CreateObject();
	cJSON *files = cJSON_AddObjectToObject(json, "files");
	const char *best_file = NULL;
	ZfCost best = { 0 }, cost;
	ZfBox box;

	if (!zf_job_box(job, array, g_hash_table_lookup(planner->subset->roles, array), &box))
		return true;
	for (const ZfViewSpec *spec = zf_view_specs; spec < zf_view_specs + ZF_VIEW_SPEC_COUNT;
	     spec++) {
		if (spec->format == ZF_ZARR || !zf_is_offered(&planner->subset->options, spec) ||
		    (spec->format == ZF_CLASSIC && !is_in_root))
			continue;
		if (!add_file(files, planner, spec, &box, &cost, error))
			return false;
		if (spec->format == ZF_NETCDF4 && spec->purpose == made_for[job])
			cost.seconds /= CLEARLY_FASTER;
		if (!best_file || cost.seconds < best.seconds) {
			best_file = spec->name;
			best = cost;
		}
	}
	if (!best_file)
		return true;
	cJSON_AddStringToObject(json, "recommended_file", best_file);
	add_count(json, "recommended_memory_bytes", (double)zf_memory_for(best.working_set));
	add_least(json, planner, &box);
	zf_json_set(variable, zf_job_names[job], g_steal_pointer(&json));
	return true;
}

cJSON *zf_probe_figures(const cJSON *probe, ZfConditions *network, GError **error)
{
	const struct {
		const char *key;
		double *value, least;
	} rows[] = {
		{ "latency_seconds", &network->latency, 1e-9 },
		{ "connection_bytes_per_second", &network->stream_rate, 1e-9 },
		{ "link_bytes_per_second", &network->link_rate, 1e-9 },
		{ "seconds_per_connection", &network->connect_seconds, 0 },
	};
	g_autoptr(cJSON) figures = cJSON_CreateObject();

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		double *value = rows[i].value;

		if (!zf_json_to_double(zf_json_get(probe, rows[i].key), value) ||
		    !(*value >= rows[i].least && *value <= 1e15))
			return zf_fail_null(
			        error, USAGE,
			        "--probe: the file has no usable %s; make it with \"zarrfs probe --json\"",
			        rows[i].key);
		zf_json_set(figures, rows[i].key, zf_json_new_double(*value));
	}
	return g_steal_pointer(&figures);
}

static bool find_conditions(ZfEngine *engine, const ZfEngineOptions *options, const cJSON *probe,
                            const ZfSample *sample, ZfConditions *conditions, GError **error)
{
	const ZfServices *services = &zf_engine_path(engine)->services;
	const ZfNetOptions *net = &services->io->context.options;

	*conditions = (ZfConditions){
		.latency = sample->latency,
		.stream_rate = USUAL_STREAM_RATE,
		.link_rate = USUAL_LINK_RATE,
		.connect_seconds =
		        services->stats->values[ZF_HANDSHAKES] ? USUAL_HANDSHAKE_SECONDS : 0,
		.decode_rate = services->cores *
		               (sample->decode_rate > 0 ? sample->decode_rate : USUAL_DECODE_RATE),
		.pace = zf_first_pace(net),
		.memory = zf_memory_limit(services->memory),
		.spill = zf_spill_room(options->spill_folder, options->spill_size),
		.no_prefetch = options->no_prefetch,
	};

	g_autoptr(cJSON) figures = probe ? zf_probe_figures(probe, conditions, error) : NULL;

	if (probe && !figures)
		return false;
	if (net->max_rate)
		conditions->link_rate = MIN(conditions->link_rate, (double)net->max_rate);
	if (!net->request_size)
		conditions->pace.request_size =
		        zf_request_size_for(conditions->latency * conditions->stream_rate);
	conditions->pace.latency = conditions->latency;
	conditions->pace.rate = conditions->pace.stream_rate = ZF_FIRST_WINDOW;
	return true;
}

cJSON *zf_estimate(ZfEngine *engine, const ZfEngineOptions *options, const ZfSubset *subset,
                   const ZfArray *array, const cJSON *probe, uid_t user, GError **error)
{
	g_auto(ZfSample) sample = { 0 };
	Planner planner = { .subset = subset, .array = array, .sample = &sample };
	g_autofree char *name = zf_array_label(array);
	g_autoptr(cJSON) json = cJSON_CreateObject();

	if (!zf_sample_take(&sample, engine, array, SAMPLE_BUDGET, user, error) ||
	    !find_conditions(engine, options, probe, &sample, &planner.conditions, error))
		return NULL;
	cJSON_AddStringToObject(json, "name", name);
	zf_json_set(json, "shape", zf_json_new_uints(array->shape, array->rank));
	zf_json_set(json, "source_chunks",
	            zf_json_new_uints(array->stored->chunk, array->stored->rank));
	zf_json_set(json, "latency_seconds", zf_json_new_double(planner.conditions.latency));
	add_count(json, "link_bytes_per_second", planner.conditions.link_rate);
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (!add_job(json, &planner, job, error))
			return NULL;
	return g_steal_pointer(&json);
}
