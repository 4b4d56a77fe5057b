#include "zarrfs/container/kerchunk/unwritten.h"

#include "zarrfs/cf/values/marks.h"
#include "zarrfs/zarr/fill.h"
#include "zarrfs/zarr/metadata.h"

/* Kerchunk copies a small netCDF-3 variable into the set: big-endian, whole, and compressed. */
static bool is_inlined_netcdf3(const cJSON *metadata)
{
	return g_str_has_prefix(zf_json_get_string(metadata, "dtype"), ">") &&
	       cJSON_Compare(zf_json_get(metadata, "shape"), zf_json_get(metadata, "chunks"), true);
}

/* Kerchunk lists HDF5's compressors as filters, though it once made an exception for zlib. */
static bool comes_from_netcdf(const ZfNode *node)
{
	const cJSON *compressor = zf_json_get(node->metadata, "compressor");

	return zf_json_get(node->attributes, "_ARRAY_DIMENSIONS") && !zf_is_plain_hdf5(node) &&
	       (!compressor || zf_is(zf_json_get_string(compressor, "id"), "zlib") ||
	        is_inlined_netcdf3(node->metadata));
}

static gboolean add_default_fill(void *path, void *value, void *unused)
{
	const ZfNode *node = &((const ZfDescribed *)value)->node;
	uint64_t element;
	ZfType type;

	if (!zf_type_parse(zf_json_get_string(node->metadata, "dtype"), &type, NULL) ||
	    zf_json_get(node->metadata, "fill_value") || !comes_from_netcdf(node))
		return false;
	type.big_endian = false;
	if (zf_type_is_integer(type) || (type.kind == ZF_FLOAT && type.size >= sizeof(float))) {
		zf_number_store(type, zf_default_fill(type), &element);
		zf_json_set((cJSON *)node->metadata, ZF_UNSTATED_FILL,
		            zf_fill_to_json(&element, type));
	}
	return false;
}

void zf_kerchunk_add_default_fills(ZfHierarchy *hierarchy)
{
	g_tree_foreach(hierarchy->entries, add_default_fill, NULL);
}
