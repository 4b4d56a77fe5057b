#include "zarrfs/tree/tree.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/classic/classic.h"
#include "zarrfs/view/hdf5/netcdf4.h"
#include "zarrfs/view/zarr/folder.h"

/* Inodes below ZF_MAX_ENTRIES belong to no view. */
enum { CONTROL_INODE = ZF_ROOT_INODE + 1, FIRST_REPORT_INODE };

#define CONTROL_NAME ".zarrfs"

typedef ZfView *BuildView(ZfTree *tree, ZfPurpose purpose, GError **error);

static BuildView build_classic, build_netcdf4, build_zarr;

static const struct {
	const char *name;
	BuildView *build;
	ZfPurpose purpose;
} offers[] = {
	{ "classic.nc", build_classic },          { "data.nc", build_netcdf4, ZF_DATA },
	{ "data.zarr", build_zarr, ZF_DATA },     { "maps.nc", build_netcdf4, ZF_MAPS },
	{ "maps.zarr", build_zarr, ZF_MAPS },     { "series.nc", build_netcdf4, ZF_SERIES },
	{ "series.zarr", build_zarr, ZF_SERIES },
};

#define OFFER_COUNT G_N_ELEMENTS(offers)

struct ZfTree {
	ZfServices services;
	const ZfViewOptions *options;
	ZfEngine *engine;
	ZfSource source;
	struct {
		GMutex building;
		_Atomic(ZfView *) view;
	} slots[OFFER_COUNT];
};

static char *report_errors(ZfTree *tree)
{
	return zf_log_recent_errors(tree->services.log);
}

static char *report_notes(ZfTree *tree)
{
	return g_strdup(tree->source.notes);
}

static char *report_stats(ZfTree *tree)
{
	return zf_stats_to_json(tree->services.stats);
}

static const struct {
	const char *name;
	char *(*write)(ZfTree *tree);
} reports[] = {
	{ "errors", report_errors },
	{ "notes.txt", report_notes },
	{ "stats.json", report_stats },
};

static void *load_values(void *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error)
{
	return zf_engine_read_now(engine, array, encoding, error);
}

static ZfView *build_classic(ZfTree *tree, ZfPurpose purpose, GError **error)
{
	g_autoptr(ZfSchema) schema =
	        zf_schema_new(tree->source.model, tree->options, load_values, tree->engine, error);

	return schema ? zf_classic_new(schema, error) : NULL;
}

static ZfView *build_netcdf4(ZfTree *tree, ZfPurpose purpose, GError **error)
{
	return zf_netcdf4_new(tree->source.model, purpose, tree->options, error);
}

static ZfView *build_zarr(ZfTree *tree, ZfPurpose purpose, GError **error)
{
	return zf_zarr_view_new(tree->source.dataset, tree->source.roles, purpose, tree->options,
	                        error);
}

/* A failure is not kept: the next lookup tries again. */
static bool build(ZfTree *tree, size_t slot, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tree->slots[slot].building);

	if (!tree->slots[slot].view)
		tree->slots[slot].view = offers[slot].build(tree, offers[slot].purpose, error);
	if (!tree->slots[slot].view)
		g_prefix_error(error, "%s: ", offers[slot].name);
	return tree->slots[slot].view != NULL;
}

/* A view that an option can make impossible is built at once, so that the mount says so. */
static bool is_demanded(const ZfViewOptions *options, size_t slot)
{
	if (offers[slot].build == build_classic)
		return options->classic != 0;
	return options->shapes.chunks && offers[slot].purpose == ZF_DATA;
}

ZfTree *zf_tree_open(const ZfServices *services, const ZfTreeOptions *options, GError **error)
{
	g_autoptr(ZfTree) tree = g_new(ZfTree, 1);

	*tree = (ZfTree){ *services, &options->view, zf_engine_new(services, &options->engine) };
	for (size_t slot = 0; slot < OFFER_COUNT; slot++)
		g_mutex_init(&tree->slots[slot].building);
	if (!zf_source_open(&tree->source, services, tree->engine, !options->no_consolidated,
	                    tree->options, error))
		return NULL;
	for (size_t slot = 0; slot < OFFER_COUNT; slot++)
		if (is_demanded(tree->options, slot) && !build(tree, slot, error))
			return NULL;
	return g_steal_pointer(&tree);
}

void zf_tree_free(ZfTree *tree)
{
	zf_store_stop(tree->services.store);
	zf_engine_free(tree->engine);
	for (size_t slot = 0; slot < OFFER_COUNT; slot++) {
		ZfView *view = tree->slots[slot].view;

		if (view)
			view->kind->free(view);
		g_mutex_clear(&tree->slots[slot].building);
	}
	zf_source_clear(&tree->source);
	g_free(tree);
}

