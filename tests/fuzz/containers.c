/* The targets for the parsers of containers. */
#include "targets.h"

#include "zarrfs/container/icechunk/config.h"
#include "zarrfs/container/icechunk/manifest.h"
#include "zarrfs/container/icechunk/repo_file.h"
#include "zarrfs/container/icechunk/snapshot.h"
#include "zarrfs/container/icechunk/virtual.h"
#include "zarrfs/container/kerchunk/json.h"
#include "zarrfs/container/kerchunk/rows.h"
#include "zarrfs/container/zip/directory.h"
#include "zarrfs/zarr/codec.h"

#define MOST_DECODED (256 * ZF_KIB)

static ZfMemory *memory(void)
{
	static ZfStats stats;
	static ZfMemory *only;

	return only ? only : (only = zf_memory_new(0, &stats));
}

static ZfContainerFile file_of(const char *data, size_t size)
{
	return (ZfContainerFile){ .size = size, .whole = g_bytes_new(data, size) };
}

/* So that the sanitizer sees every byte that a parser points to. */
static void touch(const char *bytes, size_t size)
{
	g_free(bytes ? g_memdup2(bytes, size) : NULL);
}

void fuzz_kerchunk(const char *data, size_t size)
{
	g_auto(ZfContainerFile) file = file_of(data, size);
	g_autoptr(GError) error = NULL;
	ZfKerchunkTable table;
	ZfKerchunkValue value;

	zf_kerchunk_table_init(&table, 2000, NULL);
	if (zf_kerchunk_parse(&table, &file, &error)) {
		ZF_EACH (char, key, table.documents) {
			g_auto(ZfReference) reference = { 0 };

			g_assert_true(zf_kerchunk_table_find(&table, key, &value));
			if (!value.url)
				zf_kerchunk_resolve(&value, NULL, &reference, NULL);
		}
	} else {
		g_assert_nonnull(error);
	}
	zf_kerchunk_table_clear(&table);
}

void fuzz_parquet(const char *data, size_t size)
{
	g_autoptr(GBytes) file = g_bytes_new(data, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) rows = zf_kerchunk_rows_decode("", file, memory(), &error);
	ZfKerchunkValue value;

	g_assert_true(!rows != !error);
	for (uint64_t row = 0; rows && row < 100; row++) {
		g_autofree char *url = NULL;

		if (zf_kerchunk_rows_get(rows, row, &value, &url, NULL))
			touch(value.bytes, value.length);
	}
}

static void read_repo(GBytes *repo)
{
	ZfIcechunkId id;

	if (!zf_icechunk_repo_check(repo, NULL))
		return;
	g_ptr_array_unref(zf_icechunk_repo_names(repo, true));
	cJSON_Delete(zf_icechunk_repo_config(repo, NULL));
	zf_icechunk_repo_find(repo, "main", &id);
	zf_icechunk_repo_find(repo, "1CECHNKREP0F1RSTCMT0", &id);
	zf_icechunk_repo_find_at(repo, 0, &id);
}

static gboolean look_for_chunks(void *path, void *entry, void *arrays)
{
	ZfIcechunkId id;
	uint64_t size;

	for (uint64_t n = 0; n < 4 && ((const ZfDescribed *)entry)->is_array; n++) {
		const cJSON *shape =
		        zf_json_get(((const ZfDescribed *)entry)->node.metadata, "shape");

		touch(zf_icechunk_node_id(arrays, path), ZF_ICECHUNK_NODE_ID_SIZE);
		if (cJSON_GetArraySize(shape) <= ZF_MAX_RANK)
			zf_icechunk_find_manifest(arrays, path, (uint64_t[ZF_MAX_RANK]){ n, n / 2 },
			                          &id, &size);
	}
	return false;
}

static void read_snapshot(GBytes *snapshot)
{
	g_autoptr(ZfHierarchy) hierarchy = zf_hierarchy_new(NULL);
	ZfIcechunkArrays *arrays = zf_icechunk_read_nodes(snapshot, hierarchy, NULL);
	ZfIcechunkCommit commit;

	zf_icechunk_read_commit(snapshot, &commit, NULL);
	if (arrays) {
		g_tree_foreach(hierarchy->entries, look_for_chunks, arrays);
		zf_icechunk_arrays_free(arrays);
	}
}

