/* Deflate streams: as a codec, as a web server's encoding, and as HDF5's filter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Takes zlib, or gzip of any number of members. `*size` is the room, and then what it took. */
bool zf_inflate(const char *in, size_t in_size, char *out, size_t *size);

typedef struct libdeflate_compressor ZfDeflater;

/* For one thread at a time. The level is from 1 to 9. */
ZfDeflater *zf_deflater_new(int level);
void zf_deflater_free(ZfDeflater *deflater);

size_t zf_deflate_bound(size_t size);

/*
 * Shuffles the bytes of the elements first, as HDF5 does, and returns the size of the result. `out`
 * has room for the bound, and `scratch` for `size`.
 */
size_t zf_deflate(ZfDeflater *deflater, char *out, char *scratch, const char *in, size_t size,
                  size_t element_size);
