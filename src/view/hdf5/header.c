#include "zarrfs/view/hdf5/header.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"
#include "zarrfs/view/hdf5/dense.h"

#define MESSAGE_HEADER_SIZE 6
#define UTF8 1

typedef enum {
	DATASPACE = 0x01,
	LINK_INFO = 0x02,
	DATATYPE = 0x03,
	FILL_VALUE = 0x05,
	LINK = 0x06,
	LAYOUT = 0x08,
	GROUP_INFO = 0x0A,
	FILTERS = 0x0B,
	ATTRIBUTE = 0x0C,
	ATTRIBUTE_INFO = 0x15,
} MessageType;

size_t zf_hdf5_size(ZfType type)
{
	return type.kind == ZF_STRING ? 16 : type.size;
}

static void patch_length(GString *out, size_t field, size_t start)
{
	uint16_t length = out->len - start;

	memcpy(out->str + field, &length, sizeof length);
}

static size_t begin_message(GString *out, MessageType type, uint16_t order)
{
	zf_put_bytes(out, type, 0, 0, 0);
	zf_put_le(out, order, 2);
	return out->len;
}

static void end_message(GString *out, size_t body)
{
	patch_length(out, body - MESSAGE_HEADER_SIZE + 1, body);
}

static void put_real_type(GString *out, ZfType type)
{
	uint8_t bits = 8 * type.size, exponent = type.size == 4 ? 8 : 11,
	        fraction = bits - exponent - 1;

	zf_put_bytes(out, 0x11, 0x20 | type.big_endian, bits - 1, 0);
	zf_put_le(out, type.size, 4);
	zf_put_bytes(out, 0, 0, bits, 0, fraction, exponent, 0, fraction);
	zf_put_le(out, (1 << (exponent - 1)) - 1, 4);
}

static void put_type(GString *out, ZfType type)
{
	if (type.kind == ZF_FLOAT) {
		put_real_type(out, type);
	} else if (zf_type_is_integer(type)) {
		zf_put_bytes(out, 0x10, type.kind == ZF_INT ? 0x08 : 0, 0, 0);
		zf_put_le(out, type.size, 4);
		zf_put_bytes(out, 0, 0, 8 * type.size, 0);
	} else if (type.kind == ZF_BYTES) {
		zf_put_bytes(out, 0x13, 0, 0, 0);
		zf_put_le(out, type.size, 4);
	} else if (type.kind == ZF_STRING) {
		zf_put_bytes(out, 0x19, 1, UTF8, 0, 16, 0, 0, 0);
		put_type(out, ZF_TYPE(UINT, 1));
	} else {
		zf_put_bytes(out, 0x19, 0, 0, 0, 16, 0, 0, 0); /* a list, */
		zf_put_bytes(out, 0x17, 0, 0, 0, 8, 0, 0, 0);  /* of object references */
	}
}

static void put_space(GString *out, size_t rank, const uint64_t *sizes, const uint64_t *maxima)
{
	zf_put_bytes(out, 2, rank, rank > 0 && maxima, rank > 0);
	zf_put(out, sizes, rank * sizeof *sizes);
	if (maxima)
		zf_put(out, maxima, rank * sizeof *maxima);
}

static void free_string(void *string)
{
	g_string_free(string, true);
}

ZfHeader zf_header_begin(void)
{
	return (ZfHeader){ g_string_new(NULL), g_ptr_array_new_with_free_func(free_string) };
}

void zf_header_group(ZfHeader *header, uint64_t links)
{
	GString *out = header->messages;
	size_t body = begin_message(out, LINK_INFO, 0);

	zf_put_bytes(out, 0, 1); /* creation order is tracked */
	zf_put_le(out, links, 8);
	zf_put_le(out, ZF_UNDEFINED, 8);
	zf_put_le(out, ZF_UNDEFINED, 8);
	end_message(out, body);

	body = begin_message(out, GROUP_INFO, 0);
	zf_put_bytes(out, 0, 0);
	end_message(out, body);
}

void zf_header_link(ZfHeader *header, uint64_t order, const char *name, uint64_t address)
{
	GString *out = header->messages;
	size_t body = begin_message(out, LINK, 0);

	zf_put_bytes(out, 1, 0x15); /* with an order, a character set and a 2-byte length */
	zf_put_le(out, order, 8);
	zf_put_bytes(out, UTF8);
	zf_put_le(out, strlen(name), 2);
	g_string_append(out, name);
	zf_put_le(out, address, 8);
	end_message(out, body);
}