int64_t zf_tree_modified(const ZfTree *tree)
{
	return tree->source.dataset->catalog->modified;
}

/* The kernel learns of a view's inodes only through a lookup, so the view has been built. */
static const ZfView *view_of(ZfTree *tree, uint64_t inode)
{
	return inode < ZF_MAX_ENTRIES ? NULL : tree->slots[inode / ZF_MAX_ENTRIES - 1].view;
}

static uint64_t entry_of(uint64_t inode)
{
	return inode % ZF_MAX_ENTRIES;
}

char *zf_tree_child(ZfTree *tree, uint64_t folder, uint64_t index, uint64_t *inode, bool *is_folder)
{
	const ZfView *view = view_of(tree, folder);

	if (view) {
		char *name = view->kind->child(view, entry_of(folder), index, inode);

		*is_folder = name && view->kind->stat(view, *inode).is_folder;
		*inode += folder - entry_of(folder);
		return name;
	}
	if (folder == CONTROL_INODE) {
		*inode = FIRST_REPORT_INODE + index;
		*is_folder = false;
		return index < G_N_ELEMENTS(reports) ? g_strdup(reports[index].name) : NULL;
	}
	if (index > OFFER_COUNT)
		return NULL;
	*inode = index ? index * ZF_MAX_ENTRIES : CONTROL_INODE;
	*is_folder = !index || offers[index - 1].build == build_zarr;
	return g_strdup(index ? offers[index - 1].name : CONTROL_NAME);
}

static uint64_t find_by_listing(ZfTree *tree, uint64_t folder, const char *name)
{
	uint64_t inode;
	bool is_folder;

	for (uint64_t index = 0;; index++) {
		g_autofree char *child = zf_tree_child(tree, folder, index, &inode, &is_folder);

		if (!child || zf_is(child, name))
			return child ? inode : 0;
	}
}

bool zf_tree_lookup_may_block(ZfTree *tree, uint64_t folder, const char *name)
{
	uint64_t inode = folder == ZF_ROOT_INODE ? find_by_listing(tree, folder, name) : 0;

	return inode >= ZF_MAX_ENTRIES && !view_of(tree, inode);
}

uint64_t zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, GError **error)
{
	const ZfView *view = view_of(tree, folder);
	uint64_t found;

	if (view)
		return view->kind->lookup(view, entry_of(folder), name, &found)
		               ? folder - entry_of(folder) + found
		               : 0;
	found = find_by_listing(tree, folder, name);
	return found < ZF_MAX_ENTRIES || build(tree, found / ZF_MAX_ENTRIES - 1, error) ? found : 0;
}

bool zf_tree_is_report(uint64_t inode)
{
	return inode >= FIRST_REPORT_INODE && inode < FIRST_REPORT_INODE + G_N_ELEMENTS(reports);
}

char *zf_tree_report(ZfTree *tree, uint64_t inode)
{
	return zf_tree_is_report(inode) ? reports[inode - FIRST_REPORT_INODE].write(tree) : NULL;
}

ZfStat zf_tree_stat(ZfTree *tree, uint64_t inode)
{
	const ZfView *view = view_of(tree, inode);
	g_autofree char *report = zf_tree_report(tree, inode);

	if (report)
		return (ZfStat){ .size = strlen(report), .allocated = strlen(report) };
	return view ? view->kind->stat(view, entry_of(inode)) : (ZfStat){ .is_folder = true };
}

bool zf_tree_check_listing(ZfTree *tree, uint64_t folder, GError **error)
{
	const ZfView *view = view_of(tree, folder);

	return !view || view->kind->check_listing(view, entry_of(folder), error);
}

void zf_tree_read(ZfTree *tree, uint64_t inode, uint64_t handle, uint64_t offset, size_t size,
                  char *out, ZfReadDone *done, void *context)
{
	const ZfView *view = view_of(tree, inode);
	GArray *targets = g_array_new(false, false, sizeof(ZfTarget));

	view->kind->read(view, entry_of(inode), offset, size, out, targets);

	/* The reader of a Zarr view opens a file for each chunk, so its handles say nothing. */
	zf_engine_read(tree->engine, targets, entry_of(inode) ? 0 : handle, done, context);
}

uint64_t zf_tree_seek(ZfTree *tree, uint64_t inode, uint64_t offset, bool hole)
{
	const ZfView *view = view_of(tree, inode);

	if (view && view->kind->seek)
		return view->kind->seek(view, offset, hole);
	return hole ? zf_tree_stat(tree, inode).size : offset;
}
