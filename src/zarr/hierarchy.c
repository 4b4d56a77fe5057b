#include "zarrfs/zarr/hierarchy.h"

#include "zarrfs/base/error.h"

#define BATCH 4096               /* documents in flight, */
#define BATCH_SIZE (64 * ZF_MIB) /* and their bytes, unless there is only one */
#define BATCH_DIVISOR 16         /* for those that turn out too large for their part of that */
#define MAX_TEXT ZF_GIB
#define MAX_LIST 1000000
#define KEPT_ELSEWHERE \
	"the chunks are kept in other files, by references of a kind that is not supported"

/* In the order of preference, where a root has several. */
static const char *const root_documents[] = { "zarr.json", ".zarray", ".zmetadata", ".zgroup" };

static ZfDescribed *entry_at(ZfHierarchy *hierarchy, const char *path)
{
	ZfDescribed *entry = g_tree_lookup(hierarchy->entries, path);

	if (!entry) {
		entry = g_new0(ZfDescribed, 1);
		entry->node.format = hierarchy->format;
		g_tree_insert(hierarchy->entries, g_strdup(path), entry);
	}
	return entry;
}

/* Files a document under its key. Keys that name no Zarr document are ignored. */
static bool file_document(ZfHierarchy *hierarchy, const char *key, const cJSON *document,
                          GError **error)
{
	const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key;
	g_autofree char *path = g_strndup(key, name - key);
	const char *node_type = zf_json_get_string(document, "node_type");

	if (zf_is(name, ".zchunkstore"))
		return zf_fail(error, UNSUPPORTED, "%s: " KEPT_ELSEWHERE, key);
	if (zf_is(name, ".zattrs")) {
		if (!cJSON_IsObject(document) && (document->child || document->valuestring))
			return zf_fail(error, INVALID, "%s: the attributes are not a JSON object",
			               key);
		entry_at(hierarchy, path)->node.attributes =
		        cJSON_IsObject(document) ? document : NULL;
	} else if (zf_is(name, "zarr.json") || zf_is(name, ".zarray") || zf_is(name, ".zgroup")) {
		ZfDescribed *entry = entry_at(hierarchy, path);
		const cJSON *attributes = zf_json_get(document, "attributes");

		if (!cJSON_IsObject(document))
			return zf_fail(error, INVALID, "%s: the metadata is not a JSON object",
			               key);
		if (entry->is_array)
			return true;
		entry->node.metadata = document;
		entry->is_array = zf_is(name, ".zarray") || zf_is(node_type, "array") ||
		                  (!zf_is(node_type, "group") && zf_json_get(document, "shape"));
		if (hierarchy->format == 3 && cJSON_IsObject(attributes))
			entry->node.attributes = attributes;
	}
	return g_tree_nnodes(hierarchy->entries) <= ZF_MAX_NODES ||
	       zf_fail(error, UNSUPPORTED, "more arrays and groups than the limit of %d",
	               ZF_MAX_NODES);
}

static bool make_room(ZfHierarchy *hierarchy, const void *text, size_t size, GError **error)
{
	ZfJsonSize parsed = zf_json_measure(text, size);

	hierarchy->text_size += size;
	hierarchy->value_count += parsed.values;
	if (parsed.longest_list > MAX_LIST)
		return zf_fail(error, UNSUPPORTED, "a list is past the limit of %d items",
		               MAX_LIST);
	if (hierarchy->text_size > MAX_TEXT || hierarchy->value_count > ZF_MAX_JSON_VALUES)
		return zf_fail(error, UNSUPPORTED,
		               "the store's metadata is past the limit of 1 GiB or %d JSON values",
		               ZF_MAX_JSON_VALUES);
	hierarchy->footprint += parsed.footprint;
	zf_charge_hold(hierarchy->charge, parsed.footprint);
	return true;
}

