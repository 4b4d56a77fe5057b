#include "zarrfs/report/writers.h"

#include "zarrfs/base/util.h"
#include "zarrfs/dataset/notes.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/report/reports.h"
#include "zarrfs/store/naming.h"

static const char *const purposes[] = {
	[ZF_DATA] = "data", [ZF_MAPS] = "maps", [ZF_SERIES] = "series", [ZF_NATIVE] = "native"
};

static bool add_variable(cJSON *list, const ZfSubset *subset, const ZfGroup *group,
                         const ZfArray *array, GError **error)
{
	const ZfRole *role = g_hash_table_lookup(subset->roles, array);
	g_autofree char *name = g_strconcat(group->path, array->name, NULL);
	g_autoptr(cJSON) type = zf_type_to_v3(array->type);
	cJSON *json = cJSON_CreateObject(), *dimensions = cJSON_CreateArray();
	const ZfSharding *sharding = zf_array_sharding(array);
	uint64_t chunk[ZF_MAX_RANK], shard[ZF_MAX_RANK];

	cJSON_AddItemToArray(list, json);
	cJSON_AddStringToObject(json, "name", name);
	cJSON_AddStringToObject(json, "type", zf_extension_name(type));
	cJSON_AddBoolToObject(json, "is_coordinate", role->is_coordinate);
	for (const char *const *key =
	             (const char *const[]){ "units", "long_name", "standard_name", NULL };
	     *key; key++)
		if (zf_array_text(array, *key))
			cJSON_AddStringToObject(json, *key, zf_array_text(array, *key));
	zf_json_set(json, "dimensions", dimensions);
	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *dimension = zf_array_dimension(array, d);

		cJSON_AddItemToArray(dimensions, cJSON_CreateString(dimension));
		chunk[d] = array->stored->chunk[array->axes[d]];
		shard[d] = sharding ? chunk[d] * sharding->grid[array->axes[d]] : 0;
	}
	zf_json_set(json, "shape", zf_json_new_uints(array->shape, array->rank));
	zf_json_set(json, "bytes", zf_json_new_uint(zf_array_size(array) * array->type.size));
	zf_json_set(json, "shards",
	            sharding ? zf_json_new_uints(shard, array->rank) : cJSON_CreateNull());

	cJSON *chunks = cJSON_AddObjectToObject(json, "chunks");
	ZfTiling tiling;

	zf_json_set(chunks, "source", zf_json_new_uints(chunk, array->rank));
	for (ZfPurpose purpose = ZF_DATA; purpose <= ZF_NATIVE && !role->is_coordinate; purpose++) {
		if (!zf_subset_tiling(subset, array, purpose, &tiling, error))
			return false;
		zf_json_set(chunks, purposes[purpose], zf_json_new_uints(tiling.tile, array->rank));
	}
	return true;
}

/* From the translated subset, which has the axes that a transform implies. */
static void add_coordinates(cJSON *list, const ZfViewDir *dir, const ZfSubset *subset,
                            const ZfValues *values)
{
	g_auto(ZfCoordinateLoader) loader = zf_coordinate_loader_begin(
	        dir->generation->coordinates, dir->generation->stored, values);
	ZfSearch search = zf_view_dir_search(dir, subset->dataset, values);

	search.coordinates = &loader;
	ZF_EACH (ZfGroup, group, subset->dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			const ZfRole *role = g_hash_table_lookup(subset->roles, array);
			g_autofree char *name = g_strconcat(group->path, array->name, NULL);
			g_autoptr(cJSON) json = cJSON_CreateObject();

			cJSON_AddStringToObject(json, "name", name);
			if (role->is_coordinate && !role->bounded)
				zf_add_range(json, array, &search);
			if (zf_json_get(json, "from"))
				cJSON_AddItemToArray(list, g_steal_pointer(&json));
		}
	}
}

static void add_stores(cJSON *json, const ZfGeneration *generation)
{
	cJSON *stores = cJSON_AddArrayToObject(json, "stores");

	ZF_EACH (ZfMatchedAddress, store, generation->sources.matched) {
		g_autofree char *name = zf_name_found(store->address);

		cJSON_AddItemToArray(stores, cJSON_CreateString(name));
	}
}

static void add_lines(cJSON *json, const char *key, const GPtrArray *lines, size_t count)
{
	cJSON *list = cJSON_AddArrayToObject(json, key);

	for (size_t i = 0; i < count; i++)
		cJSON_AddItemToArray(list, cJSON_CreateString(lines->pdata[i]));
}

cJSON *zf_describe_folder(const ZfQuestion *question, GError **error)
{
	ZfViewDir *dir = question->dir;
	const ZfValues *values = zf_engine_values(question->tree->engine, question->user);
	g_autoptr(ZfSubset) translated = zf_view_dir_subset(dir, 0, ZF_FOR_NETCDF, values, error);
	g_autoptr(ZfSubset) subset =
	        translated ? zf_view_dir_subset(dir, 0, ZF_UNTRANSLATED, values, error) : NULL;

	if (!subset)
		return NULL;

	size_t warning_count;
	g_autoptr(GPtrArray) notes = zf_list_notes(dir->generation, translated, &warning_count);
	g_autoptr(cJSON) json = cJSON_CreateObject();
	const ZfStoreState *first = dir->generation->sources.states->pdata[0];
	const ZfContainer *container = &first->container;

	cJSON_AddStringToObject(json, "store", zf_store_name(first->origin->store));
	if (container->is_scanned)
		cJSON_AddStringToObject(json, "file_format",
		                        zf_format_named(container->kind)->title);
	else
		zf_json_set(json, "zarr_format", zf_json_new_int(subset->dataset->format));
	cJSON_AddStringToObject(json, "container", container->kind);
	if (dir->generation->is_joined || dir->generation->sources.matched->len > 1)
		add_stores(json, dir->generation);
	else if (container->describe)
		container->describe(container, json);
	if (question->tree->is_mounted && question->tree->services.tiers)
		cJSON_AddTrueToObject(json, "keeps_chunks");

	cJSON *variables = cJSON_AddArrayToObject(json, "variables");

	ZF_EACH (ZfGroup, group, subset->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (!add_variable(variables, subset, group, array, error))
				return NULL;
	if (!zf_json_get(question->arguments, ZF_BRIEF))
		add_coordinates(cJSON_AddArrayToObject(json, "coordinates"), dir, translated,
		                values);
	add_lines(json, "notes", notes, notes->len);
	add_lines(json, "warnings", notes, warning_count);
	return g_steal_pointer(&json);
}
