#include "zarrfs/view/hdf5/header.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"

#define UTF8 1

/* Of dense attributes. */
#define HEAP_HEADER_SIZE 146
#define BLOCK_HEADER_SIZE 21
#define TREE_HEADER_SIZE 38
#define LEAF_OVERHEAD 10
#define RECORD_SIZE 17
#define NAME_OFFSET 9     /* in an attribute message */
#define ATTRIBUTE_NAMES 8 /* the B-tree's type */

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

/* Returns its body, for the caller to write. The type lies before that until the header ends. */
static GString *add_message(ZfHeader *header, MessageType type)
{
	GString *message = g_string_append_c(g_string_new(NULL), (char)type);

	g_ptr_array_add(header->messages, message);
	return message;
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
	return (ZfHeader){ g_ptr_array_new_with_free_func(free_string),
		           g_ptr_array_new_with_free_func(free_string) };
}

void zf_header_group(ZfHeader *header, uint64_t links)
{
	GString *out = add_message(header, LINK_INFO);

	zf_put_bytes(out, 0, 1); /* creation order is tracked */
	zf_put_le(out, links, 8);
	zf_put_le(out, ZF_UNDEFINED, 8);
	zf_put_le(out, ZF_UNDEFINED, 8);
	zf_put_bytes(add_message(header, GROUP_INFO), 0, 0);
}

void zf_header_link(ZfHeader *header, uint64_t order, const char *name, uint64_t address)
{
	GString *out = add_message(header, LINK);

	zf_put_bytes(out, 1, 0x15); /* with an order, a character set and a 2-byte length */
	zf_put_le(out, order, 8);
	zf_put_bytes(out, UTF8);
	zf_put_le(out, strlen(name), 2);
	g_string_append(out, name);
	zf_put_le(out, address, 8);
}

void zf_header_dataset(ZfHeader *header, ZfType type, size_t rank, const uint64_t *sizes,
                       const uint64_t *maxima, const void *fill, bool is_chunked)
{
	put_space(add_message(header, DATASPACE), rank, sizes, maxima);
	put_type(add_message(header, DATATYPE), type);

	GString *out = add_message(header, FILL_VALUE);

	zf_put_bytes(out, 3, (is_chunked ? 0x0B : 0x0A) | (fill ? 0x20 : 0));
	if (fill) {
		zf_put_le(out, type.size, 4);
		zf_put(out, fill, type.size);
	}
}

void zf_header_contiguous(ZfHeader *header, uint64_t address, uint64_t size)
{
	GString *out = add_message(header, LAYOUT);

	zf_put_bytes(out, 3, 1);
	zf_put_le(out, address, 8);
	zf_put_le(out, size, 8);
}

/* Each has its number, the flag "optional", and one parameter. */
static void put_filters(GString *out, int level, ZfType type)
{
	enum { DEFLATE = 1, SHUFFLE = 2 };

	zf_put_bytes(out, 2, 2); /* the version, and how many */
	zf_put_bytes(out, SHUFFLE, 0, 1, 0, 1, 0);
	zf_put_le(out, type.size, 4);
	zf_put_bytes(out, DEFLATE, 0, 1, 0, 1, 0);
	zf_put_le(out, level, 4);
}

void zf_header_chunked(ZfHeader *header, const ZfIndex *index, ZfType type)
{
	if (index->deflate_level)
		put_filters(add_message(header, FILTERS), index->deflate_level, type);

	GString *out = add_message(header, LAYOUT);

	zf_put_bytes(out, 3, 2, index->rank + 1);
	zf_put_le(out, zf_index_root(index), 8);
	for (size_t d = 0; d < index->rank; d++)
		zf_put_le(out, index->chunk[d], 4);
	zf_put_le(out, zf_hdf5_size(type), 4);
}

void zf_header_attribute(ZfHeader *header, const char *name, ZfType type, uint64_t count,
                         const void *values)
{
	g_autoptr(GString) kind = g_string_new(NULL), space = g_string_new(NULL);
	GString *out = g_string_new(NULL);

	put_type(kind, type);
	put_space(space, count != ZF_SCALAR, &count, NULL);
	zf_put_bytes(out, 3, 0);
	zf_put_le(out, strlen(name) + 1, 2);
	zf_put_le(out, kind->len, 2);
	zf_put_le(out, space->len, 2);
	zf_put_bytes(out, UTF8);
	zf_put(out, name, strlen(name) + 1);
	zf_put(out, kind->str, kind->len);
	zf_put(out, space->str, space->len);
	zf_put(out, values, (count == ZF_SCALAR ? 1 : count) * zf_hdf5_size(type));
	g_ptr_array_add(header->attributes, out);
}

typedef struct {
	const char *name;
	uint32_t hash, order, offset, size;
} Record;

static int compare_records(const void *a, const void *b)
{
	const Record *one = a, *other = b;

	return one->hash != other->hash ? ZF_ORDER(one->hash, other->hash)
	                                : strcmp(one->name, other->name);
}

