#include "zarrfs/format/hdf5/heaps.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/format/hdf5/btree.h"

#define BLOCKS_HAVE_CHECKSUMS 0x02
#define COST_OF_OBJECT 64

enum { MANAGED, HUGE, TINY };

struct ZfFractalHeap {
	const ZfHdf5 *file;
	bool has_checksums;
	size_t id_size, offset_size, size_size;  /* of an id, and of its two fields */
	uint64_t width, first_size, direct_rows; /* of the table of blocks, whose sizes double */
	uint64_t root, root_rows;
	uint64_t huge_tree;
	GHashTable *blocks; /* by address: the ZfSlice of each that has been checked */
	GHashTable *huge;   /* by id: the ZfSlice of each record; NULL until one is needed */
};

static GHashTable *new_slices(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static ZfSlice remember(GHashTable *slices, uint64_t key, ZfSlice slice)
{
	if (zf_image_spend(slice.image, 1, COST_OF_OBJECT))
		g_hash_table_insert(slices, GSIZE_TO_POINTER(key), g_memdup2(&slice, sizeof slice));
	return slice;
}

static const ZfSlice *recall(GHashTable *slices, uint64_t key)
{
	return g_hash_table_lookup(slices, GSIZE_TO_POINTER(key));
}

static bool take_table(ZfFractalHeap *heap, ZfSlice *head, uint64_t largest_object)
{
	heap->width = zf_take_le(head, 2);
	heap->first_size = zf_take_length(heap->file, head);

	uint64_t largest_block = zf_take_length(heap->file, head), bits = zf_take_le(head, 2);

	zf_take(head, 2);
	heap->root = zf_hdf5_take_address(heap->file, head);
	heap->root_rows = zf_take_le(head, 2);
	heap->direct_rows = zf_log2(largest_block) - zf_log2(heap->first_size) + 2;
	heap->offset_size = zf_div_up(bits, 8);
	heap->size_size =
	        MIN(zf_div_up(zf_log2(largest_block), 8), zf_log2(largest_object) / 8 + 1);
	return zf_is_power_of_two(heap->width) && zf_is_power_of_two(heap->first_size) &&
	       zf_is_power_of_two(largest_block) && heap->first_size <= largest_block &&
	       bits <= 64 && largest_block / heap->first_size >= heap->width / 2 &&
	       heap->root_rows + zf_log2(heap->width) + zf_log2(heap->first_size) <= 63;
}

ZfFractalHeap *zf_fractal_heap_open(const ZfHdf5 *file, uint64_t address)
{
	ZfFractalHeap heap = { .file = file };
	ZfSlice start = zf_hdf5_get_signed(file, address, 9, "FRHP");

	zf_take(&start, 1);
	heap.id_size = zf_take_le(&start, 2);
	if (zf_take_le(&start, 2) > 0)
		zf_image_fail(file->image, ZF_ERROR_UNSUPPORTED,
		              "HDF5 groups whose names are compressed are not supported");

	ZfSlice head = zf_hdf5_get_checked(
	        file, address, 22 + 12 * file->length_size + 3 * file->address_size, "FRHP");

	zf_take(&head, 5);
	heap.has_checksums = zf_take_le(&head, 1) & BLOCKS_HAVE_CHECKSUMS;

	uint64_t largest_object = zf_take_le(&head, 4);

	zf_take_length(file, &head);
	heap.huge_tree = zf_hdf5_take_address(file, &head);
	zf_take(&head, 9 * file->length_size + file->address_size);
	if (!take_table(&heap, &head, largest_object)) {
		zf_image_damaged(file->image, "the head of a heap makes no sense");
		return NULL;
	}
	heap.blocks = new_slices();
	return g_memdup2(&heap, sizeof heap);
}

void zf_fractal_heap_free(ZfFractalHeap *heap)
{
	g_clear_pointer(&heap->huge, g_hash_table_destroy);
	g_hash_table_destroy(heap->blocks);
	g_free(heap);
}

static size_t prefix_size(const ZfFractalHeap *heap)
{
	return 5 + heap->file->address_size + heap->offset_size;
}

/* The checksum is of the whole block, with zeros in its own place. */
static bool has_right_checksum(const ZfFractalHeap *heap, ZfSlice block)
{
	g_autofree char *copy = g_memdup2(block.at, block.left);
	uint64_t size = block.left;

	zf_take(&block, prefix_size(heap));

	uint64_t stated = zf_take_le(&block, ZF_HDF5_CHECKSUM);

	if (block.at)
		memset(copy + prefix_size(heap), 0, ZF_HDF5_CHECKSUM);
	return block.at && zf_is_checksum_right(zf_lookup3(copy, size), stated);
}

static ZfSlice get_direct_block(ZfFractalHeap *heap, uint64_t address, uint64_t size)
{
	const ZfHdf5 *file = heap->file;
	const ZfSlice *known = recall(heap->blocks, address);

	if (known)
		return *known;

	ZfSlice block = zf_hdf5_get(file, address, size);

	if (block.at && (!zf_hdf5_get_signed(file, address, 4, "FHDB").at ||
	                 (heap->has_checksums && !has_right_checksum(heap, block)))) {
		zf_image_damaged(file->image, "a checksum of its metadata does not match");
		block = (ZfSlice){ file->image };
	}
	return remember(heap->blocks, address, block);
}

static uint64_t find_child(ZfFractalHeap *heap, uint64_t address, uint64_t rows, uint64_t entry)
{
	const ZfHdf5 *file = heap->file;
	const ZfSlice *known = recall(heap->blocks, address);
	uint64_t size = prefix_size(heap) + rows * heap->width * file->address_size;
	ZfSlice block = known ? *known
	                      : remember(heap->blocks, address,
	                                 zf_hdf5_get_checked(file, address, size, "FHIB"));

	zf_take(&block, prefix_size(heap) - 4 + entry * file->address_size);
	return zf_hdf5_take_address(file, &block);
}

/* A block below has fewer rows than the one above, so the descent ends. */
static ZfSlice get_managed(ZfFractalHeap *heap, uint64_t offset, uint64_t size)
{
	uint64_t address = heap->root, rows = heap->root_rows, block_size = heap->first_size;

	while (rows > 0 && address != ZF_NO_ADDRESS) {
		uint64_t first_rows = offset / heap->first_size / heap->width;
		uint64_t row = first_rows > 0 ? zf_log2(first_rows) + 1 : 0;

		if (row >= rows) {
			address = ZF_NO_ADDRESS;
			break;
		}
		block_size = heap->first_size << (MAX(row, 1) - 1);
		offset -= row > 0 ? block_size * heap->width : 0;
		address = find_child(heap, address, rows, row * heap->width + offset / block_size);
		offset %= block_size;
		rows = row < heap->direct_rows ? 0 : row - zf_log2(heap->width);
	}

	ZfSlice block = get_direct_block(heap, address, block_size);

	zf_take(&block, offset);
	return zf_take(&block, size);
}

static void note_huge(void *context, ZfSlice record)
{
	ZfFractalHeap *heap = context;
	ZfSlice place = zf_take(&record, heap->file->address_size + heap->file->length_size);

	remember(heap->huge, zf_take_length(heap->file, &record), place);
}

/* An id that is long enough says where the object is. */
static ZfSlice get_huge(ZfFractalHeap *heap, ZfSlice id)
{
	const ZfHdf5 *file = heap->file;

	if (heap->id_size <= file->address_size + file->length_size) {
		if (!heap->huge) {
			heap->huge = new_slices();
			zf_walk_new_tree(file, heap->huge_tree, ZF_HUGE_OBJECTS, note_huge, heap);
		}

		const ZfSlice *place = recall(heap->huge, zf_take_le(&id, id.left));

		id = place ? *place : (ZfSlice){ file->image };
	}

	uint64_t address = zf_hdf5_take_address(file, &id);

	return zf_hdf5_get(file, address, zf_take_length(file, &id));
}

ZfSlice zf_fractal_heap_get(ZfFractalHeap *heap, ZfSlice id)
{
	uint64_t first = zf_take_le(&id, 1);

	if (first >> 4 == HUGE)
		return get_huge(heap, id);
	if (first >> 4 == TINY)
		return zf_take(&id, (first & 0x0F) + 1);

	uint64_t offset = zf_take_le(&id, heap->offset_size),
	         size = zf_take_le(&id, heap->size_size);

	if (first >> 4 == MANAGED && id.at && zf_image_spend(id.image, 1, size))
		return get_managed(heap, offset, size);
	zf_image_damaged(id.image, "an id in a heap is of no known kind");
	return (ZfSlice){ id.image };
}

/* The ZfSlice of each object, by its number. The one numbered 0 is the free space at the end. */
static GHashTable *read_collection(const ZfHdf5 *file, uint64_t address)
{
	GHashTable *objects = new_slices();
	uint64_t head_size = zf_round_up(8 + file->length_size, 8);
	ZfSlice head = zf_hdf5_get_signed(file, address, head_size, "GCOL");

	zf_take(&head, 4);

	ZfSlice rest = zf_hdf5_get(file, address, zf_take_length(file, &head));

	zf_take(&rest, head_size);
	while (rest.left >= head_size) {
		ZfSlice entry = zf_take(&rest, head_size);
		uint64_t number = zf_take_le(&entry, 2);

		if (number == 0)
			break;
		zf_take(&entry, 6);

		ZfSlice object =
		        remember(objects, number, zf_take(&rest, zf_take_length(file, &entry)));

		zf_take(&rest, MIN(-object.left % 8, rest.left));
	}
	return objects;
}

ZfSlice zf_take_from_global_heap(ZfHdf5 *file, ZfSlice *elements, size_t item_size)
{
	uint64_t size = zf_take_le(elements, 4) * item_size;
	uint64_t address = zf_hdf5_take_address(file, elements), number = zf_take_le(elements, 4);

	if (size == 0 || address == 0)
		return (ZfSlice){ file->image, "" };
	if (!file->collections)
		file->collections = g_hash_table_new_full(NULL, NULL, NULL,
		                                          (GDestroyNotify)g_hash_table_destroy);

	GHashTable *objects = g_hash_table_lookup(file->collections, GSIZE_TO_POINTER(address));

	if (!objects) {
		objects = read_collection(file, address);
		g_hash_table_insert(file->collections, GSIZE_TO_POINTER(address), objects);
	}

	const ZfSlice *found = recall(objects, number);
	ZfSlice object = found ? *found : (ZfSlice){ file->image };

	return zf_take(&object, size);
}
