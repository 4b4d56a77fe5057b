/* A repository's branches, tags and commits, by which --revision finds a snapshot. */
#pragma once

#include "zarrfs/container/icechunk/snapshot.h"

/* Format 2 has them all in one file, which is unpacked here. Format 1 has a file for each. */
typedef struct {
	ZfStore *store;
	GBytes *repo;      /* NULL in format 1, which has this instead: */
	ZfIcechunkId main; /* the tip of that branch */
} ZfIcechunkHistory;

/* The id in a ref.json. */
bool zf_icechunk_parse_ref(GBytes *file, ZfIcechunkId *id, GError **error);

/* These block. The first gives the snapshot; the revision may be NULL. */
GBytes *zf_icechunk_resolve(const ZfIcechunkHistory *history, const char *revision, GError **error);
cJSON *zf_icechunk_read_config(const ZfIcechunkHistory *history, GError **error);

/* Sorted. NULL in format 1 on a server that lists no folders. */
GPtrArray *zf_icechunk_list(const ZfIcechunkHistory *history, bool wants_tags);
