#include "zarrfs/tree/view_dir.h"

#include <limits.h>

#include "zarrfs/array/stencil.h"
#include "zarrfs/base/checksum.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/places/surface.h"
#include "zarrfs/select/shaping/order.h"
#include "zarrfs/tree/inode.h"

#define MOST_DEPTH 32

G_STATIC_ASSERT(ZF_FIRST_VIEW_SLOT + ZF_VIEW_SPEC_COUNT == ZF_FIRST_KEYWORD_SLOT);

static ZfViewDir *new_dir(ZfViewDir *parent, ZfDatasetDir *folder, ZfGeneration *generation,
                          const ZfViewOptions *options)
{
	ZfViewDir *dir = g_new(ZfViewDir, 1);

	*dir = (ZfViewDir){ .parent = parent,
		            .folder = folder,
		            .generation = generation,
		            .options = *options,
		            .matches = zf_matches_new(),
		            .sizes = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	if (options->shapes.chunks)
		g_hash_table_ref(options->shapes.chunks);
	g_mutex_init(&dir->lock);
	return dir;
}

static void follow_renames(ZfViewOptions *options)
{
	options->unlimited = (char *)zf_selection_new_name(&options->selection, options->unlimited);
	options->time_dimension =
	        (char *)zf_selection_new_name(&options->selection, options->time_dimension);
}

ZfViewDir *zf_view_dir_new_top(ZfDatasetDir *folder)
{
	ZfViewDir *dir = new_dir(NULL, zf_dataset_dir_table_hold(folder->table, folder->number),
	                         g_new0(ZfGeneration, 1), &folder->spec->options->view);
	const ZfDatasetRecord *record = folder->record;

	dir->first_serial = zf_dataset_dir_serial(folder->path) +
	                    zf_inode(record->refreshes % (ZF_VIEW_DIRS - 1) + 1, 0, 0);
	follow_renames(&dir->options);
	return dir;
}

void zf_view_dir_tag_top(ZfViewDir *top)
{
	top->tag = (uint32_t)zf_dataset_dir_serial(top->folder->path);
	ZF_EACH (ZfStoreState, state, top->generation->sources.states) {
		const char *identity = zf_store_identity(state->origin->store);

		top->tag += (uint32_t)zf_digest(identity, strlen(identity));
	}
}

void zf_view_dir_free(ZfViewDir *dir)
{
	if (dir->parent) {
		zf_selection_clear(&dir->options.selection);
	} else {
		zf_generation_free(dir->generation);
		zf_dataset_dir_release(dir->folder);
	}
	g_clear_pointer(&dir->options.shapes.chunks, g_hash_table_unref);
	g_clear_pointer(&dir->split, zf_split_free);
	g_hash_table_destroy(dir->sizes);
	g_ptr_array_unref(dir->matches);
	g_clear_pointer(&dir->subgroups, g_ptr_array_unref);
	g_mutex_clear(&dir->lock);
	g_free((char *)dir->options.folder);
	for (size_t i = 0; i < ZF_VIEW_SPEC_COUNT; i++)
		g_free(dir->layouts[i]);
	cJSON_Delete(dir->arguments);
	g_free(dir->value);
	g_free(dir);
}

static ZfCoordinateLoader begin_loading(const ZfViewDir *dir, const ZfValues *values)
{
	return zf_coordinate_loader_begin(dir->generation->coordinates, dir->generation->stored,
	                                  values);
}

ZfSearch zf_view_dir_search(const ZfViewDir *dir, const ZfDataset *dataset, const ZfValues *values)
{
	return (ZfSearch){ .dataset = dataset,
		           .options = &dir->options.cf,
		           .survey = dir->generation->whole.survey,
		           .rasters = dir->generation->whole.rasters,
		           .values = values,
		           .matches = dir->matches };
}

static ZfSearch begin_search(const ZfViewDir *dir, const ZfDataset *dataset,
                             ZfCoordinateLoader *loader)
{
	ZfSearch search = zf_view_dir_search(dir, dataset, loader->values);

	search.coordinates = loader;
	return search;
}

static ZfDataset *select_dataset(ZfViewDir *dir, const ZfValues *values, GError **error)
{
	g_autoptr(ZfDataset) outer =
	        dir->parent ? select_dataset(dir->parent, values, error) : NULL;

	if (dir->parent && !outer)
		return NULL;

	const ZfSelection *selection = &dir->options.selection;
	g_autoptr(ZfDataset) dataset =
	        zf_dataset_select(outer ? outer : dir->generation->stored, selection, error);
	g_auto(ZfCoordinateLoader) loader = begin_loading(dir, values);
	ZfSearch search = begin_search(dir, dataset, &loader);

	return dataset && zf_dataset_narrow(dataset, selection, &search, error)
	               ? g_steal_pointer(&dataset)
	               : NULL;
}

/* `forecast` renames the lead times, and an option above it may have named those. */
static char *present_name(const ZfDataset *dataset, char *dimension)
{
	if (!dimension || zf_check_dimension(dataset, dimension, NULL))
		return dimension;

	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		for (size_t d = 0; d < array->rank; d++)
			if (zf_is(array->stored->dimensions[array->axes[d]], dimension))
				return (char *)array->dimensions[d];
	return dimension;
}

ZfSubset *zf_view_dir_subset(ZfViewDir *dir, uint64_t file, ZfSubsetUse use, const ZfValues *values,
                             GError **error)
{
	ZfDataset *dataset = select_dataset(dir, values, error);
	ZfViewOptions options = dir->options;

	if (!dataset)
		return NULL;
	if (dir->split)
		zf_split_apply(dir->split, file, dataset);
	zf_unmap_unnumbered_cells(dataset);
	options.unlimited = present_name(dataset, options.unlimited);
	options.time_dimension = present_name(dataset, options.time_dimension);
	if (use == ZF_FOR_MAPS && !options.cf.as_stored)
		zf_order_for_maps(dataset, dir->generation->whole.rasters, options.time_dimension);
	return zf_subset_new(dataset, &options, &dir->generation->whole, use != ZF_UNTRANSLATED,
	                     values, error);
}

char *zf_view_dir_path(const ZfViewDir *parent, const ZfKeyword *keyword, const char *name)
{
	return g_strconcat(parent->parent ? parent->options.folder : "", keyword->name,
	                   *keyword->name ? "/" : "", name, "/", NULL);
}

uint64_t zf_view_dir_serial(const ZfViewDir *parent, const ZfKeyword *keyword, const char *name)
{
	g_autofree char *path = zf_view_dir_path(parent, keyword, name);

	return parent->first_serial + zf_digest(path, strlen(path));
}

/* A walk of many datasets must download no data, as looking up the latest run does. */
GPtrArray *zf_view_dir_list(ZfViewDir *dir, const ZfKeyword *keyword, const ZfValues *values,
                            GError **error)
{
	g_autoptr(ZfDataset) dataset = select_dataset(dir, values, error);
	g_auto(ZfCoordinateLoader) loader = begin_loading(dir, values);
	ZfSearch search = begin_search(dir, dataset, &loader);
	g_autoptr(GPtrArray) found = dataset ? keyword->list(dataset, &search, error) : NULL;
	GPtrArray *names = found ? g_ptr_array_new_with_free_func(g_free) : NULL;

	for (guint i = 0; found && i < found->len; i++) {
		g_autofree char *name = zf_escape_value(found->pdata[i]),
		                *trimmed = zf_trimmed(name);

		if (strlen(name) <= NAME_MAX &&
		    zf_is(trimmed, name) && /* or no path could name it */
		    !(dir->folder->parent && keyword->list == zf_list_runs &&
		      zf_is(name, ZF_LATEST_RUN)))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	return names;
}

static GPtrArray *subgroups_of(const ZfDataset *dataset)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfGroup, group, dataset->root->groups)
		g_ptr_array_add(names, zf_escape_value(group->name));
	return names;
}

