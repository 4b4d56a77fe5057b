/* Finds a store's metadata: from the consolidated copy, or by listing it a level at a time. */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/base/account.h"
#include "zarrfs/store/store.h"

#define ZF_MAX_DEPTH 32
#define ZF_MAX_NODES 200000
#define ZF_MAX_DOCUMENT_SIZE (256 * ZF_MIB)

typedef struct {
	ZfNode node;
	bool is_array;
} ZfDescribed;

typedef struct {
	GTree *entries; /* a path, empty or ending with a slash, to a ZfDescribed; parents first */
	GPtrArray *documents; /* that the entries point into */
	int format;
	int64_t modified;       /* of the root's document */
	char *consolidated_key; /* of the document that described them all; or NULL */

	ZfCharge *charge;                         /* that its documents are counted in; or NULL */
	size_t text_size, value_count, footprint; /* of them all */
} ZfHierarchy;

ZfHierarchy *zf_hierarchy_new(ZfCharge *charge);

/*
 * Blocks. A document that cannot be fetched or parsed is an error: nothing is silently lost. After
 * one, `has_no_root` tells whether something other than a Zarr store may be there.
 */
ZfHierarchy *zf_hierarchy_load(ZfStore *store, bool use_consolidated, ZfCharge *charge,
                               bool *has_no_root, GError **error);

/* The Zarr format of which a key names a document, or 0. */
int zf_document_format(const char *key);

/* For a container that holds its documents itself. The hierarchy's format must have been set. */
bool zf_hierarchy_add(ZfHierarchy *hierarchy, const char *key, const void *text, size_t size,
                      GError **error);

/* The same for all of them at once. Returns the parsed text, which the hierarchy owns. */
cJSON *zf_hierarchy_add_consolidated(ZfHierarchy *hierarchy, const char *name, GBytes *text,
                                     GError **error);

/* Keeps only the metadata of these arrays, without their attributes. */
void zf_hierarchy_keep_only(ZfHierarchy *hierarchy, const GPtrArray *arrays);

void zf_hierarchy_free(ZfHierarchy *hierarchy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfHierarchy, zf_hierarchy_free)
