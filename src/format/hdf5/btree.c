#include "zarrfs/format/hdf5/btree.h"

#define ANY_LEVEL UINT64_MAX
#define MOST_DEPTH 16
#define PREFIX 6 /* of a new node: its signature, version and kind */

typedef struct {
	const ZfHdf5 *file;
	ZfOldTree kind;
	size_t key_size;
	ZfVisitChild *visit;
	void *context;
	GHashTable *visited;
} OldWalk;

static void walk_old_node(const OldWalk *walk, uint64_t address, uint64_t expected_level)
{
	const ZfHdf5 *file = walk->file;
	uint64_t head_size = 8 + 2 * file->address_size;
	ZfSlice head = zf_hdf5_get_signed(file, address, head_size, "TREE");
	uint64_t kind = zf_take_le(&head, 1), level = zf_take_le(&head, 1);
	uint64_t count = zf_take_le(&head, 2);

	if (!head.at || !zf_hdf5_visit(file, walk->visited, address))
		return;
	if (kind != walk->kind || (expected_level != ANY_LEVEL && level != expected_level)) {
		zf_image_damaged(file->image, "a node of a B-tree is of another kind or level");
		return;
	}

	ZfSlice entries = zf_hdf5_get(file, address + head_size,
	                              count * (walk->key_size + file->address_size));

	while (entries.left > 0) {
		ZfSlice key = zf_take(&entries, walk->key_size);
		uint64_t child = zf_hdf5_take_address(file, &entries);

		if (level > 0)
			walk_old_node(walk, child, level - 1);
		else
			walk->visit(walk->context, key, child);
	}
}

void zf_walk_old_tree(const ZfHdf5 *file, uint64_t address, ZfOldTree kind, size_t key_size,
                      ZfVisitChild *visit, void *context)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);

	walk_old_node(&(OldWalk){ file, kind, key_size, visit, context, visited }, address,
	              ANY_LEVEL);
}

typedef struct {
	const ZfHdf5 *file;
	ZfVisitRecord *visit;
	void *context;
	GHashTable *visited;
	uint64_t record_size;

	/* A pointer to a child says how many records that has, and how many all below it have. */
	size_t count_size, total_sizes[MOST_DEPTH + 1];
} NewWalk;

static size_t bytes_to_count(uint64_t most)
{
	return zf_log2(most) / 8 + 1;
}

static uint64_t pointer_size(const NewWalk *walk, uint64_t depth)
{
	return walk->file->address_size + walk->count_size + walk->total_sizes[depth - 1];
}

/* The sizes follow from the most records that would fit. */
static void size_counts(NewWalk *walk, uint64_t node_size, uint64_t depth)
{
	uint64_t room = node_size - PREFIX - ZF_HDF5_CHECKSUM, total = room / walk->record_size;

	walk->count_size = bytes_to_count(total);
	for (uint64_t d = 1; d <= depth; d++) {
		uint64_t pointer = pointer_size(walk, d);
		uint64_t own = (MAX(room, pointer) - pointer) / (walk->record_size + pointer);

		total = (own + 1) * total + own;
		walk->total_sizes[d] = bytes_to_count(total);
	}
}

static void walk_new_node(const NewWalk *walk, uint64_t address, uint64_t depth, uint64_t count)
{
	const ZfHdf5 *file = walk->file;
	uint64_t size = PREFIX + count * walk->record_size +
	                (depth > 0 ? (count + 1) * pointer_size(walk, depth) : 0);
	ZfSlice node = zf_hdf5_get_checked(file, address, size, depth > 0 ? "BTIN" : "BTLF");

	zf_take(&node, 2);
	if (!node.at || !zf_hdf5_visit(file, walk->visited, address))
		return;
	for (uint64_t i = 0; i < count; i++)
		walk->visit(walk->context, zf_take(&node, walk->record_size));
	while (node.left > 0) {
		uint64_t child = zf_hdf5_take_address(file, &node);
		uint64_t records = zf_take_le(&node, walk->count_size);

		zf_take(&node, walk->total_sizes[depth - 1]);
		walk_new_node(walk, child, depth - 1, records);
	}
}

void zf_walk_new_tree(const ZfHdf5 *file, uint64_t address, ZfNewTree kind, ZfVisitRecord *visit,
                      void *context)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	NewWalk walk = { .file = file, .visit = visit, .context = context, .visited = visited };
	ZfSlice head = zf_hdf5_get_checked(file, address,
	                                   18 + file->address_size + file->length_size, "BTHD");
	uint64_t version = zf_take_le(&head, 1), stated_kind = zf_take_le(&head, 1);
	uint64_t node_size = zf_take_le(&head, 4);

	walk.record_size = zf_take_le(&head, 2);

	uint64_t depth = zf_take_le(&head, 2);

	zf_take(&head, 2);

	uint64_t root = zf_hdf5_take_address(file, &head), count = zf_take_le(&head, 2);

	if (version != 0 || stated_kind != kind || depth > MOST_DEPTH || walk.record_size == 0 ||
	    node_size < PREFIX + ZF_HDF5_CHECKSUM + walk.record_size) {
		zf_image_damaged(file->image, "the head of a B-tree makes no sense");
		return;
	}
	size_counts(&walk, node_size, depth);
	if (root != ZF_NO_ADDRESS)
		walk_new_node(&walk, root, depth, count);
}
