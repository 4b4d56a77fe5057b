#include "zarrfs/view/zarr/metadata.h"

#include "zarrfs/cf/values/marks.h"
#include "zarrfs/zarr/fill.h"

static cJSON *parse(const char *text)
{
	return zf_json_parse(text, strlen(text), NULL);
}

/* Their values stay the node's, since they may be most of the mount's memory. */
static cJSON *copy_attributes(const ZfNode *node)
{
	cJSON *copy = cJSON_CreateObject();
	const cJSON *attribute;

	cJSON_ArrayForEach (attribute, node->attributes)
		if (!zf_is_bookkeeping(attribute->string))
			cJSON_AddItemReferenceToObject(copy, attribute->string, (cJSON *)attribute);
	return copy;
}

static cJSON *as_documents(int format, const char *v2_name, cJSON *metadata, cJSON *attributes)
{
	cJSON *documents = cJSON_CreateObject();

	cJSON_AddItemToObject(documents, format == 2 ? v2_name : "zarr.json", metadata);
	cJSON_AddItemToObject(format == 2 ? documents : metadata,
	                      format == 2 ? ".zattrs" : "attributes", attributes);
	return documents;
}

cJSON *zf_describe_group(const ZfGroup *group, int format)
{
	return as_documents(format, ".zgroup",
	                    parse(format == 2 ? "{\"zarr_format\":2}"
	                                      : "{\"zarr_format\":3,\"node_type\":\"group\"}"),
	                    copy_attributes(&group->node));
}

static bool has_dimension_names(const ZfArray *array)
{
	for (size_t d = 0; d < array->rank; d++)
		if (array->dimensions[d])
			return true;
	return zf_names_its_dimensions(array);
}

/* v3 may leave a dimension unnamed; xarray's attribute may not. */
static cJSON *dimension_names(const ZfArray *array, int format)
{
	cJSON *names = cJSON_CreateArray();

	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *name = zf_array_dimension(array, d);

		cJSON_AddItemToArray(names, array->dimensions[d] || format == 2
		                                    ? cJSON_CreateString(name)
		                                    : cJSON_CreateNull());
	}
	return names;
}

/* A view has no absent chunks, so to xarray a v2 fill_value is the mask and nothing else. */
static cJSON *fill_for_v2(const ZfArray *array, cJSON *attributes, const ZfViewOptions *options)
{
	uint64_t element;
	ZfNumber mask;
	const cJSON *stated = zf_array_attribute(array, "_FillValue");
	bool is_mended =
	        stated &&
	        !cJSON_Compare(stated, zf_array_attribute(array->stored, "_FillValue"), true);

	if (!is_mended && (!zf_names_its_dimensions(array) ||
	                   (array->node.format == 2 && options->cf.fill != ZF_FILL_IS_DATA)))
		return array->states_fill ? zf_fill_to_json(array->fill, array->type)
		                          : cJSON_CreateNull();
	if (!zf_find_mask(array, options->cf.fill, &mask))
		return cJSON_CreateNull();
	cJSON_DeleteItemFromObjectCaseSensitive(attributes, "_FillValue");
	zf_number_store(array->type, mask, &element);
	return zf_fill_to_json(&element, array->type);
}

static void add_mask_for_v3(const ZfArray *array, cJSON *attributes, const ZfViewOptions *options)
{
	uint64_t element;
	ZfNumber mask;

	if (!zf_find_mask(array, options->cf.fill, &mask))
		return;
	if (array->node.format == 3 && array->type.kind == ZF_FLOAT &&
	    zf_fill_from_base64(zf_array_attribute(array, "_FillValue"), &mask))
		return;
	zf_number_store(array->type, mask, &element);
	cJSON_DeleteItemFromObjectCaseSensitive(attributes, "_FillValue");
	cJSON_AddItemToObject(attributes, "_FillValue",
	                      array->type.kind == ZF_FLOAT
	                              ? zf_fill_to_base64(mask)
	                              : zf_fill_to_json(&element, array->type));
}

/* What export/copy.c does. */
static cJSON *describe_blosc(const ZfArray *array, int format, const ZfDeflation *deflation)
{
	cJSON *settings = parse(format == 2 ? "{\"id\":\"blosc\",\"shuffle\":1,\"blocksize\":0}"
	                                    : "{\"shuffle\":\"shuffle\",\"blocksize\":0}");

	cJSON_AddStringToObject(settings, "cname", zf_blosc_codec(deflation));
	zf_json_set(settings, "clevel", zf_json_new_int(zf_blosc_level(deflation)));
	if (format == 2)
		return settings;

	cJSON *codec = parse("{\"name\":\"blosc\"}");

	zf_json_set(settings, "typesize", zf_json_new_uint(array->type.size));
	zf_json_set(codec, "configuration", settings);
	return codec;
}