static const cJSON *parse_text(ZfHierarchy *hierarchy, const char *key, const void *text,
                               size_t size, GError **error)
{
	cJSON *document =
	        make_room(hierarchy, text, size, error) ? zf_json_parse(text, size, error) : NULL;

	if (document)
		g_ptr_array_add(hierarchy->documents, document);
	else
		g_prefix_error(error, "%s: ", key);
	return document;
}

static const cJSON *parse(ZfHierarchy *hierarchy, const char *key, ZfFetched *fetched,
                          GError **error)
{
	if (!fetched->error)
		return parse_text(hierarchy, key, g_bytes_get_data(fetched->bytes, NULL),
		                  g_bytes_get_size(fetched->bytes), error);
	g_propagate_prefixed_error(error, g_steal_pointer(&fetched->error), "%s: ", key);
	return NULL;
}

int zf_document_format(const char *key)
{
	const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key;

	if (zf_is(name, "zarr.json"))
		return 3;
	return zf_is(name, ".zarray") || zf_is(name, ".zattrs") || zf_is(name, ".zgroup") ? 2 : 0;
}

bool zf_hierarchy_add(ZfHierarchy *hierarchy, const char *key, const void *text, size_t size,
                      GError **error)
{
	const cJSON *document = parse_text(hierarchy, key, text, size, error);

	return document && file_document(hierarchy, key, document, error);
}

static GArray *fetch_documents(ZfStore *store, const char *const *keys, size_t count,
                               bool is_optional)
{
	g_autofree ZfFetch *fetches = g_new(ZfFetch, count);
	GArray *results = g_array_new(false, true, sizeof(ZfFetched));

	g_array_set_clear_func(results, (GDestroyNotify)zf_fetched_clear);
	g_array_set_size(results, count);
	for (size_t i = 0; i < count; i++)
		fetches[i] =
		        (ZfFetch){ .key = keys[i],
			           .length = count > 1 ? BATCH_SIZE / count : ZF_MAX_DOCUMENT_SIZE,
			           .urgent = true,
			           .is_optional = is_optional };
	zf_store_fetch_all(store, fetches, count, (ZfFetched *)results->data);
	return results;
}

static bool may_be_too_large(const GArray *results, size_t i)
{
	return results->len > 1 && zf_error_is(g_array_index(results, ZfFetched, i).error, INVALID);
}

/* Fetches and files whichever of `keys` exist, `most` at a time. */
static bool gather(ZfHierarchy *hierarchy, ZfStore *store, GPtrArray *keys, size_t most,
                   bool is_optional, GError **error)
{
	g_autoptr(GPtrArray) large = g_ptr_array_new();

	for (size_t first = 0; first < keys->len; first += most) {
		const char *const *batch = (const char *const *)keys->pdata + first;
		g_autoptr(GArray) results =
		        fetch_documents(store, batch, MIN(keys->len - first, most), is_optional);

		for (size_t i = 0; i < results->len; i++) {
			ZfFetched *fetched = &g_array_index(results, ZfFetched, i);

			if (may_be_too_large(results, i)) {
				g_ptr_array_add(large, (void *)batch[i]);
			} else if (fetched->bytes || fetched->error) {
				const cJSON *document = parse(hierarchy, batch[i], fetched, error);

				if (!document ||
				    !file_document(hierarchy, batch[i], document, error))
					return false;
			}
		}
	}
	if (large->len == 0)
		return true;
	zf_charge_reserve(hierarchy->charge, BATCH_SIZE);
	return gather(hierarchy, store, large, zf_div_up(MIN(keys->len, most), BATCH_DIVISOR),
	              is_optional, error);
}

static const ZfDescribed *described(const ZfHierarchy *hierarchy, const char *path)
{
	const ZfDescribed *entry = g_tree_lookup(hierarchy->entries, path);

	return entry && entry->node.metadata ? entry : NULL;
}

