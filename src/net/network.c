#include "zarrfs/net/network.h"

#include "zarrfs/net/loop.h"

#define CORES_OF_A_LOOP 3 /* decoding and copying a byte take twice as long as receiving it */
#define LEAST_CONNECTIONS_OF_A_LOOP 32 /* since the ranges of a download cannot leave it */

struct ZfNetwork {
	GPtrArray *loops;

	GMutex lock;
	GHashTable *hosts; /* by name and port */
};

ZfNetwork *zf_network_new(ZfNetContext *context, GError **error)
{
	ZfNetwork *network = g_new(ZfNetwork, 1);
	unsigned connections = context->options.connections;
	unsigned count = MIN(zf_div_up(context->options.cores, CORES_OF_A_LOOP),
	                     MAX(connections / LEAST_CONNECTIONS_OF_A_LOOP, 1));

	g_mutex_init(&network->lock);
	network->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	network->loops = g_ptr_array_new_with_free_func((GDestroyNotify)zf_loop_free);
	for (unsigned i = 0; i < count; i++) {
		ZfLoop *loop = zf_loop_new(context, (connections + i) / count, error);

		if (!loop) {
			zf_network_free(network);
			return NULL;
		}
		g_ptr_array_add(network->loops, loop);
	}
	return network;
}

void zf_network_free(ZfNetwork *network)
{
	g_ptr_array_unref(network->loops);
	g_hash_table_destroy(network->hosts);
	g_mutex_clear(&network->lock);
	g_free(network);
}

ZfHost *zf_network_host(ZfNetwork *network, const char *authority)
{
	const char *at = strrchr(authority, '@');
	g_autofree char *name = g_ascii_strdown(at ? at + 1 : authority, -1);
	ZF_LOCK_SCOPE(&network->lock);

	if (!g_hash_table_contains(network->hosts, name))
		g_hash_table_insert(network->hosts, g_strdup(name), g_new0(ZfHost, 1));
	return g_hash_table_lookup(network->hosts, name);
}

/* An open connection is used before another is made. */
static ZfLoop *choose_loop(const ZfNetwork *network)
{
	ZfLoop *best = network->loops->pdata[0];

	ZF_EACH (ZfLoop, loop, network->loops) {
		int advantage =
		        zf_loop_has_idle_connection(loop) - zf_loop_has_idle_connection(best);

		if (advantage > 0 || (advantage == 0 && zf_loop_load(loop) < zf_loop_load(best)))
			best = loop;
	}
	return best;
}

void zf_network_fetch(ZfNetwork *network, ZfServer *server, const ZfFetch *fetch, ZfFetchDone *done,
                      void *context)
{
	ZfDownloadSettings settings = { .server = server,
		                        .memory = server->context->memory,
		                        .pace = zf_server_pace(server),
		                        .lacks_suffix_ranges = server->lacks_suffix_ranges };

	zf_loop_add(choose_loop(network), zf_download_new(&settings, fetch, done, context));
}
