/* The text of a file, a piece at a time: as it is, or from gzip or zstd. For one thread. */
#pragma once

#include "zarrfs/container/file.h"

typedef struct ZfTextSource ZfTextSource;

/* Borrows the file. */
ZfTextSource *zf_text_source_new(const ZfContainerFile *file);
void zf_text_source_free(ZfTextSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfTextSource, zf_text_source_free)

/* Blocks. The piece lasts until the next call. False at the end, or with an error. */
bool zf_text_source_next(ZfTextSource *source, const char **piece, size_t *size, GError **error);
