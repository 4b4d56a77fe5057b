/* The numbers of the fields are those of parquet.thrift. */
#include "zarrfs/container/parquet/footer.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MAGIC "PAR1"
#define MAGIC_SIZE 4
#define MAX_COLUMNS 64

enum { REQUIRED, OPTIONAL };

typedef struct {
	ZfByteReader reader;
	const uint8_t *file;
	int64_t size;
	ZfParquetFooter *footer;
} Parser;

static void free_column(void *data)
{
	ZfParquetColumn *column = data;

	g_array_unref(column->parts);
	g_free(column->name);
	g_free(column);
}

/* The first element is the root, and only that may have children. */
static void parse_schema_element(Parser *parser, bool is_root)
{
	ZfByteReader *reader = &parser->reader;
	int64_t type = 0, repetition = REQUIRED, children = 0;
	const char *name = "";
	size_t length = 0;

	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);)
		if (field.id == 1)
			type = zf_thrift_int(reader, &field);
		else if (field.id == 3)
			repetition = zf_thrift_int(reader, &field);
		else if (field.id == 4)
			name = zf_thrift_text(reader, &field, &length);
		else if (field.id == 5)
			children = zf_thrift_int(reader, &field);
	if (is_root)
		return;

	ZfParquetColumn column = { .name = g_strndup(name, length),
		                   .type = type,
		                   .is_nullable = repetition == OPTIONAL,
		                   .parts = g_array_new(false, false, sizeof(ZfParquetPart)) };

	g_ptr_array_add(parser->footer->columns, g_memdup2(&column, sizeof column));
	reader->is_damaged |= children != 0 || (repetition != REQUIRED && repetition != OPTIONAL) ||
	                      parser->footer->columns->len > MAX_COLUMNS;
}

static void parse_column_metadata(Parser *parser, ZfParquetColumn *column)
{
	enum { CODEC = 4, VALUES, DATA = 9, DICTIONARY = 11 };
	ZfByteReader *reader = &parser->reader;
	int64_t numbers[DICTIONARY + 1] = { 0 };

	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);)
		if (field.id >= CODEC && field.id <= DICTIONARY && field.id != 8)
			numbers[field.id] = zf_thrift_int(reader, &field);

	int64_t start = numbers[DICTIONARY] > 0 &&
	                                (numbers[DATA] <= 0 || numbers[DICTIONARY] < numbers[DATA])
	                        ? numbers[DICTIONARY]
	                        : numbers[DATA];

	reader->is_damaged |= start < 0 || start > parser->size || numbers[VALUES] < 0 ||
	                      numbers[VALUES] > ZF_MAX_PARQUET_ROWS;
	if (reader->is_damaged)
		return;

	/* Some writers leave the dictionary out of the size, so only the rows end the pages. */
	ZfParquetPart part = { .codec = numbers[CODEC],
		               .rows = numbers[VALUES],
		               .pages = { .at = parser->file + start,
		                          .end = parser->file + parser->size } };

	g_array_append_val(column->parts, part);
	column->rows += part.rows;
}

static void parse_column_chunk(Parser *parser, ZfParquetColumn *column)
{
	for (ZfThriftField field = { 0 }; zf_thrift_next(&parser->reader, &field);)
		if (field.id == 3 && zf_thrift_struct(&parser->reader, &field))
			parse_column_metadata(parser, column);
}

static void parse_row_group(Parser *parser)
{
	ZfByteReader *reader = &parser->reader;
	const GPtrArray *columns = parser->footer->columns;

	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);) {
		if (field.id != 1)
			continue;
		if (zf_thrift_list(reader, &field) != columns->len)
			reader->is_damaged = true;
		else
			ZF_EACH (ZfParquetColumn, column, columns)
				parse_column_chunk(parser, column);
	}
}

static void parse_file_metadata(Parser *parser)
{
	ZfByteReader *reader = &parser->reader;

	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);) {
		uint64_t count =
		        field.id == 2 || field.id == 4 ? zf_thrift_list(reader, &field) : 0;

		for (uint64_t i = 0; i < count && !reader->is_damaged; i++) {
			if (field.id == 2)
				parse_schema_element(parser, i == 0);
			else
				parse_row_group(parser);
		}
		if (field.id == 3)
			parser->footer->rows = zf_thrift_int(reader, &field);
	}
}

static bool have_all_rows(const ZfParquetFooter *footer)
{
	ZF_EACH (ZfParquetColumn, column, footer->columns)
		if (column->rows != footer->rows)
			return false;
	return footer->rows >= 0;
}

bool zf_parquet_footer_parse(ZfParquetFooter *footer, GBytes *file, GError **error)
{
	size_t size, frame = 2 * MAGIC_SIZE + sizeof(uint32_t);
	const uint8_t *data = g_bytes_get_data(file, &size);

	footer->columns = g_ptr_array_new_with_free_func(free_column);
	if (size < frame || memcmp(data, MAGIC, MAGIC_SIZE) != 0 ||
	    memcmp(data + size - MAGIC_SIZE, MAGIC, MAGIC_SIZE) != 0)
		return zf_fail(error, INVALID, "this is no Parquet file, or it is truncated");

	const uint8_t *end = data + size - MAGIC_SIZE - sizeof(uint32_t);
	size_t length = MIN(zf_load_le(end, sizeof(uint32_t)), size - frame);
	Parser parser = { .reader = { .at = end - length, .end = end },
		          .file = data,
		          .size = end - length - data,
		          .footer = footer };

	parse_file_metadata(&parser);
	if (footer->rows > ZF_MAX_PARQUET_ROWS)
		return zf_fail(error, UNSUPPORTED, "more rows than the limit of %d",
		               ZF_MAX_PARQUET_ROWS);
	return (!parser.reader.is_damaged && have_all_rows(footer)) ||
	       zf_fail(error, INVALID,
	               "the Parquet footer is damaged, or its columns are not flat");
}

void zf_parquet_footer_clear(ZfParquetFooter *footer)
{
	g_clear_pointer(&footer->columns, g_ptr_array_unref);
}

const ZfParquetColumn *zf_parquet_find_column(const ZfParquetFooter *footer, const char *name)
{
	ZF_EACH (ZfParquetColumn, column, footer->columns)
		if (zf_is(column->name, name))
			return column;
	return NULL;
}
