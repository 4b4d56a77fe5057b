#include "zarrfs/view/hdf5/index.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"

#define FAN_OUT 64 /* fixed by a superblock without an extension */
#define NODE_HEADER_SIZE 24

static uint64_t node_size(const ZfIndex *index)
{
	uint64_t key_size = 8 + 8 * (index->rank + 1);

	return NODE_HEADER_SIZE + FAN_OUT * sizeof(uint64_t) + (FAN_OUT + 1) * key_size;
}

static uint64_t node_count(const ZfIndex *index)
{
	uint64_t total = 0, width = index->count;

	do {
		width = zf_div_up(width, FAN_OUT);
		total += width;
	} while (width > 1);
	return total;
}

bool zf_index_size(const ZfIndex *index, uint64_t *size)
{
	return zf_product(&(uint64_t){ node_count(index) }, 1, node_size(index), size);
}

static uint64_t address_of(const ZfIndex *index, uint64_t node)
{
	return index->start + node * node_size(index);
}

uint64_t zf_index_root(const ZfIndex *index)
{
	return index->count ? address_of(index, node_count(index) - 1) : ZF_UNDEFINED;
}

static uint64_t offset_of(const ZfIndex *index, uint64_t chunk)
{
	return !index->ends ? chunk * index->stride : chunk > 0 ? index->ends[chunk - 1] : 0;
}

static uint64_t size_of(const ZfIndex *index, uint64_t chunk)
{
	return index->ends ? index->ends[chunk] - offset_of(index, chunk) : index->chunk_bytes;
}

/* The key after the last chunk must be greater than that chunk's, or libhdf5 loses the chunk. */
static void put_key(GString *out, const ZfIndex *index, uint64_t chunk)
{
	uint64_t at[ZF_MAX_NETCDF_RANK];

	zf_unravel(index->rank, MIN(chunk, index->count), index->grid, at);
	zf_put_le(out, chunk < index->count ? size_of(index, chunk) : 0, 4);
	zf_put_le(out, 0, 4); /* no filter is skipped */
	for (size_t d = 0; d < index->rank; d++)
		zf_put_le(out, at[d] * index->chunk[d], 8);
	zf_put_le(out, 0, 8);
}

static void put_node(GString *out, const ZfIndex *index, uint64_t node)
{
	uint64_t children = index->count, width = zf_div_up(children, FAN_OUT);
	uint64_t first = 0, first_child = 0, chunks_per_child = 1;
	uint8_t level = 0;

	for (; node >= first + width; level++) {
		first_child = first;
		first += width;
		children = width;
		width = zf_div_up(children, FAN_OUT);
		chunks_per_child *= FAN_OUT;
	}

	uint64_t child = (node - first) * FAN_OUT, end = MIN(child + FAN_OUT, children);

	zf_put_bytes(out, 'T', 'R', 'E', 'E', 1, level);
	zf_put_le(out, end - child, 2);
	zf_put_le(out, node > first ? address_of(index, node - 1) : ZF_UNDEFINED, 8);
	zf_put_le(out, end < children ? address_of(index, node + 1) : ZF_UNDEFINED, 8);
	for (; child < end; child++) {
		put_key(out, index, child * chunks_per_child);
		zf_put_le(out,
		          level ? address_of(index, first_child + child)
		                : index->data + offset_of(index, child),
		          8);
	}
	put_key(out, index, end * chunks_per_child);
	zf_put_padding(out, node_size(index));
}

static void read_index(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                       GArray *targets)
{
	const ZfIndex *index = region->source;
	uint64_t skipped = offset % node_size(index);
	g_autoptr(GString) nodes = g_string_sized_new(size + 2 * node_size(index));

	for (uint64_t node = offset / node_size(index); nodes->len < skipped + size; node++)
		put_node(nodes, index, node);
	memcpy(out, nodes->str + skipped, size);
}

ZfRegion zf_index_region(const ZfIndex *index)
{
	return (ZfRegion){ index->start, node_count(index) * node_size(index), read_index, index };
}
