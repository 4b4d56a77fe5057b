/*
 * No size depends on an address, so the metadata is written twice:
 * to measure it, then in earnest.
 */
#include "zarrfs/view/hdf5/netcdf4.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"
#include "zarrfs/view/hdf5/header.h"
#include "zarrfs/view/hdf5/heap.h"
#include "zarrfs/view/hdf5/layout.h"

#define INT32 ZF_TYPE(INT, 4)

#define MOST_DIRECT_METADATA ZF_MIB /* which readers take in hundreds of bytes at a time */

typedef struct {
	const ZfModel *model;
	ZfLayout *layout;
	GString *out;
	ZfHeap heap;
	GHashTable *addresses; /* of each scope's, variable's and bare dimension's header */
	uint64_t end;
} Writer;

static uint64_t address_of(const Writer *writer, const void *object)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(writer->addresses, object));
}

static const void *scale_of(const ZfDimension *dimension)
{
	return dimension->coordinate ? (const void *)dimension->coordinate : dimension;
}

static void end_header(Writer *writer, ZfHeader *header, const void *object)
{
	g_hash_table_insert(writer->addresses, (void *)object,
	                    GSIZE_TO_POINTER(zf_header_end(header, writer->out)));
}

/* Empty text is one NUL: netCDF-Java shows no value for an empty dataspace. */
static void add_text(ZfHeader *header, const char *name, const char *text, size_t size)
{
	zf_header_attribute(header, name, ZF_TYPE(BYTES, MAX(size, 1)), ZF_SCALAR, text);
}

static void put_string(Writer *writer, GString *out, const char *text, size_t length)
{
	zf_heap_put(&writer->heap, out, text, length, length);
}

static void add_attributes(Writer *writer, ZfHeader *header, GPtrArray *attributes)
{
	ZF_EACH (ZfAttribute, attribute, attributes) {
		g_autoptr(GString) strings = g_string_new(NULL);
		const cJSON *item;

		if (attribute->type.kind == ZF_STRING)
			cJSON_ArrayForEach (item, attribute->json)
				put_string(writer, strings, item->valuestring,
				           strlen(item->valuestring));
		if (attribute->type.kind == ZF_BYTES)
			add_text(header, attribute->name, attribute->values, attribute->count);
		else
			zf_header_attribute(header, attribute->name, attribute->type,
			                    attribute->count,
			                    attribute->values ? attribute->values : strings->str);
	}
}

static void mark_as_scale(ZfHeader *header, const ZfDimension *dimension, const char *name)
{
	static const char class[] = "DIMENSION_SCALE"; /* libnetcdf needs the NUL */

	add_text(header, "CLASS", class, sizeof class);
	add_text(header, "NAME", name, strlen(name) + 1);
	zf_header_attribute(header, "_Netcdf4Dimid", INT32, ZF_SCALAR, &dimension->id);
}

static uint64_t maximum_of(const Writer *writer, const ZfDimension *dimension)
{
	return g_hash_table_contains(writer->layout->unlimited, dimension) ? UINT64_MAX
	                                                                   : dimension->length;
}

static void write_bare_dimension(Writer *writer, const ZfDimension *dimension)
{
	const ZfType type = { ZF_FLOAT, 4, .big_endian = true };
	uint64_t maximum = maximum_of(writer, dimension);
	ZfHeader header = zf_header_begin();
	g_autofree char *name =
	        g_strdup_printf("This is a netCDF dimension but not a netCDF variable.%10" PRIu64,
	                        dimension->length);

	zf_header_dataset(&header, type, 1, &dimension->length, &maximum, NULL,
	                  maximum == UINT64_MAX);
	if (maximum == UINT64_MAX)
		zf_header_chunked(&header, &(ZfIndex){ .rank = 1, .chunk = { 1 } }, type);
	else
		zf_header_contiguous(&header, ZF_UNDEFINED, dimension->length * type.size);
	mark_as_scale(&header, dimension, name);
	end_header(writer, &header, dimension);
}

static bool is_scale(const ZfVariable *variable)
{
	return variable->rank > 0 && variable->dimensions[0]->coordinate == variable;
}

static void attach_dimensions(Writer *writer, ZfHeader *header, const ZfVariable *variable)
{
	g_autoptr(GString) lists = g_string_new(NULL);
	int32_t ids[ZF_MAX_NETCDF_RANK];

	for (size_t d = 0; d < variable->rank; d++) {
		uint64_t scale = address_of(writer, scale_of(variable->dimensions[d]));

		ids[d] = variable->dimensions[d]->id;
		zf_heap_put(&writer->heap, lists, &scale, sizeof scale, 1);
	}
	zf_header_attribute(header, "_Netcdf4Coordinates", INT32, variable->rank, ids);
	if (is_scale(variable))
		mark_as_scale(header, variable->dimensions[0], variable->name);
	else
		zf_header_attribute(header, "DIMENSION_LIST", ZF_REFERENCES, variable->rank,
		                    lists->str);
}

