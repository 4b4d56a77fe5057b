/* A compressed Zarr store: the documents of a Zarr view, and then its chunks, array by array. */
#include "zarrfs/export/formats.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/export/copy.h"
#include "zarrfs/view/file.h"
#include "zarrfs/view/zarr/folder.h"

typedef struct {
	ZfOperation operation; /* first, for its callbacks */
	ZfSubset *subset;
	ZfFrozenShapes *shapes;
	atomic_size_t shapes_size;
	ZfDeflation deflation;
	ZfView *view;
	ZfFile *tiles;      /* all of them end to end, in a region for each array */
	GPtrArray *folders; /* the path of each region's array */
	ZfOperation *copy;  /* of those; NULL if there are none */
	bool is_too_large;

	GString *output;
	guint region; /* of the next chunk */
	uint64_t tile;
} Export;

static void add_file(Export *export, const char *path, const char *contents, size_t size)
{
	ZfExportedFile file = { .path_size = strlen(path) + 1, .size = size };

	g_string_append_len(export->output, (const char *)&file, sizeof file);
	g_string_append_len(export->output, path, (gssize)file.path_size);
	g_string_append_len(export->output, contents, (gssize)size);
}

static void add_entry(void *context, const char *path, const GString *contents,
                      const ZfTiling *tiling)
{
	Export *export = context;
	uint64_t size;

	if (contents) {
		add_file(export, path, contents->str, contents->len);
	} else if (!zf_product(&tiling->count, 1, tiling->tile_bytes, &size) ||
	           size > INT64_MAX - export->tiles->size) {
		export->is_too_large = true;
	} else if (size > 0) {
		zf_file_append(export->tiles,
		               zf_region_tiles(export->tiles->size, tiling, tiling->tile_bytes));
		g_ptr_array_add(export->folders, g_strdup(path));
	}
}

/* The output of one step of the copy is whole chunks of one array. */
static void add_chunks(Export *export)
{
	const ZfTiling *tiling =
	        g_array_index(export->tiles->regions, ZfRegion, export->region).source;
	const GArray *ends = g_hash_table_lookup(export->deflation.ends, tiling->array);

	for (const char *bytes = export->copy->output; export->tile < ends->len; export->tile++) {
		const uint64_t *end = &g_array_index(ends, uint64_t, export->tile);
		uint64_t size = *end - (export->tile > 0 ? end[-1] : 0);
		g_autofree char *name = zf_zarr_chunk_name(export->view, tiling, export->tile),
		                *path = g_build_filename(export->folders->pdata[export->region],
		                                         name, NULL);

		add_file(export, path, bytes, size);
		bytes += size;
	}
	if (export->tile == tiling->count) {
		export->region++;
		export->tile = 0;
	}
}

static bool step(ZfOperation *operation, GError **error)
{
	Export *export = (Export *)operation;
	ZfProgress *progress = &operation->progress;

	if (progress->size > 0)
		g_string_truncate(export->output, 0);
	if (export->copy && !export->copy->step(export->copy, error))
		return false;
	if (export->copy && export->copy->progress.size > 0)
		add_chunks(export);
	operation->output = export->output->str;
	progress->size = export->output->len;
	progress->done = export->copy ? export->copy->progress.done : 0;
	progress->has_ended = progress->done == progress->total;
	return true;
}

static void free_export(ZfOperation *operation)
{
	g_autofree Export *export = (Export *)operation;

	g_clear_pointer(&export->copy, zf_operation_free);
	zf_file_free(export->tiles);
	if (export->view)
		export->view->kind->free(export->view);
	zf_frozen_shapes_free(export->shapes);
	zf_subset_free(export->subset);
	g_hash_table_destroy(export->deflation.ends);
	g_ptr_array_unref(export->folders);
	g_string_free(export->output, true);
}

ZfOperation *zf_export_store(const ZfQuestion *question, ZfSubset *subset, ZfPurpose purpose,
                             int level, GError **error)
{
	Export *export = g_new(Export, 1);
	g_autoptr(ZfOperation) operation = &export->operation;

	*export = (Export){
		.operation = { .step = step, .free = free_export },
		.subset = subset,
		.shapes =
		        zf_frozen_shapes_new(question->tree->services.memory, &export->shapes_size),
		.deflation = { .level = level,
		               .is_for_zarr = true,
		               .ends = g_hash_table_new_full(NULL, NULL, NULL,
		                                             (GDestroyNotify)g_array_unref) },
		.tiles = zf_file_new(),
		.folders = g_ptr_array_new_with_free_func(g_free),
		.output = g_string_new(NULL),
	};
	subset->options.deflation = &export->deflation;
	export->view =
	        zf_subset_build(subset, &(ZfViewSpec){ .format = ZF_ZARR, .purpose = purpose },
	                        NULL, export->shapes, error);
	if (!export->view)
		return NULL;
	zf_zarr_view_visit(export->view, add_entry, export);
	if (export->is_too_large)
		return zf_fail_null(error, UNSUPPORTED,
		                    "the store would be past the limit of 8 EiB");
	operation->progress.total = export->tiles->size;
	if (export->tiles->size > 0)
		export->copy = zf_copy_start(question->tree, &export->tiles->view,
		                             &export->deflation, question->user);
	return g_steal_pointer(&operation);
}
