#include "zarrfs/tree/names.h"

#include "zarrfs/base/util.h"
#include "zarrfs/tree/reports.h"

bool zf_handle_check_listing(const ZfHandle *handle, GError **error)
{
	return !handle->view ||
	       handle->view->kind->check_listing(handle->view, handle->entry, error);
}

/* The name of a slot in a view directory that is no split, or NULL past the last. */
static const char *slot_name(const ZfTree *tree, size_t slot)
{
	size_t keyword = slot - ZF_FIRST_KEYWORD_SLOT;

	if (zf_is_view_slot(slot))
		return zf_view_specs[slot - ZF_FIRST_VIEW_SLOT].name;
	return !tree->options->no_views && keyword < ZF_KEYWORD_COUNT ? zf_keywords[keyword].name
	                                                              : NULL;
}

static size_t past_unlisted(size_t slot)
{
	for (size_t i = 0; i < ZF_KEYWORD_COUNT && ZF_FIRST_KEYWORD_SLOT + i <= slot; i++)
		slot += !zf_keywords[i].is_listed;
	return slot;
}

static const char *fixed_child(const ZfHandle *handle, uint64_t index, bool only_listed,
                               uint64_t *inode, bool *is_folder)
{
	size_t slot = index + (handle->inode != ZF_ROOT_INODE);

	if (handle->inode == ZF_CONTROL_INODE) {
		*inode = ZF_FIRST_REPORT_INODE + index;
		*is_folder = false;
		return zf_report_of(*inode) ? zf_report_of(*inode)->name : NULL;
	}
	slot = only_listed ? past_unlisted(slot) : slot;
	*inode = slot ? zf_inode(handle->dir->number, slot, 0) : ZF_CONTROL_INODE;
	*is_folder = !slot || slot >= ZF_FIRST_KEYWORD_SLOT ||
	             zf_view_specs[slot - ZF_FIRST_VIEW_SLOT].format == ZF_ZARR;
	return slot ? slot_name(handle->tree, slot) : ZF_CONTROL_FOLDER;
}

static const ZfKeyword *keyword_of(const ZfHandle *folder)
{
	size_t slot = zf_inode_slot(folder->inode);

	return zf_is_keyword_slot(slot) ? &zf_keywords[slot - ZF_FIRST_KEYWORD_SLOT] : NULL;
}

static char *value_at(const ZfHandle *handle, uint64_t index, uint64_t *serial)
{
	const char *name =
	        handle->values && index < handle->values->len ? handle->values->pdata[index] : NULL;

	*serial = name ? zf_view_dir_serial(handle->dir, keyword_of(handle), name) : 0;
	return g_strdup(name);
}

static char *child_at(const ZfHandle *handle, uint64_t index, uint64_t *inode, bool *is_folder)
{
	const ZfView *view = handle->view;
	const ZfSplit *split = handle->dir->split;

	if (view) {
		char *name = view->kind->child(view, handle->entry, index, inode);

		*is_folder = name && view->kind->stat(view, *inode).is_folder;
		*inode += handle->built->inode;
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
	if (keyword_of(handle))
		return value_at(handle, index, serial);

	uint64_t inode = 0;
	char *name = child_at(handle, index, &inode, is_folder);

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
		return handle->inode == ZF_ROOT_INODE || handle->inode == ZF_CONTROL_INODE ||
		       zf_report_of(handle->inode);
	if (!dir || slot == ZF_FOLDER_SLOT)
		return dir && dir->parent && entry == 0;
	if (slot == ZF_ANSWER_SLOT)
		return zf_report_of(handle->inode) != NULL;
	if (dir->split)
		return slot == ZF_FIRST_VIEW_SLOT && entry < dir->split->count;
	return zf_is_view_slot(slot) || (entry == 0 && slot_name(handle->tree, slot));
}

/* 0 if the view has no such entry. */
static uint64_t parent_of(const ZfHandle *handle)
{
	const ZfViewDir *dir = handle->dir;
	uint64_t folder;

	if (zf_inode_dir(handle->inode) == 0)
		return zf_report_of(handle->inode) ? ZF_CONTROL_INODE : ZF_ROOT_INODE;
	if (handle->entry != 0)
		return handle->view->kind->parent && handle->view->kind->parent(
		                                             handle->view, handle->entry, &folder)
		               ? handle->built->inode + folder
		               : 0;
	if (zf_inode_slot(handle->inode) == ZF_FOLDER_SLOT)
		return zf_inode(dir->parent->number, dir->slot, 0);
	return dir->parent ? zf_inode(dir->number, ZF_FOLDER_SLOT, 0) : ZF_ROOT_INODE;
}

static bool is_dots(const char *name)
{
	return zf_is(name, ".") || zf_is(name, "..");
}

static uint64_t find_child(const ZfHandle *folder, const char *name)
{
	const char *child;
	uint64_t found;
	bool is_folder;

	if (is_dots(name))
		return zf_is(name, ".") && parent_of(folder) ? folder->inode : parent_of(folder);
	if (folder->view)
		return folder->view->kind->lookup(folder->view, folder->entry, name, &found)
		               ? folder->built->inode + found
		               : 0;
	if (folder->inode != ZF_CONTROL_INODE && zf_find_answer(folder->dir, name))
		return zf_find_answer(folder->dir, name);
	if (keyword_of(folder))
		return 0;
	if (folder->dir->split)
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
	return zf_inode_slot(folder->inode) == ZF_FOLDER_SLOT && folder->dir->subgroups &&
	       g_ptr_array_find_with_equal_func(folder->dir->subgroups, name, g_str_equal, NULL);
}

bool zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, bool may_block,
                    uint64_t *inode, GError **error)
{
	g_autoptr(ZfHandle) handle = zf_handle_begin(tree, folder);

	*inode = 0;
	if (!may_exist(handle))
		return true;
	if (zf_inode_is_in_view(folder) && !zf_handle_complete(handle, may_block, error))
		return false;
	*inode = find_child(handle, name);
	if (zf_inode_dir(*inode))
		zf_dir_table_hold(tree->dir_table, zf_inode_dir(*inode));

	const ZfKeyword *keyword =
	        names_subgroup(handle, name) ? &zf_subgroup_keyword : keyword_of(handle);

	if (*inode || !keyword || is_dots(name))
		return true;

	const ZfViewDir *dir = zf_tree_view_dir(tree, handle->dir, keyword, name, may_block, error);

	*inode = dir ? zf_inode(dir->number, ZF_FOLDER_SLOT, 0) : 0;
	return dir != NULL;
}

void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups)
{
	zf_dir_table_release(tree->dir_table, zf_inode_dir(inode), lookups);
}
