/* The references of a file that has been scanned: to its own ranges, by its chunk maps. */
#pragma once

#include "zarrfs/container/file.h"
#include "zarrfs/locate/references.h"
#include "zarrfs/store/backend.h"

/*
 * `maps` is a header's, and is not kept. The file has no `whole`, and is copied. `is_settled` if
 * any change of the file would show in its version.
 */
ZfReferences *zf_scanned_references_new(const ZfContainerFile *file, const cJSON *maps,
                                        bool is_settled);

/* Lets go of the maps of all but these arrays, which alone may still be read. */
void zf_scanned_references_keep(ZfReferences *references, const GPtrArray *arrays);

/* For any kind whose manifests are made, and not stored: a store of them, and their decoding. */
void zf_init_manifest_store(ZfStore *store, const ZfBackend *backend, ZfStore *file);
GBytes *zf_copy_manifest(const char *key, GBytes *stored, ZfMemory *memory, GError **error);
