/*
 * Credentials, and their renewal before they expire. Any thread may call in.
 *
 * No message from here holds a secret.
 */
#pragma once

#include "zarrfs/store/store.h"

/* Counted and immutable. With a token and no access key, the token is a bearer token. */
typedef struct {
	char *access_key, *secret_key, *token;
	gint64 expires; /* microseconds since 1970, or 0 */
	bool is_fixed;  /* asking again could not give others */
	char *why_none; /* for anonymous ones: why the user's login has failed; or NULL */
} ZfCredentials;

/* Trims the parts, any of which may be NULL, and checks them. `origin` is for messages. */
ZfCredentials *zf_credentials_new(const char *access_key, const char *secret_key, const char *token,
                                  const char *origin, GError **error);
/* Anonymous ones. A failure is kept for messages, and cleared. */
ZfCredentials *zf_credentials_none(GError **failure);

void zf_credentials_unref(ZfCredentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfCredentials, zf_credentials_unref)

/* May block. Credentials with no parts mean "anonymous". */
typedef ZfCredentials *ZfFindCredentials(const ZfStoreOptions *options, GError **error);

/* The first two look where each cloud's own tools do, and the third runs --token-command. */
ZfFindCredentials zf_aws_find_credentials, zf_google_find_credentials, zf_find_commanded_token;

typedef struct ZfCredentialCache ZfCredentialCache;

/* Finds the first credentials before it returns. Borrows the options. */
ZfCredentialCache *zf_credential_cache_new(ZfFindCredentials *find, const ZfStoreOptions *options,
                                           ZfWorkers *renewers, GError **error);
void zf_credential_cache_free(ZfCredentialCache *cache);

/* A reference to the latest credentials. Never blocks. */
ZfCredentials *zf_credential_cache_get(ZfCredentialCache *cache);

/* Asks for new ones soon, if there can be any. */
void zf_credential_cache_renew(ZfCredentialCache *cache);

/*
 * The same for a refusal that does not tell expired credentials from wrong ones, of a request that
 * was prepared at this monotonic time. It is a failure if there can be none, or renewed ones have
 * been refused as well. The error says why the last try failed, or else gives the cure.
 */
ZfVerdict zf_credential_cache_retry(ZfCredentialCache *cache, gint64 asked_at, const char *cure,
                                    GError **error);
