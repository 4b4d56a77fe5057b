#include "zarrfs/view/hdf5/dense.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"
#include "zarrfs/view/hdf5/index.h"

#define HEAP_HEADER_SIZE 146
#define BLOCK_HEADER_SIZE 21
#define TREE_HEADER_SIZE 38
#define LEAF_OVERHEAD 10
#define RECORD_SIZE 17
#define NAME_OFFSET 9     /* in an attribute message */
#define ATTRIBUTE_NAMES 8 /* the B-tree's type */

typedef struct {
	const char *name;
	uint32_t hash, order, offset, size;
} Record;

static int compare_records(const void *a, const void *b)
{
	const Record *one = a, *other = b;

	return one->hash != other->hash ? (one->hash < other->hash ? -1 : 1)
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

void zf_dense_put(GString *out, GPtrArray *attributes, uint64_t *heap, uint64_t *name_index)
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
