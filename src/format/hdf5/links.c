#include "zarrfs/format/hdf5/links.h"

#include "zarrfs/format/hdf5/btree.h"
#include "zarrfs/format/hdf5/heaps.h"
#include "zarrfs/format/hdf5/object.h"

#define COST_OF_LINK 256
#define IS_SOFT_SYMBOL 2 /* what an entry of a symbol table says of its scratch pad */

enum { HAS_ORDER = 0x04, HAS_KIND = 0x08, HAS_CHARACTER_SET = 0x10 };
enum { HARD, SOFT };

typedef struct {
	const ZfHdf5 *file;
	GArray *links;
	ZfSlice names;       /* the local heap of a symbol table */
	ZfFractalHeap *heap; /* of a group with many links */
} Group;

static void add_link(Group *group, ZfSlice name, ZfLink link)
{
	name.left = name.at ? strnlen(name.at, name.left) : 0;
	if (!name.at || !zf_image_spend(name.image, 1, COST_OF_LINK + 3 * name.left))
		return;
	if (name.left == 0 || memchr(name.at, '/', name.left)) {
		zf_image_damaged(name.image, "a name is empty, or has a slash");
		return;
	}
	link.name = zf_slice_name(name);
	g_array_append_val(group->links, link);
}

static void add_message(Group *group, ZfSlice message)
{
	zf_take(&message, 1);

	uint64_t flags = zf_take_le(&message, 1);
	uint64_t kind = zf_take_le(&message, flags & HAS_KIND ? 1 : 0);
	ZfLink link = { .order = zf_take_le(&message, flags & HAS_ORDER ? 8 : 0),
		        .is_external = kind > SOFT };

	zf_take(&message, flags & HAS_CHARACTER_SET ? 1 : 0);

	ZfSlice name = zf_take(&message, zf_take_le(&message, 1 << (flags & 3)));

	link.address = kind == HARD ? zf_hdf5_take_address(group->file, &message) : ZF_NO_ADDRESS;
	add_link(group, name, link);
}

static void add_record(void *context, ZfSlice record)
{
	Group *group = context;

	zf_take(&record, 4); /* the hash of its name */
	add_message(group, zf_fractal_heap_get(group->heap, record));
}

static void add_from_heap(Group *group, ZfSlice info)
{
	zf_take(&info, 1);
	zf_take(&info, zf_take_le(&info, 1) & 1 ? 8 : 0);

	uint64_t address = zf_hdf5_take_address(group->file, &info);
	g_autoptr(ZfFractalHeap) heap =
	        address == ZF_NO_ADDRESS ? NULL : zf_fractal_heap_open(group->file, address);

	group->heap = heap;
	if (heap)
		zf_walk_new_tree(group->file, zf_hdf5_take_address(group->file, &info),
		                 ZF_LINK_NAMES, add_record, group);
}

static void add_symbols(void *context, ZfSlice key, uint64_t address)
{
	Group *group = context;
	const ZfHdf5 *file = group->file;
	ZfSlice head = zf_hdf5_get_signed(file, address, 8, "SNOD");
	size_t entry_size = file->length_size + file->address_size + 24;

	zf_take(&head, 2);

	ZfSlice entries = zf_hdf5_get(file, address + 8, zf_take_le(&head, 2) * entry_size);

	while (entries.left > 0) {
		ZfSlice entry = zf_take(&entries, entry_size), name = group->names;

		zf_take(&name, zf_take_length(file, &entry));

		ZfLink link = { .address = zf_hdf5_take_address(file, &entry) };

		if (zf_take_le(&entry, 4) == IS_SOFT_SYMBOL)
			link.address = ZF_NO_ADDRESS;
		add_link(group, name, link);
	}
}

static void add_from_table(Group *group, ZfSlice table)
{
	const ZfHdf5 *file = group->file;
	uint64_t tree = zf_hdf5_take_address(file, &table);
	ZfSlice heap = zf_hdf5_get_signed(file, zf_hdf5_take_address(file, &table),
	                                  8 + 2 * file->length_size + file->address_size, "HEAP");

	zf_take(&heap, 4);

	uint64_t size = zf_take_length(file, &heap);

	zf_take_length(file, &heap);
	group->names = zf_hdf5_get(file, zf_hdf5_take_address(file, &heap), size);
	zf_walk_old_tree(file, tree, ZF_GROUP_NODES, file->length_size, add_symbols, group);
}

bool zf_is_group(const ZfHdf5 *file, const GArray *object)
{
	return zf_object_find(file, object, ZF_SYMBOL_TABLE).at ||
	       zf_object_find(file, object, ZF_LINK_INFO).at;
}

static void clear_link(void *link)
{
	g_free(((ZfLink *)link)->name);
}

static int compare_links(const void *a, const void *b)
{
	const ZfLink *one = a, *other = b;

	return ZF_ORDER(one->order, other->order) ?: strcmp(one->name, other->name);
}

GArray *zf_links_read(const ZfHdf5 *file, const GArray *object)
{
	Group group = { .file = file, .links = g_array_new(false, false, sizeof(ZfLink)) };
	ZfSlice table = zf_object_find(file, object, ZF_SYMBOL_TABLE);
	ZfSlice info = zf_object_find(file, object, ZF_LINK_INFO);

	g_array_set_clear_func(group.links, clear_link);
	if (info.at)
		add_from_heap(&group, info);
	else if (table.at)
		add_from_table(&group, table);
	for (guint i = 0; i < object->len; i++)
		if (g_array_index(object, ZfMessage, i).kind == ZF_LINK)
			add_message(&group, g_array_index(object, ZfMessage, i).body);
	g_array_sort(group.links, compare_links);
	return group.links;
}
