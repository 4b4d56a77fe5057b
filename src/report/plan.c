#include "zarrfs/report/writers.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/plan/estimate.h"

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

cJSON *zf_plan_folder(const ZfQuestion *question, GError **error)
{
	const ZfTree *tree = question->tree;
	const ZfValues *values = zf_engine_values(tree->engine, question->user);
	g_autoptr(ZfSubset) subset =
	        zf_view_dir_subset(question->dir, 0, ZF_UNTRANSLATED, values, error);
	g_autoptr(GPtrArray) arrays = subset ? choose_arrays(question->dir, subset, error) : NULL;
	g_autoptr(cJSON) json = cJSON_CreateObject();
	cJSON *variables = cJSON_AddArrayToObject(json, "variables");

	if (!arrays)
		return NULL;
	ZF_EACH (ZfArray, array, arrays)
		if (!cJSON_AddItemToArray(variables, zf_estimate(tree->engine, tree->engine_options,
		                                                 subset, array, question->arguments,
		                                                 question->user, error)))
			return NULL;
	return g_steal_pointer(&json);
}