static cJSON *describe_v2(const ZfTiling *tiling, cJSON *attributes, const ZfViewOptions *options)
{
	const ZfArray *array = tiling->array;
	cJSON *metadata = parse("{\"zarr_format\":2,\"order\":\"C\",\"compressor\":null,"
	                        "\"dimension_separator\":\".\"}");

	if (options->deflation && !array->strings)
		zf_json_set(metadata, "compressor", describe_blosc(array, 2, options->deflation));
	cJSON_AddItemToObject(metadata, "chunks", zf_json_new_uints(tiling->tile, array->rank));
	cJSON_AddItemToObject(metadata, "dtype", zf_type_to_v2(array->type));
	cJSON_AddItemToObject(metadata, "fill_value", fill_for_v2(array, attributes, options));
	cJSON_AddItemToObject(
	        metadata, "filters",
	        parse(array->type.kind == ZF_STRING ? "[{\"id\":\"vlen-utf8\"}]" : "null"));
	if (has_dimension_names(array))
		cJSON_AddItemToObject(attributes, "_ARRAY_DIMENSIONS", dimension_names(array, 2));
	return metadata;
}

static cJSON *describe_v3(const ZfTiling *tiling, cJSON *attributes, const ZfViewOptions *options)
{
	const ZfArray *array = tiling->array;
	cJSON *metadata = parse("{\"zarr_format\":3,\"node_type\":\"array\",\"chunk_key_encoding\":"
	                        "{\"name\":\"default\",\"configuration\":{\"separator\":\".\"}}}");
	cJSON *grid = parse("{\"name\":\"regular\"}");

	cJSON_AddItemToObject(cJSON_AddObjectToObject(grid, "configuration"), "chunk_shape",
	                      zf_json_new_uints(tiling->tile, array->rank));
	cJSON_AddItemToObject(metadata, "chunk_grid", grid);
	cJSON_AddItemToObject(metadata, "data_type", zf_type_to_v3(array->type));
	cJSON_AddItemToObject(metadata, "fill_value", zf_fill_to_json(array->fill, array->type));
	cJSON_AddItemToObject(
	        metadata, "codecs",
	        parse(array->type.kind == ZF_STRING
	                      ? "[{\"name\":\"vlen-utf8\",\"configuration\":{}}]"
	                      : "[{\"name\":\"bytes\",\"configuration\":{\"endian\":\"little\"}}]"));
	if (options->deflation && !array->strings)
		cJSON_AddItemToArray((cJSON *)zf_json_get(metadata, "codecs"),
		                     describe_blosc(array, 3, options->deflation));
	if (array->rank > 0 && has_dimension_names(array))
		cJSON_AddItemToObject(metadata, "dimension_names", dimension_names(array, 3));
	add_mask_for_v3(array, attributes, options);
	return metadata;
}

cJSON *zf_describe_array(const ZfTiling *tiling, int format, const ZfViewOptions *options)
{
	cJSON *attributes = copy_attributes(&tiling->array->node);
	cJSON *metadata = (format == 2 ? describe_v2 : describe_v3)(tiling, attributes, options);

	cJSON_AddItemToObject(metadata, "shape",
	                      zf_json_new_uints(tiling->array->shape, tiling->array->rank));
	return as_documents(format, ".zarray", metadata, attributes);
}

void zf_list_documents(cJSON *listed, const char *path, cJSON *documents, int format)
{
	while (documents->child) {
		cJSON *document = cJSON_DetachItemViaPointer(documents, documents->child);
		g_autofree char *key = format == 2 ? g_strconcat(path, document->string, NULL)
		                                   : g_strndup(path, strlen(path) - 1);

		cJSON_AddItemToObject(listed, key, document);
	}
}

void zf_consolidate(cJSON *root_documents, cJSON *listed, int format)
{
	cJSON *holder = parse(format == 2 ? "{\"zarr_consolidated_format\":1}"
	                                  : "{\"kind\":\"inline\",\"must_understand\":false}");

	cJSON_AddItemToObject(holder, "metadata", listed);
	if (format == 2) {
		for (cJSON *document = root_documents->child; document; document = document->next)
			cJSON_AddItemReferenceToObject(listed, document->string, document);
		cJSON_AddItemToObject(root_documents, ".zmetadata", holder);
	} else {
		cJSON_AddItemToObject(root_documents->child, "consolidated_metadata", holder);
	}
}
