/*
 * Entries in memcached servers. An entry is cut into items that all lie on one server, so a lost
 * server takes only its share of the entries. The first item's flags count them.
 */
#include "zarrfs/cache/tier.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#ifdef HAVE_MEMCACHED
#include <libmemcached/memcached.h>

#define LARGEST_ITEM 500000 /* fits memcached's largest slab; halved while a server refuses it */
#define SMALLEST_ITEM 400
#define CONNECT_MILLISECONDS 500
#define ANSWER_MILLISECONDS 2000
#define LEFT_ALONE (10 * G_TIME_SPAN_SECOND) /* after a failure, by every client */
#define MOST_SERVERS 100                     /* libmemcached aborts with more */
#define CLAIM_ITEM UINT32_MAX

typedef struct {
	ZfTier tier;
	GPtrArray *hosts;
	GArray *ports;
	GAsyncQueue *idle; /* clients, each of which serves one thread at a time */
	_Atomic size_t item_size;
	_Atomic gint64 *down_until; /* for each server */
} Pool;

#define KEY(key) key, strlen(key)

static char *key_of(const ZfTierCall *call, uint32_t item)
{
	return item == CLAIM_ITEM ? g_strdup_printf("zarrfs:%s:claim", call->name)
	                          : g_strdup_printf("zarrfs:%s:%u", call->name, item);
}

static memcached_return_t get_items(Pool *pool, memcached_st *client, ZfTierCall *call)
{
	g_autofree char *first_key = key_of(call, 0);
	size_t each, size, length;
	uint32_t count, unused;
	memcached_return_t status;
	g_autofree char *first = memcached_get_by_key(client, KEY(call->name), KEY(first_key),
	                                              &each, &count, &status);

	call->is_refused = first && count > 0 && (count - 1) * each > call->most;
	if (!first || count == 0 || call->is_refused)
		return status;

	char *buffer = zf_buffer_new(pool->tier.memory, count * each, NULL);

	if (!buffer)
		return MEMCACHED_MEMORY_ALLOCATION_FAILURE;
	memcpy(buffer, first, size = each);
	for (uint32_t i = 1; i < count && size == i * each; i++) {
		g_autofree char *key = key_of(call, i);
		g_autofree char *item = memcached_get_by_key(client, KEY(call->name), KEY(key),
		                                             &length, &unused, &status);

		if (item && length <= each) {
			memcpy(buffer + size, item, length);
			size += length;
		}
	}
	call->entry = zf_buffer_seal(buffer, size);
	return status;
}

/* The first item goes last, and so publishes the others. */
static memcached_return_t put_items(Pool *pool, memcached_st *client, ZfTierCall *call)
{
	size_t size, each = pool->item_size;
	const char *data = g_bytes_get_data(call->entry, &size);
	uint32_t count = zf_div_up(size, each);
	memcached_return_t status = MEMCACHED_SUCCESS;

	for (uint32_t i = count; status == MEMCACHED_SUCCESS && i-- > 0;) {
		g_autofree char *key = key_of(call, i);

		status = memcached_set_by_key(client, KEY(call->name), KEY(key), data + i * each,
		                              MIN(each, size - i * each), 0, count);
	}
	if (status != MEMCACHED_E2BIG || each / 2 < SMALLEST_ITEM)
		return status;
	atomic_compare_exchange_strong(&pool->item_size, &each, each / 2);
	return put_items(pool, client, call);
}

/* An entry is gone once its first item is. */
static memcached_return_t ask(Pool *pool, memcached_st *client, ZfVerb verb, ZfTierCall *call)
{
	g_autofree char *key = key_of(call, verb == ZF_REMOVE ? 0 : CLAIM_ITEM);
	memcached_return_t status;

	switch (verb) {
	case ZF_GET:
		return get_items(pool, client, call);
	case ZF_PUT:
		return put_items(pool, client, call);
	case ZF_CLAIM:
		status = memcached_add_by_key(client, KEY(call->name), KEY(key), "", 0,
		                              ZF_CLAIM_SECONDS, 0);
		call->is_refused = status == MEMCACHED_NOTSTORED;
		return call->is_refused ? MEMCACHED_SUCCESS : status;
	case ZF_RENEW:
		return memcached_touch_by_key(client, KEY(call->name), KEY(key), ZF_CLAIM_SECONDS);
	default:
		return memcached_delete_by_key(client, KEY(call->name), KEY(key), 0);
	}
}

