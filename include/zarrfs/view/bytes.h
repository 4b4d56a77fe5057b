/* Appending fields to a file's metadata. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#include "zarrfs/base/checksum.h"

static inline void zf_put(GString *out, const void *bytes, size_t size)
{
	g_string_append_len(out, bytes, (gssize)size);
}

static inline void zf_put_le(GString *out, uint64_t value, size_t size)
{
	zf_put(out, &value, size);
}

static inline void zf_put_be(GString *out, uint64_t value, size_t size)
{
	zf_put_le(out, GUINT64_TO_BE(value << (64 - 8 * size)), size);
}

static inline void zf_put_zeros(GString *out, size_t size)
{
	g_string_set_size(out, out->len + size);
	memset(out->str + out->len - size, 0, size);
}

static inline void zf_put_padding(GString *out, size_t alignment)
{
	zf_put_zeros(out, (alignment - out->len % alignment) % alignment);
}

/* Single bytes, listed. */
#define zf_put_bytes(out, ...) \
	zf_put(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof(const uint8_t[]){ __VA_ARGS__ })

/* Ends a structure of HDF5 that began at `start` with its checksum. */
static inline void zf_put_checksum(GString *out, size_t start)
{
	zf_put_le(out, zf_lookup3(out->str + start, out->len - start), 4);
}
