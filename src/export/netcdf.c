/* An ordinary netCDF file: no holes, and perhaps compressed. */
#include "zarrfs/export/formats.h"

#include "zarrfs/export/copy.h"

typedef struct {
	ZfOperation operation; /* first, for its callbacks */
	ZfTree *tree;
	uid_t user;
	const ZfViewSpec *spec;
	ZfSubset *subset;
	ZfDeflation deflation;
	ZfView *view;
	ZfOperation *copy;
	bool has_all_chunks;
} Export;

static void drop_view(Export *export)
{
	g_clear_pointer(&export->copy, zf_operation_free);
	if (export->view)
		export->view->kind->free(export->view);
}

static bool build(Export *export, GError **error)
{
	drop_view(export);
	export->view =
	        zf_subset_build(export->subset, export->spec,
	                        zf_engine_values(export->tree->engine, export->user), NULL, error);
	if (export->view)
		export->copy = zf_copy_start(export->tree, export->view,
		                             export->deflation.level ? &export->deflation : NULL,
		                             export->user);
	return export->view != NULL;
}

/* Compression moves the chunks, so what lies before them is given again, at the same length. */
static bool step(ZfOperation *operation, GError **error)
{
	Export *export = (Export *)operation;
	uint64_t total = operation->progress.total;

	if (export->copy->progress.has_ended) {
		export->has_all_chunks = true;
		if (!build(export, error))
			return false;
	}
	if (!export->copy->step(export->copy, error))
		return false;
	operation->output = export->copy->output;
	operation->progress = export->copy->progress;
	if (export->has_all_chunks)
		operation->progress.done = operation->progress.total = total;
	else if (export->deflation.level)
		operation->progress.has_ended = false;
	return true;
}

static void free_export(ZfOperation *operation)
{
	g_autofree Export *export = (Export *)operation;

	drop_view(export);
	g_clear_pointer(&export->subset, zf_subset_free);
	g_clear_pointer(&export->deflation.ends, g_hash_table_destroy);
}

ZfOperation *zf_export_netcdf(const ZfQuestion *question, ZfSubset *subset, const ZfViewSpec *spec,
                              int level, GError **error)
{
	Export *export = g_new(Export, 1);
	g_autoptr(ZfOperation) operation = &export->operation;

	*export = (Export){
		.operation = { .step = step, .free = free_export },
		.tree = question->tree,
		.user = question->user,
		.spec = spec,
		.subset = subset,
		.deflation.level = level,
	};
	subset->options.has_no_holes = true;
	subset->options.deflation = level ? &export->deflation : NULL;
	if ((spec->format == ZF_CLASSIC && !zf_check_no_groups(subset->dataset, error)) ||
	    !build(export, error))
		return NULL;
	export->deflation.ends =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	operation->progress = export->copy->progress;
	return g_steal_pointer(&operation);
}
