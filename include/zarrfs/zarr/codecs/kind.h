/* What a codec is made of. For the files that implement one. */
#pragma once

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/codec.h"

typedef struct ZfCodec ZfCodec;

typedef struct {
	const char *name;

	/* Reads the settings, and turns `form` from what the codec encodes into what it stores. */
	bool (*setup)(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error);

	/*
	 * A codec has one of these. `expand` has room for `*size` bytes, and says how many it
	 * wrote. `decode` is for those that find their own buffer, or need none.
	 */
	bool (*expand)(const ZfCodec *codec, const char *in, size_t in_size, char *out,
	               size_t *size, GError **error);
	GBytes *(*decode)(const ZfCodec *codec, GBytes *in, ZfMemory *memory, GError **error);

	GDestroyNotify free_state;
	const void *variant; /* for functions that several rows share */

	/* What it does to a chunk's sections (section.h). Those that keep them go in this order. */
	enum { ZF_NEEDS_WHOLE_CHUNK, ZF_TRANSPOSES, ZF_SWAPS_BYTES, ZF_IS_BLOSC } on_sections;

	bool stores_strings; /* of any length */
} ZfCodecKind;

struct ZfCodec {
	const ZfCodecKind *kind;
	ZfForm decoded;
	void *state;
	bool idle; /* set by `setup` when there is nothing to undo */
};

/* A table for each file of codecs. Each ends with a row that has no name. */
/* clang-format off */
#define ZF_CODEC_TABLES(X) \
	X(zf_blosc_codecs) \
	X(zf_compressors) \
	X(zf_checksums) \
	X(zf_filters) \
	X(zf_layouts) \
	X(zf_string_codecs) \
	X(zf_scaling_codecs) \
	X(zf_tiff_codecs) \
	X(zf_szip_codecs) \
	X(zf_pcodec) \
	X(zf_grib_codecs) \
	X(zf_packbits_codecs)
/* clang-format on */

#define ZF_DECLARE_CODEC_TABLE(table) extern const ZfCodecKind table[];
ZF_CODEC_TABLES(ZF_DECLARE_CODEC_TABLE)

/* Makes `form` that of compressed bytes, whose size is known only by a limit. */
static inline void zf_form_compress(ZfForm *form)
{
	form->type = ZF_TYPE(UINT, 1);
	form->fill = NULL;
	form->size += form->size / 2 + 64 * ZF_KIB;
	form->exact = false;
}

/* The `setup` of a codec that does only that. */
static inline bool zf_setup_compressor(ZfCodec *codec, const cJSON *settings, ZfForm *form,
                                       GError **error)
{
	zf_form_compress(form);
	return true;
}

static inline bool zf_fail_corrupt(GError **error)
{
	return zf_fail(error, INVALID, "the data is corrupt, truncated or longer than the chunk");
}