static memcached_st *new_client(const Pool *pool)
{
	memcached_st *client = memcached_create(NULL);

	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_CONNECT_TIMEOUT, CONNECT_MILLISECONDS);
	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_POLL_TIMEOUT, ANSWER_MILLISECONDS);
	memcached_behavior_set(client, MEMCACHED_BEHAVIOR_RETRY_TIMEOUT, 1);
	for (guint i = 0; i < pool->hosts->len; i++)
		memcached_server_add(client, pool->hosts->pdata[i],
		                     g_array_index(pool->ports, int, i));
	return client;
}

static bool run(ZfTier *tier, ZfVerb verb, ZfTierCall *call, GError **error)
{
	Pool *pool = (Pool *)tier;
	memcached_st *client = g_async_queue_try_pop(pool->idle);

	client = client ? client : new_client(pool);

	uint32_t number = memcached_generate_hash(client, KEY(call->name));
	bool is_down = g_get_monotonic_time() < pool->down_until[number];
	memcached_return_t status =
	        is_down ? MEMCACHED_SERVER_TEMPORARILY_DISABLED : ask(pool, client, verb, call);
	bool ok = status == MEMCACHED_SUCCESS || status == MEMCACHED_NOTFOUND;

	if (!ok && !is_down)
		pool->down_until[number] = g_get_monotonic_time() + LEFT_ALONE;
	if (!ok) {
		const memcached_instance_st *server =
		        memcached_server_instance_by_position(client, number);

		zf_set_error(error, FAILED, "%s:%u: %s", memcached_server_name(server),
		             memcached_server_port(server), memcached_strerror(client, status));
	}
	g_async_queue_push(pool->idle, client);
	return ok;
}

static void free_pool(ZfTier *tier)
{
	Pool *pool = (Pool *)tier;

	g_async_queue_unref(pool->idle);
	g_ptr_array_unref(pool->hosts);
	g_array_unref(pool->ports);
	g_free((void *)pool->down_until);
	g_free(pool);
}

static bool add_server(Pool *pool, const char *server, GError **error)
{
	g_autofree char *address = g_strconcat("memcached://", server, NULL), *host = NULL;
	int port;

	if (strpbrk(server, "/@?# ") ||
	    !g_uri_split_network(address, 0, NULL, &host, &port, NULL) || !*host || port == 0)
		return zf_fail(error, USAGE, "--cache-pool: server %u is not HOST or HOST:PORT",
		               pool->hosts->len + 1);
	port = port < 0 ? MEMCACHED_DEFAULT_PORT : port;
	g_ptr_array_add(pool->hosts, g_ascii_strdown(host, -1));
	g_array_append_val(pool->ports, port);
	return true;
}

ZfTier *zf_memcached_new(const char *servers, ZfMemory *memory, GError **error)
{
	static const ZfTierKind kind = { "--cache-pool", run, free_pool };
	g_autoptr(GPtrArray) listed = zf_split_list(servers);
	Pool *pool = g_new(Pool, 1);
	bool ok = (listed->len > 0 || zf_fail(error, USAGE, "--cache-pool: no server is named")) &&
	          (listed->len <= MOST_SERVERS ||
	           zf_fail(error, USAGE, "--cache-pool: %u servers are past the limit of %d",
	                   listed->len, MOST_SERVERS));

	*pool = (Pool){ { &kind, memory },
		        g_ptr_array_new_with_free_func(g_free),
		        g_array_new(false, false, sizeof(int)),
		        g_async_queue_new_full((GDestroyNotify)memcached_free),
		        LARGEST_ITEM,
		        g_new0(_Atomic gint64, listed->len) };
	ZF_EACH (char, server, listed)
		ok = ok && add_server(pool, server, error);
	if (ok)
		return &pool->tier;
	free_pool(&pool->tier);
	return NULL;
}
#else
ZfTier *zf_memcached_new(const char *servers, ZfMemory *memory, GError **error)
{
	return zf_fail_null(error, UNSUPPORTED,
	                    "--cache-pool: this zarrfs was built without libmemcached");
}
#endif
