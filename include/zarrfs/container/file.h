/* The one file that a container is, read by ranges of one version. Any thread may call in. */
#pragma once

#include "zarrfs/store/store.h"

/* Starts as zeros. */
typedef struct {
	ZfStore *store;
	char *version;
	uint64_t size;
	int64_t modified;
	GBytes *whole;   /* where the server sends no ranges */
	const char *key; /* borrowed; NULL for the store's own */
} ZfContainerFile;

/* `first_byte` is the store's answer for that. May block. */
bool zf_container_file_open(ZfContainerFile *file, ZfStore *store, const ZfFetched *first_byte,
                            GError **error);

/* The same from the answer for so many first bytes, which may be all. */
bool zf_container_file_open_by_head(ZfContainerFile *file, ZfStore *store, const ZfFetched *head,
                                    uint64_t asked, GError **error);
void zf_container_file_clear(ZfContainerFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfContainerFile, zf_container_file_clear)

/* As zf_store_fetch() for a span that lies within the file. The key and the version are its own. */
void zf_container_file_fetch(const ZfContainerFile *file, ZfFetch span, ZfFetchDone *done,
                             void *context);

/* Blocks. */
GBytes *zf_container_file_read(const ZfContainerFile *file, uint64_t offset, uint64_t length,
                               GError **error);
