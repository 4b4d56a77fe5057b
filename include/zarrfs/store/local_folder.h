/*
 * The folder of a local store: the one that was opened, and never another that has taken its place,
 * whose chunks would be read by the old metadata. Any thread may call in.
 *
 * A mount may have more stores than descriptors, so the folder is opened and recognised for each
 * use. It is held open only where that cannot be done, or if it is the process's only store.
 */
#pragma once

#include "zarrfs/store/io.h"

typedef struct {
	char *path;      /* without links */
	char *identity;  /* which no later folder has */
	int held;        /* a descriptor, or -1 */
	bool is_covered; /* by the mount, so that its path says nothing */
} ZfLocalFolder;

/* False, with errno set, if it cannot be opened. */
bool zf_local_folder_init(ZfLocalFolder *folder, const char *path, const ZfIo *io);
void zf_local_folder_clear(ZfLocalFolder *folder);

/* A descriptor for openat(), to be given back to the second; or -1. */
int zf_local_folder_open(const ZfLocalFolder *folder, GError **error);
void zf_local_folder_close(const ZfLocalFolder *folder, int descriptor);

/* Whether the path that it was opened by now leads to another folder, or by another way. */
bool zf_local_folder_is_replaced(const ZfLocalFolder *folder, const char *path);
