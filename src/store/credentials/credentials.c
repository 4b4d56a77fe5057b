#include "zarrfs/store/credentials/credentials.h"

#include "zarrfs/base/error.h"

#define EARLIEST_RENEWAL (15 * G_TIME_SPAN_MINUTE) /* before the credentials expire */
#define LEAST_PAUSE (G_TIME_SPAN_SECOND / 2)
#define PAUSE_WHILE_EXPIRED (10 * G_TIME_SPAN_SECOND)
#define NEW_FOR (5 * G_TIME_SPAN_SECOND)
#define LONGEST_SLEEP G_TIME_SPAN_MINUTE /* the wall clock may jump, as when a laptop wakes */

struct ZfCredentialCache {
	ZfTask renewal; /* first, for its callback */
	ZfFindCredentials *find;
	const ZfStoreOptions *options;
	ZfWorkers *renewers;

	GMutex lock;
	ZfCredentials *credentials;
	char *last_error;
	gint64 tried_at;
	bool is_wanted, is_renewing;
	gint64 renewed_at; /* the end of the last try, as a monotonic time, */
	bool was_wanted;   /* and whether a refusal had asked for it */
};

static void clear_credentials(void *data)
{
	ZfCredentials *credentials = data;

	g_free(credentials->access_key);
	g_free(credentials->secret_key);
	g_free(credentials->token);
	g_free(credentials->why_none);
}

void zf_credentials_unref(ZfCredentials *credentials)
{
	g_atomic_rc_box_release_full(credentials, clear_credentials);
}

ZfCredentials *zf_credentials_new(const char *access_key, const char *secret_key, const char *token,
                                  const char *origin, GError **error)
{
	g_autoptr(ZfCredentials) credentials = g_atomic_rc_box_new(ZfCredentials);

	*credentials = (ZfCredentials){ zf_trimmed(access_key), zf_trimmed(secret_key),
		                        zf_trimmed(token) };

	const char *parts[] = { credentials->access_key, credentials->secret_key,
		                credentials->token };

	if (!credentials->access_key != !credentials->secret_key)
		return zf_fail_null(error, FAILED, "%s has %s", origin,
		                    credentials->access_key
		                            ? "an access key ID but no secret access key"
		                            : "a secret access key but no access key ID");
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i] && strpbrk(parts[i], "\r\n"))
			return zf_fail_null(error, FAILED, "a credential in %s has a line break",
			                    origin);
	return g_steal_pointer(&credentials);
}

ZfCredentials *zf_credentials_none(GError **failure)
{
	ZfCredentials *credentials = g_atomic_rc_box_new0(ZfCredentials);

	credentials->why_none = failure && *failure ? g_strdup((*failure)->message) : NULL;
	g_clear_error(failure);
	return credentials;
}

/* Halfway to the expiry at the earliest, so that short-lived ones are not renewed in a loop. */
static gint64 due_locked(const ZfCredentialCache *cache)
{
	gint64 expires = cache->credentials->expires, soonest = cache->tried_at + LEAST_PAUSE;

	if (cache->is_renewing)
		return G_MAXINT64; /* or each refusal meanwhile would start another */
	if (cache->is_wanted)
		return soonest;
	if (expires <= cache->tried_at)
		return expires ? cache->tried_at + PAUSE_WHILE_EXPIRED : G_MAXINT64;
	return MAX(expires - MIN(EARLIEST_RENEWAL, (expires - cache->tried_at) / 2), soonest);
}

static void renew_locked(ZfCredentialCache *cache)
{
	g_autoptr(GError) error = NULL;

	cache->is_renewing = true;
	g_mutex_unlock(&cache->lock);
	g_autoptr(ZfCredentials) found = cache->find(cache->options, &error);
	g_mutex_lock(&cache->lock);

	cache->tried_at = g_get_real_time();
	cache->renewed_at = g_get_monotonic_time();
	cache->was_wanted = cache->is_wanted;
	cache->is_wanted = cache->is_renewing = false;
	g_free(cache->last_error);
	cache->last_error = g_strdup(found ? found->why_none : error->message);
	if (found && (found->access_key || found->token)) {
		zf_credentials_unref(cache->credentials);
		cache->credentials = g_steal_pointer(&found);
	}
}

static void schedule_locked(ZfCredentialCache *cache)
{
	gint64 due = due_locked(cache);

	if (due != G_MAXINT64)
		zf_workers_schedule(cache->renewers, &cache->renewal,
		                    g_get_monotonic_time() +
		                            MIN(due - g_get_real_time(), LONGEST_SLEEP));
}

static void renew_if_due(ZfTask *renewal)
{
	ZfCredentialCache *cache = (ZfCredentialCache *)renewal;
	ZF_LOCK_SCOPE(&cache->lock);

	if (due_locked(cache) <= g_get_real_time())
		renew_locked(cache);
	schedule_locked(cache);
}

ZfCredentialCache *zf_credential_cache_new(ZfFindCredentials *find, const ZfStoreOptions *options,
                                           ZfWorkers *renewers, GError **error)
{
	ZfCredentials *credentials = find(options, error);

	if (!credentials)
		return NULL;

	ZfCredentialCache *cache = g_new(ZfCredentialCache, 1);

	*cache = (ZfCredentialCache){ .renewal.run = renew_if_due,
		                      .find = find,
		                      .options = options,
		                      .renewers = renewers,
		                      .credentials = credentials,
		                      .tried_at = g_get_real_time() };
	g_mutex_init(&cache->lock);

	ZF_LOCK_SCOPE(&cache->lock);

	schedule_locked(cache);
	return cache;
}

void zf_credential_cache_free(ZfCredentialCache *cache)
{
	zf_workers_cancel(cache->renewers, &cache->renewal);
	zf_credentials_unref(cache->credentials);
	g_free(cache->last_error);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

ZfCredentials *zf_credential_cache_get(ZfCredentialCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);

	return g_atomic_rc_box_acquire(cache->credentials);
}

void zf_credential_cache_renew(ZfCredentialCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);

	cache->is_wanted = !cache->credentials->is_fixed;
	schedule_locked(cache);
}

ZfVerdict zf_credential_cache_retry(ZfCredentialCache *cache, gint64 asked_at, const char *cure,
                                    GError **error)
{
	ZF_LOCK_SCOPE(&cache->lock);

	zf_set_error(error, FAILED, "%s", cache->last_error ? cache->last_error : cure);
	if (asked_at <= cache->renewed_at)
		return ZF_VERDICT_RETRY;
	if (cache->credentials->is_fixed ||
	    (cache->was_wanted && g_get_monotonic_time() - cache->renewed_at < NEW_FOR))
		return ZF_VERDICT_FAIL;
	cache->is_wanted = true;
	schedule_locked(cache);
	return ZF_VERDICT_RETRY;
}
