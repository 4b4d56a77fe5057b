#include "zarrfs/format/hdf5/arrays.h"

#define MOST_BITS 40 /* of a count of elements */

typedef struct {
	const ZfHdf5 *file;
	ZfVisitElement *visit;
	void *context;
	uint64_t element_size, page_length;

	/* Of an extensible array. */
	size_t offset_size;
	uint64_t least_block;
} Walk;

/* A block of elements. A long one is cut into pages, of which only some may have been written. */
typedef struct {
	uint64_t address, first, count;
	ZfSlice written; /* a bit for each page, the highest first */
	uint64_t first_bit;
} Block;

/* The signature, the version, the kind of elements and the address of the array's head. */
static uint64_t prefix_size(const Walk *walk)
{
	return 6 + walk->file->address_size;
}

static uint64_t count_pages(const Walk *walk, uint64_t elements)
{
	return elements > walk->page_length ? zf_div_up(elements, walk->page_length) : 0;
}

static void visit_all(const Walk *walk, ZfSlice elements, uint64_t first)
{
	while (elements.left > 0)
		walk->visit(walk->context, first++, zf_take(&elements, walk->element_size));
}

/* `block->address` is that of the first page. */
static void walk_pages(const Walk *walk, const Block *block)
{
	uint64_t page_size = walk->page_length * walk->element_size + ZF_HDF5_CHECKSUM;

	for (uint64_t page = 0; page < count_pages(walk, block->count); page++) {
		uint64_t bit = block->first_bit + page, done = page * walk->page_length;
		ZfSlice bits = block->written;

		zf_take(&bits, bit / 8);
		if (zf_take_le(&bits, 1) & 0x80 >> bit % 8)
			visit_all(walk,
			          zf_hdf5_get_checked(walk->file, block->address + page * page_size,
			                              MIN(walk->page_length, block->count - done) *
			                                      walk->element_size,
			                              NULL),
			          block->first + done);
		if (!bits.at || !zf_image_spend(bits.image, 1, 1))
			return;
	}
}

static bool check_head(const Walk *walk, bool is_sound)
{
	if (!is_sound || walk->element_size == 0)
		zf_image_damaged(walk->file->image, "the head of an index makes no sense");
	return is_sound && walk->element_size > 0;
}

void zf_walk_fixed_array(const ZfHdf5 *file, uint64_t address, ZfVisitElement *visit, void *context)
{
	ZfSlice head = zf_hdf5_get_checked(file, address,
	                                   8 + file->length_size + file->address_size, "FAHD");
	Walk walk = { .file = file, .visit = visit, .context = context };

	zf_take(&head, 2);
	walk.element_size = zf_take_le(&head, 1);

	uint64_t page_bits = zf_take_le(&head, 1);
	Block block = { .count = zf_take_length(file, &head) };

	block.address = zf_hdf5_take_address(file, &head);
	if (!check_head(&walk, page_bits <= MOST_BITS && block.count >> MOST_BITS == 0) ||
	    block.address == ZF_NO_ADDRESS)
		return;
	walk.page_length = UINT64_C(1) << page_bits;

	uint64_t pages = count_pages(&walk, block.count);
	uint64_t size = prefix_size(&walk) +
	                (pages ? zf_div_up(pages, 8) : block.count * walk.element_size);

	block.written = zf_hdf5_get_checked(file, block.address, size, "FADB");
	zf_take(&block.written, prefix_size(&walk) - 4);
	block.address += size + ZF_HDF5_CHECKSUM;
	if (pages)
		walk_pages(&walk, &block);
	else
		visit_all(&walk, block.written, 0);
}

static void walk_data_block(const Walk *walk, Block block)
{
	uint64_t before = prefix_size(walk) + walk->offset_size;

	if (block.address == ZF_NO_ADDRESS)
		return;
	if (count_pages(walk, block.count)) {
		block.address += before + ZF_HDF5_CHECKSUM;
		walk_pages(walk, &block);
		return;
	}

	ZfSlice elements = zf_hdf5_get_checked(walk->file, block.address,
	                                       before + block.count * walk->element_size, "EADB");

	zf_take(&elements, before - 4);
	visit_all(walk, elements, block.first);
}

