#include "zarrfs/view/classic/classic.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"
#include "zarrfs/view/file.h"

enum { DIMENSION_TAG = 10, VARIABLE_TAG = 11, ATTRIBUTE_TAG = 12 };

/* In the order of their codes, from 1. */
static const ZfType types[] = {
	{ ZF_INT, 1 },   { ZF_BYTES, 1 }, { ZF_INT, 2 },  { ZF_INT, 4 },
	{ ZF_FLOAT, 4 }, { ZF_FLOAT, 8 }, { ZF_UINT, 1 }, { ZF_UINT, 2 },
	{ ZF_UINT, 4 },  { ZF_INT, 8 },   { ZF_UINT, 8 },
};

typedef struct {
	const ZfSchema *schema;
	GString *out;
	uint64_t *begins; /* of each field */
	bool has_holes;
} Writer;

typedef struct {
	const ZfArray *array;
	uint64_t width;
} PaddedStrings;

/* One record holds a slice of each record variable in turn. */
typedef struct {
	uint64_t size, count;
	struct Slice {
		uint64_t offset, size;
		ZfRegion whole; /* the variable, as it would lie without records */
	} slices[];
} Records;

static void put_count(const Writer *writer, uint64_t count)
{
	zf_put_be(writer->out, count, writer->schema->version == 5 ? 8 : 4);
}

static void put_name(const Writer *writer, const char *name)
{
	put_count(writer, strlen(name));
	g_string_append(writer->out, name);
	zf_put_padding(writer->out, 4);
}

static void put_list_head(const Writer *writer, int tag, uint64_t count)
{
	zf_put_be(writer->out, count ? tag : 0, 4);
	put_count(writer, count);
}

static void put_type(const Writer *writer, ZfType type)
{
	size_t code = 0;

	while (!zf_type_equal(types[code], type))
		code++;
	zf_put_be(writer->out, code + 1, 4);
}

static void put_text_attribute(const Writer *writer, const char *name, const char *text)
{
	put_name(writer, name);
	put_type(writer, ZF_CHAR);
	put_name(writer, text);
}

static void put_attribute(const Writer *writer, const ZfField *field, const ZfAttribute *attribute)
{
	g_autofree char *list =
	        attribute->type.kind == ZF_STRING ? zf_json_print(attribute->json) : NULL;
	ZfType type;

	zf_schema_attribute_type(writer->schema, field, attribute, &type);
	if (type.kind == ZF_BYTES) {
		put_text_attribute(writer, attribute->name, list ? list : attribute->values);
		return;
	}
	put_name(writer, attribute->name);
	put_type(writer, type);
	put_count(writer, attribute->count);
	for (uint64_t i = 0, element = 0; i < attribute->count; i++) {
		zf_number_store(type, zf_attribute_number(attribute, i), &element);
		zf_put_be(writer->out, element, type.size);
	}
	zf_put_padding(writer->out, 4);
}

static void put_attributes(const Writer *writer, const ZfField *field)
{
	GPtrArray *attributes = field ? field->variable->attributes : writer->schema->attributes;
	bool adds_encoding = field && field->variable->array->strings &&
	                     !zf_attributes_find(attributes, "_Encoding");

	put_list_head(writer, ATTRIBUTE_TAG, attributes->len + adds_encoding);
	ZF_EACH (ZfAttribute, attribute, attributes)
		put_attribute(writer, field, attribute);
	if (adds_encoding)
		put_text_attribute(writer, "_Encoding", "utf-8");
}

static void put_field(const Writer *writer, const ZfField *field, uint64_t begin)
{
	uint64_t size = zf_round_up(field->size, 4);

	put_name(writer, field->variable->name);
	put_count(writer, field->rank);
	for (size_t d = 0; d < field->rank; d++)
		put_count(writer, field->axes[d]->id);
	put_attributes(writer, field);
	put_type(writer, field->type);
	put_count(writer, writer->schema->version == 5 ? size : MIN(size, UINT32_MAX));
	zf_put_be(writer->out, begin, 8);
}

static void write_header(const Writer *writer)
{
	const ZfSchema *schema = writer->schema;

	zf_put_bytes(g_string_truncate(writer->out, 0), 'C', 'D', 'F', schema->version);
	put_count(writer, schema->records ? schema->records->length : 0);
	put_list_head(writer, DIMENSION_TAG, schema->axes->len);
	ZF_EACH (ZfAxis, axis, schema->axes) {
		put_name(writer, axis->name);
		put_count(writer, axis == schema->records ? 0 : axis->length);
	}
	put_attributes(writer, NULL);
	put_list_head(writer, VARIABLE_TAG, schema->fields->len);
	for (size_t i = 0; i < schema->fields->len; i++)
		put_field(writer, schema->fields->pdata[i], writer->begins[i]);
}

static void read_strings(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                         GArray *targets)
{
	const PaddedStrings *padded = region->source;

	memset(out, 0, size);
	for (size_t part; size > 0; offset += part, out += part, size -= part) {
		ZfText text = zf_array_string(padded->array, offset / padded->width);
		uint64_t at = offset % padded->width;

		part = MIN(size, padded->width - at);
		if (at < zf_text_length(text))
			memcpy(out, zf_text_bytes(text) + at, MIN(part, zf_text_length(text) - at));
	}
}

