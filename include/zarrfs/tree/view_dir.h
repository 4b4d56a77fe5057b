/*
 * A folder of views: the top of a generation, or one such as sel/time=2020/ below it.
 *
 * A view directory is only a recipe, and small. It remembers where the coordinates had its labels,
 * so that a view can be dropped and then built again, the same and without the store. Any thread
 * may call in.
 */
#pragma once

#include "zarrfs/dataset/generation.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/split.h"
#include "zarrfs/tree/dataset_dir.h"

typedef struct ZfViewDir {
	struct ZfViewDir *parent; /* NULL at the top, which owns the generation */
	ZfDatasetDir *folder;     /* of the dataset; the top holds it */
	ZfGeneration *generation;
	ZfViewOptions options; /* the selection narrows the parent's; the rest is inherited */
	char *value;           /* the folder's name, unescaped */
	cJSON *arguments;      /* its value, in ZF_ARGUMENTS_FOLDER; else NULL */
	GPtrArray *matches;    /* see select/search.h */
	GPtrArray *subgroups;  /* their names, if a group was chosen here; else NULL */
	ZfSplit *split;        /* or NULL */
	size_t depth, slot;    /* of the keyword, in the parent */
	uint64_t first_serial; /* for stat(): unlike an inode, it is the same on every node */

	GMutex lock;
	GHashTable *sizes;                 /* of the files built so far, by what decides them */
	char *layouts[ZF_VIEW_SPEC_COUNT]; /* a digest of each, once it has been built */
	uint32_t tag;

	atomic_bool is_ready; /* a top can be found by its number only from then on */

	/* Only the directory table changes these. */
	uint64_t number;
	_Atomic uint64_t references;
	GList by_age;
} ZfViewDir;

/* An unlisted keyword that changes nothing. Its value is what a command has to tell the mount. */
#define ZF_ARGUMENTS_FOLDER ".zarrfs-arguments"

/* The folders in which a name is a value: every option of a view, and "split". */
typedef struct {
	const char *name;

	/* `outer` searches the parent's dataset. */
	bool (*apply)(ZfViewDir *dir, ZfSearch *outer, GError **error);
	bool is_listed;
	bool sets_chunks, is_for_zarr; /* and so cannot act on every file */
	ZfParseSelection *select;      /* in place of `apply` */

	ZfListValues *list; /* those that it offers at the top; or NULL */
} ZfKeyword;

extern const ZfKeyword zf_keywords[];
extern const size_t zf_keyword_count;

/* The "b" of group/a/b, which needs no folder of its own. */
extern const ZfKeyword zf_subgroup_keyword;

/* These give NULL if there is none. */
const ZfKeyword *zf_find_keyword(const char *name);
const ZfKeyword *zf_keyword_in(size_t slot);

/* A value as a folder's name. */
char *zf_escape_value(const char *value);

/* With a generation that is yet to be read. */
ZfViewDir *zf_view_dir_new_top(ZfDatasetDir *folder);

/* Call once it has been read. */
void zf_view_dir_tag_top(ZfViewDir *top);

/* What options.folder is, for a view directory in a keyword's folder. */
char *zf_view_dir_path(const ZfViewDir *parent, const ZfKeyword *keyword, const char *name);

/* Blocks. A bad name is a usage error. The parent must outlive the view directory. */
ZfViewDir *zf_view_dir_new(ZfViewDir *parent, const ZfKeyword *keyword, const char *name,
                           const ZfValues *values, GError **error);
void zf_view_dir_free(ZfViewDir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfViewDir, zf_view_dir_free)

/* One that can interpret arrays, and has no cache to load them through. */
ZfSearch zf_view_dir_search(const ZfViewDir *dir, const ZfDataset *dataset, const ZfValues *values);

/* The names in a keyword's folder. Blocks. */
GPtrArray *zf_view_dir_list(ZfViewDir *dir, const ZfKeyword *keyword, const ZfValues *values,
                            GError **error);

/* The `first_serial` that a view directory in a keyword's folder has. */
uint64_t zf_view_dir_serial(const ZfViewDir *parent, const ZfKeyword *keyword, const char *name);

size_t zf_view_dir_footprint(const ZfViewDir *dir);

/* The last is for netCDF too, with the dimensions in the order that CDO and GDAL need. */
typedef enum { ZF_UNTRANSLATED, ZF_FOR_NETCDF, ZF_FOR_MAPS } ZfSubsetUse;

ZfSubsetUse zf_view_dir_use(const ZfViewDir *dir, const ZfViewSpec *spec);

/* `file` counts only for a split. It may block or fail for netCDF, and in the top's first call. */
ZfSubset *zf_view_dir_subset(ZfViewDir *dir, uint64_t file, ZfSubsetUse use, const ZfValues *values,
                             GError **error);

/* What a slot's view, or a split's file, is built as. */
const ZfViewSpec *zf_view_dir_spec(const ZfViewDir *dir, size_t slot);

/* Remembers a view that has just been built. Fails if it is not laid out as it was before. */
bool zf_view_dir_note_view(ZfViewDir *dir, uint64_t inode, const ZfSubset *subset,
                           const ZfView *view, GError **error);

/* These spare building a view again. They give NULL for one that never was built. */
const ZfStat *zf_view_dir_recall_size(ZfViewDir *dir, uint64_t inode);
const char *zf_view_dir_recall_layout(ZfViewDir *dir, size_t slot);

/*
 * Tells an inode from another that had its number, for NFS. At the top it follows from the store
 * and the layout, and so survives a restart. Below, where numbers are given out as they come, it
 * is random.
 */
uint32_t zf_view_dir_tag(ZfViewDir *dir, size_t slot);
