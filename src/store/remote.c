#include "zarrfs/store/remote.h"

#include "zarrfs/base/xml.h"
#include "zarrfs/net/client.h"

typedef struct {
	ZfStore store;
	const ZfServiceKind *kind;
	void *service;
	ZfClient *client;
} Remote;

char *zf_response_code(const ZfResponse *response)
{
	g_autofree char *stated = zf_xml_find(response->error_body, "Error/Code");

	return ZF_FIRST_OF(zf_response_header(response, "x-ms-error-code"), stated);
}

static void remote_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ZfFetch asked = *fetch;

	asked.is_optional &= store->options->forbidden_is_missing;
	zf_client_fetch(((Remote *)store)->client, &asked, done, context);
}

static ZfPace remote_pace(const ZfStore *store)
{
	return zf_client_pace(((const Remote *)store)->client);
}

static bool remote_list(ZfStore *store, const char *folder, GPtrArray *names, GError **error)
{
	Remote *remote = (Remote *)store;

	return remote->kind->list(remote->service, store, folder, names, error);
}

static void remote_stop(ZfStore *store)
{
	zf_client_stop(((Remote *)store)->client);
}

static void remote_free(ZfStore *store)
{
	Remote *remote = (Remote *)store;

	zf_client_free(remote->client);
	remote->kind->free(remote->service);
	g_free(remote);
}

ZfStore *zf_remote_open(const ZfStore *base, const ZfServiceKind *kind, void *service,
                        GError **error)
{
	static const ZfBackend backend = { .fetch = remote_fetch,
		                           .list = remote_list,
		                           .stop = remote_stop,
		                           .free = remote_free,
		                           .pace = remote_pace };
	ZfServer server = { .dialect = &kind->dialect,
		            .service = service,
		            .lacks_suffix_ranges = base->lacks_suffix_ranges,
		            .options = base->options->net,
		            .memory = base->memory,
		            .stats = base->stats,
		            .log = base->log };
	Remote remote = { *base, kind, service, zf_client_new(&server, error) };

	if (!remote.client) {
		kind->free(service);
		return NULL;
	}
	remote.store.backend = &backend;
	return g_memdup2(&remote, sizeof remote);
}
