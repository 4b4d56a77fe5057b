#include "zarrfs/tree/place.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define MOST_DEPTH 32

G_STATIC_ASSERT(ZF_FIRST_VIEW_SLOT + ZF_OFFER_COUNT == ZF_FIRST_KEYWORD_SLOT);

static uint64_t digest_of(const char *text)
{
	g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	digits[16] = '\0';
	return g_ascii_strtoull(digits, NULL, 16);
}

static ZfPlace *new_place(ZfPlace *parent, ZfGeneration *generation, const ZfViewOptions *options)
{
	ZfPlace *place = g_new(ZfPlace, 1);

	*place = (ZfPlace){ parent, generation, *options,
		            .found = g_array_new(false, false, sizeof(ZfCut)),
		            .sizes = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	if (options->shapes.chunks)
		g_hash_table_ref(options->shapes.chunks);
	g_mutex_init(&place->lock);
	return place;
}

ZfPlace *zf_place_new_top(const ZfViewOptions *options, const char *store_identity,
                          uint64_t generation)
{
	ZfPlace *place = new_place(NULL, g_new0(ZfGeneration, 1), options);

	place->first_serial = zf_inode(generation % (ZF_PLACES - 1) + 1, 0, 0);
	place->tag = (uint32_t)digest_of(store_identity);
	return place;
}

void zf_place_free(ZfPlace *place)
{
	if (place->parent)
		zf_selection_clear(&place->options.selection);
	else
		zf_generation_free(place->generation);
	g_clear_pointer(&place->options.shapes.chunks, g_hash_table_unref);
	g_clear_pointer(&place->split, zf_split_free);
	g_hash_table_destroy(place->sizes);
	g_array_unref(place->found);
	g_mutex_clear(&place->lock);
	g_free((char *)place->options.folder);
	for (size_t i = 0; i < ZF_OFFER_COUNT; i++)
		g_free(place->layouts[i]);
	g_free(place->value);
	g_free(place);
}

static ZfDataset *subset_of(ZfPlace *place, const ZfValues *values, GError **error)
{
	g_autoptr(ZfDataset) outer = place->parent ? subset_of(place->parent, values, NULL) : NULL;
	const ZfSelection *selection = &place->options.selection;
	g_autoptr(ZfDataset) subset =
	        zf_subset_new(outer ? outer : place->generation->stored, selection, error);

	return subset && zf_subset_narrow(subset, selection, values, place->found, error)
	               ? g_steal_pointer(&subset)
	               : NULL;
}

ZfSource *zf_place_source(ZfPlace *place, uint64_t piece, bool is_for_netcdf,
                          const ZfValues *values, GError **error)
{
	ZfDataset *subset = subset_of(place, values, error);

	if (subset && place->split)
		zf_split_apply(place->split, piece, subset);
	return subset ? zf_source_new(subset, &place->options, &place->generation->findings,
	                              is_for_netcdf, values, error)
	              : NULL;
}

char *zf_place_path(const ZfPlace *parent, const ZfKeyword *keyword, const char *name)
{
	return g_strconcat(parent->parent ? parent->options.folder : "", keyword->name, "/", name,
	                   "/", NULL);
}

ZfPlace *zf_place_new(ZfPlace *parent, const ZfKeyword *keyword, const char *name,
                      const ZfValues *values, GError **error)
{
	g_autoptr(ZfPlace) place = new_place(parent, parent->generation, &parent->options);

	place->options.selection = (ZfSelection){ 0 };
	place->options.folder = zf_place_path(parent, keyword, name);
	place->value = g_uri_unescape_string(name, NULL);
	place->depth = parent->depth + 1;
	place->slot = ZF_FIRST_KEYWORD_SLOT + (keyword - zf_keywords);
	place->first_serial = parent->first_serial + digest_of(place->options.folder);
	place->tag = g_random_int();
	if (!place->value)
		return zf_fail_null(error, USAGE, "a percent sign must be written %%25");
	if (place->depth > MOST_DEPTH)
		return zf_fail_null(error, USAGE, "views nest deeper than the limit of %d",
		                    MOST_DEPTH);

	g_autoptr(ZfDataset) outer = subset_of(parent, values, NULL);
	g_autoptr(ZfDataset) subset = keyword->apply(place, outer, values, error)
	                                      ? subset_of(place, values, error)
	                                      : NULL;

	return subset ? g_steal_pointer(&place) : NULL;
}

/* Its own structures, and the text that it keeps in several forms. */
size_t zf_place_footprint(const ZfPlace *place)
{
	return place->parent ? 2 * ZF_KIB + 6 * strlen(place->options.folder) +
	                               (place->split ? place->split->footprint : 0)
	                     : 0;
}

const ZfOffer *zf_place_offer(const ZfPlace *place, size_t slot)
{
	static const ZfOffer pieces[] = { { NULL, ZF_NETCDF4, ZF_MAPS },
		                          { NULL, ZF_NETCDF4, ZF_DATA } };

	return place->split ? &pieces[zf_shapes_are_chosen(&place->options.shapes)]
	                    : &zf_offers[slot - ZF_FIRST_VIEW_SLOT];
}

/* Pieces of one length make files of one size, unless their texts differ. 0 if unknown. */
static void *size_key(const ZfPlace *place, uint64_t inode)
{
	if (!place->split)
		return GSIZE_TO_POINTER(zf_inode_entry(inode) == 0 ? zf_inode_slot(inode) : 0);

	ZfCut cut = zf_split_cut(place->split, zf_inode_entry(inode));

	return GSIZE_TO_POINTER(place->split->sizes_vary ? 0 : cut.high - cut.low);
}

/* Two windows of one length have the same metadata, and are still not the same file. */
static char *layout_of(const ZfSource *source, const ZfView *view)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset);

	view->kind->survey(view, checksum);
	ZF_EACH (ZfArray, array, arrays) {
		g_checksum_update(checksum, (const guchar *)array->path,
		                  (gssize)strlen(array->path) + 1);
		g_checksum_update(checksum, (const guchar *)array->window.low,
		                  (gssize)(array->window.rank * sizeof(uint64_t)));
	}
	return g_strdup(g_checksum_get_string(checksum));
}

