#include "zarrfs/zarr/data_type.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MAX_STRING_SIZE ZF_MIB

static const struct {
	const char *name;
	ZfKind kind;
	uint32_t size;
} named_types[] = {
	{ "bool", ZF_BOOL, 1 },
	{ "int8", ZF_INT, 1 },
	{ "int16", ZF_INT, 2 },
	{ "int32", ZF_INT, 4 },
	{ "int64", ZF_INT, 8 },
	{ "uint8", ZF_UINT, 1 },
	{ "uint16", ZF_UINT, 2 },
	{ "uint32", ZF_UINT, 4 },
	{ "uint64", ZF_UINT, 8 },
	{ "float16", ZF_FLOAT, 2 },
	{ "float32", ZF_FLOAT, 4 },
	{ "float64", ZF_FLOAT, 8 },
	{ "complex64", ZF_COMPLEX, 8 },
	{ "complex128", ZF_COMPLEX, 16 },
	{ "numpy.datetime64", ZF_DATETIME, 8 },
	{ "numpy.timedelta64", ZF_TIMEDELTA, 8 },
	{ "string", ZF_STRING, sizeof(ZfText) },
	{ "null_terminated_bytes", ZF_BYTES, 0 }, /* 0: the size is given beside the name */
	{ "fixed_length_utf32", ZF_UNICODE, 0 },
};

static const char *name_of(ZfKind kind, uint64_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(named_types); i++)
		if (named_types[i].kind == kind &&
		    (named_types[i].size ? size == named_types[i].size
		                         : size > 0 && size <= MAX_STRING_SIZE))
			return named_types[i].name;
	return NULL;
}

static bool find_name(const char *name, ZfType *type)
{
	for (size_t i = 0; i < G_N_ELEMENTS(named_types); i++) {
		if (zf_is(name, named_types[i].name)) {
			*type = (ZfType){ named_types[i].kind, named_types[i].size };
			return true;
		}
	}
	return false;
}

static bool set_time_unit(ZfType *type, const char *unit, uint64_t multiplier)
{
	static const char *const units[] = { "Y",  "M",  "W",  "D",  "h",  "m",  "s",
		                             "ms", "us", "ns", "ps", "fs", "as", NULL };

	if (zf_is(unit, "μs"))
		unit = "us";
	if (!unit || !g_strv_contains(units, unit) || multiplier == 0 || multiplier > INT32_MAX)
		return false;
	g_strlcpy(type->unit, unit, sizeof type->unit);
	type->multiplier = multiplier;
	return true;
}

/* "[10ms]" */
static bool parse_time_suffix(const char *text, ZfType *type)
{
	if (*text != '[' || !g_str_has_suffix(text, "]"))
		return false;

	g_autofree char *inside = g_strndup(text + 1, strlen(text) - 2);
	char *unit = inside;
	uint64_t multiplier = g_ascii_isdigit(*inside) ? g_ascii_strtoull(inside, &unit, 10) : 1;

	return set_time_unit(type, unit, multiplier);
}

static bool parse_numpy(const char *text, ZfType *type)
{
	*type = (ZfType){ .big_endian = *text == '>' };
	text += strspn(text, "<>|=");
	if (zf_is(text, "O"))
		return find_name("string", type);
	if (!*text || !g_ascii_isdigit(text[1]))
		return false;

	char *rest;
	uint64_t count = g_ascii_strtoull(text + 1, &rest, 10);

	type->kind = (ZfKind)*text;
	type->size = MIN(count, MAX_STRING_SIZE + 1) * (type->kind == ZF_UNICODE ? 4 : 1);
	return name_of(type->kind, type->size) &&
	       (zf_type_is_time(*type) ? parse_time_suffix(rest, type) : !*rest);
}

bool zf_type_parse(const char *text, ZfType *type, GError **error)
{
	if (!text)
		return zf_fail(error, UNSUPPORTED, "the data type is structured, or missing");
	return (find_name(text, type) && type->size && !zf_type_is_time(*type)) ||
	       parse_numpy(text, type) ||
	       zf_fail(error, UNSUPPORTED, "data type \"%s\" is not supported", text);
}

static bool configure(const cJSON *settings, ZfType *type)
{
	const cJSON *scale = zf_json_get(settings, "scale_factor");
	uint64_t number = 1;

	if (zf_type_is_time(*type))
		return (!scale || zf_json_to_uint(scale, &number)) &&
		       set_time_unit(type, zf_json_get_string(settings, "unit"), number);
	if (type->size)
		return true;
	if (!zf_json_to_uint(zf_json_get(settings, "length_bytes"), &number) ||
	    !name_of(type->kind, number))
		return false;
	type->size = number;
	return number % zf_type_word_size(*type) == 0;
}

const char *zf_extension_name(const cJSON *extension)
{
	return cJSON_IsString(extension) ? extension->valuestring
	                                 : zf_json_get_string(extension, "name");
}

bool zf_type_parse_v3(const cJSON *data_type, ZfType *type, GError **error)
{
	const char *name = zf_extension_name(data_type);

	if (!find_name(name, type))
		return zf_type_parse(name, type, error);
	return configure(zf_json_get(data_type, "configuration"), type) ||
	       zf_fail(error, UNSUPPORTED, "data type \"%s\" has no usable configuration", name);
}

cJSON *zf_type_to_v2(ZfType type)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%c%c", zf_type_word_size(type) > 1 ? '<' : '|', type.kind);
	if (type.kind != ZF_STRING)
		g_string_append_printf(text, "%u", type.size / (type.kind == ZF_UNICODE ? 4 : 1));
	if (type.multiplier > 1)
		g_string_append_printf(text, "[%u%s]", type.multiplier, type.unit);
	else if (type.multiplier)
		g_string_append_printf(text, "[%s]", type.unit);
	return cJSON_CreateString(text->str);
}

cJSON *zf_type_to_v3(ZfType type)
{
	const char *name = name_of(type.kind, type.size);

	if (!zf_type_is_time(type) && type.kind != ZF_BYTES && type.kind != ZF_UNICODE)
		return cJSON_CreateString(name);

	cJSON *node = cJSON_CreateObject();

	cJSON_AddStringToObject(node, "name", name);

	cJSON *settings = cJSON_AddObjectToObject(node, "configuration");

	if (zf_type_is_time(type)) {
		cJSON_AddStringToObject(settings, "unit", type.unit);
		cJSON_AddItemToObject(settings, "scale_factor", zf_json_new_uint(type.multiplier));
	} else {
		cJSON_AddItemToObject(settings, "length_bytes", zf_json_new_uint(type.size));
	}
	return node;
}