/* Most folders are arrays, so .zgroup is asked only of those that turn out not to be. */
static bool describe(ZfHierarchy *hierarchy, ZfStore *store, GPtrArray *paths, GError **error)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (char, path, paths) {
		zf_add_printf(keys, "%s%s", path, hierarchy->format == 3 ? "zarr.json" : ".zarray");
		if (hierarchy->format == 2)
			zf_add_printf(keys, "%s.zattrs", path);
	}
	if (!gather(hierarchy, store, keys, BATCH, false, error))
		return false;
	g_ptr_array_set_size(keys, 0);
	ZF_EACH (char, path, paths)
		if (hierarchy->format == 2 && !described(hierarchy, path))
			zf_add_printf(keys, "%s.zgroup", path);
	return gather(hierarchy, store, keys, BATCH, false, error);
}

static bool list_children(ZfStore *store, const char *path, GPtrArray *children, GError **error)
{
	g_autoptr(GPtrArray) names = zf_store_list(store, path, error);

	if (!names) {
		g_prefix_error(error,
		               "there is no consolidated metadata, and listing /%s failed: ", path);
		return false;
	}
	ZF_EACH (char, name, names)
		zf_add_printf(children, "%s%s/", path, name);
	return children->len <= ZF_MAX_NODES ||
	       zf_fail(error, UNSUPPORTED, "more folders than the limit of %d", ZF_MAX_NODES);
}

static bool explore(ZfHierarchy *hierarchy, ZfStore *store, GError **error)
{
	g_autoptr(GPtrArray) level = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(level, g_strdup(""));
	for (int depth = 0; level->len > 0; depth++) {
		g_autoptr(GPtrArray) parents = g_steal_pointer(&level);

		if (depth > ZF_MAX_DEPTH)
			return zf_fail(error, UNSUPPORTED,
			               "groups nest deeper than the limit of %d", ZF_MAX_DEPTH);
		level = g_ptr_array_new_with_free_func(g_free);
		ZF_EACH (char, path, parents) {
			const ZfDescribed *entry = described(hierarchy, path);

			if (entry && !entry->is_array && !list_children(store, path, level, error))
				return false;
		}
		if (!describe(hierarchy, store, level, error))
			return false;
	}
	return true;
}

/* Chunks that are looked for in the wrong place would read as fill. */
static bool check_listed(const char *name, const cJSON *document, GError **error)
{
	const char *slash = strrchr(name, '/');

	if (zf_json_is_repaired(document) && strstr(name, "\uFFFD"))
		return zf_fail(error, INVALID, "the path \"%s\" is not UTF-8", name);
	return cJSON_IsObject(document) || !slash || !g_ascii_isdigit(slash[1]) ||
	       zf_fail(error, UNSUPPORTED, "%s: " KEPT_ELSEWHERE, name);
}

/* v2 lists documents by key. v3 lists them by path, and a listed group may list more. */
static bool file_consolidated(ZfHierarchy *hierarchy, const char *folder, const cJSON *holder,
                              GError **error)
{
	const cJSON *documents = zf_json_get(holder, "metadata"), *document;

	if (!cJSON_IsObject(documents))
		return zf_fail(error, INVALID,
		               "the consolidated metadata has no \"metadata\" object");
	cJSON_ArrayForEach (document, documents) {
		const char *name = document->string + strspn(document->string, "/");
		const cJSON *nested = zf_json_get(document, "consolidated_metadata");
		g_autofree char *path = g_strconcat(folder, name, "/", NULL);
		g_autofree char *key = hierarchy->format == 2
		                               ? g_strdup(name)
		                               : g_strconcat(path, "zarr.json", NULL);

		if (!check_listed(name, document, error) ||
		    !file_document(hierarchy, key, document, error) ||
		    (hierarchy->format == 3 && nested &&
		     !file_consolidated(hierarchy, path, nested, error)))
			return false;
	}
	return true;
}

