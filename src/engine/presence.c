#include "zarrfs/engine/presence.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/workers.h"
#include "zarrfs/engine/rewriting.h"

/* For so long after a deletion, a sparse array may still read as fill. */
#define ANSWER_SERVES_FOR (3 * G_TIME_SPAN_SECOND)
#define NEIGHBOURS_ASKED 4
#define MOST_THREADS 8

struct ZfPresence {
	ZfCache *cache;
	ZfWorkers *workers;

	GMutex lock;
	GHashTable *checks[ZF_IS_NEWER + 1]; /* those under way, by doubt and array */
};

typedef struct {
	ZfPresenceDone *done;
	void *context;
} Caller;

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfPresence *presence;
	const ZfArray *array;
	ZfDoubt doubt;
	gint64 asked_at;
	GArray *callers; /* under the lock */
} Check;

static void fail_unanswered(const char *key, const GError *cause, GError **error)
{
	zf_set_error(error, FAILED, "it is absent, and its array may have been deleted: %s: %s",
	             key, cause->message);
}

static void fail_gone(GError **error)
{
	zf_set_error(error, FAILED, "the array has been deleted from the store");
}

/* Takes the check and the error. */
static void answer(Check *check, GError *cause)
{
	ZfPresence *presence = check->presence;
	g_autoptr(GError) error = cause;
	g_autoptr(GArray) callers = check->callers;

	g_mutex_lock(&presence->lock);
	g_hash_table_remove(presence->checks[check->doubt], check->array);
	g_mutex_unlock(&presence->lock);
	for (guint i = 0; i < callers->len; i++) {
		const Caller *caller = &g_array_index(callers, Caller, i);

		caller->done(caller->context, error);
	}
}

/* With an error, it is not known to be there or gone. */
static void conclude(Check *check, bool is_there, GError *error)
{
	ZfLocator *locator = check->array->locator;

	if (!error && is_there) {
		locator->present_until = check->asked_at + ANSWER_SERVES_FOR;
	} else if (!error) {
		/* They may have gone with the array while the last answer served. */
		if (atomic_exchange(&locator->present_until, 0))
			zf_cache_drop_absent(check->presence->cache,
			                     zf_chunk_id(check->array, 0).array);
		locator->gone_until = check->asked_at + ANSWER_SERVES_FOR;
		fail_gone(&error);
	}
	answer(check, error);
}

static void compare_documents(ZfTask *task)
{
	Check *check = (Check *)task;
	GError *error = NULL;

	if (zf_check_not_rewritten(check->array, &error))
		check->array->locator->unchanged_until = check->asked_at + ANSWER_SERVES_FOR;
	answer(check, error);
}

/* A bucket that may not be listed denies what is absent, and a web server may deny hidden files. */
static bool has_failed(const ZfFetched *fetched)
{
	return fetched->error && !zf_error_is(fetched->error, FORBIDDEN);
}

/* Blocks. False after an error too. */
static bool exists(ZfStore *store, const char *key, GError **error)
{
	ZfFetch fetch = zf_fetch_for_version(key, NULL);

	fetch.urgent = true;

	g_auto(ZfFetched) fetched = zf_store_fetch_now(store, &fetch);

	if (has_failed(&fetched))
		fail_unanswered(key, fetched.error, error);
	return fetched.bytes != NULL;
}

/* They are spread over the store, since those nearby may have been deleted with the array. */
static bool others_have_documents(const ZfArray *array, GError **error)
{
	GTree *entries = array->locator->hierarchy->entries;
	size_t stride = zf_div_up(g_tree_nnodes(entries), NEIGHBOURS_ASKED), seen = 0;

	for (GTreeNode *at = g_tree_node_first(entries); at; at = g_tree_node_next(at)) {
		const char *path = g_tree_node_key(at);
		const ZfDescribed *entry = g_tree_node_value(at);

		if (!*path || !entry->node.metadata || zf_is(path, array->path) ||
		    seen++ % stride != 0)
			continue;

		g_autofree char *key = zf_document_key(path, &entry->node, entry->is_array);

		if (exists(array->locator->store, key, error) || *error)
			return !*error;
	}
	return false;
}

/* A chunk that was found before tells best. A store that cannot be listed is trusted. */
static bool has_chunks_left(const ZfArray *array, GError **error)
{
	const ZfLocator *locator = array->locator;
	uint64_t found = locator->found_object;

	if (found) {
		g_autofree char *key = zf_array_key(array, found - 1, locator->separator);

		return exists(locator->store, key, error);
	}

	g_autoptr(GPtrArray) folders = zf_store_list(locator->store, "", NULL);

	return !folders || folders->len > 0;
}

