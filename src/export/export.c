#include "zarrfs/export/export.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define LARGEST_DEFLATED (2 * ZF_GIB) /* so that a chunk which grows stays within HDF5's limit */

struct ZfExport {
	ZfTree *tree;
	ZfSubset *subset;
	ZfViewSpec spec;
	ZfDeflation deflation;
	ZfView *view;
};

static bool build(ZfExport *export, GError **error)
{
	if (export->view)
		export->view->kind->free(export->view);
	export->view =
	        zf_subset_build(export->subset, &export->spec, &export->tree->values, NULL, error);
	return export->view != NULL;
}

static bool check_fits(const ZfExport *export, GError **error)
{
	const ZfSubset *subset = export->subset;
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	ZfTiling tiling;

	if (export->spec.format == ZF_CLASSIC && !zf_check_no_groups(subset->dataset, error))
		return false;
	ZF_EACH (ZfArray, array, arrays) {
		g_autofree char *label = zf_array_label(array);

		if (export->deflation.level &&
		    zf_subset_tiling(subset, array, export->spec.purpose, &tiling, NULL) &&
		    tiling.tile_bytes > LARGEST_DEFLATED)
			return zf_fail(error, USAGE,
			               "--deflate: a chunk of %s is past the limit of 2 GiB",
			               label);
	}
	return true;
}

ZfExport *zf_export_new(ZfTree *tree, bool is_classic, int deflate_level, GError **error)
{
	g_autoptr(ZfExport) export = g_new(ZfExport, 1);
	bool has_shapes = zf_shapes_are_chosen(&zf_tree_top(tree)->options.shapes);

	*export = (ZfExport){
		.tree = tree,
		.subset = zf_view_dir_subset(zf_tree_top(tree), 0, true, &tree->values, error),
		.spec = { .format = is_classic ? ZF_CLASSIC : ZF_NETCDF4,
		          .purpose = has_shapes ? ZF_DATA : ZF_MAPS },
		.deflation.level = deflate_level,
	};
	if (!export->subset)
		return NULL;
	export->subset->options.has_no_holes = true;
	export->subset->options.deflation = deflate_level ? &export->deflation : NULL;
	return check_fits(export, error) && build(export, error) ? g_steal_pointer(&export) : NULL;
}

void zf_export_free(ZfExport *export)
{
	if (export->view)
		export->view->kind->free(export->view);
	g_clear_pointer(&export->subset, zf_subset_free);
	g_clear_pointer(&export->deflation.ends, g_hash_table_destroy);
	g_free(export);
}

uint64_t zf_export_size(const ZfExport *export)
{
	return export->view->kind->stat(export->view, 0).size;
}

/* Compression moves the chunks, so what lies before them is written again, at the same length. */
bool zf_export_write(ZfExport *export, int file, ZfProgress *progress, void *context,
                     GError **error)
{
	ZfCopyOutput target = { .file = file, .progress = progress, .context = context };

	if (!export->deflation.level)
		return zf_copy_view(export->tree, export->view, &target, error);
	export->deflation.ends =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	target.deflation = &export->deflation;
	return zf_copy_view(export->tree, export->view, &target, error) && build(export, error) &&
	       zf_copy_view(export->tree, export->view, &(ZfCopyOutput){ .file = file }, error);
}
