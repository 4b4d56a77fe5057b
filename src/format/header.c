#include "zarrfs/format/header.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/zarr/fill.h"
#include "zarrfs/zarr/metadata.h"

#define TYPES "_nczarr_attr" /* where NCZarr keeps the types that JSON loses */
#define CUT (128 * ZF_KIB)   /* less would cost more in loads than it saves in bytes */
#define MOST_PIECES_HELD 32
#define LARGEST_AXIS_HELD (64 * ZF_KIB)
#define LARGEST_OTHER_HELD ZF_KIB
#define COST_OF_VALUE 160 /* in memory: as a node of JSON, and as its text */
#define COST_OF_NODE (4 * ZF_KIB)

ZfDraft zf_draft_begin(ZfImage *image, const char *kind, bool holds_values)
{
	ZfDraft draft = { .image = image,
		          .holds_values = holds_values,
		          .json = cJSON_CreateObject(),
		          .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };

	cJSON_AddStringToObject(draft.json, "kind", kind);
	cJSON_AddObjectToObject(draft.json, "metadata");
	cJSON_AddObjectToObject(draft.json, "maps");
	cJSON_AddObjectToObject(draft.json, "omitted");
	cJSON_AddArrayToObject(draft.json, "notes");
	return draft;
}

GBytes *zf_draft_finish(ZfDraft *draft)
{
	g_autoptr(cJSON) json = draft->json;
	char *text = zf_json_print(json);

	g_hash_table_destroy(draft->paths);
	return g_bytes_new_take(text, strlen(text));
}

