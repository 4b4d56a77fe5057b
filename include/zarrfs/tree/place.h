/*
 * A folder of views: the top of a generation, or one such as sel/time=2020/ below it.
 *
 * A place is only a recipe, and small. It remembers where the coordinates had its labels, so that a
 * view can be dropped and then built again, the same and without the store. Any thread may call in.
 */
#pragma once

#include "zarrfs/plan/split.h"
#include "zarrfs/tree/generation.h"

typedef struct ZfPlace {
	struct ZfPlace *parent; /* NULL at the top, which owns the generation */
	ZfGeneration *generation;
	ZfViewOptions options; /* the selection narrows the parent's; the rest is inherited */
	char *value;           /* the folder's name, unescaped */
	GArray *found;         /* for zf_subset_narrow() */
	ZfSplit *split;        /* or NULL */
	size_t depth, slot;    /* of the keyword, in the parent */
	uint64_t first_serial; /* for stat(): unlike an inode, a serial number is the same on every
	                          node */

	GMutex lock;
	GHashTable *sizes;             /* of the files built so far, by what decides them */
	char *layouts[ZF_OFFER_COUNT]; /* a digest of each, once it has been built */
	uint32_t tag;

	/* The atlas's own. */
	uint64_t number, references;
	bool is_ready;
	GList by_age;
} ZfPlace;

/* The folders in which a name is a value: every option of a view, and "split". */
typedef struct {
	const char *name;
	bool (*apply)(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
	              GError **error);
	bool is_listed;
} ZfKeyword;

#define ZF_KEYWORD_COUNT 17

extern const ZfKeyword zf_keywords[ZF_KEYWORD_COUNT];

/* With a generation that is yet to be read. Borrows what the options point to. */
ZfPlace *zf_place_new_top(const ZfViewOptions *options, const char *store_identity,
                          uint64_t generation);

/* What options.folder is, for a place in a keyword's folder. */
char *zf_place_path(const ZfPlace *parent, const ZfKeyword *keyword, const char *name);

/* Blocks. A bad name is a usage error. The parent must outlive the place. */
ZfPlace *zf_place_new(ZfPlace *parent, const ZfKeyword *keyword, const char *name,
                      const ZfValues *values, GError **error);
void zf_place_free(ZfPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfPlace, zf_place_free)

size_t zf_place_footprint(const ZfPlace *place);

/* `piece` counts only for a split. It may block or fail for netCDF, and in the top's first call. */
ZfSource *zf_place_source(ZfPlace *place, uint64_t piece, bool is_for_netcdf,
                          const ZfValues *values, GError **error);

/* What a slot's view, or a split's piece, is built as. */
const ZfOffer *zf_place_offer(const ZfPlace *place, size_t slot);

/* Remembers a view that has just been built. Fails if it is not laid out as it was before. */
bool zf_place_note_view(ZfPlace *place, uint64_t inode, const ZfSource *source, const ZfView *view,
                        GError **error);

/* These spare building a view again. They give false, or NULL, for one that never was built. */
bool zf_place_recall_size(ZfPlace *place, uint64_t inode, ZfStat *size);
const char *zf_place_recall_layout(ZfPlace *place, size_t slot);

/*
 * Tells an inode from another that had its number, for NFS. At the top it follows from the store
 * and the layout, and so survives a restart. Below, where numbers are given out as they come, it
 * is random.
 */
uint32_t zf_place_tag(ZfPlace *place, size_t slot);
