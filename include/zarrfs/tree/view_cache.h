/*
 * The views that are built at present, by the inode of each. Any thread may call in.
 *
 * All are counted in the memory budget. One that was made on demand goes when it has been unused
 * for a while or when such views take more than their share. The others last as long as their view
 * directory.
 */
#pragma once

#include "zarrfs/dataset/subset.h"

typedef struct {
	uint64_t inode;
	ZfSubset *subset;
	ZfView *view;
	bool is_on_demand;

	/* The cache's own. */
	size_t footprint, users;
	gint64 returned_at;
	GList link;
} ZfCachedView;

typedef struct ZfViewCache ZfViewCache;

ZfViewCache *zf_view_cache_new(const ZfServices *services, ZfEngine *engine);

/* Only after the engine has been freed. */
void zf_view_cache_free(ZfViewCache *cache);

/* What these two return must be returned. The second takes the subset and the view. */
ZfCachedView *zf_view_cache_borrow(ZfViewCache *cache, uint64_t inode); /* or NULL */
ZfCachedView *zf_view_cache_add(ZfViewCache *cache, const ZfCachedView *cached);
void zf_view_cache_return(ZfViewCache *cache, ZfCachedView *cached);

/* Drops the views that have long been unused, and all in a set of view directories, by number. */
void zf_view_cache_sweep(ZfViewCache *cache, GHashTable *dirs);