/* Under the name that it claims, and for its first array. */
static void read_manifest(GBytes *file, GBytes *body)
{
	ZfFlat flat = zf_flat_of(body);
	size_t root = zf_flat_root(&flat);
	size_t array = zf_flat_nth_table(&flat, zf_flat_vector(&flat, root, 1, ZF_FLAT_OFFSET), 0);
	const char *id = zf_flat_struct(&flat, root, 0, ZF_ICECHUNK_ID_SIZE);
	const char *node = zf_flat_struct(&flat, array, 0, ZF_ICECHUNK_NODE_ID_SIZE);
	g_autoptr(GBytes) manifest = zf_icechunk_manifest_decode(id ? zf_icechunk_id(id).text : "",
	                                                         file, memory(), NULL);
	ZfIcechunkRef ref;

	for (uint64_t n = 0; n < 16 && manifest && node; n++) {
		zf_icechunk_manifest_find(manifest, node, n % 4, (uint64_t[]){ n / 4, 0, 0 }, &ref,
		                          NULL);
		touch(ref.bytes, ref.length);
		g_free(ref.location);
	}
}

/* A file of any of the three types. */
void fuzz_icechunk(const char *data, size_t size)
{
	g_autoptr(GBytes) file = g_bytes_new(data, size);
	ZfIcechunkType type = size > 37 ? (uint8_t)data[37] : 0;
	g_autoptr(GBytes) body = zf_icechunk_unpack(file, type, memory(), NULL);

	if (body && type == ZF_ICECHUNK_REPO)
		read_repo(body);
	if (body && type == ZF_ICECHUNK_SNAPSHOT)
		read_snapshot(body);
	if (body && type == ZF_ICECHUNK_MANIFEST)
		read_manifest(file, body);
}

void fuzz_icechunk_config(const char *data, size_t size)
{
	g_autoptr(cJSON) from_yaml = zf_icechunk_config_from_yaml(data, size, NULL);
	g_autoptr(cJSON) from_flexbuffer = zf_icechunk_config_from_flexbuffer(data, size, NULL);

	g_ptr_array_unref(zf_virtual_containers_new(from_yaml));
	g_ptr_array_unref(zf_virtual_containers_new(from_flexbuffer));
}

void fuzz_zip(const char *data, size_t size)
{
	g_auto(ZfContainerFile) file = file_of(data, size);
	ZfZipDirectory directory = { 0 };
	size_t count =
	        zf_zip_directory_read(&directory, &file, NULL, NULL) ? directory.entries->len : 0;

	for (size_t i = 0; i < count; i++) {
		ZfZipEntry *entry = &g_array_index(directory.entries, ZfZipEntry, i);
		g_autoptr(GBytes) record =
		        g_bytes_new(data + entry->offset, entry->end - entry->offset);

		g_assert_true(zf_zip_seek(&directory, entry->name) == entry);
		if (entry->size <= MOST_DECODED)
			g_bytes_unref(zf_zip_unpack(entry, record, memory(), NULL));
	}
	zf_zip_directory_clear(&directory);
}

/* A chunk of bytes takes a stream of any type. */
void fuzz_pcodec(const char *data, size_t size)
{
	ZfChain *chain =
	        zf_chain_new(2, ZF_TYPE(UINT, 1), 1, &(uint64_t){ MOST_DECODED / 8 }, NULL, NULL);
	g_autoptr(GBytes) stored = g_bytes_new(data, size);

	zf_chain_add(chain, "pcodec", NULL, NULL);
	g_bytes_unref(zf_chain_decode(chain, stored, memory(), NULL));
	zf_chain_free(chain);
}

/* Whatever passes for being below a prefix must stay there, however often it is decoded. */
void fuzz_references(const char *data, size_t size)
{
	g_autofree char *text = g_strndup(data, size);
	g_auto(ZfUrl) base = { 0 }, url = { 0 };

	zf_url_parse_prefix(size % 2 ? "https://host/a/b" : "/a/b", NULL, &base, NULL);
	if (!zf_url_parse(text, &base, &url, NULL))
		return;

	g_autofree char *name = zf_url_name(&url), *once = g_uri_unescape_string(url.path, NULL);
	g_autofree char *twice = g_uri_unescape_string(once, NULL);

	g_assert_nonnull(name);
	g_assert_null(strstr(twice ? twice : once, "/../"));
	g_assert_null(strpbrk(url.path, " ?#\r\n"));
	g_assert_null(strpbrk(url.authority, " /?#\r\n"));
	g_assert_true(!zf_url_is_web(&url) || !strpbrk(url.query, " \r\n"));
}
