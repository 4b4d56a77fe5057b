/* From an address to the kind of store that serves it. */
#include "zarrfs/store/backend.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/naming.h"

static const struct {
	const char *scheme;
	ZfStoreOpen *open;
} schemes[] = {
	{ "file", zf_local_open }, { "http", zf_http_open }, { "https", zf_http_open },
	{ "s3", zf_s3_open },      { "gs", zf_gcs_open },    { "az", zf_azure_open },
};

ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfIo *io, GError **error)
{
	ZfStore base = { .options = options, .io = io }, *store = NULL;
	GError *cause = NULL;

	if (zf_address_parse(text, &base.address, &cause))
		for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
			if (zf_is(base.address.scheme, schemes[i].scheme))
				store = schemes[i].open(&base, &cause);

	g_autofree char *name = zf_name_unfound(text, options, NULL);

	if (!store) {
		zf_address_clear(&base.address);
		g_propagate_prefixed_error(error, cause, "%s: ", name);
		return NULL;
	}

	g_autofree char *unsaid = store->identity;

	store->unfound_name = g_steal_pointer(&name);
	store->identity = g_strjoin("\n", store->real_name ? store->real_name : store->address.name,
	                            unsaid, NULL);
	g_mutex_init(&store->lock);
	g_cond_init(&store->drained);
	return store;
}

/* Of several clouds it is S3's, whose tools the option comes from. */
bool zf_choose_endpoint_cloud(const GPtrArray *addresses, const char **cloud, GError **error)
{
	bool has_several = false;

	*cloud = NULL;
	ZF_EACH (char, address, addresses) {
		const char *own = zf_address_cloud(address);

		has_several |= own && *cloud && !zf_is(own, *cloud);
		if (own && !zf_is(*cloud, "s3"))
			*cloud = own;
	}
	return !has_several || zf_is(*cloud, "s3") ||
	       zf_fail(error, USAGE,
	               "one endpoint-url cannot be for both gs:// and az://; in a catalogue, give it in the sections that it is for");
}
