/* The life of a FUSE session. */
#pragma once

#include "zarrfs/tree/refresher.h"

typedef struct ZfMount ZfMount;

/* Takes the tree, even on failure. Each of the options is "name" or "name=value". */
ZfMount *zf_mount_new(ZfTree *tree, const char *source, const char *mountpoint,
                      const GPtrArray *fuse_options, bool lacks_namespace, GError **error);

/* Returns after an unmount, SIGINT or SIGTERM. */
bool zf_mount_serve(ZfMount *mount, ZfReadCatalog *read_catalog, const void *catalog,
                    GError **error);

/* Fails the reads that are still waiting, and unmounts. */
void zf_mount_free(ZfMount *mount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfMount, zf_mount_free)
