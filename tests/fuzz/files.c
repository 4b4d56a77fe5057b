/* The scanners of files, and all that a mount does with a header until it has chunks. */
#include "targets.h"

#include "zarrfs/base/util.h"
#include "zarrfs/format/header.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/zarr/groups.h"
#include "zarrfs/zarr/storage.h"

#define MOST_DECODED (256 * ZF_KIB)
#define CHUNKS_READ 3

static ZfMemory *memory(void)
{
	static ZfStats stats;
	static ZfMemory *only;

	return only ? only : (only = zf_memory_new(0, &stats));
}

/* Each pass gets only the blocks that those before it have asked for. */
static GBytes *scan(GBytes *file, ZfScanner *scanner, const void *subject)
{
	g_autoptr(ZfImage) image = zf_image_new(g_bytes_get_size(file), memory());

	for (;;) {
		g_autoptr(GArray) lacking = g_array_new(false, false, sizeof(ZfSpan));
		g_autoptr(GError) error = NULL;
		GBytes *result = zf_image_pass(image, scanner, subject, lacking, &error);

		g_assert_true(!!result + !!error + (lacking->len > 0) == 1);
		if (lacking->len == 0)
			return result;
		for (guint i = 0; i < lacking->len; i++) {
			ZfSpan span = g_array_index(lacking, ZfSpan, i);
			g_autoptr(GBytes) part =
			        g_bytes_new_from_bytes(file, span.offset, span.size);

			zf_image_add(image, span.offset, part);
		}
	}
}

/* A place that lies outside the file is a fault of the scanner, at which GLib aborts. */
static void read_chunks(GBytes *file, const ZfArray *array, const cJSON *json)
{
	ZfChunkMap *map = zf_chunk_map_parse(json);
	g_autoptr(GBytes) list = map->index ? scan(file, zf_scan_hdf5_index, map->index) : NULL;
	uint64_t count;

	zf_product(array->grid, array->rank, 1, &count);
	for (uint64_t n = 0; count > 0 && n < CHUNKS_READ && (list || !map->index); n++) {
		ZfChunkPlace place = zf_chunk_map_find(map, list, array, (count - 1) / 2 * n);
		g_autoptr(GBytes) stored =
		        place.size ? g_bytes_new_from_bytes(map->contents ?: file, place.offset,
		                                            place.size)
		                   : NULL;

		if (stored && array->chunk_bytes <= MOST_DECODED)
			g_bytes_unref(zf_decode_odd_chunk(array->node.metadata, place.skipped,
			                                  stored, memory(), NULL));
	}
	zf_chunk_map_free(map);
}

static void fuzz_scanner(ZfScanner *scanner, const char *data, size_t size)
{
	g_autoptr(GBytes) file = g_bytes_new(data, size), text = scan(file, scanner, NULL);
	g_autoptr(ZfHierarchy) hierarchy = zf_hierarchy_new(NULL);

	hierarchy->format = 2;

	const cJSON *header =
	        text ? zf_hierarchy_add_consolidated(hierarchy, "", text, NULL) : NULL;
	g_autoptr(ZfDataset) dataset = zf_dataset_parse(hierarchy);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_json_get(zf_json_get(header, "maps"), array->path))
			read_chunks(file, array,
			            zf_json_get(zf_json_get(header, "maps"), array->path));
}

void fuzz_netcdf3(const char *data, size_t size)
{
	fuzz_scanner(zf_scan_netcdf3, data, size);
}

void fuzz_hdf5(const char *data, size_t size)
{
	fuzz_scanner(zf_scan_hdf5, data, size);
}

void fuzz_tiff(const char *data, size_t size)
{
	fuzz_scanner(zf_scan_tiff, data, size);
}
