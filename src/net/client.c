#include "zarrfs/net/client.h"

#include "zarrfs/net/loop.h"

#define CORES_OF_A_LOOP 3 /* decoding and copying a byte take twice as long as receiving it */
#define LEAST_CONNECTIONS_OF_A_LOOP 32 /* since the ranges of a download cannot leave it */

struct ZfClient {
	ZfServer server;
	GPtrArray *loops;
};

ZfClient *zf_client_new(const ZfServer *server, GError **error)
{
	ZfClient *client = g_new(ZfClient, 1);
	unsigned connections = server->options.connections;
	unsigned count = MIN(zf_div_up(server->options.cores, CORES_OF_A_LOOP),
	                     MAX(connections / LEAST_CONNECTIONS_OF_A_LOOP, 1));

	client->server = *server;
	client->loops = g_ptr_array_new_with_free_func((GDestroyNotify)zf_loop_free);
	g_mutex_init(&client->server.lock);
	for (unsigned i = 0; i < count; i++) {
		ZfLoop *loop = zf_loop_new(&client->server, (connections + i) / count, error);

		if (!loop) {
			zf_client_free(client);
			return NULL;
		}
		g_ptr_array_add(client->loops, loop);
	}
	return client;
}

void zf_client_stop(ZfClient *client)
{
	ZF_EACH (ZfLoop, loop, client->loops)
		zf_loop_stop(loop);
}

void zf_client_free(ZfClient *client)
{
	g_ptr_array_unref(client->loops);
	g_mutex_clear(&client->server.lock);
	g_free(client);
}

/* An open connection is used before another is made. */
static ZfLoop *choose_loop(const ZfClient *client)
{
	ZfLoop *best = client->loops->pdata[0];

	ZF_EACH (ZfLoop, loop, client->loops) {
		int advantage =
		        zf_loop_has_idle_connection(loop) - zf_loop_has_idle_connection(best);

		if (advantage > 0 || (advantage == 0 && zf_loop_load(loop) < zf_loop_load(best)))
			best = loop;
	}
	return best;
}

void zf_client_fetch(ZfClient *client, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ZfDownloadSettings settings = { .memory = client->server.memory,
		                        .pace = zf_client_pace(client),
		                        .lacks_suffix_ranges = client->server.lacks_suffix_ranges };

	zf_loop_add(choose_loop(client), zf_download_new(&settings, fetch, done, context));
}

ZfPace zf_client_pace(ZfClient *client)
{
	return zf_server_pace(&client->server);
}
