/* The layouts of TIFF, and its compressions and predictors under the names of imagecodecs. */
#include "zarrfs/zarr/codecs/kind.h"

enum { LZW_CLEAR = 256, LZW_END, LZW_FIRST, LZW_CODES = 4096 };

typedef struct {
	const uint8_t *at, *end;
	uint32_t bits;
	unsigned count;
} CodeReader;

/* From the most significant bit. Some writers leave out the last code. */
static unsigned read_code(CodeReader *reader, unsigned width)
{
	for (; reader->count < width; reader->count += 8) {
		if (reader->at == reader->end)
			return LZW_END;
		reader->bits = reader->bits << 8 | *reader->at++;
	}
	reader->count -= width;
	return reader->bits >> reader->count & ((1U << width) - 1);
}

/* A code stands for what an earlier one gave and the byte after it, which lie in the output. */
static bool expand_lzw(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                       size_t *size, GError **error)
{
	CodeReader reader = { .at = (const uint8_t *)in, .end = (const uint8_t *)in + in_size };
	size_t starts[LZW_CODES + 1], done = 0;
	unsigned next = LZW_FIRST, code = read_code(&reader, 9);

	if (code != LZW_CLEAR)
		return zf_fail_corrupt(error);
	while ((code = read_code(&reader, MIN(g_bit_storage(next), 12))) != LZW_END) {
		if (code == LZW_CLEAR) {
			next = LZW_FIRST;
			continue;
		}
		if (code >= next)
			return zf_fail_corrupt(error);
		if (next <= LZW_CODES)
			starts[next++] = done;

		size_t length = code < LZW_CLEAR ? 1 : starts[code + 1] + 1 - starts[code];

		if (length > *size - done)
			return zf_fail_corrupt(error);
		for (size_t i = 0; i < length; i++)
			out[done + i] =
			        (char)(code < LZW_CLEAR ? code : (uint8_t)out[starts[code] + i]);
		done += length;
	}
	*size = done;
	return true;
}

static bool expand_packbits(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                            size_t *size, GError **error)
{
	size_t done = 0;

	for (size_t at = 0; at < in_size;) {
		size_t head = (uint8_t)in[at++];
		size_t length = head < 128 ? head + 1 : head > 128 ? 257 - head : 0;
		size_t stored = head < 128 ? length : head > 128;

		if (stored > in_size - at || length > *size - done)
			return zf_fail_corrupt(error);
		if (head < 128)
			memcpy(out + done, in + at, length);
		else if (head > 128)
			memset(out + done, in[at], length);
		at += stored;
		done += length;
	}
	*size = done;
	return true;
}

/* In elements. Each is stored as its difference from the one `distance` before it in its row. */
typedef struct {
	uint64_t row, distance;
} Predictor;

/* A v2 filter sees a flat array, unless it is told a shape. */
static bool setup_predictor(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	Predictor *predictor = codec->state = g_new(Predictor, 1);
	size_t rank = form->format == 2 ? 1 : form->rank;
	uint64_t shape[ZF_MAX_RANK] = { form->size / form->type.size }, bytes, pixels = 1;
	int64_t axis = -1;

	if (form->format != 2)
		memcpy(shape, form->shape, sizeof shape);
	if (zf_json_get(settings, "shape") &&
	    !zf_json_get_shape(settings, "shape", &rank, shape, error))
		return false;
	zf_json_to_int(zf_json_get(settings, "axis"), &axis);
	zf_json_to_uint(zf_json_get(settings, "dist"), &pixels);
	axis += axis < 0 ? (int64_t)rank : 0;
	if (!form->exact || !zf_type_is_number(form->type) || axis < 0 || axis >= (int64_t)rank ||
	    pixels < 1 || pixels > 4 || !zf_product(shape, rank, form->type.size, &bytes) ||
	    bytes != form->size)
		return zf_fail(error, INVALID,
		               "its shape, axis or distance does not suit the chunk");
	zf_product(shape + axis, rank - axis, 1, &predictor->row);
	zf_product(shape + axis + 1, rank - axis - 1, pixels, &predictor->distance);
	form->fill = NULL;
	return true;
}

