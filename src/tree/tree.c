#include "zarrfs/tree/tree.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

static bool would_block(GError **error)
{
	return zf_fail(error, WOULD_BLOCK, "this has to be built first");
}

ZfBuilt *zf_tree_view(ZfTree *tree, ZfPlace *place, uint64_t inode, bool may_block, GError **error)
{
	ZfBuilt *shelved = zf_shelf_borrow(tree->shelf, inode);

	if (shelved || !(may_block || would_block(error)))
		return shelved;

	const ZfOffer *offer = zf_place_offer(place, zf_inode_slot(inode));
	ZfSource *source = zf_place_source(place, zf_inode_entry(inode), offer->format != ZF_ZARR,
	                                   &tree->values, error);
	ZfView *view =
	        source ? zf_source_build(source, offer, &tree->values, tree->pins, error) : NULL;

	if (view && zf_place_note_view(place, inode, source, view, error))
		return zf_shelf_add(tree->shelf,
		                    &(ZfBuilt){ inode, source, view, place->parent != NULL });
	if (view)
		view->kind->free(view);
	g_clear_pointer(&source, zf_source_free);
	g_prefix_error(error, "%s%s: ", place->parent ? place->options.folder : "",
	               offer->name ? offer->name : "");
	return NULL;
}

/* An option can make a view impossible. It is to be refused where it is given, not on a read. */
static bool check_shapes(const ZfSource *source, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset);
	ZfTiling tiling;

	ZF_EACH (ZfArray, array, arrays)
		if (source->options.shapes.chunks &&
		    !zf_source_tiling(source, array, ZF_DATA, &tiling, error))
			return false;
	return true;
}

static ZfPlace *make_place(ZfTree *tree, ZfPlace *parent, const ZfKeyword *keyword,
                           const char *name, GError **error)
{
	g_autoptr(ZfPlace) place =
	        zf_atlas_check_room(tree->atlas, error)
	                ? zf_place_new(parent, keyword, name, &tree->values, error)
	                : NULL;
	g_autoptr(ZfSource) source =
	        place && place->options.shapes.chunks != parent->options.shapes.chunks
	                ? zf_place_source(place, 0, false, &tree->values, NULL)
	                : NULL;

	if (!place || (source && !check_shapes(source, error)))
		return NULL;
	g_clear_pointer(&source, zf_source_free);
	return zf_atlas_add(tree->atlas, g_steal_pointer(&place));
}

ZfPlace *zf_tree_place(ZfTree *tree, ZfPlace *parent, const ZfKeyword *keyword, const char *name,
                       bool may_block, GError **error)
{
	g_autofree char *path = zf_place_path(parent, keyword, name);
	ZfPlace *place = zf_atlas_find(tree->atlas, parent, path);

	if (place || !(may_block || would_block(error)))
		return place;
	place = make_place(tree, parent, keyword, name, error);
	g_prefix_error(error, "%s: ", path);
	return place;
}

static bool build(ZfTree *tree, ZfPlace *top, size_t slot, bool may_block, GError **error)
{
	ZfBuilt *built = zf_tree_view(tree, top, zf_inode(top->number, slot, 0), may_block, error);

	if (built)
		zf_shelf_return(tree->shelf, built);
	return built != NULL;
}

/* A view that is past a limit is so on every node. */
char *zf_tree_fingerprint(ZfTree *tree, ZfPlace *top, bool may_block, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	for (size_t slot = ZF_FIRST_VIEW_SLOT; slot < ZF_FIRST_KEYWORD_SLOT; slot++) {
		g_autoptr(GError) cause = NULL;

		if (!build(tree, top, slot, may_block, &cause) &&
		    !zf_error_is(cause, UNSUPPORTED)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
		g_checksum_update(checksum,
		                  (const guchar *)(cause ? "-" : zf_place_recall_layout(top, slot)),
		                  -1);
	}
	return g_strndup(g_checksum_get_string(checksum), ZF_FINGERPRINT_LENGTH);
}

static bool check_fingerprint(ZfTree *tree, ZfPlace *top, GError **error)
{
	g_autofree char *found = zf_tree_fingerprint(tree, top, true, error);

	return found &&
	       (g_ascii_strcasecmp(found, tree->options->expected) == 0 ||
	        zf_fail(error, FAILED,
	                "--expect: the fingerprint is %s; the store's metadata, the options or the version of zarrfs differ",
	                found));
}

static bool read_generation(ZfTree *tree, ZfPlace *top, GError **error)
{
	const ZfTreeOptions *options = tree->options;

	if (!zf_store_check_address(tree->services.store, error) ||
	    !zf_generation_read(top->generation, tree->services.store, tree->engine,
	                        !options->no_consolidated, &options->view, error))
		return false;

	g_autoptr(ZfSource) source = zf_place_source(top, 0, true, &tree->values, error);

	if (!source || !check_shapes(source, error))
		return false;
	zf_generation_describe(top->generation, source, tree->services.log);
	return (!options->view.classic || build(tree, top, ZF_FIRST_VIEW_SLOT, true, error)) &&
	       (!options->expected || check_fingerprint(tree, top, error));
}

bool zf_tree_refresh(ZfTree *tree, GError **error)
{
	ZfPlace *top =
	        zf_atlas_add(tree->atlas, zf_place_new_top(&tree->options->view,
	                                                   zf_store_identity(tree->services.store),
	                                                   tree->generations));
	bool ok = read_generation(tree, top, error);

	tree->generations += ok;
	if (ok)
		zf_atlas_make_current(tree->atlas, top);
	else
		zf_atlas_release(tree->atlas, top->number, 1);
	return ok;
}

ZfTree *zf_tree_open(const ZfServices *services, const ZfTreeOptions *options, GError **error)
{
	g_autoptr(ZfTree) tree = g_new(ZfTree, 1);
	ZfEngine *engine = zf_engine_new(services, &options->engine);

	*tree = (ZfTree){ *services,
		          options,
		          engine,
		          zf_engine_values(engine),
		          zf_pins_new(),
		          zf_atlas_new(services->memory),
		          zf_shelf_new(services, engine),
		          g_get_monotonic_time() };
	return zf_tree_refresh(tree, error) ? g_steal_pointer(&tree) : NULL;
}

ZfSource *zf_tree_source(ZfTree *tree)
{
	return zf_place_source(zf_atlas_hold(tree->atlas, 0), 0, false, &tree->values, NULL);
}

void zf_tree_sweep(ZfTree *tree)
{
	g_autoptr(GPtrArray) retired = zf_atlas_retire_unused(tree->atlas);
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfPlace, place, retired)
		g_hash_table_add(numbers, GSIZE_TO_POINTER(place->number));
	zf_shelf_sweep(tree->shelf, numbers);
	ZF_EACH (ZfPlace, place, retired)
		if (place->parent || zf_generation_withdraw(place->generation, tree->engine))
			zf_atlas_discard(tree->atlas, place);
}

void zf_tree_free(ZfTree *tree)
{
	zf_store_stop(tree->services.store);
	zf_engine_free(tree->engine);
	zf_shelf_free(tree->shelf);
	zf_atlas_free(tree->atlas);
	zf_pins_free(tree->pins);
	g_free(tree);
}
