#include "zarrfs/store/backend.h"

#include "zarrfs/base/quote.h"

#define PASSED_FOR_A_MATCH UINT64_C(100)

bool zf_store_is_replaced(const ZfStore *store)
{
	return store->backend->is_replaced && store->backend->is_replaced(store);
}

void zf_store_stop(ZfStore *store)
{
	ZF_LOCK_SCOPE(&store->lock);

	store->stopped = true;
	if (store->server)
		store->server->is_stopped = true;
	while (store->fetches > 0)
		g_cond_wait(&store->drained, &store->lock);
}

void zf_store_free(ZfStore *store)
{
	zf_store_stop(store);
	g_cond_clear(&store->drained);
	g_mutex_clear(&store->lock);
	zf_address_clear(&store->address);
	g_free(store->unfound_name);
	g_free(store->identity);
	g_free(store->real_name);
	store->backend->free(store);
}

const char *zf_store_name(const ZfStore *store)
{
	return store->is_found || !store->unfound_name ? store->address.name : store->unfound_name;
}

/* A server may ignore a part of the path, such as ";token=...". */
void zf_store_note_found(ZfStore *store)
{
	store->is_found = store->address.path && !zf_may_hold_secret(store->address.path);
}

const char *zf_endpoint_for(const ZfStoreOptions *options, const char *scheme)
{
	return !options->endpoint_cloud || zf_is(scheme, options->endpoint_cloud)
	               ? options->endpoint_url
	               : NULL;
}

ZfMemory *zf_store_memory(const ZfStore *store)
{
	return store->io->context.memory;
}

ZfThreadPool *zf_store_threads(const ZfStore *store)
{
	return store->io->context.threads;
}

const char *zf_store_identity(const ZfStore *store)
{
	return store->identity;
}

bool zf_store_is_stopped(const ZfStore *store)
{
	return store->stopped || store->io->context.is_stopped;
}

void zf_store_log_remark(ZfStore *store)
{
	store = store->carrier ? store->carrier : store;

	ZF_LOCK_SCOPE(&store->lock);

	if (store->remark)
		zf_log(store->io->context.log, ZF_LOG_WARNING, "%s: %s", zf_store_name(store),
		       g_steal_pointer(&store->remark));
}

const ZfStore *zf_store_link(const ZfStore *store)
{
	return store->carrier ? zf_store_link(store->carrier) : store;
}

ZfPace zf_store_pace(const ZfStore *store)
{
	store = zf_store_link(store);
	return store->server ? zf_server_pace(store->server)
	                     : zf_first_pace(&store->io->context.options);
}

typedef struct {
	ZfStore *store;
	ZfFetchDone *done;
	void *context;
} Counted;

static bool count_fetch(ZfStore *store)
{
	ZF_LOCK_SCOPE(&store->lock);
	bool is_open = !zf_store_is_stopped(store);

	store->fetches += is_open;
	return is_open;
}

static void end_counted(ZfFetched *fetched, void *context)
{
	g_autofree Counted *counted = context;

	counted->done(fetched, counted->context);

	ZF_LOCK_SCOPE(&counted->store->lock);

	if (--counted->store->fetches == 0)
		g_cond_broadcast(&counted->store->drained);
}

void zf_store_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	g_auto(ZfFetched) refusal = { 0 };

	if (count_fetch(store)) {
		store->backend->fetch(
		        store, fetch, end_counted,
		        g_memdup2(&(Counted){ store, done, context }, sizeof(Counted)));
		return;
	}
	zf_fail_stopped(&refusal.error);
	done(&refusal, context);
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

void zf_stores_fetch_all(ZfStore *const *stores, const ZfFetch *fetches, size_t count,
                         ZfFetched *results)
{
	g_autoptr(GAsyncQueue) finished = g_async_queue_new();
	g_autofree Slot *slots = g_new(Slot, count);

	for (size_t i = 0; i < count; i++) {
		slots[i] = (Slot){ &results[i], g_async_queue_ref(finished) };
		zf_store_fetch(stores[i], &fetches[i], fill_slot, &slots[i]);
	}
	for (size_t i = 0; i < count; i++)
		g_async_queue_pop(finished);
}

