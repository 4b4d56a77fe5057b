/* The life of a FUSE session. */
#pragma once

#include "zarrfs/fuse/file_system.h"

typedef struct {
	const char *source, *mountpoint;
	GPtrArray *fuse_options; /* as "name" or "name=value" */

	/* Reads the catalogue again on SIGHUP, or is NULL. */
	void (*read_catalog)(ZfTree *tree, const void *context);
	const void *context;
} ZfMountOptions;

typedef struct ZfMount ZfMount;

/* Finds early, and explains, what would make mounting fail. */
bool zf_mount_check(const char *mountpoint, GError **error);

/* Takes the tree, even on failure. */
ZfMount *zf_mount_new(ZfTree *tree, const ZfMountOptions *options, GError **error);

/* Returns after an unmount, SIGINT or SIGTERM. */
bool zf_mount_serve(ZfMount *mount, GError **error);

/* Fails the reads that are still waiting, and unmounts. */
void zf_mount_free(ZfMount *mount);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfMount, zf_mount_free)
