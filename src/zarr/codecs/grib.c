/* Chunks that are GRIB messages, as Kerchunk's sets have them. */
#include "zarrfs/zarr/codecs/grib.h"

#include "zarrfs/zarr/codecs/kind.h"

#define MOST_BESIDE_VALUES (16 * ZF_MIB)

static bool expand(const ZfCodec *codec, const char *in, size_t in_size, char *out, size_t *size,
                   GError **error)
{
	ZfGribRequest request = *(const ZfGribRequest *)codec->state;

	request.message_size = in_size;
	return zf_grib_ask(&request, in, &(ZfGribReply){ 0 }, out, error);
}

static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const char *variable = zf_json_get_string(settings, "var");
	ZfGribRequest request = {
		.count = form->size / form->type.size,
		.element_size = form->type.size,
		.question = zf_is(variable, "latitude")    ? ZF_GRIB_LATITUDES
		            : zf_is(variable, "longitude") ? ZF_GRIB_LONGITUDES
		                                           : ZF_GRIB_VALUES,
		.puts_north_first = cJSON_IsTrue(zf_json_get(settings, "north_up")),
		.starts_at_date_line =
		        cJSON_IsTrue(zf_json_get(settings, "adjust_longitude_range")),
	};

	if (!form->exact || form->type.kind != ZF_FLOAT || form->type.size < sizeof(float) ||
	    form->type.big_endian)
		return zf_fail(error, UNSUPPORTED, "it is supported for float32 and float64");
	if (!zf_grib_check_installed(error))
		return false;
	g_strlcpy(request.variable, variable ? variable : "", sizeof request.variable);
	codec->state = g_memdup2(&request, sizeof request);
	zf_form_compress(form);
	form->size = request.question == ZF_GRIB_VALUES ? 2 * form->size + MOST_BESIDE_VALUES
	                                                : ZF_MAX_CHUNK_BYTES;
	return true;
}

const ZfCodecKind zf_grib_codecs[] = {
	{ "grib", setup, expand },
	{ "gribberish", setup, expand },
	{ NULL },
};
