/*
 * The views that are built at present, by the inode of each. Any thread may call in.
 *
 * One that was made on demand is counted in the memory budget, and goes when it has been unused for
 * a while or when such views take more than their share. The others last as long as their place.
 */
#pragma once

#include "zarrfs/tree/source.h"

typedef struct {
	uint64_t inode;
	ZfSource *source;
	ZfView *view;
	bool is_on_demand;

	/* The shelf's own. */
	size_t footprint, users;
	gint64 returned_at;
	GList link;
} ZfBuilt;

typedef struct ZfShelf ZfShelf;

ZfShelf *zf_shelf_new(const ZfServices *services, ZfEngine *engine);

/* Only after the engine has been freed. */
void zf_shelf_free(ZfShelf *shelf);

/* What these two return must be returned. The second takes the source and the view. */
ZfBuilt *zf_shelf_borrow(ZfShelf *shelf, uint64_t inode); /* or NULL */
ZfBuilt *zf_shelf_add(ZfShelf *shelf, const ZfBuilt *built);
void zf_shelf_return(ZfShelf *shelf, ZfBuilt *built);

/* Drops the views that have long been unused, and all those of a set of places' numbers. */
void zf_shelf_sweep(ZfShelf *shelf, GHashTable *places);
