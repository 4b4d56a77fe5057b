#include "zarrfs/cli/commands.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/estimate.h"
#include "zarrfs/cli/table.h"

/* Without a probe: what S3 gives one connection, on a link of 1 Gbit/s. */
static const ZfConditions usual_network = { .stream_rate = 90e6, .link_rate = 125e6 };

static const char *const fates[] = {
	[ZF_FITS] = "fits", [ZF_SPILLS] = "spills", [ZF_REPEATS] = "repeats"
};

static bool read_positive(const cJSON *json, const char *key, double *value)
{
	return zf_json_to_double(zf_json_get(json, key), value) && *value >= 1e-9 && *value <= 1e15;
}

static bool read_probe(const char *path, ZfConditions *network, GError **error)
{
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(path, &text, &size, error))
		return false;

	g_autoptr(cJSON) json = zf_json_parse(text, size, NULL);

	read_positive(json, "seconds_per_connection", &network->connect_seconds); /* if it has it */
	return (read_positive(json, "latency_seconds", &network->latency) &&
	        read_positive(json, "connection_bytes_per_second", &network->stream_rate) &&
	        read_positive(json, "link_bytes_per_second", &network->link_rate)) ||
	       zf_fail(error, USAGE, "--probe: %s is not what \"zarrfs probe --json\" prints",
	               path);
}

static uint64_t whole(double amount)
{
	return (uint64_t)MIN(round(amount), 0x1p63);
}

static cJSON *job_to_json(const ZfJobEstimate *job)
{
	cJSON *json = cJSON_CreateObject(), *files = cJSON_AddObjectToObject(json, "files");

	for (size_t i = 0; i < job->file_count; i++) {
		const ZfCost *cost = &job->costs[i];
		cJSON *file = cJSON_AddObjectToObject(files, job->files[i]);

		cJSON_AddItemToObject(file, "requests", zf_json_new_uint(whole(cost->requests)));
		cJSON_AddItemToObject(file, "downloaded_bytes",
		                      zf_json_new_uint(whole(cost->bytes)));
		cJSON_AddItemToObject(file, "working_set_bytes",
		                      zf_json_new_uint(cost->working_set));
		cJSON_AddStringToObject(file, "working_set", fates[cost->fate]);
		cJSON_AddItemToObject(file, "seconds", zf_json_new_double(cost->seconds));
	}
	cJSON_AddStringToObject(json, "recommended_file", job->files[job->best]);
	cJSON_AddItemToObject(json, "recommended_memory_bytes",
	                      zf_json_new_uint(zf_memory_for(job->costs[job->best].working_set)));
	cJSON_AddItemToObject(json, "wanted_bytes", zf_json_new_uint(job->wanted_bytes));
	cJSON_AddItemToObject(json, "least_chunks", zf_json_new_uint(job->least_chunks));
	cJSON_AddBoolToObject(json, "is_inherently_dear", job->is_dear);
	return json;
}

static cJSON *to_json(const char *name, const ZfEstimate *estimate)
{
	const ZfConditions *conditions = &estimate->conditions;
	cJSON *json = cJSON_CreateObject();

	cJSON_AddStringToObject(json, "name", name);
	cJSON_AddItemToObject(json, "latency_seconds", zf_json_new_double(conditions->latency));
	cJSON_AddItemToObject(json, "link_bytes_per_second",
	                      zf_json_new_uint(whole(conditions->link_rate)));
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (estimate->jobs[job].file_count > 0)
			cJSON_AddItemToObject(json, zf_job_names[job],
			                      job_to_json(&estimate->jobs[job]));
	return json;
}

static void add_rows(ZfTable *table, const char *name, const ZfJobEstimate *job)
{
	for (size_t i = 0; i < job->file_count; i++) {
		const ZfCost *cost = &job->costs[i];

		zf_table_add(table, "%s", i ? "" : name);
		zf_table_add(table, "%s%s", job->files[i], i == job->best ? " *" : "");
		zf_table_add(table, "%" PRIu64, whole(cost->requests));
		zf_table_take(table, zf_format_size(whole(cost->bytes)));
		zf_table_take(table, zf_format_size(cost->working_set));
		zf_table_take(table, zf_format_seconds(cost->seconds));
		zf_table_add(table, "%s",
		             cost->fate == ZF_FITS     ? ""
		             : cost->fate == ZF_SPILLS ? "spills to disk"
		                                       : "downloads chunks again");
		if (i == job->best)
			zf_table_mark(table);
	}
}

