#include "zarrfs/tree/place.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define MOST_DEPTH 32

G_STATIC_ASSERT(ZF_FIRST_VIEW_SLOT + ZF_OFFER_COUNT == ZF_FIRST_KEYWORD_SLOT);
G_STATIC_ASSERT(ZF_FIRST_KEYWORD_SLOT + ZF_KEYWORD_COUNT <= ZF_SLOTS);

/* Adds to the lengths that are given above. */
static bool apply_chunks(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                         GError **error)
{
	ZfShapeOptions *shapes = &place->options.shapes;
	g_autoptr(GHashTable) inherited = g_steal_pointer(&shapes->chunks);
	GHashTableIter each;
	void *name, *length;

	shapes->ratio = 0;
	if (!zf_parse_chunks(place->value, &shapes->chunks, error))
		return false;
	for (g_hash_table_iter_init(&each, shapes->chunks);
	     g_hash_table_iter_next(&each, &name, NULL);)
		if (!zf_check_dimension(outer, name, error))
			return false;
	if (inherited)
		for (g_hash_table_iter_init(&each, inherited);
		     g_hash_table_iter_next(&each, &name, &length);)
			if (!g_hash_table_contains(shapes->chunks, name))
				g_hash_table_insert(shapes->chunks, g_strdup(name),
				                    g_memdup2(length, sizeof(uint64_t)));
	return true;
}

static bool apply_ratio(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	g_clear_pointer(&place->options.shapes.chunks, g_hash_table_unref);
	return zf_parse_ratio(place->value, &place->options.shapes.ratio, error);
}

static bool apply_size(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	uint64_t *size = &place->options.shapes.chunk_size;

	return zf_parse_size(place->value, size, error) &&
	       ((*size > 0 && *size <= ZF_LARGEST_CHUNK_SIZE) ||
	        zf_fail(error, USAGE, "the size must be above 0 and below 4G"));
}

static bool apply_time(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	place->options.time_dimension = place->value;
	return zf_check_dimension(outer, place->value, error);
}

static bool apply_group(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	return zf_parse_group(&place->options.selection, place->value, error);
}

static bool apply_vars(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	return zf_parse_vars(&place->options.selection, place->value, error);
}

static bool apply_isel(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	return zf_parse_isel(&place->options.selection, place->value, error);
}

static bool apply_sel(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                      GError **error)
{
	return zf_parse_sel(&place->options.selection, place->value, error);
}

static bool has_own_shape(const ZfPlace *place)
{
	return place->options.shapes.chunks || place->options.shapes.ratio > 0;
}

/* ncrcat joins along the unlimited dimension, which time already is in the shape of maps. */
static bool apply_split(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	place->split = zf_split_new(outer, place->value, values, error);
	if (place->split && !place->options.unlimited && has_own_shape(place))
		place->options.unlimited = place->split->dimension;
	return place->split != NULL;
}

const ZfKeyword zf_keywords[ZF_KEYWORD_COUNT] = {
	{ "chunks", apply_chunks, true }, { "group", apply_group, true },
	{ "isel", apply_isel, true },     { "sel", apply_sel, true },
	{ "split", apply_split, true },   { "vars", apply_vars, true },
	{ "chunk-ratio", apply_ratio },   { "chunk-size", apply_size },
	{ "time-dim", apply_time },
};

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

ZfPlace *zf_place_new_top(const ZfViewOptions *options)
{
	return new_place(NULL, g_new0(ZfGeneration, 1), options);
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
	g_free(place->classic_layout);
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

ZfSource *zf_place_source(ZfPlace *place, uint64_t piece, const ZfValues *values, GError **error)
{
	ZfDataset *subset = subset_of(place, values, error);

	if (subset && place->split)
		zf_split_apply(place->split, piece, subset);
	return subset ? zf_source_new(subset, &place->options) : NULL;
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

	return place->split ? &pieces[has_own_shape(place)] : &zf_offers[slot - ZF_FIRST_VIEW_SLOT];
}

/* Pieces of one length make files of one size, unless they hold different strings. 0 if unknown. */
static void *size_key(const ZfPlace *place, uint64_t inode)
{
	if (!place->split)
		return GSIZE_TO_POINTER(zf_inode_entry(inode) == 0 ? zf_inode_slot(inode) : 0);

	ZfCut cut = zf_split_cut(place->split, zf_inode_entry(inode));

	return GSIZE_TO_POINTER(place->split->cuts_strings ? 0 : cut.high - cut.low);
}

static bool check_classic_locked(ZfPlace *place, const ZfView *view, GError **error)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	view->kind->survey(view, checksum);
	if (!place->classic_layout)
		place->classic_layout = g_strdup(g_checksum_get_string(checksum));
	return zf_is(place->classic_layout, g_checksum_get_string(checksum)) ||
	       zf_fail(error, CHANGED, "the store's coordinates have changed; refresh the mount");
}

bool zf_place_note_view(ZfPlace *place, uint64_t inode, const ZfView *view, GError **error)
{
	ZF_LOCK_SCOPE(&place->lock);
	ZfStat size = view->kind->stat(view, 0);

	if (zf_place_offer(place, zf_inode_slot(inode))->format == ZF_CLASSIC &&
	    !check_classic_locked(place, view, error))
		return false;
	if (size_key(place, inode))
		g_hash_table_insert(place->sizes, size_key(place, inode),
		                    g_memdup2(&size, sizeof size));
	return true;
}

bool zf_place_recall_size(ZfPlace *place, uint64_t inode, ZfStat *size)
{
	ZF_LOCK_SCOPE(&place->lock);
	const ZfStat *known = g_hash_table_lookup(place->sizes, size_key(place, inode));

	if (known)
		*size = *known;
	return known != NULL;
}