static ZfRegion region_of(ZfFile *file, const ZfField *field, uint64_t start)
{
	const ZfArray *array = field->variable->array;
	ZfEncoding encoding = field->variable->encoding;

	if (array->strings) {
		PaddedStrings padded = { array, field->axes[field->rank - 1]->length };

		return (ZfRegion){ start, zf_array_size(array) * padded.width, read_strings,
			           zf_file_own(file, g_memdup2(&padded, sizeof padded)) };
	}
	if (zf_type_is_number(field->type))
		encoding.to = (ZfType){ field->type.kind, field->type.size, .big_endian = true };

	ZfTiling tiling = zf_tiling_contiguous(array, &encoding, ZF_LEAST_CLASSIC_TILE);

	return zf_region_tiles(start, zf_file_own(file, g_memdup2(&tiling, sizeof tiling)),
	                       tiling.tile_bytes);
}

static void read_records(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                         GArray *targets)
{
	const Records *records = region->source;

	memset(out, 0, size);
	for (uint64_t record = offset / records->size; record * records->size < offset + size;
	     record++) {
		for (const struct Slice *slice = records->slices;
		     slice < records->slices + records->count; slice++) {
			uint64_t start = record * records->size + slice->offset;
			uint64_t from = MAX(start, offset),
			         to = MIN(start + slice->size, offset + size);

			if (from < to)
				slice->whole.read(&slice->whole,
				                  record * slice->size + (from - start), to - from,
				                  out + (from - offset), targets);
		}
	}
}

/*
 * Before it reads a header, libnetcdf 4.10 looks for HDF5's signature at every power of two. Data
 * starts where it will cover none of those, so that opening the file downloads nothing.
 */
static bool find_place(const Writer *writer, uint64_t *position, uint64_t size, GError **error)
{
	if (!writer->has_holes)
		return *position + size < INT64_MAX - ZF_GIB || zf_fail_file_too_large(error);
	for (uint64_t probe = ZF_FIRST_DATA; probe <= INT64_MAX / 2 + 1; probe *= 2) {
		*position = MAX(zf_round_up(*position, ZF_PAGE_SIZE), probe + zf_hole_after(1));
		if (*position + size < 2 * probe)
			return true;
	}
	return zf_fail_file_too_large(error);
}

/* Slices are padded to four bytes, except that of a lone record variable. */
static bool place_records(const Writer *writer, ZfFile *file, uint64_t start, GError **error)
{
	const ZfSchema *schema = writer->schema;
	Records *records = zf_file_own(
	        file, g_malloc0(sizeof *records + schema->fields->len * sizeof(struct Slice)));
	uint64_t size;

	for (size_t i = 0; i < schema->fields->len; i++) {
		const ZfField *field = schema->fields->pdata[i];

		if (!field->has_records)
			continue;
		if (field->size > INT64_MAX - ZF_GIB - records->size)
			return zf_fail_file_too_large(error);
		writer->begins[i] = records->size;
		records->slices[records->count++] =
		        (struct Slice){ records->size, field->size, region_of(file, field, 0) };
		records->size += zf_round_up(field->size, 4);
	}
	if (records->count == 1)
		records->size = records->slices[0].size;
	if (!zf_product(&schema->records->length, 1, records->size, &size))
		return zf_fail_file_too_large(error);
	if (size == 0) /* records that began past the end would make the file seem cut short */
		start = file->size;
	else if (!find_place(writer, &start, size, error))
		return false;
	for (size_t i = 0; i < schema->fields->len; i++)
		writer->begins[i] +=
		        ((const ZfField *)schema->fields->pdata[i])->has_records ? start : 0;
	zf_file_append(file, (ZfRegion){ start, size, read_records, records });
	return true;
}

static bool place_fields(const Writer *writer, ZfFile *file, GError **error)
{
	static const char padding[4];
	const ZfSchema *schema = writer->schema;
	uint64_t position = file->size + (writer->has_holes ? ZF_FIRST_DATA / 2 : 0);

	for (size_t i = 0; i < schema->fields->len; i++) {
		const ZfField *field = schema->fields->pdata[i];

		if (field->has_records)
			continue;
		if (!find_place(writer, &position, field->size, error))
			return false;
		writer->begins[i] = position;
		zf_file_append(file, region_of(file, field, position));
		zf_file_append(file, zf_region_literal(file->size, padding, -file->size % 4));
		position = file->size + (writer->has_holes ? zf_hole_after(field->size) : 0);
	}
	return !schema->records || place_records(writer, file, position, error);
}

ZfView *zf_classic_new(const ZfSchema *schema, bool has_holes, GError **error)
{
	g_autoptr(ZfFile) file = zf_file_new();
	g_autoptr(GString) out = g_string_new(NULL);
	g_autofree uint64_t *begins = g_new0(uint64_t, schema->fields->len);
	Writer writer = { schema, out, begins, has_holes };

	write_header(&writer); /* to measure it */

	char *header = zf_file_own(file, g_malloc(out->len));

	zf_file_append(file, zf_region_literal(0, header, out->len));
	if (!place_fields(&writer, file, error))
		return NULL;
	write_header(&writer);
	memcpy(header, out->str, out->len);
	return (ZfView *)g_steal_pointer(&file);
}
