/* A manifest: for some arrays, the references of some of their chunks. */
#pragma once

#include "zarrfs/container/icechunk/object.h"

/* Starts as zeros, which say that the chunk is absent. The pointers lead into the manifest. */
typedef struct {
	const char *bytes;    /* if it is inline; */
	const char *chunk_id; /* or native; */
	char *location;       /* or virtual. To be freed. */
	uint64_t offset, length;
	const char *etag;
	int64_t modified;
} ZfIcechunkRef;

/* Checks the order of all its references, since a search that missed one would give fill. */
GBytes *zf_icechunk_manifest_decode(const char *key, GBytes *file, ZfMemory *memory,
                                    GError **error);

bool zf_icechunk_manifest_find(GBytes *manifest, const char *node_id, size_t rank,
                               const uint64_t *index, ZfIcechunkRef *ref, GError **error);