void zf_store_fetch_all(ZfStore *store, const ZfFetch *fetches, size_t count, ZfFetched *results)
{
	g_autofree ZfStore **stores = g_new(ZfStore *, count);

	for (size_t i = 0; i < count; i++)
		stores[i] = store;
	zf_stores_fetch_all(stores, fetches, count, results);
}

ZfFetched zf_store_fetch_now(ZfStore *store, const ZfFetch *fetch)
{
	ZfFetched result = { 0 };

	zf_store_fetch_all(store, fetch, 1, &result);
	return result;
}

void zf_append_key(GString *path, const char *prefix, const char *key)
{
	g_string_append_uri_escaped(path, prefix, "/", false);
	if (zf_is(key, ZF_OWN_KEY))
		g_string_truncate(path, path->len - 1);
	else
		g_string_append_uri_escaped(path, key, "/", false);
}

char *zf_store_path_from_ancestor(const ZfStore *store, unsigned levels)
{
	const char *whole = store->is_climbable ? store->address.path : "";

	for (size_t at = strlen(whole); at-- > 0;) {
		if (whole[at] == '/' && --levels == 0) {
			g_autofree char *path = g_strconcat(whole + at + 1, "/", NULL);

			return g_uri_unescape_string(path, NULL);
		}
	}
	return NULL;
}

/* Sorts them, and drops repeats and what names no child. */
static void tidy(GPtrArray *names, bool is_flat)
{
	guint kept = 0;

	g_ptr_array_sort(names, zf_compare_strings);
	for (guint i = 0; i < names->len; i++) {
		char *name = names->pdata[i];

		if (*name && !zf_is(name, ".") && !zf_is(name, "..") &&
		    (is_flat || !strchr(name, '/')) &&
		    (kept == 0 || !zf_is(name, names->pdata[kept - 1]))) {
			names->pdata[i] = names->pdata[kept];
			names->pdata[kept++] = name;
		}
	}
	g_ptr_array_set_size(names, (int)kept);
}

bool zf_store_list_all(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	listing->folders = g_ptr_array_new_with_free_func(g_free);
	listing->files = g_ptr_array_new_with_free_func(g_free);
	if (!store->backend->list(store, folder, listing, error))
		return false;
	tidy(listing->folders, false);
	tidy(listing->files, listing->flat);
	return true;
}

GPtrArray *zf_store_list(ZfStore *store, const char *folder, GError **error)
{
	g_auto(ZfListing) listing = { 0 };

	return zf_store_list_all(store, folder, &listing, error) ? g_steal_pointer(&listing.folders)
	                                                         : NULL;
}

/* Takes the name. A page has a thousand; with fewer matches, listing each folder costs less. */
static void add_to_flat(ZfListing *listing, char *name, bool is_folder)
{
	if (!is_folder && g_regex_match(listing->flat, name, 0, NULL)) {
		g_ptr_array_add(listing->files, name);
		return;
	}
	listing->is_enough |=
	        ++listing->passed_over > PASSED_FOR_A_MATCH * (listing->files->len + 20);
	g_free(name);
}

void zf_listing_add(ZfListing *listing, const char *name, size_t length, bool is_folder)
{
	g_autofree char *copy = g_strndup(name, length);

	if (listing->flat) {
		add_to_flat(listing, g_steal_pointer(&copy), is_folder);
		return;
	}
	listing->is_enough |=
	        !is_folder && listing->enough && g_strv_contains(listing->enough, copy);
	if (is_folder || (listing->wants_file && listing->wants_file(copy)))
		g_ptr_array_add(is_folder ? listing->folders : listing->files,
		                g_steal_pointer(&copy));
}

void zf_listing_clear(ZfListing *listing)
{
	g_clear_pointer(&listing->folders, g_ptr_array_unref);
	g_clear_pointer(&listing->files, g_ptr_array_unref);
}