/* Each super block has twice the elements of the one before: by turns longer blocks, and more. */
static uint64_t count_blocks(unsigned super)
{
	return UINT64_C(1) << super / 2;
}

static uint64_t block_length(const Walk *walk, unsigned super)
{
	return walk->least_block << (super + 1) / 2;
}

static void walk_data_blocks(const Walk *walk, unsigned super, uint64_t first, ZfSlice *addresses,
                             ZfSlice written)
{
	uint64_t length = block_length(walk, super);

	for (uint64_t i = 0; i < count_blocks(super) && addresses->at; i++)
		walk_data_block(walk,
		                (Block){ .address = zf_hdf5_take_address(walk->file, addresses),
		                         .first = first + i * length,
		                         .count = length,
		                         .written = written,
		                         .first_bit = i * count_pages(walk, length) });
}

static void walk_super_block(const Walk *walk, unsigned super, uint64_t first, uint64_t address)
{
	uint64_t before = prefix_size(walk) + walk->offset_size, blocks = count_blocks(super);
	uint64_t bitmap_size = blocks * zf_div_up(count_pages(walk, block_length(walk, super)), 8);

	if (address == ZF_NO_ADDRESS)
		return;

	ZfSlice block = zf_hdf5_get_checked(
	        walk->file, address, before + bitmap_size + blocks * walk->file->address_size,
	        "EASB");

	zf_take(&block, before - 4);

	ZfSlice written = zf_take(&block, bitmap_size);

	walk_data_blocks(walk, super, first, &block, written);
}

/* The index block has the first elements, and then the addresses of the first data blocks. */
void zf_walk_extensible_array(const ZfHdf5 *file, uint64_t address, ZfVisitElement *visit,
                              void *context)
{
	ZfSlice head = zf_hdf5_get_checked(file, address,
	                                   12 + 6 * file->length_size + file->address_size, "EAHD");
	Walk walk = { .file = file, .visit = visit, .context = context };

	zf_take(&head, 2);
	walk.element_size = zf_take_le(&head, 1);

	uint64_t bits = zf_take_le(&head, 1), first = zf_take_le(&head, 1);

	walk.least_block = zf_take_le(&head, 1);

	uint64_t least_blocks = zf_take_le(&head, 1), page_bits = zf_take_le(&head, 1);
	unsigned supers = 1 + bits - zf_log2(walk.least_block), inner = 2 * zf_log2(least_blocks);

	zf_take(&head, 6 * file->length_size);
	address = zf_hdf5_take_address(file, &head);
	if (!check_head(&walk, zf_is_power_of_two(walk.least_block) &&
	                               zf_is_power_of_two(least_blocks) && bits <= MOST_BITS &&
	                               page_bits <= MOST_BITS && supers <= bits + 1 &&
	                               inner <= supers) ||
	    address == ZF_NO_ADDRESS)
		return;
	walk.page_length = UINT64_C(1) << page_bits;
	walk.offset_size = zf_div_up(bits, 8);

	uint64_t addresses = 2 * (least_blocks - 1) + supers - inner;
	ZfSlice block = zf_hdf5_get_checked(file, address,
	                                    prefix_size(&walk) + first * walk.element_size +
	                                            addresses * file->address_size,
	                                    "EAIB");

	zf_take(&block, prefix_size(&walk) - 4);
	visit_all(&walk, zf_take(&block, first * walk.element_size), 0);
	for (unsigned super = 0; super < supers; super++) {
		if (super < inner)
			walk_data_blocks(&walk, super, first, &block, (ZfSlice){ file->image });
		else
			walk_super_block(&walk, super, first, zf_hdf5_take_address(file, &block));
		first += count_blocks(super) * block_length(&walk, super);
	}
}