static void write_variable(Writer *writer, const ZfVariable *variable)
{
	ZfIndex *index =
	        &((ZfStorage *)g_hash_table_lookup(writer->layout->by_variable, variable))->index;
	const ZfAttribute *fill = zf_attributes_find(variable->attributes, "_FillValue");
	const ZfText *strings = variable->array->strings;
	uint64_t sizes[ZF_MAX_NETCDF_RANK], maxima[ZF_MAX_NETCDF_RANK];
	ZfHeader header = zf_header_begin();

	if (strings)
		index->data = writer->out->len;
	for (uint64_t i = 0, count = strings ? zf_array_size(variable->array) : 0; i < count; i++) {
		ZfText text = zf_array_string(variable->array, i);

		put_string(writer, writer->out, zf_text_bytes(text), zf_text_length(text));
	}
	for (size_t d = 0; d < variable->rank; d++) {
		sizes[d] = variable->dimensions[d]->length;
		maxima[d] = maximum_of(writer, variable->dimensions[d]);
	}
	zf_header_dataset(&header, variable->type, variable->rank, sizes, maxima,
	                  fill ? fill->values : NULL, variable->rank > 0);
	if (variable->rank > 0) {
		zf_header_chunked(&header, index, variable->type);
		attach_dimensions(writer, &header, variable);
	} else {
		zf_header_contiguous(&header, index->data, index->chunk_bytes);
	}
	add_attributes(writer, &header, variable->attributes);
	end_header(writer, &header, variable);
}

/* CDO takes the first unlimited dimension that is linked for time, even an empty one. */
static const ZfDimension *time_to_link_first(const ZfScope *scope)
{
	const ZfDimension *time = NULL;
	bool has_empty = false;

	ZF_EACH (ZfDimension, dimension, scope->dimensions) {
		has_empty |= dimension->length == 0;
		time = !time && dimension->is_time ? dimension : time;
	}
	return has_empty ? time : NULL;
}

static void add_links(Writer *writer, ZfHeader *header, const ZfScope *scope, uint64_t *count)
{
	const ZfDimension *time = time_to_link_first(scope);
	g_autoptr(GHashTable) dimension_names = g_hash_table_new(g_str_hash, g_str_equal);

	if (time)
		zf_header_link(header, (*count)++, time->name, address_of(writer, scale_of(time)));
	ZF_EACH (ZfDimension, dimension, scope->dimensions) {
		g_hash_table_add(dimension_names, (void *)dimension->name);
		if (!dimension->coordinate && dimension != time)
			zf_header_link(header, (*count)++, dimension->name,
			               address_of(writer, dimension));
	}
	ZF_EACH (ZfVariable, variable, scope->variables) {
		bool clashes = !is_scale(variable) &&
		               g_hash_table_contains(dimension_names, variable->name);
		g_autofree char *name =
		        g_strconcat(clashes ? "_nc4_non_coord_" : "", variable->name, NULL);

		if (!time || variable != time->coordinate)
			zf_header_link(header, (*count)++, name, address_of(writer, variable));
	}
	ZF_EACH (ZfScope, group, scope->groups)
		zf_header_link(header, (*count)++, group->name, address_of(writer, group));
}

static void write_scope(Writer *writer, const ZfScope *scope)
{
	static const char provenance[] = "version=2,zarrfs=" PACKAGE_VERSION;
	ZfHeader header = zf_header_begin();
	uint64_t links = 0;

	add_links(writer, &header, scope, &links);
	zf_header_group(&header, links);
	add_attributes(writer, &header, scope->attributes);
	if (!scope->parent)
		add_text(&header, "_NCProperties", provenance, strlen(provenance));
	end_header(writer, &header, scope);
	ZF_EACH (ZfDimension, dimension, scope->dimensions)
		if (!dimension->coordinate)
			write_bare_dimension(writer, dimension);
	ZF_EACH (ZfVariable, variable, scope->variables)
		write_variable(writer, variable);
}

static void write_metadata(Writer *writer)
{
	GString *out = g_string_truncate(writer->out, 0);

	writer->heap.collection = g_string_truncate(writer->heap.bytes, 0)->len;
	zf_put_bytes(out, 0x89, 'H', 'D', 'F', '\r', '\n', 0x1A, '\n');
	zf_put_bytes(out, 2, 8, 8, 0); /* version, sizes of addresses and lengths, flags */
	zf_put_le(out, 0, 8);
	zf_put_le(out, ZF_UNDEFINED, 8);
	zf_put_le(out, writer->end, 8);
	zf_put_le(out, address_of(writer, writer->model->scopes->pdata[0]), 8);
	zf_put_checksum(out, 0);
	ZF_EACH (ZfScope, scope, writer->model->scopes)
		write_scope(writer, scope);
	zf_heap_close(&writer->heap);
	writer->heap.start = out->len;
	zf_put(out, writer->heap.bytes->str, writer->heap.bytes->len);
	zf_put_zeros(out, ZF_PAGE_SIZE); /* libhdf5 reads past a header before it knows its size */
}

ZfView *zf_netcdf4_new(const ZfModel *model, ZfPurpose purpose, const ZfViewOptions *options,
                       GError **error)
{
	g_autoptr(ZfFile) file = zf_file_new();
	g_auto(ZfLayout) layout = { 0 };
	g_autoptr(GString) out = g_string_new(NULL), heap = g_string_new(NULL);
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	Writer writer = { model, &layout, out, { heap }, addresses };

	if (!zf_layout_plan(&layout, file, model, purpose, options, error))
		return NULL;
	write_metadata(&writer);
	if (!zf_layout_place(&layout, out->len, &writer.end, error))
		return NULL;
	write_metadata(&writer);
	zf_file_append(file, zf_region_literal(0, zf_file_own(file, g_memdup2(out->str, out->len)),
	                                       out->len));
	zf_layout_add_regions(&layout, file);
	if (purpose == ZF_DATA && out->len <= MOST_DIRECT_METADATA &&
	    zf_layout_has_large_chunks(&layout))
		file->reading = ZF_READ_BY_CHUNK;
	g_assert(file->size == writer.end || (options->deflation && options->deflation->ends));
	return (ZfView *)g_steal_pointer(&file);
}
