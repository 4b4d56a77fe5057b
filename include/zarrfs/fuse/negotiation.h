/*
 * Answers FUSE_INIT, and accepts two offers of the kernel that libfuse passes on only from 3.17.
 *
 * With parallel directory operations, a lookup that waits holds up no other, and no listing. From
 * Linux 6.6, files that are opened for direct I/O can also be mapped shared.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <glib.h>
#include <stdbool.h>

#define ZF_FUSE_HAS_ALL_FLAGS (FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17))

/* Only for an older libfuse. Call between mounting and serving. */
bool zf_negotiate(struct fuse_session *session, bool *can_map_direct, GError **error);
