/*
 * What a mount holds: folders, the generations of the datasets in them, the view directories in
 * those, and their views. All share one engine and one budget.
 *
 * A refresh starts a generation with new inodes, and an old one lasts while the kernel knows any
 * inode of it. handle.h gives it names and bytes. Any thread may call in.
 */
#pragma once

#include "zarrfs/tree/dir_table.h"
#include "zarrfs/tree/view_cache.h"

typedef struct ZfReport ZfReport; /* see handle.h */

typedef struct {
	ZfServices services;
	const ZfReport *reports;
	char *name;      /* the first address, without secrets */
	bool is_mounted; /* and not only described by a command */
	const ZfEngineOptions *engine_options;
	ZfEngine *engine;
	ZfAccount *account;
	ZfCoordinateCache *coordinates;
	ZfDatasetRecords *records;
	ZfDatasetDirTable *folders;
	ZfDatasetDir *root;
	ZfDirTable *dir_table;
	ZfViewCache *view_cache;
	gint64 opened_at;   /* by the monotonic clock */
	int64_t mounted_at; /* in seconds since 1970 */
	_Atomic uint64_t last_reader;
	atomic_uint exports; /* under way, which share their memory */
} ZfTree;

/*
 * Who asks, and pays for what is downloaded. If something has to be opened or built first and the
 * caller may not block, a call fails with ZF_ERROR_WOULD_BLOCK.
 */
typedef struct {
	uid_t user;
	bool may_block;
} ZfCaller;

/* What a command asks about a view directory that is no split: in its own tree, or in a mount's. */
typedef struct {
	ZfTree *tree;
	ZfViewDir *dir;
	uid_t user;
	const cJSON *arguments; /* or NULL */
} ZfQuestion;

/* Takes the root's spec, and borrows the rest. opening.h reads what is in it. */
ZfTree *zf_tree_new(const ZfServices *services, const ZfEngineOptions *options,
                    const ZfReport *reports, const char *address, ZfDatasetSpec *root);

/* Stops every store, and ends the reads under way, whose callbacks still run. */
void zf_tree_free(ZfTree *tree);

/* Frees the past. For one thread only. */
void zf_tree_sweep(ZfTree *tree);

/* What messages about a folder start with. */
char *zf_tree_prefix(const ZfTree *tree, const ZfDatasetDir *folder);

/* Blocks. Reads the generation of a new top, and checks the options against it. */
bool zf_tree_read_top(ZfTree *tree, ZfViewDir *top, const ZfViewDir *before, uid_t user,
                      GError **error);

#define ZF_FINGERPRINT_LENGTH 32

/* A digest of the layouts of a top's views. */
char *zf_tree_fingerprint(ZfTree *tree, ZfViewDir *top, ZfCaller caller, GError **error);

/* The view of a held view directory that has this inode, to be returned to the view cache. */
ZfCachedView *zf_tree_view(ZfTree *tree, ZfViewDir *dir, uint64_t inode, ZfCaller caller,
                           GError **error);

/* The view directory for a name in a keyword's folder, held. A bad name is a usage error. */
ZfViewDir *zf_tree_view_dir(ZfTree *tree, ZfViewDir *parent, const ZfKeyword *keyword,
                            const char *name, ZfCaller caller, GError **error);
