#include "zarrfs/container/kerchunk/arrays.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/zarr/metadata.h"

#define IS_CUT "zarrfs_is_cut"
#define LARGEST_CUT (4 * ZF_MIB)
#define LEAST_CUT (16 * ZF_KIB)

int zf_kerchunk_format(const GPtrArray *keys)
{
	int format = 0;

	ZF_EACH (char, key, keys) {
		if (g_str_has_suffix(key, "/.zarray"))
			return 2;
		format = MAX(format, zf_document_format(key));
	}
	return format;
}

/* Chunks that lie end to end, and divide the array evenly. Returns their size. */
static uint64_t choose_cut(size_t rank, uint64_t *shape, uint64_t bytes)
{
	for (size_t d = 0; d < rank && bytes > LARGEST_CUT; d++) {
		uint64_t row = bytes / shape[d], length = MAX(LARGEST_CUT / row, 1);

		while (shape[d] % length != 0)
			length--;
		shape[d] = length;
		bytes = row * length;
	}
	return bytes;
}

static gboolean cut_if_large(void *path, void *value, void *unused)
{
	cJSON *metadata = (cJSON *)((const ZfDescribed *)value)->node.metadata;
	uint64_t shape[ZF_MAX_RANK], bytes;
	size_t rank;
	ZfType type;

	if (zf_type_parse(zf_json_get_string(metadata, "dtype"), &type, NULL) &&
	    zf_json_get_shape(metadata, "shape", &rank, shape, NULL) &&
	    cJSON_Compare(zf_json_get(metadata, "shape"), zf_json_get(metadata, "chunks"), true) &&
	    !zf_json_get(metadata, "compressor") &&
	    cJSON_GetArraySize(zf_json_get(metadata, "filters")) == 0 &&
	    zf_is(zf_json_get_string(metadata, "order"), "C") &&
	    zf_product(shape, rank, type.size, &bytes) && bytes > 4 * LARGEST_CUT &&
	    choose_cut(rank, shape, bytes) >= LEAST_CUT) {
		zf_json_set(metadata, "chunks", zf_json_new_uints(shape, rank));
		zf_json_set(metadata, IS_CUT, cJSON_CreateTrue());
	}
	return false;
}

void zf_kerchunk_cut_large_arrays(ZfHierarchy *hierarchy)
{
	g_tree_foreach(hierarchy->entries, cut_if_large, NULL);
}

uint64_t zf_kerchunk_referenced_object(const ZfArray *array, uint64_t object)
{
	return zf_json_get(array->node.metadata, IS_CUT) ? 0 : object;
}

bool zf_kerchunk_narrow(const ZfArray *array, uint64_t object, ZfReference *reference,
                        GError **error)
{
	if (!zf_json_get(array->node.metadata, IS_CUT))
		return true;

	g_autoptr(GBytes) inline_bytes = g_steal_pointer(&reference->bytes);
	uint64_t whole = zf_array_size(array) * array->type.size,
	         start = object * array->chunk_bytes;
	uint64_t length = inline_bytes ? g_bytes_get_size(inline_bytes) : reference->length;

	if ((length != whole && length != ZF_WHOLE_FILE) || start + array->chunk_bytes > whole ||
	    reference->offset > INT64_MAX)
		return zf_fail(error, INVALID,
		               "the reference is to %" PRIu64 " bytes, and the array has %" PRIu64,
		               length, whole);
	if (inline_bytes)
		reference->bytes = g_bytes_new_from_bytes(inline_bytes, start, array->chunk_bytes);
	reference->offset += start;
	reference->length = array->chunk_bytes;
	return true;
}

/* Whether it is the key of the first chunk, but for its numbers. */
static bool has_form_of(const char *key, const ZfArray *array, char separator)
{
	g_autofree char *first = zf_array_key(array, 0, separator);

	key += strlen(array->path);
	for (const char *at = first + strlen(array->path); *at; at++) {
		size_t length = *at == '0' ? strspn(key, G_CSET_DIGITS) : *key == *at;

		if (length == 0)
			return false;
		key += length;
	}
	return !*key;
}

/* `unseen` has, by path, the arrays of which no chunk has been found; `strays` a key of each. */
static void notice_key(GHashTable *unseen, GHashTable *strays, char *key, GString *path)
{
	ZfArray *owner = g_hash_table_lookup(unseen, "");

	for (const char *slash = key; !owner && (slash = strchr(slash, '/')); slash++)
		owner = g_hash_table_lookup(
		        unseen,
		        g_string_append_len(g_string_truncate(path, 0), key, slash + 1 - key)->str);
	if (!owner || zf_document_format(key) || key[strlen(owner->path)] == '.')
		return;
	if (has_form_of(key, owner, owner->storage->separator) ||
	    (owner->storage->separator_is_assumed && has_form_of(key, owner, '/')))
		g_hash_table_remove(unseen, owner->path);
	else
		g_hash_table_insert(strays, owner, key);
}

bool zf_kerchunk_check_keys(const ZfHierarchy *hierarchy, GHashTable *keys, GError **error)
{
	g_autoptr(GHashTable) unseen =
	        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)zf_array_free);
	g_autoptr(GHashTable) strays = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) path = g_string_new(NULL);
	GHashTableIter each;
	void *item;

	for (GTreeNode *at = g_tree_node_first(hierarchy->entries); at; at = g_tree_node_next(at)) {
		const ZfDescribed *entry = g_tree_node_value(at);
		ZfArray *array = entry->is_array ? zf_array_parse(g_tree_node_key(at), "",
		                                                  &entry->node, NULL)
		                                 : NULL;

		if (array)
			g_hash_table_insert(unseen, g_tree_node_key(at), array);
	}
	for (g_hash_table_iter_init(&each, keys);
	     g_hash_table_size(unseen) > 0 && g_hash_table_iter_next(&each, &item, NULL);)
		notice_key(unseen, strays, item, path);
	for (g_hash_table_iter_init(&each, unseen); g_hash_table_iter_next(&each, NULL, &item);) {
		const ZfArray *array = item;
		const char *key = g_hash_table_lookup(strays, array);
		g_autofree char *first = zf_array_key(array, 0, array->storage->separator);
		g_autofree char *stray = key ? zf_quotable(key) : NULL;

		if (stray && zf_array_size(array) > 0)
			return zf_fail(
			        error, INVALID,
			        "the key %s names no chunk; by its metadata, the array's keys are like %s",
			        stray, first);
	}
	return true;
}
