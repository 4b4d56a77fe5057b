/* Values in fewer bits than their type has. numcodecs and Zarr 3 each have a codec of this name. */
#include "zarrfs/zarr/codecs/kind.h"

typedef struct {
	enum { NO_COUNT, COUNT_FIRST, COUNT_LAST } padding; /* where a byte counts its bits */
	bool starts_high;                                   /* in each byte */
	uint64_t first_bit, bits;                           /* of each value */
} Packing;

static bool pack(ZfCodec *codec, const Packing *packing, ZfForm *form)
{
	codec->state = g_memdup2(packing, sizeof *packing);
	form->size = (packing->padding != NO_COUNT) +
	             zf_div_up(form->size / form->type.size * packing->bits, 8);
	form->type = ZF_TYPE(UINT, 1);
	form->fill = NULL;
	return true;
}

static bool setup_numcodecs(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	return form->type.kind == ZF_BOOL
	               ? pack(codec,
	                      &(Packing){ .padding = COUNT_FIRST, .starts_high = true, .bits = 1 },
	                      form)
	               : zf_fail(error, UNSUPPORTED, "it packs only booleans");
}

static bool read_bit_number(const cJSON *settings, const char *key, uint64_t *number)
{
	const cJSON *value = zf_json_get(settings, key);

	return !value || cJSON_IsNull(value) || zf_json_to_uint(value, number);
}

/* The specification leaves the order within a byte open. zarrs, which writes it, starts low. */
static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	if (form->format == 2 && !zf_json_get(settings, "padding_encoding"))
		return setup_numcodecs(codec, settings, form, error);

	const char *padding = zf_json_get_string(settings, "padding_encoding");
	uint64_t width = form->type.kind == ZF_BOOL ? 1 : 8 * form->type.size, last_bit = width - 1;
	Packing packing = { .padding = zf_is(padding, "first_byte")  ? COUNT_FIRST
		                       : zf_is(padding, "last_byte") ? COUNT_LAST
		                                                     : NO_COUNT };

	if ((form->type.kind != ZF_BOOL && !zf_type_is_number(form->type)) || !form->exact)
		return zf_fail(error, UNSUPPORTED,
		               "only booleans, integers and reals are supported");
	if (padding && packing.padding == NO_COUNT && !zf_is(padding, "none"))
		return zf_fail(error, UNSUPPORTED, "the padding_encoding \"%s\" is not supported",
		               padding);
	if (!read_bit_number(settings, "first_bit", &packing.first_bit) ||
	    !read_bit_number(settings, "last_bit", &last_bit) || packing.first_bit > last_bit ||
	    last_bit >= width)
		return zf_fail(error, INVALID, "first_bit and last_bit do not fit the type");
	packing.bits = last_bit - packing.first_bit + 1;
	return pack(codec, &packing, form);
}

static bool expand(const ZfCodec *codec, const char *in, size_t in_size, char *out, size_t *size,
                   GError **error)
{
	const Packing *packing = codec->state;
	ZfType type = codec->decoded.type;
	uint64_t count = *size / type.size, bytes = zf_div_up(count * packing->bits, 8), at = 0;
	uint64_t sign =
	        type.kind == ZF_INT ? UINT64_C(1) << (packing->first_bit + packing->bits - 1) : 0;

	if (in_size != bytes + (packing->padding != NO_COUNT))
		return zf_fail_corrupt(error);
	if (packing->padding != NO_COUNT &&
	    (uint8_t)in[packing->padding == COUNT_FIRST ? 0 : bytes] !=
	            8 * bytes - count * packing->bits)
		return zf_fail(error, INVALID, "the count of padding bits is wrong");
	in += packing->padding == COUNT_FIRST;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t value = 0;

		for (uint64_t bit = 0; bit < packing->bits; bit++, at++)
			value |= (uint64_t)((uint8_t)in[at / 8] >>
			                            (packing->starts_high ? 7 - at % 8 : at % 8) &
			                    1)
			         << (packing->first_bit + bit);
		value = (value ^ sign) - sign;
		memcpy(out + i * type.size, &value, type.size);
	}
	return true;
}

const ZfCodecKind zf_packbits_codecs[] = {
	{ .name = "numcodecs.packbits", .setup = setup_numcodecs, .expand = expand },
	{ .name = "packbits", .setup = setup, .expand = expand },
	{ NULL },
};
