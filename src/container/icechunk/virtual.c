#include "zarrfs/container/icechunk/virtual.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"

#define RELATIVE "vcc://"
#define TIGRIS "tigris://"
#define TIGRIS_ENDPOINT "https://t3.storage.dev"

typedef struct {
	char *name, *prefix; /* the first may be NULL; the second ends with a slash */
	char *account;       /* or NULL */
	ZfService service;
	GError *fault; /* in its settings, or NULL */
} Container;

static void free_container(void *data)
{
	Container *container = data;

	g_free(container->name);
	g_free(container->prefix);
	g_free(container->account);
	zf_service_clear(&container->service);
	g_clear_error(&container->fault);
	g_free(container);
}

static bool read_service(const cJSON *store, ZfService *service, GError **error)
{
	const cJSON *settings = store ? store->child : NULL, *header;

	*service = (ZfService){
		.endpoint = ZF_FIRST_OF(zf_json_get_string(settings, "endpoint_url"),
		                        zf_json_get(store, "tigris") ? TIGRIS_ENDPOINT : NULL),
		.region = zf_trimmed(zf_json_get_string(settings, "region")),
		.forces_path_style =
		        zf_is(zf_json_get_string(settings, "force_path_style"), "true"),
		.requester_pays = zf_is(zf_json_get_string(settings, "requester_pays"), "true"),
	};
	cJSON_ArrayForEach (header, zf_json_get(zf_json_get(store, "http"), "headers"))
		if (!zf_service_add_header(service, header->string, header->valuestring, error))
			return false;
	return true;
}

/* Old repositories list whole schemes, which Icechunk has come to ignore. */
GPtrArray *zf_virtual_containers_new(const cJSON *config)
{
	GPtrArray *containers = g_ptr_array_new_with_free_func(free_container);
	const cJSON *entry;

	cJSON_ArrayForEach (entry, zf_json_get(config, "virtual_chunk_containers")) {
		const char *prefix = zf_json_get_string(entry, "url_prefix");
		const cJSON *store = zf_json_get(entry, "store");

		if (!prefix || !strstr(prefix, "://") || g_str_has_suffix(prefix, "://"))
			continue;

		Container container = {
			.name = g_strdup(zf_json_get_string(entry, "name")),
			.prefix =
			        g_strconcat(prefix, g_str_has_suffix(prefix, "/") ? "" : "/", NULL),
			.account = g_strdup(
			        zf_json_get_string(store ? store->child : NULL, "account")),
		};

		read_service(store, &container.service, &container.fault);
		g_ptr_array_add(containers, g_memdup2(&container, sizeof container));
	}
	return containers;
}

static const Container *container_of(const GPtrArray *containers, const char *location)
{
	const Container *longest = NULL;

	ZF_EACH (Container, container, containers)
		if (g_str_has_prefix(location, container->prefix) &&
		    (!longest || strlen(container->prefix) > strlen(longest->prefix)))
			longest = container;
	return longest;
}

static char *make_absolute(const GPtrArray *containers, const char *location, GError **error)
{
	if (!g_str_has_prefix(location, RELATIVE))
		return g_strdup(location);

	const char *start = location + strlen(RELATIVE), *rest = start + strcspn(start, "/");
	g_autofree char *name = g_strndup(start, rest - start);

	ZF_EACH (Container, container, containers)
		if (zf_is(container->name, name))
			return g_strconcat(container->prefix, rest + (*rest == '/'), NULL);

	g_autofree char *shown = zf_quotable(name);

	return zf_fail_null(error, INVALID, "the repository has no virtual chunk container \"%s\"",
	                    shown);
}

/* As zf_targets_find() takes it. Icechunk percent-encodes a bucket's keys, as it does any URL. */
static char *address_of(const char *location, const Container *container)
{
	g_auto(ZfUrl) url = zf_url_split(location);

	if (!*url.scheme || zf_url_is_web(&url) || zf_url_is_file(&url))
		return g_strdup(location);
	url.path[strcspn(url.path, "?#")] = '\0';

	g_autofree char *key = g_uri_unescape_string(url.path, NULL);
	const char *account = container && !strchr(url.authority, '@') ? container->account : NULL;

	return g_strconcat(zf_is(url.scheme, "tigris") ? "s3" : url.scheme, "://", url.authority,
	                   account ? "@" : "", account ? account : "", key ? key : url.path, NULL);
}

static bool check_settings(const Container *container, GError **error)
{
	return !container || !container->fault ||
	       zf_fail(error, INVALID, "its virtual chunk container: %s",
	               container->fault->message);
}

/* Each is checked, so that the credentials of all are found before the first read. */
char *zf_virtual_containers_check(const GPtrArray *containers, ZfTargets *targets)
{
	char *first = NULL;

	ZF_EACH (Container, container, containers) {
		g_autofree char *any = g_strconcat(container->prefix, "FILE.nc", NULL);
		g_autofree char *address = address_of(any, container);
		g_autoptr(GError) error = NULL;

		if (check_settings(container, &error))
			zf_targets_check(targets, address, &container->service, &error);
		if (error && !first)
			first = g_strconcat("virtual chunks may fail to be read: ", error->message,
			                    NULL);
	}
	return first;
}

/*
 * A local file's ETag has its inode, its time in microseconds and its size. A copy has an ETag and
 * a time of its own.
 */
static void expect_version(const ZfIcechunkRef *ref, const ZfTargetFile *target,
                           ZfReference *reference)
{
	g_auto(GStrv) fields = ref->etag && target->is_local ? g_strsplit(ref->etag, "-", 4) : NULL;
	uint64_t time;
	bool is_of_a_file =
	        fields && g_strv_length(fields) == 3 &&
	        g_ascii_string_to_unsigned(fields[1], 16, G_USEC_PER_SEC, INT64_MAX, &time, NULL) &&
	        g_ascii_string_to_unsigned(fields[2], 16, 1, INT64_MAX, &reference->file_size,
	                                   NULL);

	if (target->is_mapped)
		return;
	reference->not_after = is_of_a_file ? (int64_t)time / G_USEC_PER_SEC : ref->modified;
	reference->etag = is_of_a_file ? NULL : g_strdup(ref->etag);
	reference->is_unchecked = !reference->etag && !reference->not_after;
}

bool zf_virtual_resolve(const GPtrArray *containers, ZfTargets *targets, const ZfIcechunkRef *ref,
                        ZfReference *reference, GError **error)
{
	g_autofree char *location = make_absolute(containers, ref->location, error);
	static const ZfService tigris = { .endpoint = TIGRIS_ENDPOINT };

	if (!location)
		return false;

	const Container *container = container_of(containers, location);
	const ZfService *service = container                            ? &container->service
	                           : g_str_has_prefix(location, TIGRIS) ? &tigris
	                                                                : NULL;
	g_autofree char *address = address_of(location, container);
	ZfTargetFile target;

	if (!check_settings(container, error) ||
	    !zf_targets_find(targets, address, service, &target, error))
		return false;
	*reference = (ZfReference){ .store = target.store,
		                    .key = target.key,
		                    .offset = ref->offset,
		                    .length = ref->length };
	expect_version(ref, &target, reference);
	return true;
}
