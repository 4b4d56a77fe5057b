/* HDF5's szip filter, by libaec. Its settings have the names that imagecodecs gives them. */
#include "zarrfs/zarr/codecs/kind.h"

#ifdef HAVE_AEC
#include <szlib.h>

#define HEADER_SIZE 4 /* which has the decoded size */
#define MOST_PER_SCANLINE 4096

static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	uint64_t bits = zf_json_get_count(settings, "bits_per_pixel");
	uint64_t block = zf_json_get_count(settings, "pixels_per_block");
	uint64_t scanline = zf_json_get_count(settings, "pixels_per_scanline");
	SZ_com_t parameters = {
		.options_mask = (int)(zf_json_get_count(settings, "options_mask") & 0xFF),
		.bits_per_pixel = (int)bits,
		.pixels_per_block = (int)block,
		.pixels_per_scanline = (int)scanline,
	};

	codec->state = g_memdup2(&parameters, sizeof parameters);
	if (bits == 0 || (bits > 32 && bits != 64) || block == 0 || block % 2 != 0 ||
	    block > SZ_MAX_PIXELS_PER_BLOCK || scanline == 0 || scanline > MOST_PER_SCANLINE)
		return zf_fail(error, INVALID, "its settings are out of range");
	return cJSON_IsFalse(zf_json_get(settings, "header"))
	               ? zf_fail(error, UNSUPPORTED, "it is supported only with HDF5's header")
	               : zf_setup_compressor(codec, settings, form, error);
}

/* libaec calls it a success if the input ends too soon, and then leaves the rest as it was. */
static bool expand(const ZfCodec *codec, const char *in, size_t in_size, char *out, size_t *size,
                   GError **error)
{
	if (in_size <= HEADER_SIZE || zf_load_le(in, HEADER_SIZE) > *size)
		return zf_fail_corrupt(error);

	size_t stated = *size = zf_load_le(in, HEADER_SIZE);

	return (SZ_BufftoBuffDecompress(memset(out, 0, stated), size, in + HEADER_SIZE,
	                                in_size - HEADER_SIZE, codec->state) == SZ_OK &&
	        *size == stated) ||
	       zf_fail_corrupt(error);
}
#endif

const ZfCodecKind zf_szip_codecs[] = {
#ifdef HAVE_AEC
	{ "imagecodecs_szip", setup, expand },
#endif
	{ NULL },
};
