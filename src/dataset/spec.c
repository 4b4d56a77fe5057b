#include "zarrfs/dataset/spec.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/copied_address.h"

/* The buckets of a cloud count as one server, since they tend to fall silent together. */
static char *server_of(const ZfDatasetSpec *spec)
{
	const char *text = spec->addresses->len > 0 ? spec->addresses->pdata[0] : "";
	const char *cloud = zf_address_cloud(text);
	g_auto(ZfAddress) address = { 0 };

	if (cloud)
		return g_strconcat(cloud, zf_endpoint_for(&spec->options->store, cloud), NULL);
	return g_strdup(zf_address_parse(text, &address, NULL) && address.authority
	                        ? address.authority
	                        : "");
}

ZfDatasetSpec *zf_spec_new(const ZfDatasetSpec *model, ZfIo *io)
{
	ZfDatasetSpec *spec = g_atomic_rc_box_dup(sizeof *model, (ZfDatasetSpec *)model);

	spec->roots = zf_roots_new(&spec->options->store, io);
	spec->server = server_of(spec);
	return spec;
}

static void clear_spec(void *data)
{
	ZfDatasetSpec *spec = data;

	zf_roots_free(spec->roots);
	g_clear_error(&spec->fault);
	g_free(spec->definition);
	g_free(spec->server);
	g_free(spec->path);
	if (spec->owner)
		spec->free_owner(spec->owner);
}

void zf_spec_unref(void *spec)
{
	g_atomic_rc_box_release_full(spec, clear_spec);
}

static bool exists_as_written(const ZfDatasetSpec *spec, const char *text)
{
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, NULL) ||
	    strpbrk(address.authority ? address.authority : "", "*{"))
		return false;
	if (zf_is(address.scheme, "file"))
		return g_file_test(address.name, G_FILE_TEST_EXISTS);

	g_autoptr(ZfStore) store = zf_roots_open(spec->roots, text, NULL);

	return store && zf_holds_container(store);
}

static bool add_matches(GPtrArray *matched, const ZfDatasetSpec *spec, const char *text,
                        GError **error)
{
	if (!zf_is_pattern(text) || exists_as_written(spec, text)) {
		zf_add_as_written(matched, text);
		return true;
	}

	bool ok = zf_pattern_match(matched, text, spec->roots, zf_is_named_as_container, error);

	zf_suggest_bucket_address(text, error);
	return ok;
}

GPtrArray *zf_spec_match(const ZfDatasetSpec *spec, GError **error)
{
	g_autoptr(GPtrArray) matched = zf_matched_addresses_new();

	ZF_EACH (char, text, spec->addresses)
		if (!add_matches(matched, spec, text, error))
			return NULL;
	return matched->len <= ZF_MOST_MATCHES
	               ? g_steal_pointer(&matched)
	               : zf_fail_null(error, UNSUPPORTED, "a dataset is limited to %d stores",
	                              ZF_MOST_MATCHES);
}
