/* Walks the groups of an HDF5 file, and makes its header. */
#include "zarrfs/format/scanners.h"

#include "zarrfs/format/hdf5/attributes.h"
#include "zarrfs/format/hdf5/dimensions.h"
#include "zarrfs/format/hdf5/links.h"
#include "zarrfs/format/hdf5/object.h"
#include "zarrfs/format/hdf5/variable.h"
#include "zarrfs/zarr/hierarchy.h"

#define COST_OF_OBJECT (2 * sizeof(ZfHdf5Dataset))

typedef struct {
	ZfHdf5 *file;
	ZfDraft *draft;
	GPtrArray *datasets;
	GHashTable *ancestors; /* the addresses of the groups that the walk is in */
} Walk;

static void walk_group(Walk *walk, const GArray *object, uint64_t address, const char *path);

/* An object that is neither a group nor a dataset is a named type. */
static void follow_link(Walk *walk, const char *path, const ZfLink *link, GPtrArray *datasets)
{
	g_autofree char *label = g_strconcat(path, link->name, NULL);

	if (!zf_image_spend(walk->file->image, 1, COST_OF_OBJECT + 2 * strlen(label)))
		return;
	if (link->address == ZF_NO_ADDRESS) {
		zf_draft_omit(walk->draft, label,
		              link->is_external
		                      ? "it is a link to another file, which is never opened"
		                      : "it is a soft link; read what it points to");
		return;
	}

	g_autoptr(GArray) object = zf_object_read(walk->file, link->address);

	if (zf_is_group(walk->file, object)) {
		g_autofree char *inner = g_strconcat(label, "/", NULL);

		walk_group(walk, object, link->address, inner);
		return;
	}

	ZfHdf5Dataset *dataset = zf_hdf5_dataset_read(walk->file, object, g_strdup(label));

	if (dataset) {
		dataset->address = link->address;
		dataset->attributes =
		        zf_attributes_read(walk->file, object, walk->draft, label, dataset->scales);
		g_ptr_array_add(datasets, dataset);
	} else if (!zf_object_find(walk->file, object, ZF_DATATYPE).at ||
	           zf_object_find(walk->file, object, ZF_DATASPACE).at) {
		zf_image_damaged(walk->file->image, "an object is no group, dataset or type");
	}
}

static void walk_group(Walk *walk, const GArray *object, uint64_t address, const char *path)
{
	if (g_hash_table_size(walk->ancestors) > ZF_MAX_DEPTH) {
		zf_image_fail(walk->file->image, ZF_ERROR_UNSUPPORTED,
		              "groups nest deeper than the limit of %d", ZF_MAX_DEPTH);
		return;
	}
	if (!g_hash_table_add(walk->ancestors, GSIZE_TO_POINTER(address))) {
		zf_image_fail(walk->file->image, ZF_ERROR_UNSUPPORTED,
		              "the groups form a cycle: /%s lies inside itself", path);
		return;
	}

	g_autofree char *label = g_strconcat("/", path, NULL);
	g_autoptr(GArray) links = zf_links_read(walk->file, object);
	cJSON *attributes = zf_attributes_read(walk->file, object, walk->draft, label, NULL);
	GPtrArray *own = g_ptr_array_new();

	zf_hide_conventions(attributes);
	zf_draft_add_group(walk->draft, path, attributes);
	for (guint i = 0; i < links->len; i++)
		follow_link(walk, path, &g_array_index(links, ZfLink, i), own);
	g_ptr_array_extend_and_steal(walk->datasets, own);
	g_hash_table_remove(walk->ancestors, GSIZE_TO_POINTER(address));
}

GBytes *zf_scan_hdf5(ZfImage *image, const void *subject)
{
	g_auto(ZfHdf5) file = { 0 };

	if (!zf_hdf5_open(&file, image))
		return NULL;

	g_autoptr(GPtrArray) datasets = g_ptr_array_new_with_free_func(zf_hdf5_dataset_free);
	g_autoptr(GHashTable) ancestors = g_hash_table_new(NULL, NULL);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(ZF_KIB);
	g_autoptr(GArray) root = zf_object_read(&file, file.root);
	ZfDraft draft = zf_draft_begin(image, "hdf5", !subject);

	if (!zf_is_group(&file, root))
		zf_image_damaged(image, "its root is no group");
	walk_group(&(Walk){ &file, &draft, datasets, ancestors }, root, file.root, "");
	zf_find_dimensions(datasets, texts);
	zf_image_set_appetite(image, ZF_ALONE);
	ZF_EACH (ZfHdf5Dataset, dataset, datasets)
		if (!dataset->is_hidden && !zf_image_has_failed(image))
			zf_add_hdf5_variable(&file, &draft, dataset);
	return zf_draft_finish(&draft);
}