static inline __attribute__((always_inline)) void add_up(char *row, const Predictor *predictor,
                                                         size_t width)
{
	for (size_t i = predictor->distance; i < predictor->row; i++) {
		uint64_t sum = zf_load_le(row + i * width, width) +
		               zf_load_le(row + (i - predictor->distance) * width, width);

		memcpy(row + i * width, &sum, width);
	}
}

/* The bits of reals are summed as integers too, as libtiff has it. */
static bool expand_differences(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                               size_t *size, GError **error)
{
	const Predictor *predictor = codec->state;
	size_t width = codec->decoded.type.size, word = codec->decoded.type.big_endian ? width : 1;

	zf_swap_words(out, in, in_size, word);
	for (char *row = out; row < out + in_size; row += predictor->row * width) {
		if (width == 1)
			add_up(row, predictor, 1);
		else if (width == 2)
			add_up(row, predictor, 2);
		else if (width == 4)
			add_up(row, predictor, 4);
		else
			add_up(row, predictor, 8);
	}
	if (word > 1)
		zf_swap_words(out, out, in_size, word);
	return true;
}

/* A row has the most significant byte of each element, then the next, and all as differences. */
static bool expand_byte_planes(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                               size_t *size, GError **error)
{
	const Predictor *predictor = codec->state;
	size_t width = codec->decoded.type.size, count = predictor->row;
	const Predictor of_bytes = { .row = count * width, .distance = predictor->distance };
	g_autofree char *planes = g_malloc(of_bytes.row);

	for (size_t at = 0; at < in_size; at += of_bytes.row) {
		add_up(memcpy(planes, in + at, of_bytes.row), &of_bytes, 1);
		for (size_t plane = 0; plane < width; plane++) {
			char *to = out + at +
			           (codec->decoded.type.big_endian ? plane : width - 1 - plane);

			for (size_t i = 0; i < count; i++)
				to[i * width] = planes[plane * count + i];
		}
	}
	return true;
}

static bool setup_interleaving(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	uint64_t bands = zf_json_get_count(settings, "bands");

	codec->state = g_memdup2(&bands, sizeof bands);
	form->fill = NULL;
	return (form->exact && bands > 0 && form->size / form->type.size % bands == 0) ||
	       zf_fail(error, INVALID, "its bands do not suit the chunk");
}

/* Each pixel is stored with all its bands, and is shown band by band. */
static bool expand_bands(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	int64_t bands = *(const int64_t *)codec->state, width = codec->decoded.type.size;
	int64_t plane = (int64_t)in_size / bands;

	zf_copy(&(ZfCopy){ .rank = 2,
	                   .element_size = width,
	                   .count = { bands, plane / width },
	                   .from_strides = { width, bands * width },
	                   .to_strides = { plane, width } },
	        out, in);
	return true;
}

static bool setup_last_strip(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	codec->state =
	        g_memdup2(&(uint64_t){ zf_json_get_count(settings, "size") }, sizeof(uint64_t));
	form->exact = false;
	return true;
}

/* The last strip of an image has only the rows that are left. */
static bool expand_strip(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	if (in_size != *size && (in_size > *size || in_size != *(const uint64_t *)codec->state))
		return zf_fail_corrupt(error);
	memset((char *)memcpy(out, in, in_size) + in_size, 0, *size - in_size);
	return true;
}

const ZfCodecKind zf_tiff_codecs[] = {
	{ "tiff_interleave", setup_interleaving, expand_bands },
	{ "tiff_last_strip", setup_last_strip, expand_strip },
	{ "imagecodecs_lzw", zf_setup_compressor, expand_lzw },
	{ "imagecodecs_packbits", zf_setup_compressor, expand_packbits },
	{ "imagecodecs_delta", setup_predictor, expand_differences },
	{ "HorizontalDeltaCodec", setup_predictor, expand_differences },
	{ "imagecodecs_floatpred", setup_predictor, expand_byte_planes },
	{ NULL },
};
