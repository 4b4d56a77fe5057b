#include "zarrfs/tree/handle.h"

#include "zarrfs/base/util.h"
#include "zarrfs/tree/reports.h"

#define CONTROL_NAME ".zarrfs"

struct ZfHandle {
	ZfTree *tree;
	uint64_t inode;
	ZfPlace *place;
	char *report;

	/* Inside a view. */
	ZfBuilt *built;
	const ZfView *view;
	uint64_t entry, reader;
};

static bool is_in_view(uint64_t inode)
{
	return zf_inode_slot(inode) >= ZF_FIRST_VIEW_SLOT &&
	       zf_inode_slot(inode) < ZF_FIRST_KEYWORD_SLOT;
}

static ZfHandle *begin(ZfTree *tree, uint64_t inode)
{
	ZfHandle handle = { tree, inode, zf_atlas_hold(tree->atlas, zf_inode_place(inode)) };

	return g_memdup2(&handle, sizeof handle);
}

static bool complete(ZfHandle *handle, bool may_block, GError **error)
{
	const ZfReport *report = zf_report_at(handle->inode - ZF_FIRST_REPORT_INODE);

	if (report)
		handle->report = report->write(handle->tree, handle->place);
	if (!is_in_view(handle->inode))
		return true;
	handle->entry = handle->place->split ? 0 : zf_inode_entry(handle->inode);
	handle->built = zf_tree_view(handle->tree, handle->place, handle->inode - handle->entry,
	                             may_block, error);
	handle->view = handle->built ? handle->built->view : NULL;

	/* The reader of a Zarr view opens a file for each chunk, so its handles say nothing. */
	handle->reader = handle->entry ? 0 : ++handle->tree->last_reader;
	return handle->built != NULL;
}

ZfHandle *zf_handle_open(ZfTree *tree, uint64_t inode, bool may_block, GError **error)
{
	g_autoptr(ZfHandle) handle = begin(tree, inode);

	return complete(handle, may_block, error) ? g_steal_pointer(&handle) : NULL;
}

void zf_handle_close(ZfHandle *handle)
{
	if (handle->built)
		zf_shelf_return(handle->tree->shelf, handle->built);
	zf_atlas_release(handle->tree->atlas, handle->place->number, 1);
	g_free(handle->report);
	g_free(handle);
}

ZfStatus zf_handle_status(const ZfHandle *handle)
{
	ZfStatus status = {
		{ .is_folder = true },
		handle->place->generation->stored->catalog->modified,
		handle->report != NULL,
		!handle->place->parent && zf_inode_entry(handle->inode) == 0,
	};

	if (handle->report)
		status.stat = (ZfStat){ .size = strlen(handle->report),
			                .allocated = strlen(handle->report) };
	if (handle->view)
		status.stat = handle->view->kind->stat(handle->view, handle->entry);
	return status;
}

bool zf_tree_stat(ZfTree *tree, uint64_t inode, bool may_block, ZfStatus *status, GError **error)
{
	g_autoptr(ZfHandle) handle = begin(tree, inode);

	*status = zf_handle_status(handle);
	if (is_in_view(inode) && zf_place_recall_size(handle->place, inode, &status->stat))
		return true;
	if (!complete(handle, may_block, error))
		return false;
	*status = zf_handle_status(handle);
	return true;
}

bool zf_handle_check_listing(const ZfHandle *handle, GError **error)
{
	return !handle->view ||
	       handle->view->kind->check_listing(handle->view, handle->entry, error);
}

/* The name of a slot in a place that is no split, or NULL past the last. */
static const char *slot_name(const ZfTree *tree, size_t slot, bool only_listed)
{
	size_t keyword = slot - ZF_FIRST_KEYWORD_SLOT;

	if (slot < ZF_FIRST_KEYWORD_SLOT)
		return zf_offers[slot - ZF_FIRST_VIEW_SLOT].name;
	return !tree->options->no_views && keyword < ZF_KEYWORD_COUNT &&
	                       (zf_keywords[keyword].is_listed || !only_listed)
	               ? zf_keywords[keyword].name
	               : NULL;
}