ZfViewDir *zf_view_dir_new(ZfViewDir *parent, const ZfKeyword *keyword, const char *name,
                           const ZfValues *values, GError **error)
{
	g_autoptr(ZfViewDir) dir =
	        new_dir(parent, parent->folder, parent->generation, &parent->options);

	dir->options.selection = (ZfSelection){ 0 };
	dir->options.folder = zf_view_dir_path(parent, keyword, name);
	dir->value = g_uri_unescape_string(name, NULL);
	dir->depth = parent->depth + 1;
	dir->slot = keyword == &zf_subgroup_keyword
	                    ? ZF_FOLDER_SLOT
	                    : ZF_FIRST_KEYWORD_SLOT + (keyword - zf_keywords);
	dir->first_serial = zf_view_dir_serial(parent, keyword, name);
	dir->tag = g_random_int();
	if (!dir->value)
		return zf_fail_null(error, USAGE, "a percent sign must be written %%25");
	if (dir->depth > MOST_DEPTH)
		return zf_fail_null(error, USAGE, "views nest deeper than the limit of %d",
		                    MOST_DEPTH);

	g_autoptr(ZfDataset) outer = keyword->apply ? select_dataset(parent, values, error) : NULL;
	g_auto(ZfCoordinateLoader) loader = begin_loading(dir, values);
	ZfSearch search = begin_search(dir, outer, &loader);
	bool ok = keyword->apply ? outer && keyword->apply(dir, &search, error)
	                         : keyword->select(&dir->options.selection, dir->value, error);
	g_autoptr(ZfDataset) dataset = ok ? select_dataset(dir, values, error) : NULL;

	if (!dataset)
		return NULL;
	if (keyword->select)
		zf_selection_note(&dir->options.selection, *keyword->name ? keyword->name : "group",
		                  dir->value);
	follow_renames(&dir->options);
	dir->subgroups = dir->options.selection.group ? subgroups_of(dataset) : NULL;
	return g_steal_pointer(&dir);
}

