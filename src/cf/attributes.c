#include "zarrfs/cf/attributes.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/names.h"
#include "zarrfs/zarr/fill.h"
#include "zarrfs/zarr/metadata.h"

/* What one HDF5 heap block holds, less room for the attributes that netCDF itself needs. */
#define MAX_ATTRIBUTES 20000
#define MAX_ATTRIBUTE_BYTES (15 * ZF_MIB)
#define ATTRIBUTE_OVERHEAD 320

/* Values cannot be read rightly without these, so they have that room too if they are short. */
#define LONGEST_TELLING ZF_KIB
static const char *const telling[] = {
	"units",       "calendar",  "scale_factor", "add_offset", "_FillValue", "missing_value",
	"valid_range", "valid_min", "valid_max",    "_Unsigned",  NULL,
};

/* libnetcdf keeps these for itself. The first few can be a user's own, and get another name. */
static const char *const clashing[] = { "NAME", "CLASS", "DIMENSION_LABELS", NULL };
static const char *const reserved[] = {
	"_NCProperties",
	"_Netcdf4Dimid",
	"_Netcdf4Coordinates",
	"DIMENSION_LIST",
	"REFERENCE_LIST",
	"_Format",
	"_SuperblockVersion",
	"_IsNetcdf4",
	"_nc3_strict",
	"_Codecs",
	NULL,
};

void zf_note(const ZfNotes *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	zf_add_printf(notes->lines, "%s: %s", notes->subject, text);
}

bool zf_is_bookkeeping(const char *name)
{
	return zf_is(name, "_ARRAY_DIMENSIONS") || g_ascii_strncasecmp(name, "_nczarr_", 8) == 0;
}

static void free_attribute(void *data)
{
	ZfAttribute *attribute = data;

	g_free(attribute->name);
	g_free(attribute->values);
	g_free(attribute);
}

static void hold_text(ZfAttribute *attribute, char *text)
{
	g_free(attribute->values);
	attribute->type = ZF_CHAR;
	attribute->count = strlen(text);
	attribute->values = text;
}

static void hold_numbers(ZfAttribute *attribute, ZfType type, const ZfNumber *numbers, size_t count)
{
	char *values = g_malloc0(count * type.size);

	for (size_t i = 0; i < count; i++)
		zf_number_store(type, numbers[i], values + i * type.size);
	g_free(attribute->values);
	attribute->type = type;
	attribute->count = count;
	attribute->values = values;
}

GArray *zf_json_numbers(const cJSON *json)
{
	g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(ZfNumber));
	bool is_list = cJSON_IsArray(json);

	for (const cJSON *item = is_list ? json->child : json; item;
	     item = is_list ? item->next : NULL) {
		ZfNumber number;

		if (!zf_number_from_json(item, &number))
			return NULL;
		g_array_append_val(numbers, number);
	}
	return numbers->len > 0 ? g_steal_pointer(&numbers) : NULL;
}

/* As Python and GDAL print a list: "[ 2 10]", "(0., 1.e+30)", "{2,10}". */
static GArray *numbers_in_text(const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, "[](){}, \t\n", -1);
	g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(ZfNumber));

	for (char **word = words, *end; *word; word++) {
		ZfNumber number = g_ascii_strtod(*word, &end);

		if (*end)
			return NULL;
		if (**word)
			g_array_append_val(numbers, number);
	}
	return numbers->len > 0 ? g_steal_pointer(&numbers) : NULL;
}

GArray *zf_numbers_meant(const cJSON *json)
{
	GArray *numbers = zf_json_numbers(json);
	ZfNumber number;

	if (numbers || !cJSON_IsString(json))
		return numbers;
	if (zf_fill_from_base64(json, &number))
		return g_array_append_val(g_array_new(false, false, sizeof number), number);
	return numbers_in_text(json->valuestring);
}

enum { BOOLEANS = 1, STRINGS = 2, INTEGERS = 4, REALS = 8, OTHERS = 16 };

/* Those of a value, or of the items of a list. */
static unsigned kinds_in(const cJSON *json)
{
	bool is_list = cJSON_IsArray(json);
	unsigned kinds = 0;

	for (json = is_list ? json->child : json; json; json = is_list ? json->next : NULL)
		kinds |= zf_json_is_number(json) ? (zf_json_is_integer(json) ? INTEGERS : REALS)
		         : cJSON_IsBool(json)    ? BOOLEANS
		         : cJSON_IsString(json)  ? STRINGS
		                                 : OTHERS;
	return kinds;
}

static bool all_fit(const GArray *numbers, ZfType type)
{
	for (size_t i = 0; i < numbers->len; i++)
		if (!zf_number_fits(type, g_array_index(numbers, ZfNumber, i)))
			return false;
	return true;
}

static bool choose_type(const cJSON *json, const GArray *numbers, const char *stated, ZfType *type)
{
	const ZfType integers[] = { ZF_TYPE(INT, 4), ZF_TYPE(INT, 8), ZF_TYPE(UINT, 8) };

	if (stated && zf_type_parse(stated, type, NULL) && zf_type_is_number(*type)) {
		*type = (ZfType){ type->kind,
			          type->kind == ZF_FLOAT ? MAX(type->size, 4) : type->size };
		if (type->kind == ZF_FLOAT || all_fit(numbers, *type))
			return true;
	}
	*type = ZF_TYPE(INT, 1);
	if (kinds_in(json) == BOOLEANS)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(integers) && kinds_in(json) == INTEGERS; i++)
		if (all_fit(numbers, *type = integers[i]))
			return true;
	*type = ZF_TYPE(FLOAT, 8);
	return (kinds_in(json) & ~INTEGERS) == REALS && all_fit(numbers, *type);
}

