#include "zarrfs/store/targets.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/credentials/aws_config.h"
#include "zarrfs/store/s3/bucket.h"

#define MAX_BUCKETS 1000

struct ZfTargets {
	ZfGuard guard; /* first, for its callback */
	ZfReach *reach;
	ZfIo *io;
	const ZfStoreOptions *given;
	GPtrArray *options;  /* of all the stores */
	ZfStore *files;      /* the whole file system, behind the guard */
	GHashTable *granted; /* a store for each remote prefix of `reach` */

	char *web_rights;
	const char *cloud; /* that the user's endpoint is for, or NULL if nothing tells */
	char *s3_endpoint; /* that the user has set in any way, or NULL */

	GMutex lock;
	GHashTable *others;        /* stores, by address and settings */
	GStringChunk *texts;       /* of their options */
	const char *assumed_cloud; /* the first asked for at an endpoint of no known cloud */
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

	options.places = NULL;
	options.endpoint_cloud = targets->cloud;
	options.endpoint_url = (char *)zf_endpoint_for(&options, url->scheme);
	if (cloud && !zf_is(url->scheme, cloud->scheme))
		options.region = options.profile = NULL;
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

static char *root_of(const ZfUrl *granted)
{
	return g_strconcat(granted->scheme, "://", granted->user, granted->authority,
	                   granted->query, NULL);
}

static const char *rights_of(const ZfTargets *targets, const ZfUrl *granted)
{
	return zf_url_is_web(granted) ? targets->web_rights : "granted";
}

static bool open_granted(ZfTargets *targets, GError **error)
{
	g_autoptr(GString) folders = g_string_new(NULL);
	GString *prefixes = g_string_new(NULL);

	ZF_EACH (ZfUrl, url, targets->reach->granted)
		g_string_append_printf(zf_url_is_file(url) ? folders : prefixes, "%s%s\n",
		                       url->authority, url->path);
	targets->web_rights = g_string_free(prefixes, false);
	ZF_EACH (ZfUrl, url, targets->reach->granted) {
		if (zf_url_is_file(url))
			continue;

		g_autofree char *root = root_of(url);
		ZfStore *store = open_store(targets, root, options_for(targets, url),
		                            rights_of(targets, url), error);

		if (!store)
			return false;
		g_hash_table_insert(targets->granted, url, store);
	}
	targets->files = open_store(targets, "/", *targets->given, folders->str, error);
	return targets->files != NULL;
}

static void find_endpoints(ZfTargets *targets)
{
	const ZfUrl *first = first_granted(targets, zf_url_is_bucket);

	targets->cloud = targets->given->endpoint_cloud ? targets->given->endpoint_cloud
	                 : first                        ? first->scheme
	                                                : NULL;

	ZfStoreOptions options = options_for(targets, &(ZfUrl){ .scheme = "s3", .authority = "" });
	g_autofree char *name = zf_aws_profile_name(&options);
	g_autoptr(GHashTable) profile = zf_aws_profile_load(name, NULL);
	g_autofree char *configured = profile ? zf_aws_endpoint("s3", profile) : NULL;

	targets->s3_endpoint = ZF_FIRST_OF(options.endpoint_url, configured);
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
		.others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_store),
		.texts = g_string_chunk_new(256),
	};
	g_mutex_init(&targets->lock);
	find_endpoints(targets);
	if (!open_granted(targets, error))
		g_clear_pointer(&targets, zf_targets_free);
	return targets;
}

void zf_targets_free(ZfTargets *targets)
{
	g_clear_pointer(&targets->files, zf_store_free);
	g_hash_table_destroy(targets->granted);
	g_hash_table_destroy(targets->others);
	g_string_chunk_free(targets->texts);
	g_free(targets->web_rights);
	g_free(targets->s3_endpoint);
	g_ptr_array_unref(targets->options);
	zf_reach_free(targets->reach);
	g_mutex_clear(&targets->lock);
	g_free(targets);
}

