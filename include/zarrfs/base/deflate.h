/* HDF5's two filters for a chunk: the bytes of its elements are shuffled, and then compressed. */
#pragma once

#include <stddef.h>

typedef struct libdeflate_compressor ZfDeflater;

/* For one thread at a time. The level is from 1 to 9. */
ZfDeflater *zf_deflater_new(int level);
void zf_deflater_free(ZfDeflater *deflater);

size_t zf_deflate_bound(size_t size);

/* Returns the size of the result. `out` has room for the bound, and `scratch` for `size`. */
size_t zf_deflate(ZfDeflater *deflater, char *out, char *scratch, const char *in, size_t size,
                  size_t element_size);
