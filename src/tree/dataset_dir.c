#include "zarrfs/tree/dataset_dir.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/util.h"

struct ZfDatasetDirTable {
	ZfMemory *memory;
	ZfDatasetDir *root;

	GMutex lock;
	GHashTable *by_number, *by_path, *active;
	uint64_t last_number;
	GTree *specs; /* of the catalogue, by path */
};

static GTree *new_specs(void)
{
	return g_tree_new_full(zf_compare_keys, NULL, NULL, zf_spec_unref);
}

/* Takes the model's texts. The folder is yet to be held. */
static ZfDatasetDir *add_locked(ZfDatasetDirTable *table, const ZfDatasetDir *model)
{
	ZfDatasetDir *folder = g_memdup2(model, sizeof *model);

	folder->table = table;
	folder->number = folder->parent ? ++table->last_number : 0;
	folder->spec = g_atomic_rc_box_acquire(model->spec);
	g_mutex_init(&folder->entering);
	g_mutex_init(&folder->lock);
	if (folder->parent)
		folder->parent->references++;
	g_hash_table_insert(table->by_number, GSIZE_TO_POINTER(folder->number), folder);
	g_hash_table_replace(table->by_path, folder->path, folder);
	return folder;
}

static ZfDatasetDir *add_for_spec_locked(ZfDatasetDirTable *table, ZfDatasetDir *parent,
                                         const char *path, ZfDatasetSpec *spec)
{
	bool is_browsed = spec->options->is_browsed && spec->addresses->len > 0 && !spec->fault;

	return add_locked(
	        table,
	        &(ZfDatasetDir){ .parent = parent,
	                         .path = g_strdup(path),
	                         .spec = spec,
	                         .address = is_browsed ? g_strdup(spec->addresses->pdata[0]) : NULL,
	                         .kind = is_browsed                                ? ZF_UNENTERED
	                                 : spec->addresses->len > 0 || spec->fault ? ZF_DATASET
	                                                                           : ZF_CATALOG });
}

static void free_folder(void *data)
{
	ZfDatasetDir *folder = data;

	zf_memory_refund(folder->table->memory, folder->footprint);
	g_clear_pointer(&folder->names, g_ptr_array_unref);
	g_clear_pointer(&folder->files, g_ptr_array_unref);
	g_clear_error(&folder->failure);
	g_mutex_clear(&folder->entering);
	g_mutex_clear(&folder->lock);
	zf_spec_unref(folder->spec);
	g_free(folder->address);
	g_free(folder->path);
	g_free(folder);
}

ZfDatasetDirTable *zf_dataset_dir_table_new(ZfDatasetSpec *root, ZfMemory *memory)
{
	ZfDatasetDirTable *table = g_new(ZfDatasetDirTable, 1);

	*table = (ZfDatasetDirTable){
		.memory = memory,
		.by_number = g_hash_table_new_full(NULL, NULL, NULL, free_folder),
		.by_path = g_hash_table_new(g_str_hash, g_str_equal),
		.active = g_hash_table_new(NULL, NULL),
		.specs = new_specs(),
	};
	g_mutex_init(&table->lock);
	table->root = add_for_spec_locked(table, NULL, "", root);
	zf_spec_unref(root);
	return table;
}

void zf_dataset_dir_table_free(ZfDatasetDirTable *table)
{
	g_hash_table_destroy(table->active);
	g_hash_table_destroy(table->by_path);
	g_hash_table_destroy(table->by_number);
	g_tree_destroy(table->specs);
	g_mutex_clear(&table->lock);
	g_free(table);
}

void zf_dataset_dir_table_set_catalog(ZfDatasetDirTable *table, GPtrArray *specs)
{
	g_autoptr(GTree) before = table->specs;
	ZF_LOCK_SCOPE(&table->lock);

	table->specs = new_specs();
	ZF_EACH (ZfDatasetSpec, spec, specs) {
		ZfDatasetSpec *same = g_tree_lookup(before, spec->path);
		ZfDatasetSpec *kept = same && zf_is(same->definition, spec->definition) &&
		                                      !same->fault && !spec->fault
		                              ? same
		                              : spec;

		g_tree_insert(table->specs, kept->path, g_atomic_rc_box_acquire(kept));
	}
	for (GTreeNode *node = g_tree_node_first(before); node; node = g_tree_node_next(node)) {
		ZfDatasetSpec *old = g_tree_node_value(node);

		old->is_withdrawn = g_tree_lookup(table->specs, old->path) != old;
	}
}

static ZfDatasetDir *hold_locked(ZfDatasetDir *folder)
{
	if (folder)
		folder->references++;
	return folder;
}

ZfDatasetDir *zf_dataset_dir_table_hold(ZfDatasetDirTable *table, uint64_t number)
{
	ZF_LOCK_SCOPE(&table->lock);

	return hold_locked(g_hash_table_lookup(table->by_number, GSIZE_TO_POINTER(number)));
}

