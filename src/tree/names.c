#include "zarrfs/tree/names.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/opening.h"
#include "zarrfs/view/zarr/folder.h"

/* The name of a slot in a view directory that is no split, or NULL if it is not offered. */
static const char *slot_name(const ZfViewDir *dir, size_t slot, bool only_listed)
{
	if (zf_is_view_slot(slot)) {
		const ZfViewSpec *spec = &zf_view_specs[slot - ZF_FIRST_VIEW_SLOT];

		return zf_is_offered(&dir->options, spec) ? spec->name : NULL;
	}

	const ZfKeyword *keyword = zf_keyword_in(slot);

	return keyword && !dir->folder->spec->options->no_views &&
	                       (keyword->is_listed || !only_listed)
	               ? keyword->name
	               : NULL;
}

static const char *slot_at(const ZfViewDir *dir, uint64_t index, bool only_listed, uint64_t *inode,
                           bool *is_folder)
{
	for (size_t slot = ZF_FIRST_VIEW_SLOT; slot < ZF_FIRST_KEYWORD_SLOT + zf_keyword_count;
	     slot++) {
		if (slot_name(dir, slot, only_listed) && index-- == 0) {
			*inode = zf_inode(dir->number, slot, 0);
			*is_folder = !zf_is_view_slot(slot) ||
			             zf_view_dir_spec(dir, slot)->format == ZF_ZARR;
			return slot_name(dir, slot, only_listed);
		}
	}
	return NULL;
}

static const char *report_at(const ZfHandle *handle, uint64_t index, uint64_t *inode)
{
	const ZfDatasetDir *folder = handle->folder;
	const ZfReport *report;

	for (*inode = zf_dataset_dir_inode(folder->number, ZF_FIRST_REPORT_PART);
	     (report = zf_report_of(handle->tree, *inode)); ++*inode)
		if ((!report->is_of_dataset || folder->kind == ZF_DATASET) && index-- == 0)
			return report->name;
	return NULL;
}

static bool has_control_folder(const ZfHandle *handle)
{
	return zf_inode_part(handle->inode) == ZF_OWN_PART &&
	       (handle->folder->kind == ZF_DATASET || !handle->folder->parent);
}

static const char *fixed_child(const ZfHandle *handle, uint64_t index, bool only_listed,
                               uint64_t *inode, bool *is_folder)
{
	*is_folder = zf_inode_part(handle->inode) != ZF_CONTROL_PART;
	if (!*is_folder)
		return report_at(handle, index, inode);
	if (has_control_folder(handle) && index-- == 0) {
		*inode = zf_dataset_dir_inode(handle->folder->number, ZF_CONTROL_PART);
		return ZF_CONTROL_FOLDER;
	}
	return handle->dir ? slot_at(handle->dir, index, only_listed, inode, is_folder) : NULL;
}

static char *listed_at(const ZfHandle *handle, uint64_t index, uint64_t *serial)
{
	if (!handle->names || index >= handle->names->len)
		return NULL;

	const char *name = handle->names->pdata[index];
	g_autofree char *path = g_strconcat(handle->folder->path, name, "/", NULL);

	*serial = handle->keyword ? zf_view_dir_serial(handle->dir, handle->keyword, name)
	                          : zf_dataset_dir_serial(path) + ZF_OWN_PART;
	return g_strdup(name);
}

static char *child_at(const ZfHandle *handle, uint64_t index, uint64_t *inode, bool *is_folder)
{
	const ZfView *view = handle->view;
	const ZfSplit *split = handle->dir ? handle->dir->split : NULL;

	if (view) {
		char *name = view->kind->child(view, handle->entry, index, inode);

		*is_folder = name && view->kind->stat(view, *inode).is_folder;
		*inode += handle->cached->inode;
		return name;
	}
	if (split) {
		*inode = zf_inode(handle->dir->number, ZF_FIRST_VIEW_SLOT, index);
		*is_folder = false;
		return index < split->count ? zf_split_name(split, index) : NULL;
	}
	return g_strdup(fixed_child(handle, index, true, inode, is_folder));
}

char *zf_handle_child(const ZfHandle *handle, uint64_t index, uint64_t *serial, bool *is_folder)
{
	if (handle->keyword || (handle->names && index >= has_control_folder(handle)))
		return listed_at(handle, index - has_control_folder(handle), serial);

	uint64_t inode = 0;
	char *name = child_at(handle, index, &inode, is_folder);

	if (name)
		*serial = zf_handle_serial(handle, inode);
	return name;
}

/* Whether an inode's slot exists, and its entry as far as that can be said without the view. */
static bool may_exist(const ZfHandle *handle)
{
	const ZfViewDir *dir = handle->dir;
	size_t slot = zf_inode_slot(handle->inode);
	uint64_t entry = zf_inode_entry(handle->inode);

	if (zf_inode_dir(handle->inode) == 0)
		return handle->folder &&
		       (zf_inode_part(handle->inode) < ZF_FIRST_REPORT_PART || handle->report);
	if (!dir || slot == ZF_FOLDER_SLOT)
		return dir && dir->parent && entry == 0;
	if (slot == ZF_ANSWER_SLOT)
		return handle->report != NULL;
	if (dir->split)
		return slot == ZF_FIRST_VIEW_SLOT && entry < dir->split->count;
	return (zf_is_view_slot(slot) || entry == 0) && slot_name(dir, slot, false);
}