static void print_advice(const char *name, const ZfJobEstimate *job)
{
	uint64_t memory = zf_memory_for(job->costs[job->best].working_set);
	g_autofree char *wanted = zf_format_size(job->wanted_bytes),
	                *least = zf_format_size(whole(job->least_bytes));

	printf("For a %s, read %s with --memory %" PRIu64 "%c or more.\n", name,
	       job->files[job->best], memory / (memory % ZF_GIB ? ZF_MIB : ZF_GIB),
	       memory % ZF_GIB ? 'M' : 'G');
	if (job->is_dear)
		printf("  It is dear through any file: its %s lie in %" PRIu64
		       " of the store's chunks, which are %s.\n",
		       wanted, job->least_chunks, least);
}

static void print_estimate(const char *name, const ZfArray *array, const ZfEstimate *estimate,
                           bool is_probed)
{
	g_autoptr(ZfTable) table = zf_table_new("<Job", "<File", ">Requests", ">Download",
	                                        ">Working set", ">Time", "<", NULL);
	g_autofree char *shape = zf_format_shape(array->rank, array->shape),
	                *chunk = zf_format_shape(array->stored->rank, array->stored->chunk),
	                *latency = zf_format_seconds(estimate->conditions.latency),
	                *rate = zf_format_size(whole(estimate->conditions.link_rate));

	zf_print_line("%s: %s, stored in chunks of %s", name, shape, chunk);
	printf("Latency %s, link %s/s%s\n\n", latency, rate,
	       is_probed ? "" : " (assumed; see \"zarrfs probe\" and --probe)");
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		add_rows(table, zf_job_names[job], &estimate->jobs[job]);
	zf_table_print(table);
	putchar('\n');
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (estimate->jobs[job].file_count > 0)
			print_advice(zf_job_names[job], &estimate->jobs[job]);
}

/* Those of --vars, or else the largest. */
static GPtrArray *choose_arrays(const ZfSource *source, GError **error)
{
	GPtrArray *names = source->options.selection.variables;
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();

	for (guint i = 0; i < (names ? names->len : 1); i++) {
		const ZfArray *array =
		        names ? zf_find_variable(source->dataset, names->pdata[i], error)
		              : zf_largest_array(source, error);

		if (!array)
			return NULL;
		if (!array->strings && zf_array_size(array) > 0)
			g_ptr_array_add(arrays, (void *)array);
	}
	return arrays->len > 0
	               ? g_steal_pointer(&arrays)
	               : zf_fail_null(
	                         error, USAGE,
	                         "--vars: these have no chunks to download once they are mounted");
}

bool zf_run_plan(const ZfOptions *options, GError **error)
{
	ZfConditions network = usual_network;
	g_auto(ZfSession) session = { 0 };

	if ((options->probe_file && !read_probe(options->probe_file, &network, error)) ||
	    !zf_session_open(&session, options, error))
		return false;

	g_autoptr(ZfSource) source = zf_tree_source(session.tree);
	g_autoptr(GPtrArray) arrays = choose_arrays(source, error);
	g_autoptr(cJSON) json = cJSON_CreateObject();
	cJSON *variables = cJSON_AddArrayToObject(json, "variables");

	if (!arrays)
		return false;
	ZF_EACH (ZfArray, array, arrays) {
		g_autofree char *name = zf_array_label(array);
		ZfEstimate estimate;

		if (!zf_estimate(&estimate, &session, options, source, array, &network, error))
			return false;
		if (!options->json) {
			fputs(variables->child ? "\n" : "", stdout);
			print_estimate(name, array, &estimate, options->probe_file != NULL);
		}
		cJSON_AddItemToArray(variables, to_json(name, &estimate));
	}
	if (options->json)
		zf_print_json(json);
	return true;
}
