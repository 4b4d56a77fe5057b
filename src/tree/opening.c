#include "zarrfs/tree/opening.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/browse.h"
#include "zarrfs/tree/handle.h"

#define FAILURE_KEPT_FOR (5 * G_TIME_SPAN_SECOND)
#define BYTES_PER_IDLE_SECOND (8 * ZF_MIB)
#define CLOSED_WITHIN G_TIME_SPAN_SECOND /* or else a program has its working folder there */

/* Takes over the caller's hold. NULL closes the dataset. */
static void set_top_locked(ZfTree *tree, ZfDatasetDir *folder, ZfViewDir *top)
{
	if (folder->top)
		zf_dir_table_release(tree->dir_table, folder->top->number, 1);
	folder->top = top;
	folder->is_closing = false;
	zf_dataset_dir_set_footprint(folder, 0);
}

static bool start_generation(ZfTree *tree, ZfDatasetDir *folder, const ZfViewDir *before,
                             uid_t user, GError **error)
{
	ZfDatasetRecord *record =
	        zf_records_find(tree->records, folder->path, &folder->spec->options->access);

	folder->record = record;
	record->refreshes += before != NULL;

	ZfViewDir *top = zf_dir_table_add(tree->dir_table, zf_view_dir_new_top(folder));
	bool ok = zf_tree_read_top(tree, top, before, user, error);

	folder->refreshed_at = g_get_monotonic_time();
	if (!ok) {
		record->refreshes -= before != NULL;
		zf_dir_table_release(tree->dir_table, top->number, 1);
		return false;
	}
	top->is_ready = true;

	ZF_LOCK_SCOPE(&folder->lock);

	set_top_locked(tree, folder, top);
	return true;
}

static bool is_entered(ZfDatasetDir *folder)
{
	ZF_LOCK_SCOPE(&folder->lock);

	return folder->kind == ZF_CATALOG || folder->names || folder->top;
}

static bool enter_now(ZfTree *tree, ZfDatasetDir *folder, bool opens, uid_t user, GError **error)
{
	if (is_entered(folder))
		return true;
	if (folder->kind != ZF_DATASET && !zf_browse(folder, error))
		return false;
	return folder->kind != ZF_DATASET || !opens ||
	       start_generation(tree, folder, NULL, user, error);
}

bool zf_enter_folder(ZfTree *tree, ZfDatasetDir *folder, bool opens, ZfCaller caller,
                     GError **error)
{
	if (folder->spec->fault)
		return zf_fail(error, FAILED, "%s", folder->spec->fault->message);
	if (is_entered(folder))
		return true;
	if (folder->spec->is_withdrawn)
		return zf_fail(error, FAILED,
		               "its entry in the catalogue has been changed or removed");
	if (!caller.may_block)
		return zf_fail(error, WOULD_BLOCK, "this has to be opened first");

	ZF_LOCK_SCOPE(&folder->entering);

	/* One user's quota is no reason to refuse the next. */
	if (!folder->failure || zf_error_is(folder->failure, OVER_QUOTA) ||
	    g_get_monotonic_time() - folder->failed_at > FAILURE_KEPT_FOR) {
		g_clear_error(&folder->failure);
		enter_now(tree, folder, opens, caller.user, &folder->failure);
		folder->failed_at = g_get_monotonic_time();
	}
	/* A mistake in a catalogue is none of the caller's. */
	if (folder != tree->root && zf_error_is(folder->failure, USAGE))
		folder->failure->code = ZF_ERROR_FAILED;
	if (folder->failure)
		g_propagate_error(error, g_error_copy(folder->failure));
	return !folder->failure;
}

ZfViewDir *zf_hold_top(ZfTree *tree, ZfDatasetDir *folder)
{
	ZF_LOCK_SCOPE(&folder->lock);

	return folder->top ? zf_dir_table_hold(tree->dir_table, folder->top->number) : NULL;
}

