#include "zarrfs/store/io.h"

#include "zarrfs/net/loop.h"

#define FILE_READERS 16
#define RENEWERS 4        /* so that a command which hangs does not hold up other stores */
#define CORES_OF_A_LOOP 3 /* decoding and copying a byte take twice as long as receiving it */
#define LEAST_CONNECTIONS_OF_A_LOOP 32 /* since the ranges of a download cannot leave it */

ZfIo *zf_io_new(const ZfNetContext *context)
{
	ZfIo *io = g_new(ZfIo, 1);

	curl_global_init(CURL_GLOBAL_DEFAULT);
	*io = (ZfIo){ .context = *context,
		      .file_readers =
		              zf_workers_new(context->threads, "zarrfs-files", FILE_READERS),
		      .renewers = zf_workers_new(context->threads, "zarrfs-renewal", RENEWERS),
		      .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	g_mutex_init(&io->lock);
	return io;
}

void zf_io_free(ZfIo *io)
{
	g_clear_pointer(&io->loops, g_ptr_array_unref);
	g_hash_table_destroy(io->hosts);
	zf_workers_free(io->file_readers);
	zf_workers_free(io->renewers);
	g_mutex_clear(&io->lock);
	g_free(io);
}

/* As many as the cores can feed. */
static GPtrArray *start_loops(ZfNetContext *context, GError **error)
{
	g_autoptr(GPtrArray) loops = g_ptr_array_new_with_free_func((GDestroyNotify)zf_loop_free);
	unsigned connections = context->options.connections;
	unsigned count = MIN(zf_div_up(context->options.cores, CORES_OF_A_LOOP),
	                     MAX(connections / LEAST_CONNECTIONS_OF_A_LOOP, 1));

	for (unsigned i = 0; i < count; i++) {
		ZfLoop *loop = zf_loop_new(context, (connections + i) / count, error);

		if (!loop)
			return NULL;
		g_ptr_array_add(loops, loop);
	}
	return g_steal_pointer(&loops);
}

ZfHost *zf_io_host(ZfIo *io, const char *authority, GError **error)
{
	const char *at = strrchr(authority, '@');
	g_autofree char *name = g_ascii_strdown(at ? at + 1 : authority, -1);
	ZF_LOCK_SCOPE(&io->lock);

	if (!io->loops && !(io->loops = start_loops(&io->context, error)))
		return NULL;
	if (!g_hash_table_contains(io->hosts, name))
		g_hash_table_insert(io->hosts, g_strdup(name), g_new0(ZfHost, 1));
	return g_hash_table_lookup(io->hosts, name);
}
