#include "zarrfs/engine/rewriting.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/locate/locator.h"
#include "zarrfs/zarr/metadata.h"

char *zf_document_key(const char *path, const ZfNode *node, bool is_array)
{
	const char *v2_name = is_array ? ".zarray" : ".zgroup";

	return g_strconcat(path, node->format == 3 ? "zarr.json" : v2_name, NULL);
}

static bool fail_rewritten(const char *what, GError **error)
{
	return zf_fail(error, FAILED,
	               "the array has been written anew, and differs in its %s; refresh the mount",
	               what);
}

static cJSON *parse(GBytes *text)
{
	return zf_json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL);
}

/* As it was read, whatever has been made of it since. */
static const ZfNode *node_of(const ZfArray *array)
{
	return &((ZfDescribed *)g_tree_lookup(array->locator->hierarchy->entries, array->path))
	                ->node;
}

static bool says(const ZfArray *array, const char *key, char first_letter)
{
	const char *text = zf_json_get_string(array->node.metadata, key);

	return text && *text == first_letter;
}

/* Not the texts, which a consolidated copy may spell otherwise. NULL if nothing differs. */
static const char *find_difference(const ZfArray *old, const ZfArray *now)
{
	if (!now || !zf_type_equal(old->type, now->type) ||
	    (old->type.size > 1 && says(old, "dtype", '>') != says(now, "dtype", '>')))
		return "type";
	if (old->rank != now->rank)
		return "shape";
	for (size_t d = 0; d < old->rank; d++) {
		if (now->shape[d] < old->shape[d])
			return "shape";
		if (!old->storage->rectilinear &&
		    (old->chunk[d] != now->chunk[d] ||
		     (zf_array_sharding(old) ? zf_array_sharding(old)->grid[d] : 0) !=
		             (zf_array_sharding(now) ? zf_array_sharding(now)->grid[d] : 0)))
			return "chunks";
	}
	if (says(old, "order", 'F') != says(now, "order", 'F'))
		return "order";
	return zf_type_is_number(old->type) && memcmp(old->fill, now->fill, old->type.size) != 0
	               ? "fill value"
	               : NULL;
}

static bool check_layout(const ZfArray *array, const cJSON *metadata, GError **error)
{
	ZfNode node = *node_of(array);
	g_autoptr(ZfArray) old = zf_array_parse(array->path, array->name, &node, NULL);

	node.metadata = metadata;

	g_autoptr(ZfArray) now = cJSON_IsObject(metadata)
	                                 ? zf_array_parse(array->path, array->name, &node, NULL)
	                                 : NULL;
	const char *difference = find_difference(old, now);

	return !difference || fail_rewritten(difference, error);
}

bool zf_check_same_layout(const ZfArray *array, GBytes *document, GError **error)
{
	g_autoptr(cJSON) metadata = parse(document);

	return check_layout(array, metadata, error);
}

static bool check_meaning(const ZfArray *array, const cJSON *attributes, GError **error)
{
	static const char *const names[] = { "scale_factor", "add_offset",       "units",
		                             "calendar",     "_FillValue",       "missing_value",
		                             "_Unsigned",    "_ARRAY_DIMENSIONS" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const cJSON *old = zf_json_get(node_of(array)->attributes, names[i]),
		            *now = zf_json_get(attributes, names[i]);
		g_autofree char *old_text = old ? zf_json_print(old) : NULL,
		                *new_text = now ? zf_json_print(now) : NULL;

		if (g_strcmp0(old_text, new_text) != 0)
			return fail_rewritten(names[i], error);
	}
	return true;
}

/* Leaves `document` NULL if the store has none, or will not show it. */
static bool fetch_document(const ZfArray *array, const char *key, cJSON **document, GError **error)
{
	ZfFetch fetch = { .key = key, .length = ZF_MAX_DOCUMENT_SIZE, .urgent = true };
	g_auto(ZfFetched) fetched = zf_store_fetch_now(array->locator->store, &fetch);

	*document = fetched.bytes ? parse(fetched.bytes) : NULL;
	if (fetched.bytes && !*document)
		return fail_rewritten("metadata", error);
	return !fetched.error || zf_error_is(fetched.error, FORBIDDEN) ||
	       zf_fail(error, FAILED,
	               "it is newer than the mount, and so may its metadata be: %s: %s", key,
	               fetched.error->message);
}

bool zf_check_not_rewritten(const ZfArray *array, GError **error)
{
	g_autofree char *key = zf_document_key(array->path, &array->node, true),
	                *v2_key = g_strconcat(array->path, ".zattrs", NULL);
	g_autoptr(cJSON) metadata = NULL, attributes = NULL;

	if (!fetch_document(array, key, &metadata, error))
		return false;
	if (!metadata)
		return true;
	if (!check_layout(array, metadata, error))
		return false;
	if (array->node.format == 3)
		return check_meaning(array, zf_json_get(metadata, "attributes"), error);
	return fetch_document(array, v2_key, &attributes, error) &&
	       check_meaning(array, attributes, error);
}
