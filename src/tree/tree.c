#include "zarrfs/tree/tree.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/naming.h"
#include "zarrfs/tree/inode.h"
#include "zarrfs/view/classic/schema.h"

static bool would_block(GError **error)
{
	return zf_fail(error, WOULD_BLOCK, "this has to be built first");
}

ZfCachedView *zf_tree_view(ZfTree *tree, ZfViewDir *dir, uint64_t inode, ZfCaller caller,
                           GError **error)
{
	ZfCachedView *cached = zf_view_cache_borrow(tree->view_cache, inode);

	if (cached || !(caller.may_block || would_block(error)))
		return cached;

	const ZfViewSpec *spec = zf_view_dir_spec(dir, zf_inode_slot(inode));
	const ZfDatasetRecord *record = dir->folder->record;
	const ZfValues *values = zf_engine_values(tree->engine, caller.user);
	ZfSubset *subset = zf_view_dir_subset(dir, zf_inode_entry(inode),
	                                      zf_view_dir_use(dir, spec), values, error);
	ZfView *view =
	        subset ? zf_subset_build(subset, spec, values, record->frozen_shapes, error) : NULL;

	if (view && zf_view_dir_note_view(dir, inode, subset, view, error))
		return zf_view_cache_add(
		        tree->view_cache,
		        &(ZfCachedView){ inode, subset, view, dir->parent || dir->folder->parent });
	if (view)
		view->kind->free(view);
	g_clear_pointer(&subset, zf_subset_free);
	g_prefix_error(error, "%s%s: ", dir->parent ? dir->options.folder : "",
	               spec->name ? spec->name : "");
	return NULL;
}

static bool has_series_and_maps(const ZfSubset *subset, const GPtrArray *arrays)
{
	ZF_EACH (ZfArray, array, arrays)
		if (array->rank > 1 &&
		    ((const ZfRole *)g_hash_table_lookup(subset->roles, array))->time != ZF_NO_AXIS)
			return true;
	return false;
}

/* An option can make a view impossible. It is to be refused where it is given, not on a read. */
static bool check_shapes(const ZfSubset *subset, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	ZfTiling tiling;

	ZF_EACH (ZfArray, array, arrays)
		if (subset->options.shapes.chunks &&
		    !zf_subset_tiling(subset, array, ZF_DATA, &tiling, error))
			return false;
	return subset->options.shapes.ratio == 0 || has_series_and_maps(subset, arrays) ||
	       zf_fail(error, USAGE,
	               "chunk-ratio needs a variable with time and another dimension; name its time first, with time-dim");
}

static ZfViewDir *make_dir(ZfTree *tree, ZfViewDir *parent, const ZfKeyword *keyword,
                           const char *name, uid_t user, GError **error)
{
	const ZfValues *values = zf_engine_values(tree->engine, user);
	g_autoptr(ZfViewDir) dir = zf_dir_table_check_room(tree->dir_table, error)
	                                   ? zf_view_dir_new(parent, keyword, name, values, error)
	                                   : NULL;
	g_autoptr(ZfSubset) subset =
	        dir && (dir->options.shapes.chunks != parent->options.shapes.chunks ||
	                dir->options.shapes.ratio != parent->options.shapes.ratio)
	                ? zf_view_dir_subset(dir, 0, ZF_UNTRANSLATED, values, NULL)
	                : NULL;

	if (!dir || (subset && !check_shapes(subset, error)))
		return NULL;
	g_clear_pointer(&subset, zf_subset_free);
	return zf_dir_table_add(tree->dir_table, g_steal_pointer(&dir));
}

ZfViewDir *zf_tree_view_dir(ZfTree *tree, ZfViewDir *parent, const ZfKeyword *keyword,
                            const char *name, ZfCaller caller, GError **error)
{
	g_autofree char *path = zf_view_dir_path(parent, keyword, name);
	ZfViewDir *dir = zf_dir_table_find(tree->dir_table, parent, path);

	if (dir || !(caller.may_block || would_block(error)))
		return dir;
	dir = make_dir(tree, parent, keyword, name, caller.user, error);
	/* A Zarr reader from before a refresh would take "no such folder" for fill. */
	if (!dir && zf_frozen_shapes_have_reader(
	                    ((ZfDatasetRecord *)parent->folder->record)->frozen_shapes, path))
		(*error)->code = ZF_ERROR_CHANGED;
	g_prefix_error(error, "%.*s: ", (int)strlen(path) - 1, path);
	return dir;
}

static bool build(ZfTree *tree, ZfViewDir *top, size_t slot, ZfCaller caller, GError **error)
{
	ZfCachedView *cached =
	        zf_tree_view(tree, top, zf_inode(top->number, slot, 0), caller, error);

	if (cached)
		zf_view_cache_return(tree->view_cache, cached);
	return cached != NULL;
}

