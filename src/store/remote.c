#include "zarrfs/store/remote.h"

#include "zarrfs/base/xml.h"
#include "zarrfs/net/loop.h"
#include "zarrfs/store/naming.h"

typedef struct {
	ZfStore store;
	const ZfServiceKind *kind;
	ZfServer server;
} Remote;

char *zf_response_code(const ZfResponse *response)
{
	g_autofree char *stated = zf_xml_find(response->body, "Error/Code");

	return ZF_FIRST_OF(zf_response_header(response, "x-ms-error-code"), stated,
	                   zf_response_header(response, "x-error-code"));
}

ZfVerdict zf_classify_refused_credentials(ZfCredentialCache *credentials,
                                          const ZfResponse *response, const char *cure,
                                          GError **error)
{
	g_autofree char *code = zf_response_code(response);
	ZfVerdict verdict = zf_credential_cache_retry(credentials, response->asked_at, cure, error);

	g_prefix_error(error, "HTTP %ld%s%s: the credentials are refused; ", response->status,
	               code ? " " : "", code ? code : "");
	return verdict;
}

void zf_bypass_google_cache(ZfRequest *request)
{
	g_autofree char *url = strchr(request->url, '?') ? NULL : request->url;

	if (url)
		request->url =
		        g_strdup_printf("%s?zarrfs=%08x%08x", url, g_random_int(), g_random_int());
}

static void remote_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ZfFetch asked = *fetch;
	ZfLoop *best = store->io->loops->pdata[0];

	asked.is_optional &= store->options->forbidden_is_missing;
	ZF_EACH (ZfLoop, loop, store->io->loops)
		best = zf_loop_is_readier(loop, best) ? loop : best;
	zf_loop_add(best, zf_download_new(store->server, &asked, done, context));
}

static bool remote_list(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	return zf_listing_fetch(((Remote *)store)->kind->listing, store, folder, listing, error);
}

static void remote_free(ZfStore *store)
{
	Remote *remote = (Remote *)store;

	g_mutex_clear(&remote->server.lock);
	remote->kind->free(remote->server.service);
	g_free(remote->server.name);
	g_free(remote);
}

ZfStore *zf_remote_open(const ZfStore *base, const char *host, const char *identity,
                        const ZfServiceKind *kind, void *service, GError **error)
{
	static const ZfBackend backend = { .fetch = remote_fetch,
		                           .list = remote_list,
		                           .free = remote_free };
	ZfHost *shared = zf_io_host(base->io, host, error);

	if (!shared) {
		kind->free(service);
		return NULL;
	}

	Remote *remote = g_new(Remote, 1);

	*remote = (Remote){ .store = *base,
		            .kind = kind,
		            .server = { .name = zf_quotable_name(base->address.name),
		                        .context = &base->io->context,
		                        .host = shared,
		                        .dialect = &kind->dialect,
		                        .service = service,
		                        .guard = base->options->guard,
		                        .lacks_suffix_ranges = base->lacks_suffix_ranges } };
	remote->store.backend = &backend;
	remote->store.server = &remote->server;
	remote->store.identity = g_strdup(identity);
	g_mutex_init(&remote->server.lock);
	return &remote->store;
}