/* While it holds the top, the dataset stays open. */
bool zf_refresh_dataset(ZfTree *tree, ZfDatasetDir *folder, GError **error)
{
	const ZfViewDir *before = zf_hold_top(tree, folder);
	bool ok = !before || start_generation(tree, folder, before, ZF_DAEMON, error);

	if (before)
		zf_dir_table_release(tree->dir_table, before->number, 1);
	return ok;
}

void zf_close_dataset(ZfTree *tree, ZfDatasetDir *folder)
{
	g_mutex_lock(&folder->lock);
	set_top_locked(tree, folder, NULL);
	g_mutex_unlock(&folder->lock);
	zf_tree_sweep(tree);
}

/*
 * The kernel is to forget the names in the dataset's folder. If it forgot the folder's own, a
 * program that works there would lose its path.
 */
static void add_names_inside(const ZfTree *tree, const ZfDatasetDir *folder, GPtrArray *names)
{
	uint64_t inode = zf_dataset_dir_inode(folder->number, ZF_OWN_PART);

	for (size_t i = 0; i < ZF_VIEW_SPEC_COUNT; i++)
		zf_add_name(names, inode, zf_view_specs[i].name);
	for (size_t i = 0; i < zf_keyword_count; i++)
		zf_add_name(names, inode, zf_keywords[i].name);
	for (const ZfReport *answer = tree->reports; !answer->write; answer++)
		zf_add_name(names, inode, answer->name);
}

/* An open dataset that may be closed, as it was at one moment. */
typedef struct {
	ZfDatasetDir *folder;
	gint64 used_at;
	size_t footprint;
} Open;

/* The larger it is, the longer it takes to open again. */
static gint64 usual_idle_time(const Open *open)
{
	return (gint64)(1 + open->footprint / BYTES_PER_IDLE_SECOND) * G_TIME_SPAN_SECOND;
}

static int compare_use(const void *a, const void *b)
{
	return ZF_ORDER(((const Open *)a)->used_at, ((const Open *)b)->used_at);
}

/* Closes those that the kernel has let go of since, and returns the others, the oldest first. */
static GArray *finish_closing(ZfTree *tree, GPtrArray *folders)
{
	GArray *staying = g_array_new(false, false, sizeof(Open));

	ZF_EACH (ZfDatasetDir, folder, folders) {
		ZF_LOCK_SCOPE(&folder->lock);

		if (!folder->top || !folder->parent)
			continue;

		Open open = { .folder = folder,
			      .used_at = folder->used_at,
			      .footprint = folder->top->generation->charge.held };

		if (folder->is_closing && folder->top->references == 1) {
			set_top_locked(tree, folder, NULL);
			((ZfDatasetRecord *)folder->record)->has_been_closed = true;
		} else {
			g_array_append_val(staying, open);
		}
	}
	g_array_sort(staying, compare_use);
	return staying;
}

size_t zf_close_datasets(ZfTree *tree, GPtrArray *folders, size_t room, GPtrArray *names)
{
	g_autoptr(GArray) staying = finish_closing(tree, folders);
	gint64 now = g_get_monotonic_time();
	size_t kept = 0, surplus = 0;

	for (guint i = staying->len; i-- > 0;) {
		const Open *open = &g_array_index(staying, Open, i);
		ZfDatasetDir *folder = open->folder;
		bool is_withdrawn = folder->spec->is_withdrawn;

		if (folder->is_closing) {
			surplus +=
			        now - folder->closing_since < CLOSED_WITHIN ? open->footprint : 0;
			continue;
		}
		if (folder->handles > 0 || (folder->busy_until > now && !is_withdrawn))
			continue;
		if (kept + open->footprint <= room && !is_withdrawn) {
			kept += open->footprint;
			continue;
		}
		surplus += open->footprint;
		if (now - open->used_at >
		    zf_account_idle_time(tree->account, usual_idle_time(open))) {
			folder->is_closing = true;
			folder->closing_since = now;
			add_names_inside(tree, folder, names);
		}
	}
	return kept + surplus;
}