/* A view that is past a limit is so on every node. */
char *zf_tree_fingerprint(ZfTree *tree, ZfViewDir *top, ZfCaller caller, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	for (size_t slot = ZF_FIRST_VIEW_SLOT; slot < ZF_FIRST_KEYWORD_SLOT; slot++) {
		g_autoptr(GError) cause = NULL;

		if (!build(tree, top, slot, caller, &cause) && !zf_error_is(cause, UNSUPPORTED)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
		g_checksum_update(
		        checksum,
		        (const guchar *)(cause ? "-" : zf_view_dir_recall_layout(top, slot)), -1);
	}
	return g_strndup(g_checksum_get_string(checksum), ZF_FINGERPRINT_LENGTH);
}

static bool check_fingerprint(ZfTree *tree, ZfViewDir *top, ZfCaller caller, GError **error)
{
	g_autofree char *found = zf_tree_fingerprint(tree, top, caller, error);

	return found &&
	       (g_ascii_strcasecmp(found, top->folder->spec->options->expected) == 0 ||
	        zf_fail(error, FAILED,
	                "--expect: the fingerprint is %s; the store's metadata, the options or the version of zarrfs differ",
	                found));
}

static bool read_generation(ZfTree *tree, ZfViewDir *top, const ZfViewDir *before,
                            const ZfValues *values, GError **error)
{
	const ZfDatasetDir *folder = top->folder;
	g_autoptr(GPtrArray) stores =
	        folder->address ? zf_matched_addresses_new() : zf_spec_match(folder->spec, error);
	ZfDatasetRecord *record = folder->record;

	if (folder->address)
		zf_add_as_written(stores, folder->address);
	return stores &&
	       zf_generation_read(
	               top->generation, stores, before ? before->generation : NULL,
	               &(ZfStoreSetup){ .spec = folder->spec,
	                                .engine = tree->engine,
	                                .account = tree->account,
	                                .coordinates = tree->coordinates,
	                                .values = values,
	                                .stats = &record->stats,
	                                .is_one_of_many = stores->len > 1,
	                                .shares_root = stores->len > 1 || folder->address },
	               error);
}

bool zf_tree_read_top(ZfTree *tree, ZfViewDir *top, const ZfViewDir *before, uid_t user,
                      GError **error)
{
	const ZfDatasetOptions *options = top->folder->spec->options;
	const ZfValues *values = zf_engine_values(tree->engine, user);
	ZfCaller caller = { .user = user, .may_block = true };
	g_autofree char *prefix = top->folder->parent ? zf_tree_prefix(tree, top->folder) : NULL;
	g_autoptr(ZfSubset) subset =
	        read_generation(tree, top, before, values, error)
	                ? zf_view_dir_subset(top, 0, ZF_FOR_NETCDF, values, error)
	                : NULL;

	if (!subset || !zf_generation_check_options(top->generation, subset, error) ||
	    !check_shapes(subset, error))
		return false;
	zf_view_dir_tag_top(top);
	zf_generation_describe(top->generation, subset, tree->services.log, prefix ? prefix : "");
	/* So that "ls -l" never waits on the store. If it fails, it is built when it is used. */
	if (!options->view.classic && tree->is_mounted && !top->folder->parent &&
	    zf_schema_needs_values(subset->model))
		build(tree, top, ZF_FIRST_VIEW_SLOT, caller, NULL);
	return (!options->view.classic || build(tree, top, ZF_FIRST_VIEW_SLOT, caller, error)) &&
	       (!options->expected || check_fingerprint(tree, top, caller, error));
}

ZfTree *zf_tree_new(const ZfServices *services, const ZfEngineOptions *options,
                    const ZfReport *reports, const char *address, ZfDatasetSpec *root)
{
	ZfTree *tree = g_new(ZfTree, 1);
	ZfEngine *engine = zf_engine_new(services, options);
	ZfAccount *account = zf_account_new(services->memory);

	*tree = (ZfTree){ .services = *services,
		          .reports = reports,
		          .name = zf_name_found(address),
		          .is_mounted = root->options->container.mountpoint != NULL,
		          .engine_options = options,
		          .engine = engine,
		          .account = account,
		          .coordinates = zf_coordinate_cache_new(services->memory, account),
		          .records = zf_records_new(services->memory),
		          .folders = zf_dataset_dir_table_new(root, services->memory),
		          .dir_table = zf_dir_table_new(services->memory),
		          .view_cache = zf_view_cache_new(services, engine),
		          .opened_at = g_get_monotonic_time(),
		          .mounted_at = g_get_real_time() / G_TIME_SPAN_SECOND };
	tree->root = zf_dataset_dir_table_hold(tree->folders, 0);
	return tree;
}

char *zf_tree_prefix(const ZfTree *tree, const ZfDatasetDir *folder)
{
	return folder && folder->parent
	               ? g_strdup_printf("%.*s: ", (int)strlen(folder->path) - 1, folder->path)
	               : g_strconcat(tree->name, ": ", NULL);
}

void zf_tree_sweep(ZfTree *tree)
{
	g_autoptr(GPtrArray) retired = zf_dir_table_retire_unused(tree->dir_table);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);

	zf_engine_sweep(tree->engine);
	ZF_EACH (ZfViewDir, dir, retired)
		g_hash_table_add(numbers, GSIZE_TO_POINTER(dir->number));
	zf_view_cache_sweep(tree->view_cache, numbers);
	ZF_EACH (ZfViewDir, dir, retired)
		if (dir->parent || zf_generation_withdraw(dir->generation, tree->engine))
			zf_dir_table_discard(tree->dir_table, dir);
}

void zf_tree_free(ZfTree *tree)
{
	zf_io_stop(tree->services.io);
	zf_engine_free(tree->engine);
	zf_view_cache_free(tree->view_cache);
	zf_dir_table_free(tree->dir_table);
	zf_dataset_dir_table_free(tree->folders);
	zf_records_free(tree->records);
	zf_coordinate_cache_free(tree->coordinates);
	zf_account_free(tree->account);
	g_free(tree->name);
	g_free(tree);
}
