/* Codecs for strings of any length. The others turn theirs into the form that vlen-utf8 stores. */
#include "zarrfs/zarr/codecs/kind.h"

#define MAX_TEXT_BYTES (64 * ZF_MIB) /* of one array */
#define HEAP_ID_SIZE 16

/* Decoded strings point into copies of their chunks, which last as long as the chain. */
typedef struct {
	GMutex lock;
	GStringChunk *copies;
	size_t size;

	/* For fill_hdf_strings, in the metadata. */
	GHashTable *by_id;
	const char *constant;
} TextPool;

static void free_text_pool(void *state)
{
	TextPool *pool = state;

	g_string_chunk_free(pool->copies);
	g_clear_pointer(&pool->by_id, g_hash_table_destroy);
	g_mutex_clear(&pool->lock);
	g_free(pool);
}

static bool setup_text(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	TextPool *pool = codec->state = g_new0(TextPool, 1);

	g_mutex_init(&pool->lock);
	pool->copies = g_string_chunk_new(4 * ZF_KIB);
	if (form->type.kind != ZF_STRING)
		return zf_fail(error, INVALID, "the data type is not a string");
	zf_form_compress(form);
	form->size = MAX_TEXT_BYTES;
	return true;
}

static const char *keep_text(TextPool *pool, const char *text, size_t size)
{
	ZF_LOCK_SCOPE(&pool->lock);

	pool->size += size;
	return pool->size <= MAX_TEXT_BYTES
	               ? g_string_chunk_insert_len(pool->copies, text, (gssize)size)
	               : NULL;
}

static bool expand_text(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	size_t count = *size / sizeof(ZfText), at = 4;

	if (in_size < at || zf_load_le(in, 4) != count)
		return zf_fail(error, INVALID, "the count of strings is not that of the chunk");
	in = keep_text(codec->state, in, in_size);
	if (!in)
		return zf_fail(error, UNSUPPORTED, "the array's text is past the limit of 64 MiB");
	for (size_t i = 0; i < count; i++) {
		ZfText text = in + at;

		if (in_size - at < 4 || in_size - at - 4 < zf_text_length(text))
			return zf_fail(error, INVALID, "the data is truncated");
		memcpy(out + i * sizeof text, &text, sizeof text);
		at += 4 + zf_text_length(text);
	}
	return true;
}

static void append_count(GString *stored, uint32_t count)
{
	g_string_append_len(stored, (const char *)&count, sizeof count);
}

static bool append_string(GString *stored, const char *text, GError **error)
{
	append_count(stored, strlen(text));
	return g_string_append(stored, text)->len <= MAX_TEXT_BYTES ||
	       zf_fail(error, UNSUPPORTED, "the array's text is past the limit of 64 MiB");
}

static bool append_items(GString *stored, const cJSON *item, uint32_t *count, GError **error)
{
	if (cJSON_IsArray(item)) {
		for (item = item->child; item; item = item->next)
			if (!append_items(stored, item, count, error))
				return false;
		return true;
	}
	++*count;
	return cJSON_IsString(item) || cJSON_IsNull(item)
	               ? append_string(stored, item->valuestring ? item->valuestring : "", error)
	               : zf_fail(error, UNSUPPORTED, "it holds objects other than strings");
}

/* A list of the values, nested as the chunk is, and then of their type and their shape. */
static bool expand_json(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                        size_t *size, GError **error)
{
	g_autoptr(cJSON) list = zf_json_parse(in, in_size, error);
	g_autoptr(GString) stored = g_string_new(NULL);
	uint32_t count = 0;

	if (!list || (!cJSON_IsArray(list) && !zf_fail_corrupt(error)))
		return false;
	append_count(stored, count);
	for (const cJSON *item = list->child; item && item->next && item->next->next;
	     item = item->next)
		if (!append_items(stored, item, &count, error))
			return false;
	memcpy(stored->str, &count, sizeof count);
	return expand_text(codec, stored->str, stored->len, out, size, error);
}

static bool setup_heap_ids(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const cJSON *map = zf_json_get(settings, "id_map"), *entry;
	uint64_t count = form->size / sizeof(ZfText);

	if (!setup_text(codec, settings, form, error))
		return false;

	TextPool *pool = codec->state;

	pool->constant = cJSON_IsString(map) ? map->valuestring : "";
	pool->by_id = cJSON_IsObject(map) ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
	cJSON_ArrayForEach (entry, map)
		if (pool->by_id && cJSON_IsString(entry))
			g_hash_table_insert(pool->by_id, entry->string, entry->valuestring);
	form->size = count * HEAP_ID_SIZE;
	form->exact = true;
	return true;
}

static const char *look_up(const TextPool *pool, const char *id)
{
	g_autoptr(GString) key = g_string_new(NULL);
	size_t length = HEAP_ID_SIZE;

	while (length > 0 && !id[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		g_string_append_len(key, id[i] ? id + i : ZF_JSON_NUL,
		                    id[i] ? 1 : (gssize)strlen(ZF_JSON_NUL));
	return pool->by_id ? g_hash_table_lookup(pool->by_id, key->str) : pool->constant;
}

/* HDF5 stores where each string lies in its heap, and Kerchunk has listed what lies there. */
static bool expand_heap_ids(const ZfCodec *codec, const char *in, size_t in_size, char *out,
                            size_t *size, GError **error)
{
	g_autoptr(GString) stored = g_string_new(NULL);

	append_count(stored, in_size / HEAP_ID_SIZE);
	for (size_t at = 0; at + HEAP_ID_SIZE <= in_size; at += HEAP_ID_SIZE) {
		const char *text = look_up(codec->state, in + at);

		if (!text)
			return zf_fail(error, INVALID, "a string is not in the id_map");
		if (!append_string(stored, text, error))
			return false;
	}
	return expand_text(codec, stored->str, stored->len, out, size, error);
}

const ZfCodecKind zf_string_codecs[] = {
	{ "vlen-utf8", setup_text, expand_text, .free_state = free_text_pool,
	  .stores_strings = true },
	{ "json2", setup_text, expand_json, .free_state = free_text_pool, .stores_strings = true },
	{ "fill_hdf_strings", setup_heap_ids, expand_heap_ids, .free_state = free_text_pool,
	  .stores_strings = true },
	{ NULL },
};
