#include "zarrfs/cli/commands.h"

#include <inttypes.h>

#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/plan/estimate.h"

/* Only the figures that a plan takes, since they have to fit in a folder's name. */
static cJSON *read_probe(const char *path, GError **error)
{
	g_autofree char *text = NULL;
	size_t size;

	if (!g_file_get_contents(path, &text, &size, error))
		return NULL;

	g_autoptr(cJSON) probe = zf_json_parse(text, size, NULL);

	return zf_probe_figures(probe, &(ZfConditions){ 0 }, error);
}

static char *size_in(const cJSON *json, const char *key)
{
	return zf_format_size(zf_json_get_count(json, key));
}

static char *seconds_in(const cJSON *json, const char *key)
{
	double seconds = 0;

	zf_json_to_double(zf_json_get(json, key), &seconds);
	return zf_format_seconds(seconds);
}

static char *shape_in(const cJSON *json, const char *key)
{
	const cJSON *shape = zf_json_get(json, key);

	return cJSON_GetArraySize(shape) > 0 ? zf_join_json(shape, " x ") : g_strdup("scalar");
}

static void add_rows(ZfTable *table, const cJSON *job)
{
	const cJSON *files = zf_json_get(job, "files"), *file;

	cJSON_ArrayForEach (file, files) {
		const char *fate = zf_json_get_string(file, "working_set");
		bool is_best = zf_is(zf_json_get_string(job, "recommended_file"), file->string);

		zf_table_add(table, "%s", file == files->child ? job->string : "");
		zf_table_add(table, "%s%s", file->string, is_best ? " *" : "");
		zf_table_add(table, "%" PRIu64, zf_json_get_count(file, "requests"));
		zf_table_take(table, size_in(file, "downloaded_bytes"));
		zf_table_take(table, size_in(file, "working_set_bytes"));
		zf_table_take(table, seconds_in(file, "seconds"));
		zf_table_add(table, "%s",
		             zf_is(fate, "fits")     ? ""
		             : zf_is(fate, "spills") ? "spills to disk"
		                                     : "downloads chunks again");
		if (is_best)
			zf_table_mark(table);
	}
}

static void print_advice(const cJSON *job)
{
	uint64_t memory = zf_json_get_count(job, "recommended_memory_bytes");
	g_autofree char *wanted = size_in(job, "wanted_bytes"),
	                *least = size_in(job, "least_bytes");

	zf_print_line("For a %s, read %s with --memory %" PRIu64 "%c or more.", job->string,
	              zf_json_get_string(job, "recommended_file"),
	              memory / (memory % ZF_GIB ? ZF_MIB : ZF_GIB), memory % ZF_GIB ? 'M' : 'G');
	if (cJSON_IsTrue(zf_json_get(job, "is_inherently_dear")))
		printf("  It is costly through any file: its %s lie in %" PRIu64
		       " of the store's chunks, which are %s.\n",
		       wanted, zf_json_get_count(job, "least_chunks"), least);
}

static void print_variable(const cJSON *variable, bool is_probed)
{
	g_autoptr(ZfTable) table = zf_table_new("<Job", "<File", ">Requests", ">Download",
	                                        ">Working set", ">Time", "<", NULL);
	g_autofree char *shape = shape_in(variable, "shape"),
	                *chunk = shape_in(variable, "source_chunks"),
	                *latency = seconds_in(variable, "latency_seconds"),
	                *rate = size_in(variable, "link_bytes_per_second");

	zf_print_line("%s: %s, stored in chunks of %s", zf_json_get_string(variable, "name"), shape,
	              chunk);
	printf("Latency %s, link %s/s%s\n\n", latency, rate,
	       is_probed ? "" : " (assumed; see \"zarrfs probe\" and --probe)");
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		add_rows(table, zf_json_get(variable, zf_job_names[job]));
	zf_table_print(table);
	putchar('\n');
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (zf_json_get(variable, zf_job_names[job]))
			print_advice(zf_json_get(variable, zf_job_names[job]));
}

bool zf_run_plan(const ZfOptions *options, GError **error)
{
	g_autoptr(cJSON) probe =
	        options->probe_file ? read_probe(options->probe_file, error) : NULL;
	g_autoptr(cJSON) json = *error ? NULL : zf_ask(options, ZF_PLAN, probe, error);
	const cJSON *variables = zf_json_get(json, "variables"), *variable;

	if (!json)
		return false;
	if (options->json) {
		zf_print_json(json);
		return true;
	}
	cJSON_ArrayForEach (variable, variables) {
		fputs(variable == variables->child ? "" : "\n", stdout);
		print_variable(variable, options->probe_file != NULL);
	}
	return true;
}
