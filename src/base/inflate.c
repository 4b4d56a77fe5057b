#include "zarrfs/base/inflate.h"

#include <libdeflate.h>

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
