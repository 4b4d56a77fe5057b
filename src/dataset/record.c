#include "zarrfs/dataset/record.h"

#include <sys/stat.h>
#include <unistd.h>

#include "zarrfs/base/util.h"

struct ZfDatasetRecords {
	ZfMemory *memory;
	atomic_size_t frozen_bytes;

	GMutex lock;
	GTree *by_path;
};

static void free_record(void *record)
{
	zf_frozen_shapes_free(((ZfDatasetRecord *)record)->frozen_shapes);
	g_free(record);
}

ZfDatasetRecords *zf_records_new(ZfMemory *memory)
{
	ZfDatasetRecords *records = g_new(ZfDatasetRecords, 1);

	*records = (ZfDatasetRecords){ .memory = memory,
		                       .by_path = g_tree_new_full(zf_compare_keys, NULL, g_free,
		                                                  free_record) };
	g_mutex_init(&records->lock);
	return records;
}

void zf_records_free(ZfDatasetRecords *records)
{
	g_tree_destroy(records->by_path);
	g_mutex_clear(&records->lock);
	g_free(records);
}

ZfDatasetRecord *zf_records_find(ZfDatasetRecords *records, const char *path,
                                 const ZfAccess *access)
{
	ZF_LOCK_SCOPE(&records->lock);
	ZfDatasetRecord *record = g_tree_lookup(records->by_path, path);

	if (!record) {
		record = g_new0(ZfDatasetRecord, 1);
		record->path = g_strdup(path);
		record->frozen_shapes =
		        zf_frozen_shapes_new(records->memory, &records->frozen_bytes);
		g_tree_insert(records->by_path, record->path, record);
	}
	record->access = *access;
	return record;
}

bool zf_records_have_zarr_readers(ZfDatasetRecords *records, const char *path)
{
	ZF_LOCK_SCOPE(&records->lock);

	for (GTreeNode *node = g_tree_lower_bound(records->by_path, path);
	     node && g_str_has_prefix(g_tree_node_key(node), path); node = g_tree_node_next(node))
		if (zf_frozen_shapes_have_reader(
		            ((ZfDatasetRecord *)g_tree_node_value(node))->frozen_shapes, ""))
			return true;
	return false;
}

/* A request does not tell all of its user's groups. */
static bool is_open_to(const ZfAccess *access, uid_t user)
{
	return user == 0 || user == getuid() || user == access->owner ||
	       !(access->umask & (S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH));
}

GPtrArray *zf_records_open_to(ZfDatasetRecords *records, uid_t user)
{
	ZF_LOCK_SCOPE(&records->lock);
	GPtrArray *found = g_ptr_array_new();

	for (GTreeNode *node = g_tree_upper_bound(records->by_path, ""); node;
	     node = g_tree_node_next(node))
		if (is_open_to(&((ZfDatasetRecord *)g_tree_node_value(node))->access, user))
			g_ptr_array_add(found, g_tree_node_value(node));
	return found;
}
