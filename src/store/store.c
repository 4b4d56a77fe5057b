#include "zarrfs/store/backend.h"

#include <curl/curl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static const struct {
	const char *scheme;
	ZfStoreOpen *open;
} schemes[] = {
	{ "file", zf_local_open }, { "http", zf_http_open }, { "https", zf_http_open },
	{ "s3", zf_s3_open },      { "gs", zf_gcs_open },    { "gcs", zf_gcs_open },
	{ "az", zf_azure_open },
};

static ZfStoreOpen *opener_for(const char *scheme, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
		if (zf_is(scheme, schemes[i].scheme))
			return schemes[i].open;
	return zf_fail_null(
	        error, USAGE,
	        "%s:// is not supported; use s3://, gs://, az://, http://, https:// or a path",
	        scheme);
}

ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfMemory *memory,
                       ZfStats *stats, ZfLog *log, GError **error)
{
	const ZfStore base = {
		.options = options,
		.memory = memory,
		.stats = stats,
		.log = log,
	};
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, error))
		return NULL;

	curl_global_init(CURL_GLOBAL_DEFAULT); /* before any thread */

	ZfStoreOpen *open = opener_for(address.scheme, error);
	ZfStore *store = open ? open(&base, &address, error) : NULL;

	if (!store) {
		g_prefix_error(error, "%s: ", address.name);
		return NULL;
	}
	g_autofree char *unsaid = store->identity;

	store->identity =
	        g_strjoin("\n", store->real_name ? store->real_name : address.name, unsaid, NULL);
	store->name = g_steal_pointer(&address.name);
	g_rw_lock_init(&store->stop_lock);
	return store;
}

bool zf_store_check_address(ZfStore *store, GError **error)
{
	return !store->backend->check_address || store->backend->check_address(store, error);
}

void zf_store_stop(ZfStore *store)
{
	g_rw_lock_writer_lock(&store->stop_lock);
	bool was_running = !store->stopped;
	store->stopped = true;
	g_rw_lock_writer_unlock(&store->stop_lock);

	if (was_running)
		store->backend->stop(store);
}

void zf_store_free(ZfStore *store)
{
	zf_store_stop(store);
	g_rw_lock_clear(&store->stop_lock);
	g_free(store->name);
	g_free(store->identity);
	g_free(store->real_name);
	g_free(store->climbable);
	store->backend->free(store);
}

const char *zf_store_name(const ZfStore *store)
{
	return store->name;
}

const char *zf_store_identity(const ZfStore *store)
{
	return store->identity;
}

bool zf_store_is_stopped(const ZfStore *store)
{
	return store->stopped;
}

const char *zf_store_remark(const ZfStore *store)
{
	return store->remark;
}

ZfPace zf_store_pace(const ZfStore *store)
{
	return store->backend->pace ? store->backend->pace(store)
	                            : zf_first_pace(&store->options->net);
}

void zf_store_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	g_rw_lock_reader_lock(&store->stop_lock);
	bool stopped = store->stopped;
	if (!stopped)
		store->backend->fetch(store, fetch, done, context);
	g_rw_lock_reader_unlock(&store->stop_lock);

	if (stopped) {
		g_auto(ZfFetched) fetched = { 0 };

		zf_fail_stopped(&fetched.error);
		done(&fetched, context);
	}
}

typedef struct {
	ZfFetched *result;
	GAsyncQueue *finished;
} Slot;

static void fill_slot(ZfFetched *fetched, void *context)
{
	Slot *slot = context;
	g_autoptr(GAsyncQueue) finished = slot->finished;

	*slot->result = *fetched;
	*fetched = (ZfFetched){ 0 };
	g_async_queue_push(finished, slot);
}

void zf_store_fetch_all(ZfStore *store, const ZfFetch *fetches, size_t count, ZfFetched *results)
{
	g_autoptr(GAsyncQueue) finished = g_async_queue_new();
	g_autofree Slot *slots = g_new(Slot, count);

	for (size_t i = 0; i < count; i++) {
		slots[i] = (Slot){ &results[i], g_async_queue_ref(finished) };
		zf_store_fetch(store, &fetches[i], fill_slot, &slots[i]);
	}
	for (size_t i = 0; i < count; i++)
		g_async_queue_pop(finished);
}

char *zf_store_path_from_ancestor(const ZfStore *store, unsigned levels)
{
	for (size_t at = store->climbable ? strlen(store->climbable) : 0; at-- > 0;) {
		if (store->climbable[at] == '/' && --levels == 0) {
			g_autofree char *path = g_strconcat(store->climbable + at + 1, "/", NULL);

			return g_uri_unescape_string(path, NULL);
		}
	}
	return NULL;
}

GPtrArray *zf_store_list(ZfStore *store, const char *folder, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	const char *previous = NULL;

	if (!store->backend->list(store, folder, found, error))
		return NULL;
	g_ptr_array_sort(found, zf_compare_strings);

	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (char, name, found) {
		bool is_child =
		        *name && !zf_is(name, ".") && !zf_is(name, "..") && !strchr(name, '/');

		if (is_child && !zf_is(previous, name))
			g_ptr_array_add(names, g_strdup(name));
		previous = name;
	}
	return names;
}
