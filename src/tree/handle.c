#include "zarrfs/tree/handle.h"

#include "zarrfs/base/error.h"
#include "zarrfs/tree/opening.h"
#include "zarrfs/view/zarr/folder.h"

#define ZARR_READER_PAUSE G_TIME_SPAN_MINUTE

static void note_use(ZfDatasetDir *folder)
{
	folder->used_at = g_get_monotonic_time();
	folder->is_closing = false;
}

const ZfReport *zf_report_of(const ZfTree *tree, uint64_t inode)
{
	bool is_answer = zf_inode_slot(inode) == ZF_ANSWER_SLOT;
	uint64_t index =
	        is_answer ? zf_inode_entry(inode) : zf_inode_part(inode) - ZF_FIRST_REPORT_PART;

	for (const ZfReport *report = tree->reports; report->name; report++)
		if (is_answer == !report->write && index-- == 0)
			return report;
	return NULL;
}

ZfHandle *zf_handle_begin(ZfTree *tree, uint64_t inode)
{
	ZfHandle handle = { .tree = tree, .inode = inode, .report = zf_report_of(tree, inode) };

	if (zf_inode_part(inode)) {
		handle.folder = zf_dataset_dir_table_hold(tree->folders, zf_inode_folder(inode));
		handle.dir = handle.folder ? zf_hold_top(tree, handle.folder) : NULL;
	} else if ((handle.dir = zf_dir_table_hold(tree->dir_table, zf_inode_dir(inode)))) {
		handle.folder = handle.dir->folder;
		handle.keyword = zf_keyword_in(zf_inode_slot(inode));
		note_use(handle.folder);
	}
	if (handle.folder)
		handle.folder->handles++;
	return g_memdup2(&handle, sizeof handle);
}

/* A listing may expire, or a dataset be closed, just after it has been entered. */
bool zf_handle_enter(ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfDatasetDir *folder = handle->folder;

	while (!handle->dir && !handle->names) {
		if (!zf_enter_folder(handle->tree, folder, true, caller, error))
			return false;
		handle->dir = zf_hold_top(handle->tree, folder);
		handle->names = zf_dataset_dir_names(folder);
	}
	note_use(folder);
	return true;
}

static bool answer(ZfHandle *handle, ZfCaller caller, GError **error)
{
	const ZfReport *report = handle->report;
	ZfQuestion question = { .tree = handle->tree,
		                .dir = handle->dir->split ? handle->dir->parent : handle->dir,
		                .user = caller.user,
		                .arguments = handle->dir->arguments };

	if (report->refused && handle->folder->spec->options->no_views)
		return zf_fail(error, FAILED,
		               "a mount with --no-views makes no %s; give the store's address",
		               report->refused);
	if (!caller.may_block)
		return zf_fail(error, WOULD_BLOCK, "this has to be worked out first");

	g_autoptr(cJSON) json = report->describe ? report->describe(&question, error) : NULL;

	handle->text = json ? zf_json_print(json) : NULL;
	handle->operation = report->start ? report->start(&question, error) : NULL;
	return handle->text || handle->operation;
}

bool zf_handle_complete(ZfHandle *handle, ZfCaller caller, GError **error)
{
	const ZfReport *report = handle->report;

	if (report && report->is_of_dataset && !zf_handle_enter(handle, caller, error))
		return false;
	if (report && !report->write)
		return answer(handle, caller, error);
	if (report)
		handle->text = report->write(handle, caller, error);
	if (!zf_inode_is_in_view(handle->inode))
		return !report || handle->text;
	handle->entry = handle->dir->split ? 0 : zf_inode_entry(handle->inode);
	handle->cached = zf_tree_view(handle->tree, handle->dir, handle->inode - handle->entry,
	                              caller, error);
	handle->view = handle->cached ? handle->cached->view : NULL;
	return handle->cached != NULL;
}

/* A keyword has values only at the top, so that a walk of the tree ends. */
static bool list_names(ZfHandle *handle, ZfCaller caller, GError **error)
{
	const ZfKeyword *keyword = handle->keyword;

	if (zf_inode_part(handle->inode) == ZF_OWN_PART)
		return zf_handle_enter(handle, caller, error);
	if (!keyword || !keyword->list || handle->dir->parent)
		return true;
	if (!caller.may_block)
		return zf_fail(error, WOULD_BLOCK, "this has to be listed first");
	handle->names = zf_view_dir_list(
	        handle->dir, keyword, zf_engine_values(handle->tree->engine, caller.user), error);
	return handle->names != NULL;
}

/*
 * A Zarr reader has nothing open between two chunks. If it has come back to a dataset that was
 * closed, it may be reading two in turn, and each would close the other for every chunk.
 */
static bool open_in_view(const ZfHandle *handle, GError **error)
{
	ZfDatasetDir *folder = handle->folder;

	if (handle->view->kind->stat(handle->view, handle->entry).is_folder)
		return handle->view->kind->check_listing(handle->view, handle->entry, error);
	if (!handle->entry)
		return true;
	if (((ZfDatasetRecord *)folder->record)->has_been_closed)
		folder->busy_until = g_get_monotonic_time() + ZARR_READER_PAUSE;
	return zf_zarr_view_freeze(handle->cached->view, error);
}

