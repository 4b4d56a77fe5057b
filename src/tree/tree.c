#include "zarrfs/tree/tree.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

/* Inodes below ZF_MAX_ENTRIES belong to no view. */
enum { CONTROL_INODE = ZF_ROOT_INODE + 1, FIRST_REPORT_INODE };

#define CONTROL_NAME ".zarrfs"

/* An inode is a place for a generation, a slot in that generation, and an entry of that view. */
#define SLOTS_PER_PLACE (ZF_OFFER_COUNT + 1)
#define PLACES 4096

struct ZfTree {
	ZfServices services;
	const ZfTreeOptions *options;
	ZfEngine *engine;
	ZfPins *pins;
	_Atomic(ZfGeneration *) generations[PLACES];
	_Atomic int64_t modified;

	GMutex lock; /* over the choice of the current generation, and taking a reference to it */
	_Atomic size_t current;
};

static char *report_errors(ZfTree *tree)
{
	return zf_log_recent_errors(tree->services.log);
}

static char *report_notes(ZfTree *tree)
{
	ZF_LOCK_SCOPE(&tree->lock);

	return g_strdup(tree->generations[tree->current]->source.notes);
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

static bool start_generation(ZfTree *tree, size_t place, GError **error)
{
	GError *cause = NULL;
	ZfGeneration *generation = zf_generation_open(&tree->services, tree->engine, tree->pins,
	                                              tree->options, &cause);
	ZF_LOCK_SCOPE(&tree->lock);

	tree->generations[place] = generation;
	if (cause) {
		g_propagate_error(error, cause);
		return false;
	}
	tree->current = place;
	tree->modified = generation->source.dataset->catalog->modified;
	return true;
}

ZfTree *zf_tree_open(const ZfServices *services, const ZfTreeOptions *options, GError **error)
{
	g_autoptr(ZfTree) tree = g_new0(ZfTree, 1);

	tree->services = *services;
	tree->options = options;
	tree->engine = zf_engine_new(services, &options->engine);
	tree->pins = zf_pins_new();
	g_mutex_init(&tree->lock);
	return start_generation(tree, 0, error) ? g_steal_pointer(&tree) : NULL;
}

bool zf_tree_refresh(ZfTree *tree, GError **error)
{
	for (size_t step = 1; step < PLACES; step++)
		if (!tree->generations[(tree->current + step) % PLACES])
			return start_generation(tree, (tree->current + step) % PLACES, error);
	return zf_fail(error, FAILED, "files of %d earlier generations are still open", PLACES);
}

/* An old generation with no references can gain none, so it needs no lock. */
void zf_tree_sweep(ZfTree *tree)
{
	for (size_t place = 0; place < PLACES; place++) {
		ZfGeneration *generation = tree->generations[place];

		if (generation && place != tree->current && generation->references == 0 &&
		    zf_generation_withdraw(generation)) {
			tree->generations[place] = NULL;
			zf_generation_free(generation);
		}
	}
}

void zf_tree_free(ZfTree *tree)
{
	zf_store_stop(tree->services.store);
	zf_engine_free(tree->engine);
	for (size_t place = 0; place < PLACES; place++)
		if (tree->generations[place])
			zf_generation_free(tree->generations[place]);
	zf_pins_free(tree->pins);
	g_mutex_clear(&tree->lock);
	g_free(tree);
}

static size_t slot_of(uint64_t inode)
{
	return inode / ZF_MAX_ENTRIES % SLOTS_PER_PLACE - 1;
}

static ZfGeneration *generation_of(ZfTree *tree, uint64_t inode)
{
	return inode < ZF_MAX_ENTRIES ? NULL
	                              : tree->generations[inode / ZF_MAX_ENTRIES / SLOTS_PER_PLACE];
}

/* The kernel learns of a view's inodes only through a lookup, so the view has been built. */
static const ZfView *view_of(ZfTree *tree, uint64_t inode)
{
	ZfGeneration *generation = generation_of(tree, inode);

	return generation ? generation->slots[slot_of(inode)].view : NULL;
}

int64_t zf_tree_modified(ZfTree *tree, uint64_t inode)
{
	const ZfGeneration *generation = generation_of(tree, inode);

	return generation ? generation->source.dataset->catalog->modified : tree->modified;
}

void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups)
{
	ZfGeneration *generation = generation_of(tree, inode);

	if (generation)
		generation->references -= lookups;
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
	if (index > ZF_OFFER_COUNT)
		return NULL;
	*inode = index ? (tree->current * SLOTS_PER_PLACE + index) * ZF_MAX_ENTRIES : CONTROL_INODE;
	*is_folder = !index || zf_offer_is_folder(index - 1);
	return g_strdup(index ? zf_offer_name(index - 1) : CONTROL_NAME);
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

static uint64_t find_and_hold(ZfTree *tree, uint64_t folder, const char *name)
{
	ZF_LOCK_SCOPE(&tree->lock);
	uint64_t found = find_by_listing(tree, folder, name);

	if (found >= ZF_MAX_ENTRIES)
		generation_of(tree, found)->references++;
	return found;
}

uint64_t zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name)
{
	const ZfView *view = view_of(tree, folder);
	uint64_t entry;

	if (!view)
		return find_and_hold(tree, folder, name);
	if (!view->kind->lookup(view, entry_of(folder), name, &entry))
		return 0;
	generation_of(tree, folder)->references++;
	return folder - entry_of(folder) + entry;
}

bool zf_tree_is_ready(ZfTree *tree, uint64_t inode)
{
	return inode < ZF_MAX_ENTRIES || view_of(tree, inode);
}

bool zf_tree_make_ready(ZfTree *tree, uint64_t inode, GError **error)
{
	return zf_generation_build(generation_of(tree, inode), slot_of(inode), error);
}

bool zf_tree_is_replaceable(uint64_t inode)
{
	return inode >= ZF_MAX_ENTRIES && entry_of(inode) == 0;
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
	if (targets->len > 0 && !tree->options->engine.no_prefetch)
		zf_axes_notice_read(generation_of(tree, inode)->source.axes, tree->engine,
		                    g_array_index(targets, ZfTarget, 0).run.tiling->array);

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