/* The path may still lead to a folder of a spec that has been withdrawn. */
static ZfDatasetDir *child_locked(const ZfDatasetDir *parent, const char *path,
                                  const ZfDatasetSpec *spec)
{
	ZfDatasetDir *child = g_hash_table_lookup(parent->table->by_path, path);

	return child && child->parent == parent && child->spec == spec ? child : NULL;
}

/* A path that is in use does not depend on the server's answering. */
bool zf_dataset_dir_browsed_child(ZfDatasetDir *parent, const char *name, ZfDatasetDir **child)
{
	g_autofree char *path = g_strconcat(parent->path, name, "/", NULL);
	ZF_LOCK_SCOPE(&parent->lock);
	bool is_listed = parent->names && zf_has_name(parent->names, name);
	ZF_LOCK_SCOPE(&parent->table->lock);

	*child = is_listed || !parent->names ? child_locked(parent, path, parent->spec) : NULL;
	if (is_listed && !*child)
		*child = add_locked(
		        parent->table,
		        &(ZfDatasetDir){ .parent = parent,
		                         .path = g_steal_pointer(&path),
		                         .spec = parent->spec,
		                         .address = zf_address_below(parent->address, name),
		                         .kind = zf_has_name(parent->files, name) ? ZF_DATASET
		                                                                  : ZF_UNENTERED });
	return hold_locked(*child) || parent->names;
}

ZfDatasetDir *zf_dataset_dir_catalog_child(ZfDatasetDir *parent, const char *name)
{
	ZfDatasetDirTable *table = parent->table;
	g_autofree char *path = g_strconcat(parent->path, name, "/", NULL);
	ZF_LOCK_SCOPE(&table->lock);
	GTreeNode *below = g_tree_upper_bound(table->specs, path);
	ZfDatasetSpec *spec = below && g_str_has_prefix(g_tree_node_key(below), path)
	                              ? table->root->spec
	                              : g_tree_lookup(table->specs, path);
	ZfDatasetDir *known = child_locked(parent, path, spec);

	return hold_locked(known || !spec ? known : add_for_spec_locked(table, parent, path, spec));
}

GPtrArray *zf_dataset_dir_names(ZfDatasetDir *folder)
{
	ZF_LOCK_SCOPE(&folder->lock);

	if (folder->kind != ZF_CATALOG)
		return folder->names ? g_ptr_array_ref(folder->names) : NULL;

	ZF_LOCK_SCOPE(&folder->table->lock);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (GTreeNode *node = g_tree_upper_bound(folder->table->specs, folder->path);
	     node && g_str_has_prefix(g_tree_node_key(node), folder->path);
	     node = g_tree_node_next(node)) {
		const char *rest = (char *)g_tree_node_key(node) + strlen(folder->path);
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));

		if (names->len == 0 || !zf_is(name, names->pdata[names->len - 1]))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_sort(names, zf_compare_strings);
	return names;
}

void zf_dataset_dir_table_release(ZfDatasetDirTable *table, uint64_t number, uint64_t count)
{
	g_autoptr(GPtrArray) unused =
	        g_ptr_array_new_with_free_func(free_folder); /* after the lock */
	ZF_LOCK_SCOPE(&table->lock);

	for (ZfDatasetDir *folder = g_hash_table_lookup(table->by_number, GSIZE_TO_POINTER(number));
	     folder->parent && (folder->references -= count) == 0;
	     folder = folder->parent, count = 1) {
		if (g_hash_table_lookup(table->by_path, folder->path) == folder)
			g_hash_table_remove(table->by_path, folder->path);
		g_hash_table_steal(table->by_number, GSIZE_TO_POINTER(folder->number));
		g_ptr_array_add(unused, folder);
	}
}

void zf_dataset_dir_release(void *folder)
{
	zf_dataset_dir_table_release(((ZfDatasetDir *)folder)->table,
	                             ((ZfDatasetDir *)folder)->number, 1);
}

/* The caller holds the folder too, so this never lets it go. */
void zf_dataset_dir_set_footprint(ZfDatasetDir *folder, size_t footprint)
{
	ZfDatasetDirTable *table = folder->table;

	zf_memory_refund(table->memory, folder->footprint);
	zf_memory_charge(table->memory, folder->footprint = footprint);

	ZF_LOCK_SCOPE(&table->lock);

	if (folder->names || folder->top)
		folder->references += g_hash_table_add(table->active, folder);
	else
		folder->references -= g_hash_table_remove(table->active, folder);
}

GPtrArray *zf_dataset_dir_table_active(ZfDatasetDirTable *table)
{
	ZF_LOCK_SCOPE(&table->lock);
	GPtrArray *active = g_ptr_array_new_with_free_func(zf_dataset_dir_release);

	ZF_EACH_KEY (ZfDatasetDir, folder, table->active)
		g_ptr_array_add(active, hold_locked(folder));
	return active;
}

uint64_t zf_dataset_dir_serial(const char *path)
{
	return *path ? zf_digest(path, strlen(path)) : 0;
}
