/* pread() and pwrite() that go on until they are done. A failure is in errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Fewer than `size` only at the end of the file; -1 for a failure. */
ssize_t zf_read_at(int file, void *data, size_t size, uint64_t offset);

bool zf_write_at(int file, const void *data, size_t size, uint64_t offset);