static ZfAttribute *convert(const cJSON *json, const char *stated_type, const ZfNotes *notes)
{
	ZfAttribute *attribute = g_new(ZfAttribute, 1);
	g_autoptr(GArray) numbers = zf_json_numbers(json);
	ZfType type;

	*attribute = (ZfAttribute){ .json = json };
	if (numbers && choose_type(json, numbers, stated_type, &type)) {
		hold_numbers(attribute, type, (ZfNumber *)numbers->data, numbers->len);
	} else if (cJSON_IsString(json)) {
		hold_text(attribute, g_strdup(json->valuestring));
	} else if (kinds_in(json) == STRINGS) {
		attribute->type = ZF_TYPE(STRING, 16);
		attribute->count = cJSON_GetArraySize(json);
	} else {
		hold_text(attribute, zf_json_print(json));
		zf_note(notes, "attribute \"%s\" has no netCDF type, and is shown as JSON text",
		        json->string);
	}
	return attribute;
}

/* An object by its keys, in linear time. Of two members with one key the later counts. */
static GHashTable *index_members(const cJSON *object)
{
	GHashTable *members = g_hash_table_new(g_str_hash, g_str_equal);

	for (cJSON *member = cJSON_IsObject(object) ? object->child : NULL; member;
	     member = member->next)
		g_hash_table_insert(members, member->string, member);
	return members;
}

static char *choose_name(ZfNames *names, const char *name, const ZfNotes *notes)
{
	g_autofree char *wish = g_strconcat(name, "_", NULL);
	const char *chosen = g_strv_contains(clashing, name) ? zf_names_invent(names, wish)
	                                                     : zf_names_get(names, name);

	if (!zf_is(chosen, name))
		zf_note(notes, "attribute \"%s\" is called \"%s\" in netCDF", name, chosen);
	return g_strdup(chosen);
}

GPtrArray *zf_attributes_new(const ZfNode *node, const ZfNotes *notes)
{
	GPtrArray *attributes = g_ptr_array_new_with_free_func(free_attribute);
	g_autoptr(GHashTable) members = index_members(node->attributes);
	g_autoptr(GHashTable) types =
	        index_members(zf_json_get(zf_node_annotation(node, "_nczarr_attr"), "types"));
	g_autoptr(ZfNames) names = zf_names_new();
	uint64_t bytes = 0;
	const cJSON *json;

	for (const char *const *name = reserved; *name; name++)
		zf_names_reserve(names, *name);
	cJSON_ArrayForEach (json, node->attributes)
		zf_names_reserve(names, json->string);
	cJSON_ArrayForEach (json, node->attributes) {
		if (zf_is_bookkeeping(json->string) || g_strv_contains(reserved, json->string) ||
		    g_hash_table_lookup(members, json->string) != json)
			continue;

		ZfAttribute *attribute = convert(
		        json, cJSON_GetStringValue(g_hash_table_lookup(types, json->string)),
		        notes);
		uint64_t size = ATTRIBUTE_OVERHEAD + attribute->count * attribute->type.size;

		if ((attributes->len >= MAX_ATTRIBUTES || bytes + size > MAX_ATTRIBUTE_BYTES) &&
		    !(size <= LONGEST_TELLING && g_strv_contains(telling, json->string))) {
			zf_note(notes,
			        "attribute \"%s\" is left out of netCDF: past the limit of %d or 15 MiB",
			        json->string, MAX_ATTRIBUTES);
			free_attribute(attribute);
			continue;
		}
		bytes += size;
		if (zf_json_is_repaired(json))
			zf_note(notes, "attribute \"%s\" was not Unicode, and is read as UTF-8",
			        json->string);
		attribute->name = choose_name(names, json->string, notes);
		g_ptr_array_add(attributes, attribute);
	}
	return attributes;
}

ZfAttribute *zf_attributes_find(GPtrArray *attributes, const char *name)
{
	ZF_EACH (ZfAttribute, attribute, attributes)
		if (zf_is(attribute->name, name))
			return attribute;
	return NULL;
}

void zf_attributes_remove(GPtrArray *attributes, const char *name)
{
	g_ptr_array_remove(attributes, zf_attributes_find(attributes, name));
}

static ZfAttribute *find_or_add(GPtrArray *attributes, const char *name)
{
	ZfAttribute *attribute = zf_attributes_find(attributes, name);

	if (!attribute) {
		attribute = g_new0(ZfAttribute, 1);
		attribute->name = g_strdup(name);
		g_ptr_array_add(attributes, attribute);
	}
	return attribute;
}

void zf_attributes_set_text(GPtrArray *attributes, const char *name, const char *text)
{
	hold_text(find_or_add(attributes, name), g_strdup(text));
}

ZfAttribute *zf_attributes_set_numbers(GPtrArray *attributes, const char *name, ZfType type,
                                       const ZfNumber *numbers, size_t count)
{
	ZfAttribute *attribute = find_or_add(attributes, name);

	hold_numbers(attribute, type, numbers, count);
	return attribute;
}

const char *zf_attributes_text(GPtrArray *attributes, const char *name)
{
	const ZfAttribute *attribute = zf_attributes_find(attributes, name);

	return attribute && attribute->type.kind == ZF_BYTES ? attribute->values : NULL;
}

ZfNumber zf_attribute_number(const ZfAttribute *attribute, size_t index)
{
	return zf_number_load(attribute->type,
	                      (char *)attribute->values + index * attribute->type.size);
}
