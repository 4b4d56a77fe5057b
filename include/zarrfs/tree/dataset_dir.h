/*
 * The folders above the views, by number and by path: the root, those of a catalogue, those found
 * by browsing, and each dataset's own. Any thread may call in.
 *
 * A folder is made when it is looked up. It is held by the kernel's inodes, by the folders below
 * it, by handles and by its dataset's generations, and goes with the last of them.
 */
#pragma once

#include "zarrfs/dataset/record.h"

typedef enum {
	ZF_UNENTERED, /* found by browsing, and one of the last two */
	ZF_CATALOG,
	ZF_BROWSED,
	ZF_DATASET,
} ZfDatasetDirKind;

typedef struct ZfDatasetDirTable ZfDatasetDirTable;

typedef struct ZfDatasetDir {
	ZfDatasetDirTable *table;
	struct ZfDatasetDir *parent;
	char *path; /* empty, or ending with a slash */
	ZfDatasetSpec *spec;
	char *address; /* if its spec is browsed */
	uint64_t number;
	_Atomic ZfDatasetDirKind kind;
	ZfDatasetRecord *_Atomic record; /* of a dataset, from the first try to open it */

	GMutex entering; /* held while it is listed or opened, and for these two */
	GError *failure;
	gint64 failed_at;

	GMutex lock;
	GPtrArray *names, *files; /* while listed: all in order, and those that are no folders */
	gint64 listed_at;
	struct ZfViewDir *top; /* while it is open: that of the current generation, held */
	size_t footprint;      /* of the listing */

	_Atomic gint64 used_at, refreshed_at;
	_Atomic gint64 busy_until; /* although nothing in it may be open */
	gint64 closing_since;      /* the sweeper's own */
	atomic_uint handles;
	atomic_bool is_closing, is_due, is_refreshing;

	uint64_t references; /* the table's own */
} ZfDatasetDir;

/* Takes the root's spec. */
ZfDatasetDirTable *zf_dataset_dir_table_new(ZfDatasetSpec *root, ZfMemory *memory);

/* Frees every folder, held or not. */
void zf_dataset_dir_table_free(ZfDatasetDirTable *table);

/* A spec whose definition has not changed keeps its folder, as it is. */
void zf_dataset_dir_table_set_catalog(ZfDatasetDirTable *table, GPtrArray *specs);

/* These return a folder that is held once more, or NULL. The root's number is 0. */
ZfDatasetDir *zf_dataset_dir_table_hold(ZfDatasetDirTable *table, uint64_t number);
ZfDatasetDir *zf_dataset_dir_catalog_child(ZfDatasetDir *parent, const char *name);

/* False if that takes a listing first. A child is held; it is NULL if there is none. */
bool zf_dataset_dir_browsed_child(ZfDatasetDir *parent, const char *name, ZfDatasetDir **child);

void zf_dataset_dir_table_release(ZfDatasetDirTable *table, uint64_t number, uint64_t count);
void zf_dataset_dir_release(void *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfDatasetDir, zf_dataset_dir_release)

/* Its children in order, for the caller to unref; or NULL if it has no listing. */
GPtrArray *zf_dataset_dir_names(ZfDatasetDir *folder);

/* Call under the folder's lock, after its listing or its top has changed. */
void zf_dataset_dir_set_footprint(ZfDatasetDir *folder, size_t footprint);

/* The folders that are listed or open, each held for as long as the list. */
GPtrArray *zf_dataset_dir_table_active(ZfDatasetDirTable *table);

/* For stat(), of the folder at a path. */
uint64_t zf_dataset_dir_serial(const char *path);
