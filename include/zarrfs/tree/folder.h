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
} ZfFolderKind;

typedef struct ZfFolderTable ZfFolderTable;

typedef struct ZfFolder {
	ZfFolderTable *table;
	struct ZfFolder *parent;
	char *path; /* empty, or ending with a slash */
	ZfOffer *offer;
	char *address; /* if its offer is browsed */
	uint64_t number;
	_Atomic ZfFolderKind kind;
	ZfRecord *_Atomic record; /* of a dataset, from the first try to open it */

	GMutex entering; /* held while it is listed or opened, and for these two */
	GError *failure;
	gint64 failed_at;

	GMutex lock;
	GPtrArray *names,
	        *files; /* while it is listed: all in order, and those that are no folders */
	gint64 listed_at;
	struct ZfViewDir *top; /* while it is open: that of the current generation, held */
	size_t footprint;      /* of the listing, or the generation */

	_Atomic gint64 used_at, refreshed_at;
	atomic_uint handles;
	atomic_bool is_closing, is_due, is_refreshing;

	uint64_t references; /* the table's own */
} ZfFolder;

/* Takes the root's offer. */
ZfFolderTable *zf_folder_table_new(ZfOffer *root, ZfMemory *memory);

/* Frees every folder, held or not. */
void zf_folder_table_free(ZfFolderTable *table);

/* Takes the offers. One whose definition has not changed keeps its folder, as it is. */
void zf_folder_table_set_catalog(ZfFolderTable *table, GPtrArray *offers);

/* These return a folder that is held once more, or NULL. The root's number is 0. */
ZfFolder *zf_folder_table_hold(ZfFolderTable *table, uint64_t number);
ZfFolder *zf_folder_hold(ZfFolder *folder);
ZfFolder *zf_folder_known_child(ZfFolder *parent, const char *name);
ZfFolder *zf_folder_browsed_child(ZfFolder *parent, const char *name, bool is_file);
ZfFolder *zf_folder_catalog_child(ZfFolder *parent, const char *name);

void zf_folder_table_release(ZfFolderTable *table, uint64_t number, uint64_t count);
void zf_folder_release(void *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfFolder, zf_folder_release)

/* In order. */
GPtrArray *zf_folder_catalog_names(const ZfFolder *folder);

/* Call under the folder's lock, after its listing or its top has changed. */
void zf_folder_set_footprint(ZfFolder *folder, size_t footprint);

/* The folders that are listed or open, each held for as long as the list. */
GPtrArray *zf_folder_table_active(ZfFolderTable *table);

/* For stat(), of the folder at a path. */
uint64_t zf_folder_serial(const char *path);