/* Its own structures, and the text that it keeps in several forms. */
size_t zf_view_dir_footprint(const ZfViewDir *dir)
{
	return dir->parent ? 2 * ZF_KIB + 6 * strlen(dir->options.folder) +
	                             zf_matches_footprint(dir->matches) +
	                             (dir->split ? dir->split->footprint : 0)
	                   : 0;
}

const ZfViewSpec *zf_view_dir_spec(const ZfViewDir *dir, size_t slot)
{
	static const ZfViewSpec classic = { .format = ZF_CLASSIC },
	                        maps = { .format = ZF_NETCDF4, .purpose = ZF_MAPS },
	                        shaped = { .format = ZF_NETCDF4, .purpose = ZF_DATA };

	if (!dir->split)
		return &zf_view_specs[slot - ZF_FIRST_VIEW_SLOT];
	if (dir->options.classic)
		return &classic;
	return zf_shapes_are_chosen(&dir->options.shapes) ? &shaped : &maps;
}

ZfSubsetUse zf_view_dir_use(const ZfViewDir *dir, const ZfViewSpec *spec)
{
	if (spec->format == ZF_ZARR)
		return ZF_UNTRANSLATED;
	return dir->split || spec->purpose == ZF_MAPS ? ZF_FOR_MAPS : ZF_FOR_NETCDF;
}

/* Pieces of one length make files of one size, unless their texts differ. 0 if unknown. */
static void *size_key(const ZfViewDir *dir, uint64_t inode)
{
	if (!dir->split)
		return GSIZE_TO_POINTER(zf_inode_entry(inode) == 0 ? zf_inode_slot(inode) : 0);

	return GSIZE_TO_POINTER(dir->split->sizes_vary
	                                ? 0
	                                : zf_split_steps(dir->split, zf_inode_entry(inode)).count);
}

/* Two selections of one length have the same metadata, and are still not the same file. */
static char *layout_of(const ZfSubset *subset, const ZfView *view)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);

	view->kind->survey(view, checksum);
	ZF_EACH (ZfArray, array, arrays) {
		g_checksum_update(checksum, (const guchar *)array->path,
		                  (gssize)strlen(array->path) + 1);
		for (size_t axis = 0; axis < array->stored->rank; axis++)
			g_checksum_update(
			        checksum, (const guchar *)array->indices[axis]->segments,
			        (gssize)(array->indices[axis]->count * sizeof(ZfSegment)));
		if (array->stencil)
			g_checksum_update(checksum, (const guchar *)array->stencil,
			                  (gssize)zf_stencil_size(array->stencil));
	}
	return g_strdup(g_checksum_get_string(checksum));
}

/* Only the classic format can differ, since it depends on the values of coordinates. */
bool zf_view_dir_note_view(ZfViewDir *dir, uint64_t inode, const ZfSubset *subset,
                           const ZfView *view, GError **error)
{
	g_autofree char *layout = dir->split ? NULL : layout_of(subset, view);
	char **known = &dir->layouts[zf_inode_slot(inode) - ZF_FIRST_VIEW_SLOT];
	ZfStat size = view->kind->stat(view, 0);
	ZF_LOCK_SCOPE(&dir->lock);

	if (*known && !zf_is(layout, *known))
		return zf_fail(error, CHANGED,
		               "the store's coordinates have changed; refresh the mount");
	if (!*known)
		*known = g_steal_pointer(&layout);
	if (size_key(dir, inode) && !g_hash_table_contains(dir->sizes, size_key(dir, inode)))
		g_hash_table_insert(dir->sizes, size_key(dir, inode),
		                    g_memdup2(&size, sizeof size));
	return true;
}

const char *zf_view_dir_recall_layout(ZfViewDir *dir, size_t slot)
{
	ZF_LOCK_SCOPE(&dir->lock);

	return zf_is_view_slot(slot) ? dir->layouts[slot - ZF_FIRST_VIEW_SLOT] : NULL;
}

uint32_t zf_view_dir_tag(ZfViewDir *dir, size_t slot)
{
	const char *layout = dir->parent ? NULL : zf_view_dir_recall_layout(dir, slot);

	return dir->tag ^ (layout ? zf_crc32c(layout, strlen(layout)) : 0);
}

const ZfStat *zf_view_dir_recall_size(ZfViewDir *dir, uint64_t inode)
{
	ZF_LOCK_SCOPE(&dir->lock);

	return g_hash_table_lookup(dir->sizes, size_key(dir, inode));
}