/* A store may have only consolidated metadata, so the array may never have had a document. */
static void look_further(ZfTask *task)
{
	Check *check = (Check *)task;
	const ZfArray *array = check->array;
	const ZfLocator *locator = array->locator;
	GError *error = NULL;
	bool is_there = exists(locator->store, locator->hierarchy->consolidated_key, &error) &&
	                !others_have_documents(array, &error) && !error &&
	                has_chunks_left(array, &error);

	conclude(check, is_there, error);
}

static void take_document(ZfFetched *fetched, void *context)
{
	Check *check = context;
	const ZfArray *array = check->array;
	ZfLocator *locator = array->locator;
	g_autofree char *key = zf_document_key(array->path, &array->node, true);
	bool had_one = locator->has_document || !locator->hierarchy->consolidated_key;
	GError *error = NULL;

	if (fetched->bytes) {
		locator->has_document = true;
		zf_check_same_layout(array, fetched->bytes, &error);
	} else if (had_one ? fetched->error != NULL : has_failed(fetched)) {
		fail_unanswered(key, fetched->error, &error);
	}
	if (fetched->bytes || error || had_one)
		conclude(check, fetched->bytes != NULL, error);
	else
		zf_workers_schedule(check->presence->workers, &check->task, 0);
}

/* All of it, since it is small and not every server gives ranges. */
static void ask_for_document(Check *check)
{
	g_autofree char *key = zf_document_key(check->array->path, &check->array->node, true);

	zf_store_fetch(check->array->locator->store,
	               &(ZfFetch){ .key = key, .length = ZF_MAX_DOCUMENT_SIZE, .urgent = true },
	               take_document, check);
}

/* Returns the check if it is new, and so has to be started. */
static Check *join_check(ZfPresence *presence, const ZfArray *array, ZfDoubt doubt, Caller caller)
{
	ZF_LOCK_SCOPE(&presence->lock);
	Check *check = g_hash_table_lookup(presence->checks[doubt], array);

	if (!check) {
		check = g_new(Check, 1);
		*check = (Check){ .task.run =
			                  doubt == ZF_IS_ABSENT ? look_further : compare_documents,
			          .presence = presence,
			          .array = array,
			          .doubt = doubt,
			          .asked_at = g_get_monotonic_time(),
			          .callers = g_array_new(false, false, sizeof(Caller)) };
		g_hash_table_insert(presence->checks[doubt], (void *)array, check);
	}
	g_array_append_val(check->callers, caller);
	return check->callers->len == 1 ? check : NULL;
}

ZfDoubt zf_presence_doubt(const ZfArray *array, const ZfFetched *fetched)
{
	const ZfLocator *locator = array->locator;

	if (!locator->hierarchy || fetched->error)
		return ZF_NO_DOUBT;
	if (!fetched->bytes)
		return g_get_monotonic_time() < locator->present_until ? ZF_NO_DOUBT : ZF_IS_ABSENT;
	return fetched->modified <= locator->read_at ||
	                       g_get_monotonic_time() < locator->unchanged_until
	               ? ZF_NO_DOUBT
	               : ZF_IS_NEWER;
}

void zf_presence_check(ZfPresence *presence, const ZfArray *array, ZfDoubt doubt,
                       ZfPresenceDone *done, void *context)
{
	g_autoptr(GError) error = NULL;

	if (doubt == ZF_IS_ABSENT && g_get_monotonic_time() < array->locator->gone_until) {
		fail_gone(&error);
		done(context, error);
		return;
	}

	Check *check = join_check(presence, array, doubt, (Caller){ done, context });

	if (check && doubt == ZF_IS_ABSENT)
		ask_for_document(check);
	else if (check)
		zf_workers_schedule(presence->workers, &check->task, 0);
}

ZfPresence *zf_presence_new(ZfCache *cache, ZfThreadPool *threads)
{
	ZfPresence *presence = g_new(ZfPresence, 1);

	*presence =
	        (ZfPresence){ .cache = cache,
		              .workers = zf_workers_new(threads, "zarrfs-presence", MOST_THREADS) };
	for (ZfDoubt doubt = ZF_IS_ABSENT; doubt <= ZF_IS_NEWER; doubt++)
		presence->checks[doubt] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_mutex_init(&presence->lock);
	return presence;
}

void zf_presence_free(ZfPresence *presence)
{
	zf_workers_free(presence->workers);
	for (ZfDoubt doubt = ZF_IS_ABSENT; doubt <= ZF_IS_NEWER; doubt++)
		g_hash_table_destroy(presence->checks[doubt]);
	g_mutex_clear(&presence->lock);
	g_free(presence);
}
