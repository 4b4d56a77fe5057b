/* Codecs that turn bytes into fewer bytes. Their streams describe themselves. */
#include "zarrfs/zarr/codecs/kind.h"

#include <bzlib.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>
#ifdef HAVE_ZFP
#include <zfp.h>
#endif

#include "zarrfs/base/deflate.h"

#define LZMA_MEMORY_LIMIT (256 * ZF_MIB)

static void free_zstd_context(void *context)
{
	ZSTD_freeDCtx(context);
}

static bool expand_zstd(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	static GPrivate context = G_PRIVATE_INIT(free_zstd_context);

	if (!g_private_get(&context))
		g_private_set(&context, ZSTD_createDCtx());
	*size = ZSTD_decompressDCtx(g_private_get(&context), out, *size, in, in_size);
	return !ZSTD_isError(*size) || zf_fail(error, INVALID, "%s", ZSTD_getErrorName(*size));
}

/* z5py labelled zlib streams "gzip", so the header decides. */
static bool expand_deflate(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                           size_t *size, GError **error)
{
	return zf_inflate(in, in_size, out, size) || zf_fail_corrupt(error);
}

/* A 32-bit size and one raw block: not the LZ4 frame format. */
static bool expand_lz4(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                       size_t *size, GError **error)
{
	if (in_size < 4 || in_size > INT_MAX || zf_load_le(in, 4) > MIN(*size, INT_MAX))
		return zf_fail_corrupt(error);
	*size = zf_load_le(in, 4);
	return LZ4_decompress_safe(in + 4, out, (int)in_size - 4, (int)*size) == (int)*size ||
	       zf_fail_corrupt(error);
}

static uint64_t load_be(const char *bytes, size_t size)
{
	return GUINT64_FROM_BE(zf_load_le(bytes, size)) >> (64 - 8 * size);
}

/* HDF5's filter: the size, the size of a block, and blocks, which are raw unless shorter. */
static bool expand_lz4_blocks(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                              size_t *size, GError **error)
{
	size_t at = 12;

	if (in_size < at || in_size > INT_MAX || load_be(in, 8) > MIN(*size, INT_MAX))
		return zf_fail_corrupt(error);
	*size = load_be(in, 8);
	for (size_t done = 0, block, stored; done < *size; done += block, at += stored) {
		block = MIN(load_be(in + 8, 4), *size - done);
		stored = in_size - at >= 4 ? load_be(in + at, 4) : 0;
		at += 4;
		if (block == 0 || stored == 0 || stored > in_size - at)
			return zf_fail_corrupt(error);
		if (stored == block)
			memcpy(out + done, in + at, block);
		else if (LZ4_decompress_safe(in + at, out + done, (int)stored, (int)block) !=
		         (int)block)
			return zf_fail_corrupt(error);
	}
	return true;
}

static bool setup_lzf(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	size_t header = cJSON_IsFalse(zf_json_get(settings, "header")) ? 0 : 4;

	codec->state = g_memdup2(&header, sizeof header);
	return zf_setup_compressor(codec, settings, form, error);
}

/* The top three bits of a byte say whether literals follow, or else how much is repeated. */
static bool expand_lzf(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                       size_t *size, GError **error)
{
	const uint8_t *bytes = (const uint8_t *)in;
	size_t done = 0;

	for (size_t at = *(const size_t *)codec->state; at < in_size;) {
		size_t control = bytes[at++], kind = control >> 5, length = control + 1, back = 0;

		if (in_size - at < (kind == 0 ? length : kind == 7 ? 2 : 1))
			return zf_fail_corrupt(error);
		if (kind > 0) {
			length = 2 + kind + (kind == 7 ? bytes[at++] : 0);
			back = 1 + ((control & 31) << 8 | bytes[at++]);
		}
		if (back > done || length > *size - done)
			return zf_fail_corrupt(error);
		for (; length > 0; length--, done++)
			out[done] = (char)(back ? out[done - back] : in[at++]);
	}
	*size = done;
	return true;
}

static bool expand_bz2(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                       size_t *size, GError **error)
{
	unsigned room = MIN(*size, UINT_MAX);

	if (BZ2_bzBuffToBuffDecompress(out, &room, (char *)in, MIN(in_size, UINT_MAX), 0, 0) !=
	    BZ_OK)
		return zf_fail_corrupt(error);
	*size = room;
	return true;
}

/* Only raw LZMA, which has no header, needs its filters from the metadata. */
typedef struct {
	lzma_filter filters[LZMA_FILTERS_MAX + 1];
	lzma_options_lzma lzma;
	lzma_options_delta delta;
} RawLzma;

static uint64_t setting(const cJSON *settings, const char *name, uint64_t otherwise)
{
	uint64_t value;

	return zf_json_to_uint(zf_json_get(settings, name), &value) ? value : otherwise;
}

