/* Codecs that change values. Each does its arithmetic in the precision that NumPy would. */
#include "zarrfs/zarr/codecs/kind.h"

typedef struct {
	ZfType decoded, stored;
	ZfNumber scale, offset;
} Filter;

/* The settings that name the two types. */
typedef struct {
	const char *decoded, *stored;
} TypeKeys;

static const TypeKeys usual_keys = { "dtype", "astype" };
static const TypeKeys astype_keys = { "decode_dtype", "encode_dtype" };

static bool read_type(const cJSON *settings, const char *key, const ZfForm *form, ZfType *type,
                      GError **error)
{
	const char *name = zf_json_get_string(settings, key);

	if (name && !zf_type_parse(name, type, error))
		return false;
	type->big_endian &= form->format == 2; /* v3 leaves byte order to the "bytes" codec */
	return zf_type_is_number(*type) || zf_type_is_time(*type) || type->kind == ZF_BOOL ||
	       zf_fail(error, UNSUPPORTED, "%s is not a numeric type", key);
}

static bool setup_types(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const TypeKeys *keys = codec->kind->variant;
	Filter *filter = codec->state = g_new0(Filter, 1);

	filter->decoded = form->type;
	if (!read_type(settings, keys->decoded, form, &filter->decoded, error))
		return false;
	filter->stored = filter->decoded;
	if (!read_type(settings, keys->stored, form, &filter->stored, error))
		return false;
	if (!form->exact || form->size % filter->decoded.size)
		return zf_fail(error, UNSUPPORTED,
		               "it must come before any compressor, on whole elements");
	form->size = form->size / filter->decoded.size * filter->stored.size;
	form->type = filter->stored;
	form->fill = NULL;
	return true;
}

static bool out_of_range(GError **error)
{
	return zf_fail(error, INVALID, "a value does not fit the decoded type");
}

static double rounded(ZfType type, ZfNumber number)
{
	uint64_t element;

	zf_number_store(type, number, &element);
	return (double)zf_number_load(type, &element);
}

/* Keeps the low bits, as casts between NumPy's integers do. */
static void store_wrapped(ZfType type, uint64_t bits, char *element)
{
	memcpy(element, &bits, type.size);
	if (type.big_endian)
		zf_swap_words(element, element, type.size, type.size);
}

static uint64_t load_wrapped(ZfType type, const char *element)
{
	ZfNumber number = zf_number_load(type, element);

	return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

static bool expand_cast(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	const Filter *filter = codec->state;
	bool wraps = zf_type_is_integer(filter->stored) && zf_type_is_integer(filter->decoded);

	for (const char *end = in + in_size; in < end; in += filter->stored.size) {
		if (wraps)
			store_wrapped(filter->decoded, load_wrapped(filter->stored, in), out);
		else if (!zf_number_store(filter->decoded, zf_number_load(filter->stored, in), out))
			return out_of_range(error);
		out += filter->decoded.size;
	}
	return true;
}

static bool setup_cast(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	if (!setup_types(codec, settings, form, error))
		return false;

	const Filter *filter = codec->state;

	codec->idle = zf_type_equal(filter->decoded, filter->stored);
	return true;
}

static bool expand_delta(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	const Filter *filter = codec->state;
	bool wraps = filter->stored.kind != ZF_FLOAT && filter->decoded.kind != ZF_FLOAT;
	uint64_t integer_sum = 0;
	double sum = -0.0;

	for (const char *end = in + in_size; in < end; in += filter->stored.size) {
		if (wraps) {
			integer_sum += load_wrapped(filter->stored, in);
			store_wrapped(filter->decoded, integer_sum, out);
		} else {
			sum += (double)zf_number_load(filter->stored, in);
			if (!zf_number_store(filter->decoded, sum, out))
				return out_of_range(error);
			sum = (double)zf_number_load(filter->decoded, out);
		}
		out += filter->decoded.size;
	}
	return true;
}

static bool setup_scale(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	if (!setup_types(codec, settings, form, error))
		return false;

	Filter *filter = codec->state;

	return (zf_number_from_json(zf_json_get(settings, "scale"), &filter->scale) &&
	        zf_number_from_json(zf_json_get(settings, "offset"), &filter->offset)) ||
	       zf_fail(error, INVALID, "scale and offset must be numbers");
}

static bool expand_scale(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                         size_t *size, GError **error)
{
	const Filter *filter = codec->state;
	ZfType working = filter->stored.kind == ZF_FLOAT ? filter->stored : ZF_TYPE(FLOAT, 8);
	double scale = rounded(working, filter->scale), offset = rounded(working, filter->offset);

	for (const char *end = in + in_size; in < end; in += filter->stored.size) {
		double value = (double)zf_number_load(filter->stored, in) / scale;

		value = working.size == 8 ? value + offset
		                          : rounded(working, rounded(working, value) + offset);
		if (!zf_number_store(filter->decoded, value, out))
			return out_of_range(error);
		out += filter->decoded.size;
	}
	return true;
}

/* Rounding was lossy when it was written, and leaves nothing to undo. */
static bool setup_bitround(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	codec->idle = true;
	return true;
}

const ZfCodecKind zf_filters[] = {
	{ "astype", setup_cast, expand_cast, .variant = &astype_keys },
	{ "quantize", setup_cast, expand_cast, .variant = &usual_keys },
	{ "delta", setup_types, expand_delta, .variant = &usual_keys },
	{ "fixedscaleoffset", setup_scale, expand_scale, .variant = &usual_keys },
	{ "bitround", setup_bitround },
	{ NULL },
};