void zf_header_dataset(ZfHeader *header, ZfType type, size_t rank, const uint64_t *sizes,
                       const uint64_t *maxima, const void *fill, bool is_chunked)
{
	GString *out = header->messages;
	size_t body = begin_message(out, DATASPACE, 0);

	put_space(out, rank, sizes, maxima);
	end_message(out, body);

	body = begin_message(out, DATATYPE, 0);
	put_type(out, type);
	end_message(out, body);

	body = begin_message(out, FILL_VALUE, 0);
	zf_put_bytes(out, 3, (is_chunked ? 0x0B : 0x0A) | (fill ? 0x20 : 0));
	if (fill) {
		zf_put_le(out, type.size, 4);
		zf_put(out, fill, type.size);
	}
	end_message(out, body);
}

void zf_header_contiguous(ZfHeader *header, uint64_t address, uint64_t size)
{
	GString *out = header->messages;
	size_t body = begin_message(out, LAYOUT, 0);

	zf_put_bytes(out, 3, 1);
	zf_put_le(out, address, 8);
	zf_put_le(out, size, 8);
	end_message(out, body);
}

/* Each has its number, the flag "optional", and one parameter. */
static void put_filters(GString *out, int level, ZfType type)
{
	enum { DEFLATE = 1, SHUFFLE = 2 };
	size_t body = begin_message(out, FILTERS, 0);

	zf_put_bytes(out, 2, 2); /* the version, and how many */
	zf_put_bytes(out, SHUFFLE, 0, 1, 0, 1, 0);
	zf_put_le(out, type.size, 4);
	zf_put_bytes(out, DEFLATE, 0, 1, 0, 1, 0);
	zf_put_le(out, level, 4);
	end_message(out, body);
}

void zf_header_chunked(ZfHeader *header, const ZfIndex *index, ZfType type)
{
	GString *out = header->messages;

	if (index->deflate_level)
		put_filters(out, index->deflate_level, type);

	size_t body = begin_message(out, LAYOUT, 0);

	zf_put_bytes(out, 3, 2, index->rank + 1);
	zf_put_le(out, zf_index_root(index), 8);
	for (size_t d = 0; d < index->rank; d++)
		zf_put_le(out, index->chunk[d], 4);
	zf_put_le(out, zf_hdf5_size(type), 4);
	end_message(out, body);
}

void zf_header_attribute(ZfHeader *header, const char *name, ZfType type, uint64_t count,
                         const void *values)
{
	enum { TYPE_LENGTH = 4, SPACE_LENGTH = 6 };
	GString *out = g_string_new(NULL);

	zf_put_bytes(out, 3, 0);
	zf_put_le(out, strlen(name) + 1, 2);
	zf_put_bytes(out, 0, 0, 0, 0, UTF8);
	zf_put(out, name, strlen(name) + 1);

	size_t start = out->len;

	put_type(out, type);
	patch_length(out, TYPE_LENGTH, start);
	start = out->len;
	put_space(out, count != ZF_SCALAR, &count, NULL);
	patch_length(out, SPACE_LENGTH, start);
	zf_put(out, values, (count == ZF_SCALAR ? 1 : count) * zf_hdf5_size(type));
	g_ptr_array_add(header->attributes, out);
}

static void put_attributes(ZfHeader *header, GString *file)
{
	GString *out = header->messages;
	uint64_t heap = ZF_UNDEFINED, name_index = ZF_UNDEFINED;
	bool is_dense = false;

	ZF_EACH (GString, attribute, header->attributes)
		is_dense |= attribute->len > UINT16_MAX;
	if (is_dense)
		zf_dense_put(file, header->attributes, &heap, &name_index);

	size_t body = begin_message(out, ATTRIBUTE_INFO, 0);

	zf_put_bytes(out, 0, 1); /* creation order is tracked */
	zf_put_le(out, header->attributes->len, 2);
	zf_put_le(out, heap, 8);
	zf_put_le(out, name_index, 8);
	end_message(out, body);

	for (size_t i = 0; i < header->attributes->len && !is_dense; i++) {
		const GString *attribute = header->attributes->pdata[i];

		body = begin_message(out, ATTRIBUTE, i);
		zf_put(out, attribute->str, attribute->len);
		end_message(out, body);
	}
}

uint64_t zf_header_end(ZfHeader *header, GString *out)
{
	put_attributes(header, out);

	size_t start = out->len;

	zf_put_bytes(out, 'O', 'H', 'D', 'R', 2, 0x06); /* a 4-byte size; attribute order tracked */
	zf_put_le(out, header->messages->len, 4);
	zf_put(out, header->messages->str, header->messages->len);
	zf_put_checksum(out, start);
	g_string_free(header->messages, true);
	g_ptr_array_unref(header->attributes);
	return start;
}