ZfHandle *zf_handle_open(ZfTree *tree, uint64_t inode, ZfCaller caller, GError **error)
{
	g_autoptr(ZfHandle) handle = zf_handle_begin(tree, inode);

	handle->user = caller.user;
	if (!zf_handle_complete(handle, caller, error) || !list_names(handle, caller, error) ||
	    (handle->view && !open_in_view(handle, error)))
		return NULL;

	uint64_t file = UINT32_MAX + ++tree->last_reader;

	/* A Zarr reader opens a file for each chunk, so only its user shows a pattern. */
	handle->reader = (ZfReader){ .id = handle->entry ? caller.user : file,
		                     .file = file,
		                     .user = caller.user };
	zf_engine_open(tree->engine, &handle->reader);
	return g_steal_pointer(&handle);
}

void zf_handle_close(ZfHandle *handle)
{
	g_clear_pointer(&handle->operation, zf_operation_free);
	if (handle->reader.file)
		zf_engine_close(handle->tree->engine, &handle->reader);
	if (handle->cached)
		zf_view_cache_return(handle->tree->view_cache, handle->cached);
	if (handle->folder)
		handle->folder->handles--;
	if (handle->dir)
		zf_dir_table_release(handle->tree->dir_table, handle->dir->number, 1);
	if (handle->folder && zf_inode_part(handle->inode))
		zf_dataset_dir_release(handle->folder);
	g_clear_pointer(&handle->names, g_ptr_array_unref);
	g_free(handle->text);
	g_free(handle);
}

uint64_t zf_handle_serial(const ZfHandle *handle, uint64_t inode)
{
	if (zf_inode_part(inode))
		return zf_dataset_dir_serial(handle->folder->path) + zf_inode_part(inode);
	return handle->dir->first_serial + zf_inode(0, zf_inode_slot(inode), zf_inode_entry(inode));
}

ZfStatus zf_handle_status(const ZfHandle *handle)
{
	const ZfReport *report = handle->report;
	size_t length = handle->text ? strlen(handle->text) : report ? report->size : 0;
	size_t part = zf_inode_part(handle->inode);
	const ZfDatasetDir *folder = handle->folder;
	ZfStatus status = {
		.stat = { .is_folder = !report, .size = length, .allocated = length },
		.modified = !part || (handle->dir && !folder->parent)
		                    ? handle->dir->generation->stored->modified
		                    : handle->tree->mounted_at,
		.serial = zf_handle_serial(handle, handle->inode),
		.tag = part ? (uint32_t)zf_dataset_dir_serial(folder->path)
		            : zf_view_dir_tag(handle->dir, zf_inode_slot(handle->inode)),
		.access = folder->spec->options->access,
		.is_report = report != NULL,
		.is_replaceable = part ? report || part == ZF_OWN_PART
		                       : !handle->dir->parent &&
		                                  (report || zf_inode_entry(handle->inode) == 0),
	};

	if (handle->view)
		status.stat = handle->view->kind->stat(handle->view, handle->entry);
	return status;
}

bool zf_tree_stat(ZfTree *tree, uint64_t inode, ZfCaller caller, ZfStatus *status, GError **error)
{
	g_autoptr(ZfHandle) handle = zf_handle_begin(tree, inode);
	const ZfStat *recalled =
	        zf_inode_is_in_view(inode) ? zf_view_dir_recall_size(handle->dir, inode) : NULL;

	handle->user = caller.user;
	if (!recalled && !(handle->report && (!handle->report->write || handle->report->size)) &&
	    !zf_handle_complete(handle, caller, error))
		return false;
	*status = zf_handle_status(handle);
	if (recalled)
		status->stat = *recalled;
	return true;
}

void zf_handle_plan_read(const ZfHandle *handle, uint64_t offset, size_t size, char *out,
                         GArray *outputs)
{
	ZfTree *tree = handle->tree;

	if (handle->text)
		memcpy(out, handle->text + offset, size);
	else
		handle->view->kind->read(handle->view, handle->entry, offset, size, out, outputs);
	if (outputs->len > 0 && !tree->engine_options->no_prefetch)
		zf_coordinate_prefetch_notice_read(
		        handle->cached->subset->coordinate_prefetch,
		        g_array_index(outputs, ZfRunOutput, 0).run.tiling->array,
		        zf_engine_values(tree->engine, handle->user));
}

bool zf_handle_would_download(const ZfHandle *handle, uint64_t offset, size_t size)
{
	g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(ZfRunOutput));
	g_autofree char *unused = g_malloc(size);

	handle->view->kind->read(handle->view, handle->entry, offset, size, unused, outputs);
	for (guint i = 0; i < outputs->len; i++)
		if (zf_engine_would_download(handle->tree->engine,
		                             &g_array_index(outputs, ZfRunOutput, i).run))
			return true;
	return false;
}

uint64_t zf_handle_seek(const ZfHandle *handle, uint64_t offset, bool hole)
{
	if (handle->view && handle->view->kind->seek)
		return handle->view->kind->seek(handle->view, offset, hole);
	return hole ? zf_handle_status(handle).stat.size : offset;
}
