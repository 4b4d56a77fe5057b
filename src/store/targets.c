#include "zarrfs/store/targets.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/backend.h"
#include "zarrfs/store/open.h"

#define MAX_BUCKETS 1000

struct ZfTargets {
	ZfGuard guard; /* first, for its callback */
	ZfReach *reach;
	ZfIo *io;
	const ZfStoreOptions *given;
	GPtrArray *options;  /* of all the stores */
	ZfStore *files;      /* the whole file system, behind the guard */
	GHashTable *granted; /* a store for each remote prefix of `reach` */

	GMutex lock;
	GHashTable *buckets; /* the others, by address */
};

/* What is followed is put together from the parts that were checked. */
static char *admit(const ZfGuard *guard, const char *address, GError **error)
{
	const ZfReach *reach = ((const ZfTargets *)guard)->reach;
	g_auto(ZfUrl) url = { 0 };

	if (!zf_url_parse(address, &reach->base, &url, error) ||
	    !zf_reach_check(reach, &url, error))
		return NULL;
	return g_strconcat(url.scheme, "://", url.user, url.authority, url.path, url.query, NULL);
}

static bool takes_a_token(const ZfUrl *url)
{
	return zf_is(url->scheme, "gs") || zf_is(url->scheme, "az") || zf_is(url->scheme, "https");
}

/* The set's own place comes first, and then those that the user allows. */
static const ZfUrl *first_granted(const ZfTargets *targets, bool (*fits)(const ZfUrl *))
{
	ZF_EACH (ZfUrl, url, targets->reach->granted)
		if (fits(url))
			return url;
	return NULL;
}

/* An endpoint, a profile or a token is for one service, which must not get another's secrets. */
static ZfStoreOptions options_for(const ZfTargets *targets, const ZfUrl *url)
{
	const ZfUrl *own = targets->reach->granted->pdata[0];
	const ZfUrl *cloud = first_granted(targets, zf_url_is_bucket),
	            *issuer = zf_url_is_file(own) ? first_granted(targets, takes_a_token) : own;
	ZfStoreOptions options = *targets->given;

	if (cloud && !zf_is(url->scheme, cloud->scheme))
		options.endpoint_url = options.region = options.profile = NULL;
	if (!issuer || !zf_is(url->scheme, issuer->scheme) ||
	    (!zf_is(url->scheme, "gs") && !zf_is(url->authority, issuer->authority)))
		options.token_command = NULL;
	return options;
}

/* Rights are part of the identity, or a cache would give a set what only another may read. */
static ZfStore *open_store(const ZfTargets *targets, const char *address, ZfStoreOptions options,
                           const char *rights, GError **error)
{
	options.guard = &targets->guard;

	ZfStoreOptions *kept = g_memdup2(&options, sizeof options);
	ZfStore *store = zf_store_open(address, kept, targets->io, error);
	g_autofree char *identity = store ? store->identity : NULL;

	if (!store) {
		g_free(kept);
		return NULL;
	}
	g_ptr_array_add(targets->options, kept);
	store->identity = g_strjoin("\n", identity, rights, NULL);
	return store;
}

static bool open_granted(ZfTargets *targets, GError **error)
{
	g_autoptr(GString) folders = g_string_new(NULL), prefixes = g_string_new(NULL);

	ZF_EACH (ZfUrl, url, targets->reach->granted)
		g_string_append_printf(zf_url_is_file(url) ? folders : prefixes, "%s%s\n",
		                       url->authority, url->path);
	ZF_EACH (ZfUrl, url, targets->reach->granted) {
		if (zf_url_is_file(url))
			continue;

		g_autofree char *root = g_strconcat(url->scheme, "://", url->user, url->authority,
		                                    url->query, NULL);
		ZfStore *store = open_store(targets, root, options_for(targets, url),
		                            zf_url_is_web(url) ? prefixes->str : "granted", error);

		if (!store)
			return false;
		g_hash_table_insert(targets->granted, url, store);
	}
	targets->files = open_store(targets, "/", *targets->given, folders->str, error);
	return targets->files != NULL;
}

ZfTargets *zf_targets_new(ZfStore *set, const ZfReachOptions *options, const char *mountpoint,
                          GError **error)
{
	ZfReach *reach = zf_reach_new(&set->address, options, mountpoint, error);

	if (!reach)
		return NULL;

	ZfTargets *targets = g_new(ZfTargets, 1);
	GDestroyNotify free_store = (GDestroyNotify)zf_store_free;

	*targets = (ZfTargets){
		.guard = { admit },
		.reach = reach,
		.io = set->io,
		.given = set->options,
		.options = g_ptr_array_new_with_free_func(g_free),
		.granted = g_hash_table_new_full(NULL, NULL, NULL, free_store),
		.buckets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_store),
	};
	g_mutex_init(&targets->lock);
	if (!open_granted(targets, error))
		g_clear_pointer(&targets, zf_targets_free);
	return targets;
}