static cJSON *member(cJSON *object, const char *key)
{
	return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* A file that was copied from Zarr may have attributes that would pass for the header's own. */
void zf_add_attribute(cJSON *attributes, const char *name, cJSON *value)
{
	if (zf_is_bookkeeping(name))
		cJSON_Delete(value);
	else
		cJSON_AddItemToObject(attributes, name, value);
}

static cJSON *types_of(cJSON *attributes)
{
	if (!attributes->child || !zf_is(attributes->child->string, TYPES)) {
		cJSON *holder = cJSON_AddObjectToObject(attributes, TYPES);

		cJSON_AddObjectToObject(holder, "types");
		cJSON_InsertItemInArray(attributes, 0,
		                        cJSON_DetachItemViaPointer(attributes, holder));
	}
	return attributes->child->child;
}

static cJSON *new_number(ZfType type, ZfNumber number)
{
	if (type.kind == ZF_FLOAT)
		return zf_json_new_double((double)number);
	return number < 0 ? zf_json_new_int((int64_t)number) : zf_json_new_uint((uint64_t)number);
}

void zf_add_numbers(cJSON *attributes, const char *name, ZfType type, ZfSlice elements)
{
	uint64_t count = elements.left / type.size;

	if (!zf_image_spend(elements.image, count + 1, COST_OF_VALUE))
		return;

	cJSON *value = count == 0 ? cJSON_CreateString("") : count > 1 ? cJSON_CreateArray() : NULL;

	for (uint64_t i = 0; i < count; i++) {
		cJSON *number = new_number(type, zf_number_load(type, elements.at + i * type.size));

		if (count == 1)
			value = number;
		else
			cJSON_AddItemToArray(value, number);
	}
	type.kind = type.kind == ZF_BOOL ? ZF_INT : type.kind;
	cJSON_AddItemToObject(types_of(attributes), name, zf_type_to_v2(type));
	zf_add_attribute(attributes, name, value);
}

cJSON *zf_slice_text(ZfSlice slice)
{
	bool fits = zf_image_spend(slice.image, 1, COST_OF_VALUE + 3 * slice.left);
	g_autofree char *text = fits && slice.at ? g_strndup(slice.at, slice.left) : NULL;

	return cJSON_CreateString(text ? text : "");
}

/* Takes the two documents. */
static void add_node(ZfDraft *draft, const char *path, const char *name, cJSON *metadata,
                     cJSON *attributes)
{
	g_autofree char *key = g_strconcat(path, name, NULL),
	                *other_key = g_strconcat(path, ".zattrs", NULL);

	cJSON_AddItemToObject(member(draft->json, "metadata"), key, metadata);
	cJSON_AddItemToObject(member(draft->json, "metadata"), other_key, attributes);
	zf_image_spend(draft->image, 1, COST_OF_NODE + 8 * strlen(path));
	if (!g_hash_table_add(draft->paths, g_strdup(path)))
		zf_image_fail(draft->image, ZF_ERROR_INVALID, "the file has the name /%s twice",
		              path);
}

void zf_draft_add_group(ZfDraft *draft, const char *path, cJSON *attributes)
{
	cJSON *metadata = cJSON_CreateObject();

	zf_json_set(metadata, "zarr_format", zf_json_new_int(2));
	add_node(draft, path, ".zgroup", metadata, attributes);
}

void zf_cut_range(ZfScannedVariable *variable, bool has_records)
{
	uint64_t room = MAX(CUT / variable->type.size, 1);

	for (size_t d = variable->rank; d-- > 0;) {
		uint64_t length = MAX(variable->shape[d], 1), pieces = zf_div_up(length, room);

		variable->chunk[d] = d == 0 && has_records ? 1 : zf_div_up(length, pieces);
		room = pieces > 1 ? 1 : room / length;
	}
	variable->is_range = true;
}

bool zf_draft_holds(const ZfDraft *draft, const ZfScannedVariable *variable, uint64_t pieces,
                    uint64_t bytes)
{
	const char *slash = strrchr(variable->label, '/');
	bool is_axis = variable->rank == 1 &&
	               zf_is(variable->dimensions[0], slash ? slash + 1 : variable->label);

	return draft->holds_values && bytes > 0 && pieces <= MOST_PIECES_HELD &&
	       bytes <= (is_axis ? LARGEST_AXIS_HELD : LARGEST_OTHER_HELD);
}

void zf_find_netcdf_fill(ZfType type, const cJSON *attributes, void *element)
{
	ZfNumber stated;

	type.big_endian = false;
	if (!zf_number_from_json(zf_json_get(attributes, "_FillValue"), &stated) ||
	    !zf_number_store(type, stated, element))
		zf_number_store(type, zf_default_fill(type), element);
}

cJSON *zf_describe_variable(const ZfScannedVariable *variable)
{
	cJSON *metadata = cJSON_CreateObject(), *type = zf_type_to_v2(variable->type);

	if (variable->type.big_endian && *type->valuestring == '<')
		*type->valuestring = '>';
	zf_json_set(metadata, ZF_IS_OF_FILE, cJSON_CreateTrue());
	zf_json_set(metadata, "dtype", type);
	zf_json_set(metadata, "shape", zf_json_new_uints(variable->shape, variable->rank));
	zf_json_set(metadata, "chunks", zf_json_new_uints(variable->chunk, variable->rank));
	zf_json_set(metadata, "filters", cJSON_Duplicate(variable->filters, true));
	zf_json_set(metadata, "is_range", variable->is_range ? cJSON_CreateTrue() : NULL);
	return metadata;
}

/* Only _FillValue makes it a mark, which is what a fill_value is to the readers of Zarr v2. */
static void add_fill(cJSON *metadata, const ZfScannedVariable *variable, const cJSON *attributes)
{
	ZfType type = { variable->type.kind, variable->type.size };
	ZfNumber mark, fill = zf_type_is_number(type) ? zf_number_load(type, variable->fill) : 0;
	bool is_mark = zf_type_is_number(type) &&
	               zf_number_from_json(zf_json_get(attributes, "_FillValue"), &mark) &&
	               ((double)mark == (double)fill || (isnan(mark) && isnan(fill))) &&
	               (type.kind == ZF_FLOAT || mark == fill);

	zf_json_set(metadata, is_mark ? "fill_value" : ZF_UNSTATED_FILL,
	            zf_fill_to_json(variable->fill, type));
}

static bool compresses(const cJSON *filters)
{
	static const char *const others[] = { "shuffle",         "fletcher32",      "vlen-utf8",
		                              "tiff_interleave", "tiff_last_strip", NULL };
	const cJSON *filter;

	cJSON_ArrayForEach (filter, filters)
		if (!g_strv_contains(others, zf_json_get_string(filter, "id")))
			return true;
	return false;
}

void zf_draft_add_variable(ZfDraft *draft, const ZfScannedVariable *variable, cJSON *attributes,
                           cJSON *map)
{
	g_autofree char *path = g_strconcat(variable->label, "/", NULL);
	cJSON *metadata = zf_describe_variable(variable);
	cJSON *names = cJSON_AddArrayToObject(attributes, "_ARRAY_DIMENSIONS");

	for (size_t d = 0; d < variable->rank; d++)
		if (zf_image_spend(draft->image, 3, strlen(variable->dimensions[d])))
			cJSON_AddItemToArray(names, cJSON_CreateString(variable->dimensions[d]));
	if (variable->fill)
		add_fill(metadata, variable, attributes);
	add_node(draft, path, ".zarray", metadata, attributes);
	cJSON_AddItemToObject(member(draft->json, "maps"), path, map);
	if (compresses(variable->filters))
		zf_json_set(draft->json, "is_compressed", cJSON_CreateTrue());
}

void zf_draft_omit(ZfDraft *draft, const char *label, const char *cause)
{
	if (zf_image_spend(draft->image, 1, COST_OF_NODE + 8 * strlen(label)))
		cJSON_AddStringToObject(member(draft->json, "omitted"), label, cause);
}

void zf_draft_note(ZfDraft *draft, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (zf_image_spend(draft->image, 1, COST_OF_VALUE + 3 * strlen(line)))
		cJSON_AddItemToArray(member(draft->json, "notes"), cJSON_CreateString(line));
}

void zf_draft_warn(ZfDraft *draft, const char *line)
{
	zf_json_set(draft->json, "warning", cJSON_CreateString(line));
}