static void put_heap_header(GString *out, uint64_t block_size, uint64_t count)
{
	const uint64_t largest = MAX(block_size, 128 * ZF_KIB); /* makes an id's length 3 bytes */
	const uint64_t totals[] = {
		0, ZF_UNDEFINED, 0, ZF_UNDEFINED, block_size, block_size, 0, count, 0, 0, 0, 0
	};
	size_t start = out->len;

	zf_put_bytes(out, 'F', 'R', 'H', 'P', 0);
	zf_put_le(out, 8, 2); /* bytes in an id */
	zf_put_le(out, 0, 2); /* no filters */
	zf_put_bytes(out, 2); /* blocks have checksums */
	zf_put_le(out, largest - BLOCK_HEADER_SIZE, 4);
	zf_put(out, totals, sizeof totals);
	zf_put_le(out, 4, 2); /* table width */
	zf_put_le(out, block_size, 8);
	zf_put_le(out, largest, 8);
	zf_put_le(out, 32, 2); /* bits in an offset */
	zf_put_le(out, 1, 2);
	zf_put_le(out, start + HEAP_HEADER_SIZE, 8);
	zf_put_le(out, 0, 2); /* the root is a direct block */
	zf_put_checksum(out, start);
}

static void put_block(GString *out, uint64_t heap, uint64_t block_size, GPtrArray *attributes)
{
	size_t start = out->len;

	zf_put_bytes(out, 'F', 'H', 'D', 'B', 0);
	zf_put_le(out, heap, 8);
	zf_put_zeros(out, 8); /* its offset in the heap, and room for the checksum */
	ZF_EACH (GString, attribute, attributes)
		zf_put(out, attribute->str, attribute->len);
	zf_put_zeros(out, start + block_size - out->len);

	uint32_t checksum = zf_lookup3(out->str + start, block_size);

	memcpy(out->str + start + BLOCK_HEADER_SIZE - sizeof checksum, &checksum, sizeof checksum);
}

static void put_tree(GString *out, const Record *records, size_t count)
{
	size_t start = out->len, node_size = MAX(LEAF_OVERHEAD + count * RECORD_SIZE, 512);

	zf_put_bytes(out, 'B', 'T', 'H', 'D', 0, ATTRIBUTE_NAMES);
	zf_put_le(out, node_size, 4);
	zf_put_le(out, RECORD_SIZE, 2);
	zf_put_bytes(out, 0, 0, 100, 40); /* depth 0; when to split and to merge */
	zf_put_le(out, start + TREE_HEADER_SIZE, 8);
	zf_put_le(out, count, 2);
	zf_put_le(out, count, 8);
	zf_put_checksum(out, start);

	start = out->len;
	zf_put_bytes(out, 'B', 'T', 'L', 'F', 0, ATTRIBUTE_NAMES);
	for (const Record *record = records; record < records + count; record++) {
		zf_put_bytes(out, 0);
		zf_put_le(out, record->offset, 4);
		zf_put_le(out, record->size, 3);
		zf_put_bytes(out, 0);
		zf_put_le(out, record->order, 4);
		zf_put_le(out, record->hash, 4);
	}
	zf_put_checksum(out, start);
	zf_put_zeros(out, start + node_size - out->len);
}

/*
 * Attributes too large for a header, but under 16 MiB in all: a fractal heap of one block, and a
 * B-tree of one leaf. Gives the two addresses.
 */
static void put_dense(GString *out, GPtrArray *attributes, uint64_t *heap, uint64_t *name_index)
{
	g_autofree Record *records = g_new(Record, attributes->len);
	uint32_t used = BLOCK_HEADER_SIZE, count = 0;

	ZF_EACH (GString, attribute, attributes) {
		const char *name = attribute->str + NAME_OFFSET;

		records[count] = (Record){ name, zf_lookup3(name, strlen(name)), count, used,
			                   attribute->len };
		used += records[count++].size;
	}
	qsort(records, count, sizeof *records, compare_records);

	uint64_t block_size = UINT64_C(1) << g_bit_storage(used);

	*heap = out->len;
	put_heap_header(out, block_size, count);
	put_block(out, *heap, block_size, attributes);
	*name_index = out->len;
	put_tree(out, records, count);
}

static void put_message(GString *out, uint8_t type, uint16_t order, const char *body, size_t size)
{
	zf_put_bytes(out, type);
	zf_put_le(out, size, 2);
	zf_put_bytes(out, 0); /* flags */
	zf_put_le(out, order, 2);
	zf_put(out, body, size);
}

uint64_t zf_header_end(ZfHeader *header, GString *out)
{
	g_autoptr(GPtrArray) messages = header->messages, attributes = header->attributes;
	g_autoptr(GString) all = g_string_new(NULL);
	GString *info = add_message(header, ATTRIBUTE_INFO);
	uint64_t heap = ZF_UNDEFINED, name_index = ZF_UNDEFINED, order = 0;
	bool is_dense = false;

	ZF_EACH (GString, attribute, attributes)
		is_dense |= attribute->len > UINT16_MAX;
	if (is_dense)
		put_dense(out, attributes, &heap, &name_index);
	zf_put_bytes(info, 0, 1); /* creation order is tracked */
	zf_put_le(info, attributes->len, 2);
	zf_put_le(info, heap, 8);
	zf_put_le(info, name_index, 8);
	ZF_EACH (GString, message, messages)
		put_message(all, message->str[0], 0, message->str + 1, message->len - 1);
	ZF_EACH (GString, attribute, attributes)
		if (!is_dense)
			put_message(all, ATTRIBUTE, order++, attribute->str, attribute->len);

	size_t start = out->len;

	zf_put_bytes(out, 'O', 'H', 'D', 'R', 2, 0x06); /* a 4-byte size; attribute order tracked */
	zf_put_le(out, all->len, 4);
	zf_put(out, all->str, all->len);
	zf_put_checksum(out, start);
	return start;
}