cJSON *zf_hierarchy_add_consolidated(ZfHierarchy *hierarchy, const char *name, GBytes *text,
                                     GError **error)
{
	const cJSON *holder = parse_text(hierarchy, name, g_bytes_get_data(text, NULL),
	                                 g_bytes_get_size(text), error);

	return holder && file_consolidated(hierarchy, "", holder, error) ? (cJSON *)holder : NULL;
}

/* Keeps, of an ancestor's consolidated metadata, the part below `inner`. */
static cJSON *part_below(const cJSON *holder, const char *inner)
{
	cJSON *part = cJSON_CreateObject(), *documents = cJSON_AddObjectToObject(part, "metadata");
	cJSON *document;

	cJSON_ArrayForEach (document, zf_json_get(holder, "metadata"))
		if (document->string && g_str_has_prefix(document->string, inner))
			cJSON_AddItemReferenceToObject(documents, document->string + strlen(inner),
			                               document);
	return part;
}

/* A subgroup that cannot be listed may be described by the root of its store. */
static const cJSON *ask_ancestors(ZfHierarchy *hierarchy, ZfStore *store)
{
	g_autoptr(GString) key = g_string_new(hierarchy->format == 3 ? "zarr.json" : ".zmetadata");

	for (unsigned levels = 1; levels <= ZF_MAX_DEPTH; levels++) {
		g_autofree char *inner = zf_store_path_from_ancestor(store, levels);

		if (!inner)
			break;

		const char *name = g_string_prepend(key, "../")->str;
		g_autoptr(GArray) results = fetch_documents(store, &name, 1, true);
		ZfFetched *fetched = &g_array_index(results, ZfFetched, 0);
		const cJSON *root = fetched->bytes ? parse(hierarchy, name, fetched, NULL) : NULL;
		cJSON *part = part_below(
		        hierarchy->format == 3 ? zf_json_get(root, "consolidated_metadata") : root,
		        inner);

		g_ptr_array_add(hierarchy->documents, part);
		if (part->child->child) {
			hierarchy->consolidated_key = g_strdup(name);
			return part;
		}
	}
	return NULL;
}

static bool read_unconsolidated(ZfHierarchy *hierarchy, ZfStore *store, bool use_consolidated,
                                GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (explore(hierarchy, store, &cause))
		return true;

	const cJSON *part = use_consolidated && zf_error_is(cause, UNSUPPORTED)
	                            ? ask_ancestors(hierarchy, store)
	                            : NULL;

	if (!part)
		g_propagate_error(error, g_steal_pointer(&cause));
	return part && file_consolidated(hierarchy, "", part, error);
}

static bool read_from_root(ZfHierarchy *hierarchy, ZfStore *store, const char *key,
                           const cJSON *root, bool use_consolidated, GError **error)
{
	const cJSON *consolidated = zf_json_get(root, "consolidated_metadata");
	g_autoptr(GPtrArray) attributes = g_ptr_array_new();

	if (zf_is(key, ".zmetadata")) {
		hierarchy->consolidated_key = g_strdup(key);
		return file_consolidated(hierarchy, "", root, error);
	}
	if (!zf_json_get(root, "zarr_format"))
		return zf_fail(error, INVALID, "%s is not Zarr metadata: it has no zarr_format",
		               key);
	if (!file_document(hierarchy, key, root, error))
		return false;
	/* zarr-python leaves an empty list in the subgroups of a consolidated store. */
	if (hierarchy->format == 3 && use_consolidated &&
	    cJSON_GetArraySize(zf_json_get(consolidated, "metadata")) > 0) {
		hierarchy->consolidated_key = g_strdup(key);
		return file_consolidated(hierarchy, "", consolidated, error);
	}
	if (hierarchy->format == 2)
		g_ptr_array_add(attributes, ".zattrs");
	return gather(hierarchy, store, attributes, BATCH, true, error) &&
	       read_unconsolidated(hierarchy, store, use_consolidated, error);
}

/*
 * A 403 may only mean "absent", so it counts just when nothing else is found. Below the address of
 * a file, a server may answer anything.
 */
