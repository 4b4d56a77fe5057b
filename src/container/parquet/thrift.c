#include "zarrfs/container/parquet/thrift.h"

#include "zarrfs/base/util.h"

#define MAX_DEPTH 32

enum { IS_TRUE = 1, IS_FALSE, BYTE, INT16, INT32, INT64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT };

static bool expect(ZfByteReader *reader, bool condition)
{
	reader->is_damaged |= !condition;
	return !reader->is_damaged;
}

const uint8_t *zf_read_bytes(ZfByteReader *reader, uint64_t size)
{
	if (!expect(reader, size <= (uint64_t)(reader->end - reader->at)))
		return NULL;
	reader->at += size;
	return reader->at - size;
}

uint64_t zf_read_fixed(ZfByteReader *reader, size_t size)
{
	const uint8_t *bytes = zf_read_bytes(reader, size);

	return bytes ? zf_load_le(bytes, size) : 0;
}

uint64_t zf_read_varint(ZfByteReader *reader)
{
	uint64_t value = 0, byte = 0x80;

	for (int shift = 0; byte & 0x80 && expect(reader, shift < 64); shift += 7) {
		byte = zf_read_fixed(reader, 1);
		value |= (byte & 0x7F) << shift;
	}
	return reader->is_damaged ? 0 : value;
}

static int64_t read_zigzag(ZfByteReader *reader)
{
	uint64_t value = zf_read_varint(reader);

	return (int64_t)(value >> 1 ^ -(value & 1));
}

static bool read_field_head(ZfByteReader *reader, ZfThriftField *field)
{
	int head = (int)zf_read_fixed(reader, 1);

	if (head == 0)
		return false;
	field->type = head & 15;
	field->id = (int16_t)(head >> 4 ? field->id + (head >> 4) : read_zigzag(reader));
	return !reader->is_damaged;
}

static uint64_t read_list_head(ZfByteReader *reader, int *type)
{
	uint64_t head = zf_read_fixed(reader, 1);

	*type = (int)head & 15;
	return head >> 4 == 15 ? zf_read_varint(reader) : head >> 4;
}

static void skip_value(ZfByteReader *reader, int type, int depth);

/* Here a boolean takes a byte, so every item takes at least one. */
static void skip_items(ZfByteReader *reader, uint64_t count, int even, int odd, int depth)
{
	for (uint64_t i = 0; i < count && !reader->is_damaged; i++) {
		int type = i % 2 ? odd : even;

		skip_value(reader, type == IS_TRUE || type == IS_FALSE ? BYTE : type, depth);
	}
}

static void skip_value(ZfByteReader *reader, int type, int depth)
{
	ZfThriftField field = { 0 };
	uint64_t count;

	if (!expect(reader, depth < MAX_DEPTH && type >= IS_TRUE && type <= STRUCT))
		return;
	if (type == BYTE || type == DOUBLE) {
		zf_read_bytes(reader, type == BYTE ? 1 : 8);
	} else if (type >= INT16 && type <= INT64) {
		zf_read_varint(reader);
	} else if (type == BINARY) {
		zf_read_bytes(reader, zf_read_varint(reader));
	} else if (type == LIST || type == SET) {
		count = read_list_head(reader, &type);
		skip_items(reader, count, type, type, depth + 1);
	} else if (type == MAP) {
		count = zf_read_varint(reader);
		type = count ? (int)zf_read_fixed(reader, 1) : 0;
		skip_items(reader, 2 * count, type >> 4, type & 15, depth + 1);
	} else if (type == STRUCT) {
		while (read_field_head(reader, &field))
			skip_value(reader, field.type, depth + 1);
	}
}

bool zf_thrift_next(ZfByteReader *reader, ZfThriftField *field)
{
	if (field->is_unread)
		skip_value(reader, field->type, 0);
	field->is_unread = true;
	return read_field_head(reader, field);
}

static bool take(ZfByteReader *reader, ZfThriftField *field, bool has_right_type)
{
	field->is_unread = false;
	return expect(reader, has_right_type);
}

int64_t zf_thrift_int(ZfByteReader *reader, ZfThriftField *field)
{
	if (field->type == IS_TRUE || field->type == IS_FALSE)
		return field->type == IS_TRUE;
	return take(reader, field, field->type >= INT16 && field->type <= INT64)
	               ? read_zigzag(reader)
	               : 0;
}

const char *zf_thrift_text(ZfByteReader *reader, ZfThriftField *field, size_t *size)
{
	*size = take(reader, field, field->type == BINARY) ? zf_read_varint(reader) : 0;

	const char *text = (const char *)zf_read_bytes(reader, *size);

	*size = text ? *size : 0;
	return text ? text : "";
}

uint64_t zf_thrift_list(ZfByteReader *reader, ZfThriftField *field)
{
	int type = 0;
	uint64_t count =
	        take(reader, field, field->type == LIST) ? read_list_head(reader, &type) : 0;

	return expect(reader, count == 0 || (type == STRUCT &&
	                                     count <= (uint64_t)(reader->end - reader->at)))
	               ? count
	               : 0;
}

bool zf_thrift_struct(ZfByteReader *reader, ZfThriftField *field)
{
	return take(reader, field, field->type == STRUCT);
}
