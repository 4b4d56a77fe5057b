#include "zarrfs/cli/commands.h"

#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/files.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"

static const char *const purposes[] = {
	[ZF_DATA] = "data", [ZF_MAPS] = "maps", [ZF_SERIES] = "series", [ZF_NATIVE] = "native"
};

static void add_shards(cJSON *json, const ZfArray *array)
{
	uint64_t shard[ZF_MAX_RANK];

	for (size_t d = 0; array->sharding && d < array->rank; d++)
		shard[d] = array->chunk[d] * array->sharding->grid[array->axes[d]];
	cJSON_AddItemToObject(json, "shards",
	                      array->sharding ? zf_json_new_uints(shard, array->rank)
	                                      : cJSON_CreateNull());
}

static bool add_variable(cJSON *list, const ZfSource *source, const ZfGroup *group,
                         const ZfArray *array, GError **error)
{
	const ZfRole *role = g_hash_table_lookup(source->roles, array);
	g_autofree char *name = g_strconcat(group->path, array->name, NULL);
	g_autoptr(cJSON) type = zf_type_to_v3(array->type);
	cJSON *json = cJSON_CreateObject(), *dimensions = cJSON_CreateArray();

	cJSON_AddItemToArray(list, json);
	cJSON_AddStringToObject(json, "name", name);
	cJSON_AddStringToObject(json, "type", zf_extension_name(type));
	cJSON_AddBoolToObject(json, "is_coordinate", role->is_coordinate);
	cJSON_AddItemToObject(json, "dimensions", dimensions);
	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *dimension = zf_array_dimension(array, d);

		cJSON_AddItemToArray(dimensions, cJSON_CreateString(dimension));
	}
	cJSON_AddItemToObject(json, "shape", zf_json_new_uints(array->shape, array->rank));
	cJSON_AddItemToObject(json, "bytes",
	                      zf_json_new_uint(zf_array_size(array) * array->type.size));
	add_shards(json, array);

	cJSON *chunks = cJSON_AddObjectToObject(json, "chunks");
	ZfTiling tiling;

	cJSON_AddItemToObject(chunks, "source", zf_json_new_uints(array->chunk, array->rank));
	for (ZfPurpose purpose = ZF_DATA; purpose <= ZF_NATIVE && !role->is_coordinate; purpose++) {
		if (!zf_source_tiling(source, array, purpose, &tiling, error))
			return false;
		cJSON_AddItemToObject(chunks, purposes[purpose],
		                      zf_json_new_uints(tiling.tile, array->rank));
	}
	return true;
}

static cJSON *describe(ZfTree *tree, GError **error)
{
	g_autoptr(ZfSource) source = zf_tree_source(tree);
	g_auto(GStrv) notes =
	        g_strsplit(zf_dir_table_hold(tree->dir_table, 0)->generation->notes, "\n", -1);
	g_autoptr(cJSON) json = cJSON_CreateObject();

	cJSON_AddStringToObject(json, "store", zf_store_name(tree->store));
	cJSON_AddItemToObject(json, "zarr_format",
	                      zf_json_new_int(source->dataset->catalog->format));

	cJSON *variables = cJSON_AddArrayToObject(json, "variables"),
	      *lines = cJSON_AddArrayToObject(json, "notes");

	ZF_EACH (ZfGroup, group, source->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (!add_variable(variables, source, group, array, error))
				return NULL;
	for (char **line = notes; *line && **line; line++)
		cJSON_AddItemToArray(lines, cJSON_CreateString(*line));
	return g_steal_pointer(&json);
}

static char *join(const cJSON *list, const char *separator)
{
	GString *text = g_string_new(NULL);
	const cJSON *item;

	cJSON_ArrayForEach (item, list)
		g_string_append_printf(text, "%s%s", item == list->child ? "" : separator,
		                       item->valuestring);
	return g_string_free(text, false);
}

static void print_variables(const cJSON *variables)
{
	g_autoptr(ZfTable) sizes =
	        zf_table_new("<Variable", "<Type", "<Dimensions", "<Shape", ">Size", NULL);
	g_autoptr(ZfTable) shapes = zf_table_new("<Chunks of", "<in the store", "<in shards of",
	                                         "<in data", "<in maps", "<in series", NULL);
	const cJSON *variable;

	cJSON_ArrayForEach (variable, variables) {
		const cJSON *chunks = zf_json_get(variable, "chunks");
		uint64_t bytes = 0;

		zf_json_to_uint(zf_json_get(variable, "bytes"), &bytes);
		zf_table_add(sizes, "%s", zf_json_get_string(variable, "name"));
		zf_table_add(sizes, "%s", zf_json_get_string(variable, "type"));
		zf_table_take(sizes, join(zf_json_get(variable, "dimensions"), ", "));
		zf_table_take(sizes, join(zf_json_get(variable, "shape"), " x "));
		zf_table_take(sizes, zf_format_size(bytes));
		if (cJSON_GetArraySize(zf_json_get(chunks, "data")) == 0)
			continue;
		zf_table_add(shapes, "%s", zf_json_get_string(variable, "name"));
		zf_table_take(shapes, join(zf_json_get(chunks, "source"), " x "));
		zf_table_take(shapes, zf_json_get(variable, "shards")
		                              ? join(zf_json_get(variable, "shards"), " x ")
		                              : g_strdup("-"));
		for (ZfPurpose purpose = ZF_DATA; purpose <= ZF_SERIES; purpose++)
			zf_table_take(shapes, join(zf_json_get(chunks, purposes[purpose]), " x "));
	}
	zf_table_print(sizes);
	putchar('\n');
	zf_table_print(shapes);
}

bool zf_run_info(const ZfOptions *options, GError **error)
{
	g_auto(ZfSession) session = { 0 };
	g_autoptr(cJSON) json =
	        zf_session_open(&session, options, error) ? describe(session.tree, error) : NULL;
	const cJSON *notes = zf_json_get(json, "notes"), *note;

	if (!json)
		return false;
	if (options->json) {
		zf_print_json(json);
		return true;
	}
	zf_print_line("%s, Zarr format %s", zf_json_get_string(json, "store"),
	              zf_json_get(json, "zarr_format")->valuestring);
	putchar('\n');
	print_variables(zf_json_get(json, "variables"));
	putchar('\n');
	zf_print_files("", !options->tree.no_views);
	if (notes->child)
		puts("\nNotes:");
	cJSON_ArrayForEach (note, notes)
		printf("  %s\n", note->valuestring);
	return true;
}
