/* Codecs that keep the values and change where their bytes lie. */
#include "zarrfs/zarr/codecs/kind.h"

#include "zarrfs/zarr/shard.h"

static bool setup_bytes(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const char *endian = zf_json_get_string(settings, "endian");

	form->type.big_endian = zf_is(endian, "big");
	codec->idle = !form->type.big_endian || zf_type_word_size(form->type) == 1;
	return !endian || form->type.big_endian || zf_is(endian, "little") ||
	       zf_fail(error, INVALID, "\"%s\" is no byte order", endian);
}

static bool expand_bytes(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	if (in_size != *size)
		return zf_fail(error, INVALID, "the data has the wrong length");
	zf_swap_words(out, in, in_size, zf_type_word_size(codec->decoded.type));
	return true;
}

/* Early v3 writers gave the order as "C" or "F". */
static bool parse_order(const cJSON *order, size_t rank, uint64_t *axes)
{
	const char *letter = cJSON_GetStringValue(order);
	unsigned seen = 0;

	if (letter ? !zf_is(letter, "C") && !zf_is(letter, "F")
	           : (size_t)cJSON_GetArraySize(order) != rank)
		return false;
	for (size_t d = 0; d < rank; d++) {
		if (letter)
			axes[d] = *letter == 'C' ? d : rank - 1 - d;
		else if (!zf_json_to_uint(cJSON_GetArrayItem(order, (int)d), &axes[d]) ||
		         axes[d] >= rank)
			return false;
		seen |= 1U << axes[d];
	}
	return seen == (1U << rank) - 1;
}

static bool setup_transpose(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	ZfCopy *copy = codec->state = g_new0(ZfCopy, 1);
	uint64_t axes[ZF_MAX_RANK], size;
	int64_t strides[ZF_MAX_RANK] = { 0 };

	if (!parse_order(zf_json_get(settings, "order"), form->rank, axes))
		return zf_fail(error, INVALID, "the order is no permutation of the dimensions");
	zf_product(form->shape, form->rank, form->type.size, &size);
	if (!form->exact || form->size != size)
		return zf_fail(error, INVALID, "it must come before the array becomes bytes");

	*copy = (ZfCopy){ form->rank, form->type.size };
	memcpy(copy->count, form->shape, sizeof copy->count);
	zf_strides(form->rank, form->shape, form->type.size, copy->to_strides);
	for (size_t d = 0; d < form->rank; d++)
		form->shape[d] = copy->count[axes[d]];
	zf_strides(form->rank, form->shape, form->type.size, strides);
	for (size_t d = 0; d < form->rank; d++)
		copy->from_strides[axes[d]] = strides[d];
	codec->idle = memcmp(copy->to_strides, copy->from_strides, sizeof strides) == 0;
	return true;
}

static bool expand_transpose(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                             size_t *size, GError **error)
{
	zf_copy(codec->state, out, in);
	return true;
}

static bool setup_shuffle(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const cJSON *given = zf_json_get(settings, "elementsize");
	uint64_t *width = codec->state = g_new(uint64_t, 1);

	*width = 4;
	if (given && !zf_json_to_uint(given, width))
		return zf_fail(error, INVALID, "elementsize is not a size");
	if (*width == 0 && cJSON_IsString(given)) /* netcdf-c's "the size of the type" */
		*width = form->type.size;
	codec->idle = *width <= 1;
	form->type = ZF_TYPE(UINT, 1);
	return true;
}

/* Inlined where `width` is a constant, this loop is vectorised. */
static inline __attribute__((always_inline)) void
interleave(char *restrict out, const char *restrict planes, size_t count, size_t width)
{
	for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
		for (size_t plane = 0; plane < width; plane++)
			out[i * width + plane] = planes[plane * count + i];
}

static bool expand_shuffle(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                           size_t *size, GError **error)
{
	uint64_t width = *(const uint64_t *)codec->state, count = in_size / width;

	if (in_size > *size)
		return zf_fail(error, INVALID, "the data is longer than the chunk");
	if (width == 2)
		interleave(out, in, count, 2);
	else if (width == 4)
		interleave(out, in, count, 4);
	else if (width == 8)
		interleave(out, in, count, 8);
	else
		interleave(out, in, count, width);
	memcpy(out + count * width, in + count * width, in_size % width);
	*size = in_size;
	return true;
}

/* Reached only for a shard inside other codecs. One that stands alone is read by ranges. */
static bool setup_shard(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	if (!form->fill || !form->exact)
		return zf_fail(error, UNSUPPORTED,
		               "it must not follow a codec that changes values");

	ZfSharding *sharding = codec->state = zf_sharding_new(settings, form, error);

	if (!sharding)
		return false;
	zf_form_compress(form);
	form->size = zf_shard_most_bytes(sharding);
	return true;
}

static GBytes *decode_shard(const ZfCodec *codec, GBytes *in, ZfMemory *memory, GError **error)
{
	return zf_shard_decode(codec->state, &codec->decoded, in, memory, error);
}

const ZfCodecKind zf_layouts[] = {
	{ "bytes", setup_bytes, expand_bytes, .on_sections = ZF_SWAPS_BYTES },
	{ "endian", setup_bytes, expand_bytes, .on_sections = ZF_SWAPS_BYTES },
	{ "transpose", setup_transpose, expand_transpose, .on_sections = ZF_TRANSPOSES },
	{ "shuffle", setup_shuffle, expand_shuffle },
	{ "sharding_indexed", setup_shard, .decode = decode_shard,
	  .free_state = (GDestroyNotify)zf_sharding_free, .stores_strings = true },
	{ NULL },
};
