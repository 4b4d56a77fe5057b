#include "zarrfs/format/chunk_map.h"

#include "zarrfs/base/util.h"
#include "zarrfs/zarr/metadata.h"

/* A last place that is of no chunk keeps a list from being empty, which no cache would keep. */
GBytes *zf_chunk_list_new(GArray *places)
{
	guint count = places->len;

	if (zf_sort_distinct(places, zf_compare_uint64s)->len < count) {
		g_array_unref(places);
		return NULL;
	}
	g_array_append_vals(places, &(ZfChunkPlace){ .chunk = UINT64_MAX }, 1);
	return g_bytes_new_take(g_array_free(places, false), (count + 1) * sizeof(ZfChunkPlace));
}

cJSON *zf_map_of_range(uint64_t offset, uint64_t record_size)
{
	cJSON *map = cJSON_CreateObject();

	zf_json_set(map, "offset", zf_json_new_uint(offset));
	zf_json_set(map, "record_size", zf_json_new_uint(record_size));
	return map;
}

static void add_bytes(cJSON *map, const char *key, GBytes *bytes)
{
	g_autofree char *text =
	        g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	cJSON_AddStringToObject(map, key, text);
}

cJSON *zf_map_of_list(GBytes *list, GBytes *contents)
{
	cJSON *map = cJSON_CreateObject();

	add_bytes(map, "list", list);
	if (contents)
		add_bytes(map, "contents", contents);
	return map;
}

cJSON *zf_map_of_contents(const void *contents, size_t size)
{
	g_autoptr(GBytes) list = g_bytes_new(&(ZfChunkPlace){ .size = size }, sizeof(ZfChunkPlace)),
	                  bytes = g_bytes_new_static(contents, size);

	return zf_map_of_list(list, bytes);
}

cJSON *zf_map_of_index(const cJSON *index)
{
	cJSON *map = cJSON_CreateObject();
	g_autofree char *text = zf_json_print(index);

	cJSON_AddStringToObject(map, "index", text);
	return map;
}

static GBytes *get_bytes(const cJSON *map, const char *key)
{
	const char *text = zf_json_get_string(map, key);
	gsize size;
	guchar *bytes = text ? g_base64_decode(text, &size) : NULL;

	return bytes ? g_bytes_new_take(bytes, size) : NULL;
}

ZfChunkMap *zf_chunk_map_parse(const cJSON *json)
{
	ZfChunkMap map = { .offset = zf_json_get_count(json, "offset"),
		           .record_size = zf_json_get_count(json, "record_size"),
		           .list = get_bytes(json, "list"),
		           .contents = get_bytes(json, "contents"),
		           .index = g_strdup(zf_json_get_string(json, "index")) };

	return g_memdup2(&map, sizeof map);
}

void zf_chunk_map_free(ZfChunkMap *map)
{
	g_bytes_unref(map->list);
	g_bytes_unref(map->contents);
	g_free(map->index);
	g_free(map);
}

/* A list from a cache need not be aligned. */
static ZfChunkPlace find_listed(GBytes *list, uint64_t chunk)
{
	size_t count = g_bytes_get_size(list) / sizeof(ZfChunkPlace);
	const void *places = g_bytes_get_data(list, NULL);
	ZfChunkPlace place = { 0 };

	if (count > 0)
		memcpy(&place,
		       (const char *)places +
		               zf_last_up_to(places, sizeof place, count, chunk) * sizeof place,
		       sizeof place);
	return place.chunk == chunk ? place : (ZfChunkPlace){ .chunk = chunk };
}

/* Its chunks are whole rows of one dimension, so each is one piece of the range. */
static ZfChunkPlace find_in_range(const ZfChunkMap *map, const ZfArray *array, uint64_t chunk)
{
	ZfChunkPlace place = { .chunk = chunk, .offset = map->offset, .size = array->type.size };
	uint64_t index[ZF_MAX_RANK];
	int64_t strides[ZF_MAX_RANK];

	zf_unravel(array->rank, chunk, array->grid, index);
	zf_strides(array->rank, array->shape, array->type.size, strides);
	if (map->record_size)
		strides[0] = (int64_t)map->record_size;
	for (size_t d = 0; d < array->rank; d++) {
		uint64_t start = index[d] * array->chunk[d];

		place.offset += start * strides[d];
		place.size *= MIN(array->chunk[d], array->shape[d] - start);
	}
	return place;
}

ZfChunkPlace zf_chunk_map_find(const ZfChunkMap *map, GBytes *list, const ZfArray *array,
                               uint64_t chunk)
{
	list = map->index ? list : map->list;
	return list ? find_listed(list, chunk) : find_in_range(map, array, chunk);
}

static GBytes *pad(GBytes *stored, size_t size, ZfMemory *memory, GError **error)
{
	size_t given = g_bytes_get_size(stored);
	char *padded = zf_buffer_new(memory, size, error);

	if (!padded)
		return NULL;
	memcpy(padded, g_bytes_get_data(stored, NULL), given);
	memset(padded + given, 0, size - given);
	return zf_buffer_seal(padded, size);
}

GBytes *zf_decode_odd_chunk(const cJSON *metadata, uint32_t skipped, GBytes *stored,
                            ZfMemory *memory, GError **error)
{
	g_autoptr(cJSON) own = cJSON_Duplicate(metadata, true);
	cJSON *filters = cJSON_GetObjectItem(own, "filters");
	bool is_of_range = cJSON_IsTrue(zf_json_get(metadata, "is_range"));

	for (int i = MIN(cJSON_GetArraySize(filters), 32); i-- > 0;)
		if (skipped >> i & 1)
			cJSON_DeleteItemFromArray(filters, i);

	g_autoptr(ZfArray) array =
	        zf_array_parse("", "", &(ZfNode){ .format = 2, .metadata = own }, error);
	g_autoptr(GBytes) whole =
	        array && is_of_range && g_bytes_get_size(stored) < array->chunk_bytes
	                ? pad(stored, array->chunk_bytes, memory, error)
	                : g_bytes_ref(stored);

	return array && whole ? zf_chain_decode(zf_array_codecs(array), whole, memory, error)
	                      : NULL;
}
