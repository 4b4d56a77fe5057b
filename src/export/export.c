#include "zarrfs/export/export.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/export/copy.h"

#define LARGEST_DEFLATED (2 * ZF_GIB) /* so that a chunk which grows stays within HDF5's limit */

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

cJSON *zf_export_arguments(const char *file, uint64_t deflate_level)
{
	cJSON *arguments = cJSON_CreateObject();

	if (file)
		cJSON_AddStringToObject(arguments, "file", file);
	zf_json_set(arguments, "deflate", zf_json_new_uint(deflate_level));
	return arguments;
}

/* Without a name, the first that the folder offers. */
static const ZfViewSpec *choose_view(const ZfViewOptions *options, const char *file, GError **error)
{
	static const char *const usual[] = { "maps.nc", "data.nc", "native.nc", "series.nc", NULL };
	const char *const named[] = { file ? file : "data.nc", NULL };
	const char *const *names = file || zf_shapes_are_chosen(&options->shapes) ? named : usual;

	for (const char *const *name = names; *name; name++)
		for (const ZfViewSpec *spec = zf_view_specs;
		     spec < zf_view_specs + ZF_VIEW_SPEC_COUNT; spec++)
			if (zf_is(*name, spec->name) && spec->format != ZF_ZARR &&
			    zf_is_offered(options, spec))
				return spec;
	return zf_fail_null(error, FAILED, "this needs a folder that has %s", *names);
}

/* A mount compresses in the memory that all its users share. */
static bool check_deflatable(const Export *export, GError **error)
{
	const ZfTree *tree = export->tree;
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(export->subset->dataset);
	uint64_t most =
	        MIN(tree->is_mounted ? zf_memory_limit(tree->services.memory) / 4 : UINT64_MAX,
	            LARGEST_DEFLATED);
	g_autofree char *limit = zf_format_size(most);
	ZfTiling tiling;

	if (export->spec->format == ZF_CLASSIC)
		return zf_fail(
		        error, USAGE,
		        "the classic format has no compression; give --classic or --deflate");
	ZF_EACH (ZfArray, array, arrays) {
		g_autofree char *label = zf_array_label(array);

		if (zf_subset_tiling(export->subset, array, export->spec->purpose, &tiling, NULL) &&
		    tiling.tile_bytes > most)
			return zf_fail(
			        error, USAGE,
			        "--deflate: a chunk of %s is past the limit of %s; give smaller --chunks",
			        label, limit);
	}
	return true;
}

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

ZfOperation *zf_export_start(const ZfQuestion *question, GError **error)
{
	Export *export = g_new(Export, 1);
	g_autoptr(ZfOperation) operation = &export->operation;
	const ZfValues *values = zf_engine_values(question->tree->engine, question->user);
	uint64_t level = zf_json_get_count(question->arguments, "deflate");

	*export = (Export){
		.operation = { .step = step, .free = free_export },
		.tree = question->tree,
		.user = question->user,
		.spec = choose_view(&question->dir->options,
		                    zf_json_get_string(question->arguments, "file"), error),
		.deflation.level = (int)MIN(level, 9),
	};
	export->subset =
	        export->spec ? zf_view_dir_subset(question->dir, 0, true, values, error) : NULL;
	if (!export->subset)
		return NULL;
	export->subset->options.has_no_holes = true;
	export->subset->options.deflation = level ? &export->deflation : NULL;
	if ((level && !check_deflatable(export, error)) ||
	    (export->spec->format == ZF_CLASSIC &&
	     !zf_check_no_groups(export->subset->dataset, error)) ||
	    !build(export, error))
		return NULL;
	export->deflation.ends =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	operation->progress = export->copy->progress;
	return g_steal_pointer(&operation);
}
