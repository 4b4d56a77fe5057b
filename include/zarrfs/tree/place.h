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
	size_t depth;

	GMutex lock;
	GHashTable *sizes;    /* of the files built so far, by what decides them */
	char *classic_layout; /* the one layout that rests on values */

	/* The atlas's own. */
	uint64_t number, references;
} ZfPlace;

/* The folders in which a name is a value: every option of a view, and "split". */
typedef struct {
	const char *name;
	bool (*apply)(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
	              GError **error);
	bool is_listed;
} ZfKeyword;

#define ZF_KEYWORD_COUNT 9

extern const ZfKeyword zf_keywords[ZF_KEYWORD_COUNT];

/* With a generation that is yet to be read. Borrows what the options point to. */
ZfPlace *zf_place_new_top(const ZfViewOptions *options);

/* What options.folder is, for a place in a keyword's folder. */
char *zf_place_path(const ZfPlace *parent, const ZfKeyword *keyword, const char *name);

/* Blocks. A bad name is a usage error. The parent must outlive the place. */
ZfPlace *zf_place_new(ZfPlace *parent, const ZfKeyword *keyword, const char *name,
                      const ZfValues *values, GError **error);
void zf_place_free(ZfPlace *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfPlace, zf_place_free)

size_t zf_place_footprint(const ZfPlace *place);

/* `piece` counts only for a split. Only the top's first call may block or fail. */
ZfSource *zf_place_source(ZfPlace *place, uint64_t piece, const ZfValues *values, GError **error);

/* What a slot's view, or a split's piece, is built as. */
const ZfOffer *zf_place_offer(const ZfPlace *place, size_t slot);

/* These spare building a file just for its size. The first fails if the file has changed. */
bool zf_place_note_view(ZfPlace *place, uint64_t inode, const ZfView *view, GError **error);
bool zf_place_recall_size(ZfPlace *place, uint64_t inode, ZfStat *size);
