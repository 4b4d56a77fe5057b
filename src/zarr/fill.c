#include "zarrfs/zarr/fill.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static bool parse_number(const cJSON *value, ZfType type, void *element)
{
	const char *text = cJSON_GetStringValue(value);
	ZfNumber number = ZF_NOT_A_TIME;
	guint64 bits;

	if (text && g_str_has_prefix(text, "0x")) {
		if (!g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX >> (64 - 8 * type.size),
		                                &bits, NULL))
			return false;
		memcpy(element, &bits, type.size);
		return true;
	}
	if (!(zf_type_is_time(type) && zf_is(text, "NaT")) && !zf_number_from_json(value, &number))
		return false;
	return (type.kind == ZF_FLOAT || zf_number_fits(type, number)) &&
	       zf_number_store(type, number, element);
}

static bool parse_complex(const cJSON *value, ZfType type, char *element)
{
	ZfType part = ZF_TYPE(FLOAT, type.size / 2);

	if (!cJSON_IsArray(value))
		return parse_number(value, part, element);
	return cJSON_GetArraySize(value) == 2 && parse_number(value->child, part, element) &&
	       parse_number(value->child->next, part, element + part.size);
}

static bool parse_bytes(const char *text, ZfType type, char *element)
{
	gsize size;
	g_autofree guchar *bytes = g_base64_decode(text, &size);

	memcpy(element, bytes, MIN(size, type.size));
	return size <= type.size;
}

static bool parse_unicode(const char *text, ZfType type, char *element)
{
	glong length;
	g_autofree gunichar *characters = g_utf8_to_ucs4(text, -1, NULL, &length, NULL);

	if (characters)
		memcpy(element, characters, MIN(length * sizeof *characters, type.size));
	return characters != NULL;
}

static bool parse_element(const cJSON *value, ZfType type, char *element)
{
	const char *text = cJSON_GetStringValue(value);

	if (type.kind == ZF_COMPLEX)
		return parse_complex(value, type, element);
	if (type.kind == ZF_BYTES || type.kind == ZF_UNICODE) /* old writers put 0 for "empty" */
		return text ? (type.kind == ZF_BYTES ? parse_bytes : parse_unicode)(text, type,
		                                                                    element)
		            : zf_json_is_number(value);
	return parse_number(value, type, element);
}

void *zf_fill_parse(const cJSON *value, ZfType type, GError **error)
{
	if (cJSON_IsArray(value) && cJSON_GetArraySize(value) == 1)
		value = value->child; /* netcdf-c 4.8.0 */
	if (type.kind == ZF_STRING && value && value->valuestring)
		return zf_texts_new((const char *const *)&value->valuestring, 1);
	if (type.kind == ZF_STRING || !value)
		return zf_type_default_fill(type);

	g_autofree char *element = g_malloc0(type.size);

	if (parse_element(value, type, element))
		return g_steal_pointer(&element);

	g_autofree char *text = zf_json_print(value);

	return zf_fail_null(error, INVALID, "fill_value %.40s does not suit the data type", text);
}

static cJSON *number_to_json(const void *element, ZfType type)
{
	ZfNumber number = zf_number_load(type, element);

	if (type.kind == ZF_BOOL)
		return cJSON_CreateBool(number != 0);
	if (type.kind != ZF_FLOAT)
		return number < 0 ? zf_json_new_int((int64_t)number)
		                  : zf_json_new_uint((uint64_t)number);
	if (isfinite(number))
		return zf_json_new_double((double)number);
	return cJSON_CreateString(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static cJSON *take_string(char *text)
{
	cJSON *node = cJSON_CreateString(text ? text : "");

	g_free(text);
	return node;
}

cJSON *zf_fill_to_json(const void *element, ZfType type)
{
	const char *bytes = element;
	size_t size = type.size;
	cJSON *pair;

	switch (type.kind) {
	case ZF_STRING:
		return cJSON_CreateString(zf_text_bytes(*(const ZfText *)element));
	case ZF_UNICODE:
		return take_string(g_ucs4_to_utf8(element, type.size / 4, NULL, NULL, NULL));
	case ZF_BYTES:
		while (size > 0 && !bytes[size - 1])
			size--;
		return take_string(g_base64_encode(element, size));
	case ZF_COMPLEX:
		pair = cJSON_CreateArray();
		for (size_t at = 0; at < size; at += size / 2)
			cJSON_AddItemToArray(pair,
			                     number_to_json(bytes + at, ZF_TYPE(FLOAT, size / 2)));
		return pair;
	default:
		return number_to_json(element, type);
	}
}

bool zf_fill_from_base64(const cJSON *value, ZfNumber *number)
{
	const char *text = cJSON_GetStringValue(value);
	gsize size = 0;
	g_autofree guchar *bytes =
	        text && g_str_has_suffix(text, "=") ? g_base64_decode(text, &size) : NULL;

	if (size != sizeof(double))
		return false;
	*number = zf_number_load(ZF_TYPE(FLOAT, 8), bytes);
	return true;
}

cJSON *zf_fill_to_base64(ZfNumber number)
{
	double real = (double)number;

	return take_string(g_base64_encode((const guchar *)&real, sizeof real));
}