/* Only the classic format can differ, since it depends on the values of coordinates. */
bool zf_place_note_view(ZfPlace *place, uint64_t inode, const ZfSource *source, const ZfView *view,
                        GError **error)
{
	g_autofree char *layout = place->split ? NULL : layout_of(source, view);
	char **known = &place->layouts[zf_inode_slot(inode) - ZF_FIRST_VIEW_SLOT];
	ZfStat size = view->kind->stat(view, 0);
	ZF_LOCK_SCOPE(&place->lock);

	if (*known && !zf_is(layout, *known))
		return zf_fail(error, CHANGED,
		               "the store's coordinates have changed; refresh the mount");
	if (!*known)
		*known = g_steal_pointer(&layout);
	if (size_key(place, inode))
		g_hash_table_insert(place->sizes, size_key(place, inode),
		                    g_memdup2(&size, sizeof size));
	return true;
}

const char *zf_place_recall_layout(ZfPlace *place, size_t slot)
{
	ZF_LOCK_SCOPE(&place->lock);

	return zf_is_view_slot(slot) ? place->layouts[slot - ZF_FIRST_VIEW_SLOT] : NULL;
}

uint32_t zf_place_tag(ZfPlace *place, size_t slot)
{
	const char *layout = place->parent ? NULL : zf_place_recall_layout(place, slot);

	return place->tag ^ (layout ? zf_crc32c(layout, strlen(layout)) : 0);
}

bool zf_place_recall_size(ZfPlace *place, uint64_t inode, ZfStat *size)
{
	ZF_LOCK_SCOPE(&place->lock);
	const ZfStat *known = g_hash_table_lookup(place->sizes, size_key(place, inode));

	if (known)
		*size = *known;
	return known != NULL;
}
