/* What the disk and the pool hold: bytes as the store has them, as docs/cluster.md lays out. */
#pragma once

#include "zarrfs/store/store.h"

#define ZF_ENTRY_FORMAT "1"
#define ZF_ENTRY_NAME_LENGTH 64
#define ZF_ENTRY_OVERHEAD 4096 /* at most, beside the bytes */

/*
 * Hexadecimal digits, from the store and from the fetch's key, range and version if it has one.
 * `state` is what else would show a change: appending to an array rewrites the objects at its edge.
 */
char *zf_entry_name(const char *store_identity, const ZfFetch *fetch, const char *state);

GBytes *zf_entry_pack(const char *name, const ZfFetched *fetched, ZfMemory *memory, GError **error);

/* Sets the bytes and the version. False if the entry is damaged, or belongs to another name. */
bool zf_entry_unpack(const char *name, GBytes *entry, ZfFetched *fetched);
