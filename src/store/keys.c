#include "zarrfs/store/keys.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define EARLIEST_RENEWAL (15 * G_TIME_SPAN_MINUTE) /* before the keys expire */
#define LEAST_PAUSE (G_TIME_SPAN_SECOND / 2)
#define PAUSE_WHILE_EXPIRED (10 * G_TIME_SPAN_SECOND)
#define LONGEST_SLEEP G_TIME_SPAN_MINUTE /* the wall clock may jump, as when a laptop wakes */

struct ZfKeyring {
	ZfFindKeys *find;
	const void *context;
	GThread *thread;

	GMutex lock;
	GCond changed;
	ZfKeys *keys;
	char *obstacle;
	gint64 tried_at;
	bool is_wanted, is_closing;
};

static void clear_keys(void *data)
{
	ZfKeys *keys = data;

	g_free(keys->access_key);
	g_free(keys->secret_key);
	g_free(keys->token);
}

void zf_keys_unref(ZfKeys *keys)
{
	g_atomic_rc_box_release_full(keys, clear_keys);
}

ZfKeys *zf_keys_new(const char *access_key, const char *secret_key, const char *token,
                    const char *origin, GError **error)
{
	g_autoptr(ZfKeys) keys = g_atomic_rc_box_new(ZfKeys);

	*keys = (ZfKeys){ zf_trimmed(access_key), zf_trimmed(secret_key), zf_trimmed(token) };

	const char *parts[] = { keys->access_key, keys->secret_key, keys->token };

	if (!keys->access_key != !keys->secret_key)
		return zf_fail_null(error, FAILED, "%s has %s", origin,
		                    keys->access_key ? "an access key ID but no secret access key"
		                                     : "a secret access key but no access key ID");
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i] && strpbrk(parts[i], "\r\n"))
			return zf_fail_null(error, FAILED, "a credential in %s has a line break",
			                    origin);
	return g_steal_pointer(&keys);
}

/* Halfway to the expiry at the earliest, so that short-lived keys are not renewed in a loop. */
static gint64 due_locked(const ZfKeyring *keyring)
{
	gint64 expires = keyring->keys->expires, soonest = keyring->tried_at + LEAST_PAUSE;

	if (keyring->is_wanted)
		return soonest;
	if (expires <= keyring->tried_at)
		return expires ? keyring->tried_at + PAUSE_WHILE_EXPIRED : G_MAXINT64;
	return MAX(expires - MIN(EARLIEST_RENEWAL, (expires - keyring->tried_at) / 2), soonest);
}

static void renew_locked(ZfKeyring *keyring)
{
	g_autoptr(GError) error = NULL;

	g_mutex_unlock(&keyring->lock);
	g_autoptr(ZfKeys) found = keyring->find(keyring->context, &error);
	g_mutex_lock(&keyring->lock);

	keyring->tried_at = g_get_real_time();
	keyring->is_wanted = false;
	g_free(keyring->obstacle);
	keyring->obstacle = error ? g_strdup(error->message) : NULL;
	if (found && (found->access_key || found->token)) {
		zf_keys_unref(keyring->keys);
		keyring->keys = g_steal_pointer(&found);
	}
}

static void *keep_fresh(void *context)
{
	ZfKeyring *keyring = context;
	ZF_LOCK_SCOPE(&keyring->lock);

	while (!keyring->is_closing) {
		gint64 wait = due_locked(keyring) - g_get_real_time();

		if (wait > 0)
			g_cond_wait_until(&keyring->changed, &keyring->lock,
			                  g_get_monotonic_time() + MIN(wait, LONGEST_SLEEP));
		else
			renew_locked(keyring);
	}
	return NULL;
}

ZfKeyring *zf_keyring_new(ZfFindKeys *find, const void *context, GError **error)
{
	ZfKeys *keys = find(context, error);

	if (!keys)
		return NULL;

	ZfKeyring *keyring = g_new(ZfKeyring, 1);

	*keyring = (ZfKeyring){ find, context, .keys = keys, .tried_at = g_get_real_time() };
	g_mutex_init(&keyring->lock);
	g_cond_init(&keyring->changed);
	keyring->thread = g_thread_new("zarrfs-keys", keep_fresh, keyring);
	return keyring;
}

void zf_keyring_free(ZfKeyring *keyring)
{
	g_mutex_lock(&keyring->lock);
	keyring->is_closing = true;
	g_cond_signal(&keyring->changed);
	g_mutex_unlock(&keyring->lock);
	g_thread_join(keyring->thread);
	zf_keys_unref(keyring->keys);
	g_free(keyring->obstacle);
	g_cond_clear(&keyring->changed);
	g_mutex_clear(&keyring->lock);
	g_free(keyring);
}

ZfKeys *zf_keyring_get(ZfKeyring *keyring)
{
	ZF_LOCK_SCOPE(&keyring->lock);

	return g_atomic_rc_box_acquire(keyring->keys);
}

bool zf_keyring_renew(ZfKeyring *keyring, char **obstacle)
{
	ZF_LOCK_SCOPE(&keyring->lock);

	if (obstacle)
		*obstacle = g_strdup(keyring->obstacle);
	keyring->is_wanted = !keyring->keys->is_fixed;
	g_cond_signal(&keyring->changed);
	return keyring->is_wanted;
}
