/* The numbers of the fields and the constants are those of parquet.thrift. */
#include "zarrfs/container/parquet/column.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include "zarrfs/base/deflate.h"
#include "zarrfs/base/error.h"

#define MAX_DECODED ZF_GIB /* of a column's pages together, and of the heap */

enum { UNCOMPRESSED, SNAPPY, GZIP, ZSTD = 6, LZ4_RAW };
enum { DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, DATA_PAGE_2 };
enum { PLAIN, PLAIN_DICTIONARY = 2, RLE, RLE_DICTIONARY = 8 };

typedef struct {
	int64_t type, size, stored_size, crc;
	int64_t count, encoding, level_encoding;
	int64_t level_size; /* in version 2, which leaves the levels uncompressed */
	bool has_crc, is_compressed;
} Page;

typedef struct {
	const ZfParquetColumn *column;
	GByteArray *heap;
	GArray *dictionary;
	uint64_t decoded; /* bytes */
} Decoder;

static bool damaged(GError **error)
{
	return zf_fail(error, INVALID, "a page is damaged");
}

static void parse_details(ZfByteReader *reader, Page *page, bool is_version_2)
{
	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);)
		if (field.id == 1)
			page->count = zf_thrift_int(reader, &field);
		else if (field.id == (is_version_2 ? 4 : 2))
			page->encoding = zf_thrift_int(reader, &field);
		else if (field.id == 3 && page->type == DATA_PAGE)
			page->level_encoding = zf_thrift_int(reader, &field);
		else if (field.id == 5 && is_version_2)
			page->level_size = zf_thrift_int(reader, &field);
		else if (field.id == 7 && is_version_2)
			page->is_compressed = zf_thrift_int(reader, &field);
}

static bool parse_head(ZfByteReader *reader, Page *page)
{
	int64_t *numbers[] = { NULL, &page->type, &page->size, &page->stored_size, &page->crc };

	*page = (Page){ .level_encoding = RLE, .is_compressed = true };
	for (ZfThriftField field = { 0 }; zf_thrift_next(reader, &field);) {
		page->has_crc |= field.id == 4;
		if (field.id >= 1 && field.id <= 4)
			*numbers[field.id] = zf_thrift_int(reader, &field);
		else if ((field.id == 5 || field.id == 7 || field.id == 8) &&
		         zf_thrift_struct(reader, &field))
			parse_details(reader, page, field.id == 8);
	}
	return !reader->is_damaged && page->count >= 0 && page->count <= ZF_MAX_PARQUET_ROWS &&
	       page->level_size >= 0 && page->level_size <= MIN(page->size, page->stored_size);
}

static bool expand(int64_t codec, const char *in, size_t in_size, char *out, size_t size,
                   GError **error)
{
	size_t given = size;
	bool ok = true;

	if (codec == UNCOMPRESSED || size == 0)
		memcpy(out, in, given = MIN(in_size, size));
	else if (codec == SNAPPY)
		ok = snappy_uncompress(in, in_size, out, &given) == SNAPPY_OK;
	else if (codec == GZIP)
		ok = zf_inflate(in, in_size, out, &given);
	else if (codec == ZSTD)
		given = ZSTD_decompress(out, size, in, in_size);
	else if (codec == LZ4_RAW)
		given = LZ4_decompress_safe(in, out, (int)in_size, (int)size);
	else
		return zf_fail(error, UNSUPPORTED,
		               "compression %" PRId64
		               " is not supported, only zstd, Snappy, gzip and LZ4",
		               codec);
	return (ok && given == size) || damaged(error);
}

/* To be freed. */
static char *read_body(Decoder *decoder, ZfParquetPart *part, const Page *page, GError **error)
{
	const char *stored = (const char *)zf_read_bytes(&part->pages, page->stored_size);
	size_t levels = page->level_size;

	if (!stored || (page->has_crc &&
	                libdeflate_crc32(0, stored, page->stored_size) != (uint32_t)page->crc))
		return zf_fail_null(error, INVALID, "a page is truncated, or fails its CRC");
	decoder->decoded += page->size;
	if (decoder->decoded > MAX_DECODED || decoder->heap->len > MAX_DECODED)
		return zf_fail_null(error, UNSUPPORTED, "the pages are past the limit of 1 GiB");

	g_autofree char *body = memcpy(g_malloc(page->size + 1), stored, levels);

	return expand(page->is_compressed ? part->codec : UNCOMPRESSED, stored + levels,
	              page->stored_size - levels, body + levels, page->size - levels, error)
	               ? g_steal_pointer(&body)
	               : NULL;
}

/* Runs of one value, and groups of eight packed ones. A writer may cut the last group short. */
static void read_runs(ZfByteReader *reader, uint64_t width, uint64_t *out, uint64_t count)
{
	reader->is_damaged |= width > 32;
	while (count > 0 && !reader->is_damaged) {
		uint64_t head = zf_read_varint(reader);
		uint64_t length = MIN(head & 1 ? 8 * MIN(head >> 1, count) : head >> 1, count);
		uint64_t size = head & 1 ? zf_div_up(length * width, 8) : zf_div_up(width, 8);
		const uint8_t *bytes = zf_read_bytes(reader, size);

		for (uint64_t i = 0; i < length && bytes; i++) {
			uint64_t bit = head & 1 ? i * width : 0;

			*out++ = zf_load_le(bytes + bit / 8, MIN(size - bit / 8, 8)) >> bit % 8 &
			         ((UINT64_C(1) << width) - 1);
		}
		count -= length;
	}
}

