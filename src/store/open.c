#include "zarrfs/store/open.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/backend.h"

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

ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfIo *io, GError **error)
{
	const ZfStore base = { .options = options, .io = io };
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, error))
		return NULL;

	GError *cause = NULL;
	ZfStoreOpen *open = opener_for(address.scheme, &cause);
	ZfStore *store = open ? open(&base, &address, &cause) : NULL;

	if (!store) {
		g_propagate_prefixed_error(error, cause, "%s: ", address.name);
		return NULL;
	}
	g_autofree char *unsaid = store->identity;

	store->identity =
	        g_strjoin("\n", store->real_name ? store->real_name : address.name, unsaid, NULL);
	store->address = address;
	address = (ZfAddress){ 0 };
	g_mutex_init(&store->lock);
	g_cond_init(&store->drained);
	return store;
}
