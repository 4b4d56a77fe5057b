/* The ways to a FUSE mount, and why one is closed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_UNENFORCED "cannot be enforced on a mount that another program has made"

/* Whether it is /dev/fd/N, and that is open on FUSE's device: a mount made by another program. */
bool zf_is_fuse_descriptor(const char *mountpoint);

/* Finds early, and explains, what would make mounting fail. */
bool zf_mount_check(const char *mountpoint, GError **error);

/* After libfuse has failed to mount. `lacks_namespace` if one was tried for. Returns false. */
bool zf_fail_to_mount(const char *mountpoint, bool lacks_namespace, GError **error);

/*
 * Moves a process that has no threads into a mount namespace of its own, in which it may mount. It
 * keeps its user and group. False, and nothing has changed, if the system does not allow that.
 */
bool zf_enter_own_namespace(void);
