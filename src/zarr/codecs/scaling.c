/* The v3 codecs with which values are scaled, and then stored in another type. */
#include "zarrfs/zarr/codecs/kind.h"

#include <math.h>

#include "zarrfs/zarr/fill.h"

#define MOST_MAPPED 256

typedef struct {
	ZfNumber scale, offset;
} Scaling;

typedef struct {
	ZfType stored;
	bool rounds_to_nearest;
	size_t count;
	struct {
		ZfNumber stored, decoded;
	} map[];
} Cast;

/* It is written as a fill value of that type is. */
static bool parse_scalar(const cJSON *node, ZfType type, ZfNumber *number, GError **error)
{
	g_autofree void *element = node ? zf_fill_parse(node, type, error) : NULL;

	if (element)
		*number = zf_number_load(type, element);
	return element || !node;
}

static bool check_numbers(const ZfForm *form, GError **error)
{
	return (form->exact && zf_type_is_number(form->type) && !form->type.big_endian) ||
	       zf_fail(error, UNSUPPORTED, "it must be applied to an array of numbers");
}

static bool setup_scaling(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	Scaling *scaling = codec->state = g_memdup2(&(Scaling){ .scale = 1 }, sizeof *scaling);

	if (!check_numbers(form, error) ||
	    !parse_scalar(zf_json_get(settings, "scale"), form->type, &scaling->scale, error) ||
	    !parse_scalar(zf_json_get(settings, "offset"), form->type, &scaling->offset, error))
		return false;
	form->fill = NULL;
	return scaling->scale != 0 || zf_fail(error, INVALID, "the scale is 0");
}

#define UNSCALE(Real)                                                       \
	for (size_t at = 0; at < in_size; at += sizeof(Real)) {             \
		Real value;                                                 \
		memcpy(&value, in + at, sizeof value);                      \
		value = value / (Real)scaling.scale + (Real)scaling.offset; \
		memcpy(out + at, &value, sizeof value);                     \
	}

/* Each step is in the array's own type, and an integer must come out exactly. */
static bool expand_scaling(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                           size_t *size, GError **error)
{
	const Scaling scaling = *(const Scaling *)codec->state;
	ZfType type = codec->decoded.type;
	bool is_real = type.kind == ZF_FLOAT;

	if (is_real && type.size == sizeof(float))
		UNSCALE(float)
	else if (is_real && type.size == sizeof(double))
		UNSCALE(double)
	for (size_t at = 0; at < in_size && (!is_real || type.size < sizeof(float));
	     at += type.size) {
		ZfNumber stored = zf_number_load(type, in + at), value = stored / scaling.scale;

		if (is_real && zf_number_store(type, value, out + at))
			value = zf_number_load(type, out + at);
		if ((!is_real && fmodl(stored, scaling.scale) != 0) ||
		    !zf_number_store(type, value + scaling.offset, out + at))
			return zf_fail(error, INVALID, "a value does not fit the decoded type");
	}
	return true;
}

static bool setup_cast(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const cJSON *pairs = zf_json_get(zf_json_get(settings, "scalar_map"), "decode"), *pair;
	const char *rounding = zf_json_get_string(settings, "rounding");
	Cast *cast = codec->state = g_malloc0(sizeof *cast + MOST_MAPPED * sizeof *cast->map);
	ZfType decoded = form->type;

	if (!check_numbers(form, error) ||
	    !zf_type_parse_v3(zf_json_get(settings, "data_type"), &form->type, error) ||
	    !check_numbers(form, error))
		return false;
	cast->stored = form->type;
	cast->rounds_to_nearest =
	        decoded.kind == ZF_FLOAT && (!rounding || zf_is(rounding, "nearest-even"));
	form->size = form->size / decoded.size * form->type.size;
	form->fill = NULL;
	cJSON_ArrayForEach (pair, pairs) {
		if (cast->count == MOST_MAPPED || cJSON_GetArraySize(pair) != 2)
			return zf_fail(error, UNSUPPORTED,
			               "the scalar_map is no list of up to %d pairs", MOST_MAPPED);
		if (!parse_scalar(pair->child, cast->stored, &cast->map[cast->count].stored,
		                  error) ||
		    !parse_scalar(pair->child->next, decoded, &cast->map[cast->count++].decoded,
		                  error))
			return false;
	}
	return true;
}

static ZfNumber apply_map(const Cast *cast, ZfNumber number)
{
	for (size_t i = 0; i < cast->count; i++)
		if (number == cast->map[i].stored || (isnan(number) && isnan(cast->map[i].stored)))
			return cast->map[i].decoded;
	return number;
}

static bool expand_cast(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	const Cast *cast = codec->state;
	ZfType type = codec->decoded.type;

	for (const char *end = in + in_size; in < end; in += cast->stored.size, out += type.size) {
		ZfNumber number = apply_map(cast, zf_number_load(cast->stored, in));

		if (!zf_number_store(type, number, out) ||
		    (!cast->rounds_to_nearest && !isnan(number) &&
		     zf_number_load(type, out) != number))
			return zf_fail(error, UNSUPPORTED,
			               "a value does not fit the decoded type exactly");
	}
	return true;
}

const ZfCodecKind zf_scaling_codecs[] = {
	{ "scale_offset", setup_scaling, expand_scaling },
	{ "cast_value", setup_cast, expand_cast },
	{ NULL },
};