void zf_targets_free(ZfTargets *targets)
{
	g_clear_pointer(&targets->files, zf_store_free);
	g_hash_table_destroy(targets->granted);
	g_hash_table_destroy(targets->buckets);
	g_ptr_array_unref(targets->options);
	zf_reach_free(targets->reach);
	g_mutex_clear(&targets->lock);
	g_free(targets);
}

static ZfStore *anonymous_bucket(ZfTargets *targets, const ZfUrl *url, GError **error)
{
	g_autofree char *root = g_strconcat(url->scheme, "://", url->authority, NULL);
	ZF_LOCK_SCOPE(&targets->lock);
	ZfStore *store = g_hash_table_lookup(targets->buckets, root);

	if (store)
		return store;
	if (g_hash_table_size(targets->buckets) == MAX_BUCKETS)
		return zf_fail_null(error, UNSUPPORTED,
		                    "the references name more buckets than the limit of %d",
		                    MAX_BUCKETS);

	ZfStoreOptions named = options_for(targets, url),
	               anonymous = { .endpoint_url = named.endpoint_url,
		                     .region = named.region,
		                     .profile = named.profile,
		                     .no_sign_request = true,
		                     .is_strangers = true };

	store = open_store(targets, root, anonymous, "anonymous", error);
	if (store)
		g_hash_table_insert(targets->buckets, g_steal_pointer(&root), store);
	return store;
}

/*
 * The same name at another service is another bucket. So unless the user has said where the bucket
 * is, it is read from the endpoint that the set names, as from any web server.
 */
static bool apply_endpoint(const ZfTargets *targets, const char *endpoint, ZfUrl *url,
                           GError **error)
{
	const ZfReach *reach = targets->reach;

	if (!endpoint || options_for(targets, url).endpoint_url ||
	    zf_url_below(url, reach->granted->pdata[0]))
		return true;

	int length = (int)strlen(endpoint) - g_str_has_suffix(endpoint, "/");
	g_autofree char *address =
	        g_strdup_printf("%s%.*s/%s%s", strstr(endpoint, "://") ? "" : "https://", length,
	                        endpoint, url->authority, url->path);

	zf_url_clear(url);
	return zf_url_parse(address, &reach->base, url, error) &&
	       (zf_url_is_web(url) || zf_fail(error, INVALID, "the endpoint is no web address"));
}

static ZfStore *store_for(ZfTargets *targets, const ZfUrl *url, GError **error)
{
	const ZfUrl *grant = zf_reach_grant(targets->reach, url);

	if (zf_url_is_file(url))
		return targets->files;
	if (!grant && zf_is_cloud_bucket(url))
		return anonymous_bucket(targets, url, error);
	return zf_reach_check(targets->reach, url, error)
	               ? g_hash_table_lookup(targets->granted, grant)
	               : NULL;
}

/* The root of a bucket would answer with a listing. */
static bool find(ZfTargets *targets, const char *text, const char *endpoint, ZfUrl *url,
                 ZfTargetFile *target, GError **error)
{
	const ZfReach *reach = targets->reach;

	if (!zf_url_parse(text, &reach->base, url, error)) {
		g_prefix_error(error, "%.*s: ", (int)MIN(strcspn(text, "?"), 200), text);
		return false;
	}
	target->is_mapped = zf_reach_map(reach, url);
	if (!target->is_mapped && !apply_endpoint(targets, endpoint, url, error))
		return false;
	if (!url->path[strspn(url->path, "/")])
		return zf_fail(error, INVALID, "a reference names no file");
	target->is_local = zf_url_is_file(url);
	target->store = store_for(targets, url, error);
	return target->store != NULL;
}

bool zf_targets_find(ZfTargets *targets, const char *text, const char *endpoint,
                     ZfTargetFile *target, GError **error)
{
	g_auto(ZfUrl) url = { 0 };

	if (!find(targets, text, endpoint, &url, target, error))
		return false;
	target->key = zf_url_is_web(&url) ? g_strconcat(url.path + 1, url.query, NULL)
	                                  : g_uri_unescape_string(url.path + 1, NULL);
	return true;
}

bool zf_targets_check(ZfTargets *targets, const char *text, const char *endpoint, GError **error)
{
	g_auto(ZfUrl) url = { 0 };
	ZfTargetFile target;

	if (!find(targets, text, endpoint, &url, &target, error))
		return false;
	if (target.is_local && !zf_reach_grant(targets->reach, &url))
		zf_url_follow_links(&url);
	return !target.is_local || zf_reach_check(targets->reach, &url, error);
}

void zf_targets_guard_links(const ZfTargets *targets, ZfStore **store, char **key)
{
	g_autofree char *inner = (*store)->real_name ? *key : NULL;

	if (!inner)
		return;
	*key = g_strconcat((*store)->real_name + 1, "/", inner, NULL);
	*store = targets->files;
}

char *zf_target_name(const ZfStore *store, const char *key)
{
	const char *root = zf_store_name(store);
	bool has_query = g_str_has_prefix(root, "http");

	return g_strdup_printf("%s/%.*s", zf_is(root, "/") ? "" : root,
	                       (int)strcspn(key, has_query ? "?" : ""), key);
}
