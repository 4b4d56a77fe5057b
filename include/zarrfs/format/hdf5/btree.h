/* HDF5's two kinds of B-tree. A tree is walked whole, so a level's nodes are found at once. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

typedef enum { ZF_GROUP_NODES, ZF_CHUNK_NODES } ZfOldTree;

/* For each child of a leaf, with the key before it. */
typedef void ZfVisitChild(void *context, ZfSlice key, uint64_t child);

void zf_walk_old_tree(const ZfHdf5 *file, uint64_t address, ZfOldTree kind, size_t key_size,
                      ZfVisitChild *visit, void *context);

typedef enum {
	ZF_HUGE_OBJECTS = 1,
	ZF_LINK_NAMES = 5,
	ZF_ATTRIBUTE_NAMES = 8,
	ZF_PLAIN_CHUNKS = 10,
	ZF_FILTERED_CHUNKS = 11,
} ZfNewTree;

typedef void ZfVisitRecord(void *context, ZfSlice record);

void zf_walk_new_tree(const ZfHdf5 *file, uint64_t address, ZfNewTree kind, ZfVisitRecord *visit,
                      void *context);
