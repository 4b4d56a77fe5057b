#include "zarrfs/store/io.h"

#include <curl/curl.h>

#define FILE_READERS 16
#define RENEWERS 4 /* so that a command which hangs does not hold up other stores */

ZfIo *zf_io_new(const ZfNetContext *context)
{
	ZfIo *io = g_new(ZfIo, 1);

	curl_global_init(CURL_GLOBAL_DEFAULT);
	*io = (ZfIo){ .context = *context,
		      .file_readers =
		              zf_workers_new(context->threads, "zarrfs-files", FILE_READERS),
		      .renewers = zf_workers_new(context->threads, "zarrfs-renewal", RENEWERS) };
	g_mutex_init(&io->lock);
	return io;
}

void zf_io_free(ZfIo *io)
{
	g_clear_pointer(&io->network, zf_network_free);
	zf_workers_free(io->file_readers);
	zf_workers_free(io->renewers);
	g_mutex_clear(&io->lock);
	g_free(io);
}

ZfNetwork *zf_io_network(ZfIo *io, GError **error)
{
	ZF_LOCK_SCOPE(&io->lock);

	if (!io->network)
		io->network = zf_network_new(&io->context, error);
	return io->network;
}