/* pandas turns a column of integers that has gaps into one of reals. */
static uint64_t read_plain(const Decoder *decoder, ZfByteReader *reader)
{
	int64_t type = decoder->column->type;
	const uint8_t *start = reader->at;
	uint64_t value = zf_read_fixed(
	        reader, type == ZF_PARQUET_INT64 || type == ZF_PARQUET_DOUBLE ? 8 : 4);
	double real;

	if (type == ZF_PARQUET_BYTES) {
		uint64_t place = decoder->heap->len;

		if (zf_read_bytes(reader, value))
			g_byte_array_append(decoder->heap, start, reader->at - start);
		return place;
	}
	if (type != ZF_PARQUET_DOUBLE) {
		reader->is_damaged |= value > (type == ZF_PARQUET_INT64 ? INT64_MAX : INT32_MAX) ||
		                      (type != ZF_PARQUET_INT64 && type != ZF_PARQUET_INT32);
		return value;
	}
	memcpy(&real, &value, sizeof real);
	return real >= 0 && real < 0x1p53 && real == (double)(uint64_t)real ? (uint64_t)real
	                                                                    : ZF_PARQUET_NULL;
}

static bool read_values(const Decoder *decoder, const Page *page, ZfByteReader *reader,
                        uint64_t *values, uint64_t count, GError **error)
{
	const GArray *dictionary = decoder->dictionary;

	if (page->encoding == PLAIN || page->type == DICTIONARY_PAGE) {
		for (uint64_t i = 0; i < count && !reader->is_damaged; i++)
			values[i] = read_plain(decoder, reader);
	} else if (page->encoding == PLAIN_DICTIONARY || page->encoding == RLE_DICTIONARY) {
		read_runs(reader, count ? zf_read_fixed(reader, 1) : 0, values, count);
		for (uint64_t i = 0; i < count && !reader->is_damaged; i++) {
			reader->is_damaged = values[i] >= dictionary->len;
			values[i] = reader->is_damaged
			                    ? 0
			                    : g_array_index(dictionary, uint64_t, values[i]);
		}
	} else if (count > 0) {
		return zf_fail(error, UNSUPPORTED,
		               "encoding %" PRId64
		               " is not supported, only plain values and dictionaries",
		               page->encoding);
	}
	return !reader->is_damaged || damaged(error);
}

/* A level of 1 says that a row has a value, and only those are stored. */
static bool read_rows(const Decoder *decoder, const Page *page, ZfByteReader *reader,
                      uint64_t *values, GError **error)
{
	if (!decoder->column->is_nullable)
		return zf_read_bytes(reader, page->level_size) &&
		       read_values(decoder, page, reader, values, page->count, error);

	uint64_t size =
	        page->type == DATA_PAGE ? zf_read_fixed(reader, 4) : (uint64_t)page->level_size;
	const uint8_t *start = zf_read_bytes(reader, size);
	ZfByteReader level_reader = { .at = start, .end = reader->at };
	g_autofree uint64_t *levels = g_new0(uint64_t, page->count);
	uint64_t present = 0;

	if (start)
		read_runs(&level_reader, 1, levels, page->count);
	if (!start || level_reader.is_damaged || page->level_encoding != RLE)
		return damaged(error);
	for (int64_t i = 0; i < page->count; i++)
		present += levels[i];
	if (!read_values(decoder, page, reader, values, present, error))
		return false;
	for (int64_t i = page->count; i-- > 0;)
		values[i] = levels[i] ? values[--present] : ZF_PARQUET_NULL;
	return true;
}

static bool read_part(Decoder *decoder, ZfParquetPart part, uint64_t *values, GError **error)
{
	Page page;

	g_array_set_size(decoder->dictionary, 0);
	while (part.rows > 0) {
		if (!parse_head(&part.pages, &page))
			return damaged(error);

		g_autofree char *body = read_body(decoder, &part, &page, error);

		if (!body)
			return false;

		ZfByteReader reader = { .at = (uint8_t *)body, .end = (uint8_t *)body + page.size };

		if (page.type == DICTIONARY_PAGE && page.count <= page.size) {
			g_array_set_size(decoder->dictionary, page.count);
			if (!read_values(decoder, &page, &reader,
			                 (uint64_t *)decoder->dictionary->data, page.count, error))
				return false;
		} else if ((page.type != DATA_PAGE && page.type != DATA_PAGE_2) ||
		           page.count > part.rows) {
			return damaged(error);
		} else if (read_rows(decoder, &page, &reader, values, error)) {
			values += page.count;
			part.rows -= page.count;
		} else {
			return false;
		}
	}
	return true;
}

bool zf_parquet_read_column(const ZfParquetColumn *column, uint64_t *values, GByteArray *heap,
                            GError **error)
{
	g_autoptr(GArray) dictionary = g_array_new(false, false, sizeof(uint64_t));
	Decoder decoder = { .column = column, .heap = heap, .dictionary = dictionary };

	for (guint i = 0; i < column->parts->len; i++) {
		const ZfParquetPart *part = &g_array_index(column->parts, ZfParquetPart, i);

		if (!read_part(&decoder, *part, values, error)) {
			g_prefix_error(error, "column \"%s\": ", column->name);
			return false;
		}
		values += part->rows;
	}
	return true;
}