static bool find_root(ZfHierarchy *hierarchy, ZfStore *store, bool use_consolidated,
                      bool *has_no_root, GError **error)
{
	g_autoptr(GArray) results =
	        fetch_documents(store, root_documents, G_N_ELEMENTS(root_documents), false);
	const GError *refusal = NULL;

	for (size_t i = 0; i < results->len; i++) {
		ZfFetched *fetched = &g_array_index(results, ZfFetched, i);
		const char *key = root_documents[i];

		if (may_be_too_large(results, i)) {
			zf_charge_reserve(hierarchy->charge, BATCH_SIZE);
			zf_fetched_clear(fetched);
			*fetched = zf_store_fetch_now(store,
			                              &(ZfFetch){ .key = key,
			                                          .length = ZF_MAX_DOCUMENT_SIZE,
			                                          .urgent = true });
		}
		if (zf_error_is(fetched->error, FORBIDDEN)) {
			refusal = fetched->error;
		} else if (fetched->error) {
			*has_no_root = !fetched->has_timed_out;
			return zf_fail(error, FAILED, "%s", fetched->error->message);
		} else if (fetched->bytes && (use_consolidated || !zf_is(key, ".zmetadata"))) {
			const cJSON *root = parse(hierarchy, key, fetched, error);

			if (zf_is(key, ".zmetadata") && zf_json_get(root, "record_size"))
				break; /* a set of references, whose chunks are not beside it */
			hierarchy->format = zf_is(key, "zarr.json") ? 3 : 2;
			hierarchy->modified = fetched->modified;
			return root &&
			       read_from_root(hierarchy, store, key, root, use_consolidated, error);
		}
	}
	*has_no_root = true;
	if (refusal)
		return zf_fail(error, FORBIDDEN, "%s", refusal->message);
	return zf_fail(
	        error, INVALID,
	        "no Zarr store is there (no zarr.json, .zmetadata, .zgroup or .zarray), "
	        "and no netCDF or HDF5 file, Icechunk repository, Kerchunk set or zip; check the address, or use --browse for a folder of stores");
}

ZfHierarchy *zf_hierarchy_new(ZfCharge *charge)
{
	ZfHierarchy *hierarchy = g_new0(ZfHierarchy, 1);

	hierarchy->charge = charge;
	hierarchy->entries = g_tree_new_full(zf_compare_keys, NULL, g_free, g_free);
	hierarchy->documents = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete);
	return hierarchy;
}

ZfHierarchy *zf_hierarchy_load(ZfStore *store, bool use_consolidated, ZfCharge *charge,
                               bool *has_no_root, GError **error)
{
	g_autoptr(ZfHierarchy) hierarchy = zf_hierarchy_new(charge);

	*has_no_root = false;
	return find_root(hierarchy, store, use_consolidated, has_no_root, error)
	               ? g_steal_pointer(&hierarchy)
	               : NULL;
}

void zf_hierarchy_keep_only(ZfHierarchy *hierarchy, const GPtrArray *arrays)
{
	GPtrArray *all = hierarchy->documents;

	hierarchy->documents = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete);
	ZF_EACH (ZfArray, array, arrays) {
		array->node =
		        (ZfNode){ hierarchy->format, cJSON_Duplicate(array->node.metadata, true) };
		memset(array->dimensions, 0, sizeof array->dimensions);
		g_ptr_array_add(hierarchy->documents, (void *)array->node.metadata);
	}
	g_ptr_array_unref(all);
	g_tree_unref(hierarchy->entries);
	hierarchy->entries = g_tree_new_full(zf_compare_keys, NULL, g_free, g_free);
	hierarchy->footprint = arrays->len * ZF_KIB;
}

void zf_hierarchy_free(ZfHierarchy *hierarchy)
{
	g_tree_unref(hierarchy->entries);
	g_ptr_array_unref(hierarchy->documents);
	g_free(hierarchy->consolidated_key);
	g_free(hierarchy);
}
