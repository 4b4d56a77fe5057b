/*
 * The keys of a Kerchunk set in JSON, with their references, in about 70 bytes each. It is filled
 * by one thread, and then only read.
 */
#pragma once

#include "zarrfs/base/account.h"
#include "zarrfs/container/kerchunk/value.h"

/* Starts as zeros. */
typedef struct {
	unsigned most_keys;
	GStringChunk *arena;
	uint64_t arena_bytes;
	ZfCharge *charge;
	uint64_t counted; /* in that */
	GHashTable *keys; /* each lies in the arena, just after its value */
	GPtrArray *urls;  /* each once */
	GHashTable *url_numbers;
	bool has_whole_files; /* as the chunks of a Zarr store are */
	GPtrArray *documents; /* the keys that name Zarr metadata */
} ZfKerchunkTable;

void zf_kerchunk_table_init(ZfKerchunkTable *table, unsigned most_keys, ZfCharge *charge);
void zf_kerchunk_table_clear(ZfKerchunkTable *table);

/* Copies the value, which replaces an earlier one. */
bool zf_kerchunk_table_add(ZfKerchunkTable *table, const char *key, const ZfKerchunkValue *value,
                           GError **error);

/* Has the references to one of `urls` lead to what it stands for. */
bool zf_kerchunk_table_replace_url(ZfKerchunkTable *table, guint number, const char *url,
                                   GError **error);

bool zf_kerchunk_table_find(const ZfKerchunkTable *table, const char *key, ZfKerchunkValue *value);

/* Names a key in an error, as far as it is plain: in a malformed set it may be an address. */
void zf_kerchunk_prefix_key(GError **error, const char *key);

/* The same for the first key that refers to one of `urls`, which itself may hold a secret. */
void zf_kerchunk_table_prefix_user(const ZfKerchunkTable *table, guint url, GError **error);
