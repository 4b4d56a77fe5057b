/* A snapshot: the documents of a repository at one commit, and which manifest has which chunks. */
#pragma once

#include "zarrfs/container/icechunk/object.h"
#include "zarrfs/zarr/hierarchy.h"

typedef struct {
	ZfIcechunkId id, parent; /* only format 1 names a parent; otherwise its text is empty */
	int64_t written_at;      /* microseconds since 1970 */
	const char *message;     /* within the snapshot */
} ZfIcechunkCommit;

bool zf_icechunk_read_commit(GBytes *snapshot, ZfIcechunkCommit *commit, GError **error);

typedef struct ZfIcechunkArrays ZfIcechunkArrays;

/* Adds the documents to the hierarchy. The result is immutable, and holds on to the snapshot. */
ZfIcechunkArrays *zf_icechunk_read_nodes(GBytes *snapshot, ZfHierarchy *hierarchy, GError **error);
void zf_icechunk_arrays_free(ZfIcechunkArrays *arrays);

/* By its path in the hierarchy. */
const char *zf_icechunk_node_id(const ZfIcechunkArrays *arrays, const char *path);

/* False if no manifest covers the chunk. `size` is that of its file, or 0 if it is not known. */
bool zf_icechunk_find_manifest(const ZfIcechunkArrays *arrays, const char *path,
                               const uint64_t *index, ZfIcechunkId *id, uint64_t *size);