static void *parse_lzma_filter(RawLzma *raw, const cJSON *filter, lzma_vli id)
{
	if (id == LZMA_FILTER_DELTA) {
		raw->delta.dist = setting(filter, "dist", 1);
		return &raw->delta;
	}
	if (id != LZMA_FILTER_LZMA1 && id != LZMA_FILTER_LZMA2)
		return NULL;
	lzma_lzma_preset(&raw->lzma, setting(filter, "preset", LZMA_PRESET_DEFAULT));
	raw->lzma.dict_size =
	        MIN(setting(filter, "dict_size", raw->lzma.dict_size), LZMA_MEMORY_LIMIT);
	raw->lzma.lc = setting(filter, "lc", raw->lzma.lc);
	raw->lzma.lp = setting(filter, "lp", raw->lzma.lp);
	raw->lzma.pb = setting(filter, "pb", raw->lzma.pb);
	return &raw->lzma;
}

static bool setup_lzma(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	enum { PYTHON_FORMAT_RAW = 3 };
	const cJSON *filters = zf_json_get(settings, "filters"), *filter;
	size_t count = 0;

	zf_form_compress(form);
	if (setting(settings, "format", 0) != PYTHON_FORMAT_RAW)
		return true;
	if (cJSON_GetArraySize(filters) > LZMA_FILTERS_MAX)
		return zf_fail(error, INVALID, "too many filters");

	RawLzma *raw = codec->state = g_new0(RawLzma, 1);

	cJSON_ArrayForEach (filter, filters) {
		lzma_vli id = setting(filter, "id", 0);

		raw->filters[count++] = (lzma_filter){ id, parse_lzma_filter(raw, filter, id) };
	}
	raw->filters[count].id = LZMA_VLI_UNKNOWN;
	return lzma_raw_decoder_memusage(raw->filters) != UINT64_MAX ||
	       zf_fail(error, UNSUPPORTED, "these raw filters are not supported");
}

static bool expand_lzma(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	const RawLzma *raw = codec->state;
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = raw ? lzma_raw_decoder(&stream, raw->filters)
	                      : lzma_auto_decoder(&stream, LZMA_MEMORY_LIMIT, LZMA_CONCATENATED);

	stream.next_in = (const uint8_t *)in;
	stream.avail_in = in_size;
	stream.next_out = (uint8_t *)out;
	stream.avail_out = *size;
	while (status == LZMA_OK)
		status = lzma_code(&stream, LZMA_FINISH);
	*size = stream.total_out;
	lzma_end(&stream);
	return status == LZMA_STREAM_END || zf_fail_corrupt(error);
}

#ifdef HAVE_ZFP
/* libzfp trusts its input, so it reads from a copy padded to the most that it could consume. */
static bool run_zfp(zfp_stream *zfp, zfp_field *field, const char *in, size_t in_size, size_t room)
{
	g_autofree char *padded = g_try_malloc0(MAX(in_size, room) + 8);

	if (!padded)
		return false;

	bitstream *bits = stream_open(memcpy(padded, in, in_size), MAX(in_size, room));

	zfp_stream_set_bit_stream(zfp, bits);

	size_t taken = zfp_read_header(zfp, field, ZFP_HEADER_FULL);

	if (taken && zfp_field_pointer(field))
		taken = zfp_decompress(zfp, field);
	stream_close(bits);
	return taken && (!zfp_field_pointer(field) || taken <= zf_round_up(in_size, 8));
}

static bool expand_zfp(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                       size_t *size, GError **error)
{
	zfp_stream *zfp = zfp_stream_open(NULL);
	zfp_field *field = zfp_field_alloc();
	bool ok = run_zfp(zfp, field, in, MIN(in_size, ZFP_HEADER_MAX_BITS), ZFP_HEADER_MAX_BITS) &&
	          zfp_field_size(field, NULL) * zfp_type_size(zfp_field_type(field)) == *size;

	zfp_field_set_pointer(field, out);
	ok = ok && run_zfp(zfp, field, in, in_size, zfp_stream_maximum_size(zfp, field));
	zfp_field_free(field);
	zfp_stream_close(zfp);
	return ok || zf_fail_corrupt(error);
}
#endif

const ZfCodecKind zf_compressors[] = {
	{ "zstd", zf_setup_compressor, expand_zstd },
	{ "gzip", zf_setup_compressor, expand_deflate },
	{ "zlib", zf_setup_compressor, expand_deflate },
	{ "lz4", zf_setup_compressor, expand_lz4 },
	{ "bz2", zf_setup_compressor, expand_bz2 },
	{ "lzma", setup_lzma, expand_lzma },
	{ "imagecodecs_zlib", zf_setup_compressor, expand_deflate },
	{ "imagecodecs_deflate", zf_setup_compressor, expand_deflate },
	{ "imagecodecs_zstd", zf_setup_compressor, expand_zstd },
	{ "imagecodecs_bz2", zf_setup_compressor, expand_bz2 },
	{ "imagecodecs_lzma", zf_setup_compressor, expand_lzma },
	{ "imagecodecs_lz4h5", zf_setup_compressor, expand_lz4_blocks },
	{ "imagecodecs_lzf", setup_lzf, expand_lzf },
#ifdef HAVE_ZFP
	{ "zfpy", zf_setup_compressor, expand_zfp },
#endif
	{ NULL },
};