/* 0 if the view has no such entry. */
static uint64_t parent_of(const ZfHandle *handle)
{
	const ZfViewDir *dir = handle->dir;
	const ZfDatasetDir *above = handle->folder->parent;
	size_t part = zf_inode_part(handle->inode);
	uint64_t folder;

	if (part)
		return zf_dataset_dir_inode(part == ZF_OWN_PART && above ? above->number
		                                                         : handle->folder->number,
		                            handle->report ? ZF_CONTROL_PART : ZF_OWN_PART);
	if (handle->entry != 0)
		return handle->view->kind->parent && handle->view->kind->parent(
		                                             handle->view, handle->entry, &folder)
		               ? handle->cached->inode + folder
		               : 0;
	if (zf_inode_slot(handle->inode) == ZF_FOLDER_SLOT)
		return zf_inode(dir->parent->number, dir->slot, 0);
	return dir->parent ? zf_inode(dir->number, ZF_FOLDER_SLOT, 0)
	                   : zf_dataset_dir_inode(handle->folder->number, ZF_OWN_PART);
}

static bool is_dots(const char *name)
{
	return zf_is(name, ".") || zf_is(name, "..");
}

static uint64_t find_child(const ZfHandle *folder, const char *name)
{
	const ZfReport *answers = folder->tree->reports;
	const char *child;
	uint64_t found;
	bool is_folder;

	if (is_dots(name))
		return zf_is(name, ".") && parent_of(folder) ? folder->inode : parent_of(folder);
	if (folder->view)
		return folder->view->kind->lookup(folder->view, folder->entry, name, &found)
		               ? folder->cached->inode + found
		               : 0;
	if (folder->dir && zf_inode_part(folder->inode) != ZF_CONTROL_PART)
		for (size_t i = 0; !answers[i].write; i++)
			if (zf_is(name, answers[i].name))
				return zf_inode(folder->dir->number, ZF_ANSWER_SLOT, i);
	if (folder->keyword)
		return 0;
	if (folder->dir && folder->dir->split)
		return zf_split_find(folder->dir->split, name, &found)
		               ? zf_inode(folder->dir->number, ZF_FIRST_VIEW_SLOT, found)
		               : 0;
	for (uint64_t index = 0; (child = fixed_child(folder, index, false, &found, &is_folder));
	     index++)
		if (zf_is(child, name))
			return found;
	return 0;
}

static bool names_subgroup(const ZfHandle *folder, const char *name)
{
	return zf_inode_slot(folder->inode) == ZF_FOLDER_SLOT && folder->dir &&
	       folder->dir->subgroups &&
	       g_ptr_array_find_with_equal_func(folder->dir->subgroups, name, g_str_equal, NULL);
}

/* A Zarr reader opens each chunk by its path, and would take "no such file" for fill. */
static bool check_not_removed(const ZfHandle *handle, const char *name, GError **error)
{
	g_autofree char *path = g_strconcat(handle->folder->path, name, "/", NULL);

	return !zf_records_have_zarr_readers(handle->tree->records, path) ||
	       zf_fail(error, FAILED, "%s has been removed since it was read as Zarr", name);
}

/* Finds a name in a folder above the datasets. In a dataset's own, it opens the dataset. */
static bool look_in_folder(ZfHandle *handle, const char *name, ZfCaller caller, uint64_t *inode,
                           GError **error)
{
	ZfDatasetDir *folder = handle->folder, *child = NULL;

	if (folder->kind == ZF_UNENTERED &&
	    !zf_enter_folder(handle->tree, folder, false, caller, error))
		return false;
	if (zf_is(name, ZF_CONTROL_FOLDER))
		return true;
	while (folder->kind == ZF_BROWSED && !zf_dataset_dir_browsed_child(folder, name, &child))
		if (!zf_enter_folder(handle->tree, folder, true, caller, error))
			return false;
	if (!child && folder->kind == ZF_DATASET)
		return zf_handle_enter(handle, caller, error);
	if (folder->kind == ZF_CATALOG)
		child = zf_dataset_dir_catalog_child(folder, name);
	*inode = child ? zf_dataset_dir_inode(child->number, ZF_OWN_PART) : 0;
	return child || check_not_removed(handle, name, error);
}

bool zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, ZfCaller caller,
                    uint64_t *inode, GError **error)
{
	g_autoptr(ZfHandle) handle = zf_handle_begin(tree, folder);

	*inode = 0;
	if (!may_exist(handle))
		return true;
	if (zf_inode_part(folder) == ZF_OWN_PART && !is_dots(name) &&
	    (!look_in_folder(handle, name, caller, inode, error) || *inode))
		return *inode != 0;
	if (zf_inode_is_in_view(folder) && !zf_handle_complete(handle, caller, error))
		return false;
	*inode = find_child(handle, name);
	/* To a Zarr reader, a chunk that is not there is an answer too: it reads as fill. */
	if (!*inode && handle->view && !zf_zarr_view_freeze(handle->cached->view, error))
		return false;
	if (zf_inode_dir(*inode))
		zf_dir_table_hold(tree->dir_table, zf_inode_dir(*inode));
	else if (*inode)
		zf_dataset_dir_table_hold(tree->folders, zf_inode_folder(*inode));

	const ZfKeyword *keyword =
	        names_subgroup(handle, name) ? &zf_subgroup_keyword : handle->keyword;

	if (*inode || !keyword || is_dots(name) || zf_is(name, ZF_CONTROL_FOLDER))
		return true;

	const ZfViewDir *dir = zf_tree_view_dir(tree, handle->dir, keyword, name, caller, error);

	*inode = dir ? zf_inode(dir->number, ZF_FOLDER_SLOT, 0) : 0;
	return dir != NULL;
}

void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups)
{
	if (zf_inode_dir(inode))
		zf_dir_table_release(tree->dir_table, zf_inode_dir(inode), lookups);
	else
		zf_dataset_dir_table_release(tree->folders, zf_inode_folder(inode), lookups);
}
