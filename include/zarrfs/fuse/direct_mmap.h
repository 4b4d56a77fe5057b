/*
 * Asks the kernel to allow shared mappings of files that are opened for direct I/O.
 *
 * Linux has that from 6.6, but libfuse passes the flag on only from 3.17, and Debian 12 has 3.14.
 * So it is set in the reply to FUSE_INIT on its way out. Before 3.14 that cannot be done.
 */
#pragma once

#include "zarrfs/fuse/file_system.h"

/* Call between mounting and serving. Sets the file system's `can_map_direct` if all goes well. */
void zf_allow_direct_mmap(struct fuse_session *session);
