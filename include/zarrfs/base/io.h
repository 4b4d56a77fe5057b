/* Descriptors, and pread() and pwrite() that go on until they are done. A failure is in errno. */
#pragma once

#include <dirent.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/* With g_auto(), it is closed at the end of the scope unless it is -1. */
typedef int ZfDescriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(ZfDescriptor, close, -1)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Fewer than `size` only at the end of the file; -1 for a failure. */
ssize_t zf_read_at(int file, void *data, size_t size, uint64_t offset);

bool zf_write_at(int file, const void *data, size_t size, uint64_t offset);
