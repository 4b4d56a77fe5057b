#include "zarrfs/base/deflate.h"

#include <glib.h>
#include <libdeflate.h>

ZfDeflater *zf_deflater_new(int level)
{
	ZfDeflater *deflater = libdeflate_alloc_compressor(level);

	if (!deflater)
		g_error("out of memory"); /* as GLib does for its own */
	return deflater;
}

void zf_deflater_free(ZfDeflater *deflater)
{
	libdeflate_free_compressor(deflater);
}

size_t zf_deflate_bound(size_t size)
{
	return libdeflate_zlib_compress_bound(NULL, size);
}

size_t zf_deflate(ZfDeflater *deflater, char *out, char *scratch, const char *in, size_t size,
                  size_t element_size)
{
	size_t count = size / element_size;

	for (size_t byte = 0; byte < element_size; byte++)
		for (size_t i = 0; i < count; i++)
			scratch[byte * count + i] = in[i * element_size + byte];
	return libdeflate_zlib_compress(deflater, scratch, size, out, zf_deflate_bound(size));
}

bool zf_inflate(const char *in, size_t in_size, char *out, size_t *size)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool is_gzip = in_size > 0 && *in == 0x1F, ok = state && in_size > 0;
	size_t taken = 0, given = 0;

	while (ok && taken < in_size && (is_gzip || taken == 0)) {
		size_t took = 0, gave = 0;

		ok = (is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
		             state, in + taken, in_size - taken, out + given, *size - given, &took,
		             &gave) == LIBDEFLATE_SUCCESS;
		taken += took;
		given += gave;
	}
	libdeflate_free_decompressor(state);
	*size = given;
	return ok;
}