static const char *fixed_child(const ZfHandle *handle, uint64_t index, bool only_listed,
                               uint64_t *inode, bool *is_folder)
{
	size_t slot = index + (handle->inode != ZF_ROOT_INODE);

	if (handle->inode == ZF_CONTROL_INODE) {
		*inode = ZF_FIRST_REPORT_INODE + index;
		*is_folder = false;
		return zf_report_at(index) ? zf_report_at(index)->name : NULL;
	}
	*inode = slot ? zf_inode(handle->place->number, slot, 0) : ZF_CONTROL_INODE;
	*is_folder = !slot || slot >= ZF_FIRST_KEYWORD_SLOT ||
	             zf_offers[slot - ZF_FIRST_VIEW_SLOT].format == ZF_ZARR;
	return slot ? slot_name(handle->tree, slot, only_listed) : CONTROL_NAME;
}

char *zf_handle_child(const ZfHandle *handle, uint64_t index, uint64_t *inode, bool *is_folder)
{
	const ZfView *view = handle->view;
	const ZfSplit *split = handle->place->split;

	if (view) {
		char *name = view->kind->child(view, handle->entry, index, inode);

		*is_folder = name && view->kind->stat(view, *inode).is_folder;
		*inode += handle->built->inode;
		return name;
	}
	if (split) {
		*inode = zf_inode(handle->place->number, ZF_FIRST_VIEW_SLOT, index);
		*is_folder = false;
		return index < split->count ? zf_split_name(split, index) : NULL;
	}
	if (zf_inode_slot(handle->inode) >= ZF_FIRST_KEYWORD_SLOT)
		return NULL; /* values are looked up, never listed */
	return g_strdup(fixed_child(handle, index, true, inode, is_folder));
}

static uint64_t find_child(const ZfHandle *folder, const char *name)
{
	const char *child;
	uint64_t found;
	bool is_folder;

	if (folder->view)
		return folder->view->kind->lookup(folder->view, folder->entry, name, &found)
		               ? folder->built->inode + found
		               : 0;
	if (folder->place->split)
		return zf_split_find(folder->place->split, name, &found)
		               ? zf_inode(folder->place->number, ZF_FIRST_VIEW_SLOT, found)
		               : 0;
	for (uint64_t index = 0; (child = fixed_child(folder, index, false, &found, &is_folder));
	     index++)
		if (zf_is(child, name))
			return found;
	return 0;
}

bool zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, bool may_block,
                    uint64_t *inode, GError **error)
{
	g_autoptr(ZfHandle) handle = zf_handle_open(tree, folder, may_block, error);
	size_t slot = zf_inode_slot(folder);

	if (!handle)
		return false;
	if (slot >= ZF_FIRST_KEYWORD_SLOT) {
		const ZfPlace *place = zf_tree_place(tree, handle->place,
		                                     &zf_keywords[slot - ZF_FIRST_KEYWORD_SLOT],
		                                     name, may_block, error);

		*inode = place ? zf_inode(place->number, ZF_FOLDER_SLOT, 0) : 0;
		return place != NULL;
	}
	*inode = find_child(handle, name);
	if (zf_inode_place(*inode))
		zf_atlas_hold(tree->atlas, zf_inode_place(*inode));
	return true;
}

void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups)
{
	zf_atlas_release(tree->atlas, zf_inode_place(inode), lookups);
}

void zf_handle_read(const ZfHandle *handle, uint64_t offset, size_t size, char *out,
                    ZfReadDone *done, void *context)
{
	ZfTree *tree = handle->tree;
	GArray *targets = g_array_new(false, false, sizeof(ZfTarget));

	if (handle->report)
		memcpy(out, handle->report + offset, size);
	else
		handle->view->kind->read(handle->view, handle->entry, offset, size, out, targets);
	if (targets->len > 0 && !tree->options->engine.no_prefetch)
		zf_axes_notice_read(handle->built->source->axes, tree->engine,
		                    g_array_index(targets, ZfTarget, 0).run.tiling->array);
	zf_engine_read(tree->engine, targets, handle->reader, done, context);
}

uint64_t zf_handle_seek(const ZfHandle *handle, uint64_t offset, bool hole)
{
	if (handle->view && handle->view->kind->seek)
		return handle->view->kind->seek(handle->view, offset, hole);
	return hole ? zf_handle_status(handle).stat.size : offset;
}
