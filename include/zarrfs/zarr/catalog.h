/* Finds a store's metadata: from the consolidated copy, or by listing it a level at a time. */
#pragma once

#include "zarrfs/store/store.h"
#include "zarrfs/zarr/array.h"

#define ZF_MAX_DEPTH 32
#define ZF_MAX_NODES 200000
#define ZF_MAX_DOCUMENT_SIZE (256 * ZF_MIB)

typedef struct {
	ZfNode node;
	bool is_array;
} ZfEntry;

typedef struct {
	GTree *entries; /* a path, empty or ending with a slash, to its ZfEntry; parents first */
	GPtrArray *documents; /* that the entries point into */
	int format;
	int64_t modified; /* of the root's document */
} ZfCatalog;

ZfCatalog *zf_catalog_new(void);

/*
 * Blocks. A document that cannot be fetched or parsed is an error: nothing is silently lost. After
 * one, `has_no_root` tells whether something other than a Zarr store may be there.
 */
ZfCatalog *zf_catalog_load(ZfStore *store, bool use_consolidated, bool *has_no_root,
                           GError **error);

/* The Zarr format of which a key names a document, or 0. */
int zf_document_format(const char *key);

/* For a container that holds its documents itself. The catalog's format must have been set. */
bool zf_catalog_add(ZfCatalog *catalog, const char *key, const void *text, size_t size,
                    GError **error);

void zf_catalog_free(ZfCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfCatalog, zf_catalog_free)