/* One endpoint does not have the buckets of two clouds. */
static bool check_cloud_locked(ZfTargets *targets, const ZfUrl *url, GError **error)
{
	if (!targets->assumed_cloud)
		targets->assumed_cloud = g_intern_string(url->scheme);
	return zf_is(url->scheme, targets->assumed_cloud) ||
	       zf_fail(error, FAILED,
	               "the references lead to both %s:// and %s://; name the bucket that --endpoint-url is for in --allow-references",
	               targets->assumed_cloud, url->scheme);
}

static char *keep_locked(ZfTargets *targets, const char *text)
{
	return text ? g_string_chunk_insert_const(targets->texts, text) : NULL;
}

/* `grant` is NULL for a bucket that is read anonymously. */
static ZfStore *other_store(ZfTargets *targets, const ZfUrl *url, const ZfUrl *grant,
                            ZfStoreOptions options, GError **error)
{
	g_autofree char *root =
	        grant ? root_of(grant) : g_strconcat(url->scheme, "://", url->authority, NULL);
	g_autofree char *rights =
	        g_strconcat(grant ? rights_of(targets, grant) : "anonymous", options.headers, NULL);
	g_autofree char *key = g_strdup_printf("%s\n%d %d %d %s\n%s", root, options.style,
	                                       options.requester_pays, options.endpoint_url != NULL,
	                                       options.region ? options.region : "", rights);
	ZF_LOCK_SCOPE(&targets->lock);
	ZfStore *store = g_hash_table_lookup(targets->others, key);

	if (store)
		return store;
	if (g_hash_table_size(targets->others) == MAX_BUCKETS)
		return zf_fail_null(error, UNSUPPORTED,
		                    "the references name more buckets than the limit of %d",
		                    MAX_BUCKETS);
	if (!grant && options.endpoint_url && !targets->cloud &&
	    !check_cloud_locked(targets, url, error))
		return NULL;
	options.region = keep_locked(targets, options.region);
	options.headers = keep_locked(targets, options.headers);
	store = open_store(targets, root, options, rights, error);
	if (store)
		g_hash_table_insert(targets->others, g_steal_pointer(&key), store);
	return store;
}

static ZfStoreOptions anonymous(const ZfStoreOptions *named)
{
	return (ZfStoreOptions){ .endpoint_url = named->endpoint_url,
		                 .region = named->region,
		                 .profile = named->profile,
		                 .no_sign_request = true,
		                 .is_strangers = true };
}

/*
 * The same name at another service is another bucket. An endpoint that the user has given for the
 * set's own bucket says nothing of one for which the set names none: that is at the cloud's own.
 */
static void apply_service(const ZfTargets *targets, const ZfService *service, const ZfUrl *url,
                          ZfStoreOptions *options)
{
	const ZfUrl *own = targets->reach->granted->pdata[0];
	bool is_own = zf_url_below(url, own);

	if (!service->endpoint && !is_own && zf_is(url->scheme, own->scheme) &&
	    options->endpoint_url) {
		options->endpoint_url = options->region = NULL;
		options->profile = options->is_strangers ? NULL : options->profile;
	}
	if (!is_own && service->region && zf_is_region(service->region))
		options->region = service->region;
	if (service->forces_path_style)
		options->style = ZF_STYLE_PATH;
	else if (service->endpoint && zf_service_has_bucket_in_host(service, url->authority))
		options->style = ZF_STYLE_VIRTUAL;
	options->requester_pays |= service->requester_pays;
	options->headers = service->headers;
}

/* Whether it may be read anonymously: a bucket at the cloud's own endpoint, or at the user's. */
static bool is_cloud_bucket(const ZfUrl *url)
{
	const char *account = strchr(url->authority, '@');

	return zf_url_is_bucket(url) && !(account && strpbrk(account + 1, ".:@"));
}

