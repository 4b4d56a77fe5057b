/* Decoded, they are the count of rows, each column's values, and the heap of their strings. */
#include "zarrfs/container/kerchunk/rows.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/parquet/column.h"

enum { PATH, OFFSET, SIZE, RAW, COLUMNS };

static const char *const names[COLUMNS] = { "path", "offset", "size", "raw" };

/* A column may be left out, and one that has only nulls may be of any type. */
static bool read_column(const ZfParquetFooter *footer, int which, uint64_t *values,
                        GByteArray *heap, GError **error)
{
	const ZfParquetColumn *column = zf_parquet_find_column(footer, names[which]);

	memset(values, 0xFF, footer->rows * sizeof *values);
	if (!column || !zf_parquet_read_column(column, values, heap, error))
		return !column;
	if ((column->type == ZF_PARQUET_BYTES) != (which == PATH || which == RAW))
		for (int64_t row = 0; row < footer->rows; row++)
			if (values[row] != ZF_PARQUET_NULL)
				return zf_fail(error, INVALID, "column \"%s\" has the wrong type",
				               names[which]);
	return true;
}

GBytes *zf_kerchunk_rows_decode(const char *key, GBytes *file, ZfMemory *memory, GError **error)
{
	g_auto(ZfParquetFooter) footer = { 0 };

	if (!zf_parquet_footer_parse(&footer, file, error))
		return NULL;
	if (!zf_parquet_find_column(&footer, names[PATH]) &&
	    !zf_parquet_find_column(&footer, names[RAW]))
		return zf_fail_null(error, INVALID, "there is no column \"path\" or \"raw\"");

	size_t size = (1 + COLUMNS * footer.rows) * sizeof(uint64_t);
	g_autofree uint64_t *values = g_malloc(size);
	g_autoptr(GByteArray) heap = g_byte_array_sized_new(1);

	values[0] = footer.rows;
	for (int which = 0; which < COLUMNS; which++)
		if (!read_column(&footer, which, values + 1 + which * footer.rows, heap, error))
			return NULL;

	char *rows = zf_buffer_new(memory, size + heap->len, error);

	if (!rows)
		return NULL;
	memcpy(mempcpy(rows, values, size), heap->data, heap->len);
	return zf_buffer_seal(rows, size + heap->len);
}

bool zf_kerchunk_rows_get(GBytes *rows, uint64_t row, ZfKerchunkValue *value, char **url,
                          GError **error)
{
	const uint64_t *values = g_bytes_get_data(rows, NULL);
	uint64_t count = *values++, own[COLUMNS];
	const char *heap = (const char *)(values + COLUMNS * count);
	size_t length;

	*value = (ZfKerchunkValue){ 0 };
	if (row >= count)
		return zf_fail(error, INVALID,
		               "its file of references has %" PRIu64 " rows, and no row %" PRIu64,
		               count, row);
	for (int which = 0; which < COLUMNS; which++)
		own[which] = values[which * count + row];
	if (own[RAW] != ZF_PARQUET_NULL) {
		value->bytes = zf_parquet_string(heap, own[RAW], &value->length);
		return true;
	}
	if (own[PATH] == ZF_PARQUET_NULL)
		return true;

	const char *path = zf_parquet_string(heap, own[PATH], &length);
	bool is_whole =
	        own[OFFSET] == own[SIZE] && (own[SIZE] == 0 || own[SIZE] == ZF_PARQUET_NULL);

	value->url = *url = g_strndup(path, length);
	value->offset = is_whole ? 0 : own[OFFSET];
	value->length = is_whole ? ZF_WHOLE_FILE : own[SIZE];
	return (strlen(*url) == length &&
	        (is_whole || MAX(own[OFFSET], own[SIZE]) != ZF_PARQUET_NULL)) ||
	       zf_fail(error, INVALID,
	               "its reference lacks an offset or a size, or has a NUL in its path");
}
