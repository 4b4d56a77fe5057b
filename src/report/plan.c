#include "zarrfs/report/plan.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/plan/estimate.h"

/* Without a probe: what S3 gives one connection, on a link of 1 Gbit/s. */
static const ZfConditions usual_network = { .stream_rate = 90e6, .link_rate = 125e6 };

static const char *const fates[] = {
	[ZF_FITS] = "fits", [ZF_SPILLS] = "spills", [ZF_REPEATS] = "repeats"
};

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
	cJSON_AddItemToObject(json, "least_bytes", zf_json_new_uint(whole(job->least_bytes)));
	cJSON_AddBoolToObject(json, "is_inherently_dear", job->is_costly);
	return json;
}

static cJSON *to_json(const ZfArray *array, const ZfEstimate *estimate)
{
	g_autofree char *name = zf_array_label(array);
	const ZfConditions *conditions = &estimate->conditions;
	cJSON *json = cJSON_CreateObject();

	cJSON_AddStringToObject(json, "name", name);
	cJSON_AddItemToObject(json, "shape", zf_json_new_uints(array->shape, array->rank));
	cJSON_AddItemToObject(json, "source_chunks",
	                      zf_json_new_uints(array->stored->chunk, array->stored->rank));
	cJSON_AddItemToObject(json, "latency_seconds", zf_json_new_double(conditions->latency));
	cJSON_AddItemToObject(json, "link_bytes_per_second",
	                      zf_json_new_uint(whole(conditions->link_rate)));
	for (ZfJob job = 0; job < ZF_JOB_COUNT; job++)
		if (estimate->jobs[job].file_count > 0)
			cJSON_AddItemToObject(json, zf_job_names[job],
			                      job_to_json(&estimate->jobs[job]));
	return json;
}

/* The variables that were last chosen by name, here or in a folder above; or NULL. */
static GPtrArray *chosen_names(const ZfViewDir *dir)
{
	GPtrArray *names = dir->options.selection.variables;
	g_autoptr(GPtrArray) above = !names && dir->parent && !dir->options.selection.group
	                                     ? chosen_names(dir->parent)
	                                     : NULL;
	GPtrArray *renamed = names || above ? g_ptr_array_new_with_free_func(g_free) : NULL;

	for (guint i = 0; renamed && i < (names ? names : above)->len; i++) {
		const char *path = (names ? names : above)->pdata[i];
		const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

		zf_add_printf(renamed, "%.*s%s", (int)(name - path), path,
		              zf_selection_new_name(&dir->options.selection, name));
	}
	return renamed;
}

/* Those, or else the largest. */
static GPtrArray *choose_arrays(const ZfViewDir *dir, const ZfSubset *subset, GError **error)
{
	g_autoptr(GPtrArray) names = chosen_names(dir), arrays = g_ptr_array_new();

	for (guint i = 0; i < (names ? names->len : 1); i++) {
		const ZfArray *array =
		        names ? zf_find_variable(subset->dataset, names->pdata[i], error)
		              : zf_largest_array(subset, error);

		if (!array)
			return NULL;
		if (zf_array_reads_chunks(array) && zf_array_size(array) > 0)
			g_ptr_array_add(arrays, (void *)array);
	}
	return arrays->len > 0
	               ? g_steal_pointer(&arrays)
	               : zf_fail_null(
	                         error, USAGE,
	                         "--vars: these have no chunks to download once they are mounted");
}

cJSON *zf_plan_folder(ZfTree *tree, ZfViewDir *dir, uid_t user, GError **error)
{
	const ZfValues *values = zf_engine_values(tree->engine, user);
	g_autoptr(ZfSubset) subset = zf_view_dir_subset(dir, 0, false, values, error);
	g_autoptr(GPtrArray) arrays = subset ? choose_arrays(dir, subset, error) : NULL;
	g_autoptr(cJSON) json = cJSON_CreateObject();
	cJSON *variables = cJSON_AddArrayToObject(json, "variables");
	ZfEstimate estimate;

	if (!arrays)
		return NULL;
	ZF_EACH (ZfArray, array, arrays) {
		if (!zf_estimate(&estimate, &tree->services, tree->engine_options, subset, array,
		                 dir->network.link_rate > 0 ? &dir->network : &usual_network, user,
		                 error))
			return NULL;
		cJSON_AddItemToArray(variables, to_json(array, &estimate));
	}
	return g_steal_pointer(&json);
}