static ZfStore *store_for(ZfTargets *targets, const ZfUrl *url, const ZfService *service,
                          GError **error)
{
	const ZfUrl *grant = zf_reach_grant(targets->reach, url);

	if (zf_url_is_file(url))
		return targets->files;
	if (!grant && service && service->requester_pays) {
		zf_reach_check(targets->reach, url, error);
		g_prefix_error(error,
		               "the reader pays for this bucket, which takes your credentials: ");
		return NULL;
	}
	if ((grant || !is_cloud_bucket(url)) && !zf_reach_check(targets->reach, url, error))
		return NULL;

	ZfStoreOptions named = options_for(targets, url),
	               options = grant ? named : anonymous(&named);

	if (service)
		apply_service(targets, service, url, &options);
	return grant && options.endpoint_url == named.endpoint_url &&
	                       options.region == named.region &&
	                       options.requester_pays == named.requester_pays && !options.style &&
	                       !options.headers
	               ? g_hash_table_lookup(targets->granted, grant)
	               : other_store(targets, url, grant, options, error);
}

/* An endpoint that only the set names is read as any web server is, and gets no credentials. */
static bool leave_for_endpoint(const ZfTargets *targets, const ZfService **service, ZfUrl *url,
                               GError **error)
{
	const ZfService *named = *service;

	if (!named || !named->endpoint || !zf_url_is_bucket(url) ||
	    (zf_is(url->scheme, "s3") && zf_service_is_at(named, targets->s3_endpoint)))
		return true;
	*service = NULL;
	if (named->requester_pays)
		return zf_fail(
		        error, FAILED,
		        "the reader pays for a bucket at an endpoint that only the repository names; to send your credentials there, give it as --endpoint-url");
	return zf_service_locate(named, url, error);
}

/* The root of a bucket would answer with a listing. */
static bool find(ZfTargets *targets, const char *text, const ZfService *service, ZfUrl *url,
                 ZfTargetFile *target, GError **error)
{
	const ZfReach *reach = targets->reach;

	if (!zf_url_parse(text, &reach->base, url, error))
		return false;
	target->is_mapped = zf_reach_map(reach, url);
	service = target->is_mapped ? NULL : service;
	if (!url->path[strspn(url->path, "/")])
		return zf_fail(error, INVALID, "a reference names no file");
	if (!leave_for_endpoint(targets, &service, url, error))
		return false;
	target->is_local = zf_url_is_file(url);
	target->store = store_for(targets, url, service, error);
	return target->store != NULL;
}

bool zf_targets_find(ZfTargets *targets, const char *text, const ZfService *service,
                     ZfTargetFile *target, GError **error)
{
	g_auto(ZfUrl) url = { 0 };

	if (!find(targets, text, service, &url, target, error))
		return false;
	target->key = zf_url_is_web(&url) ? g_strconcat(url.path + 1, url.query, NULL)
	                                  : g_uri_unescape_string(url.path + 1, NULL);
	return true;
}

bool zf_targets_check(ZfTargets *targets, const char *text, const ZfService *service,
                      GError **error)
{
	g_auto(ZfUrl) url = { 0 };
	ZfTargetFile target;

	if (!find(targets, text, service, &url, &target, error))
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
	const ZfTargets *targets = (const ZfTargets *)store->options->guard;
	const char *root = targets ? store->address.name : zf_store_name(store);
	bool has_query = g_str_has_prefix(root, "http");
	g_autofree char *name = g_strdup_printf("%s/%.*s", zf_is(root, "/") ? "" : root,
	                                        (int)strcspn(key, has_query ? "?" : ""), key);

	return targets ? zf_reach_quotable(targets->reach, name) : g_steal_pointer(&name);
}

/* A copy has a new date too, so this cannot be an error. */
char *zf_target_age_warning(const ZfStore *store, const char *key, int64_t modified,
                            int64_t set_date)
{
	if (set_date == 0 || modified <= set_date + ZF_SETTLED_AFTER)
		return NULL;

	g_autofree char *name = zf_target_name(store, key);

	return g_strdup_printf(
	        "%s is newer than the references to it; unless it was only copied, its values may be wrong, so make the references again",
	        name);
}

void zf_target_check_age(ZfStore *store, const char *key, int64_t modified, int64_t set_date)
{
	g_autofree char *warning = store->has_newer_target
	                                   ? NULL
	                                   : zf_target_age_warning(store, key, modified, set_date);

	if (warning && !atomic_exchange(&store->has_newer_target, true))
		zf_log(store->io->context.log, ZF_LOG_WARNING, "%s", warning);
}
