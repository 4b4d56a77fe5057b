/*
 * Credentials, and a thread that renews them before they expire. Any thread may call in.
 *
 * No message from here holds a secret.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Counted and immutable. With a token and no keys, the token is a bearer token. */
typedef struct {
	char *access_key, *secret_key, *token;
	gint64 expires; /* microseconds since 1970, or 0 */
	bool is_fixed;  /* asking again could not give others */
} ZfKeys;

/* Trims the parts, any of which may be NULL, and checks them. `origin` is for messages. */
ZfKeys *zf_keys_new(const char *access_key, const char *secret_key, const char *token,
                    const char *origin, GError **error);
void zf_keys_unref(ZfKeys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfKeys, zf_keys_unref)

/* May block. Keys with no parts mean "anonymous". */
typedef ZfKeys *ZfFindKeys(const void *context, GError **error);

typedef struct ZfKeyring ZfKeyring;

/* Finds the first keys before it returns. Borrows `context`. */
ZfKeyring *zf_keyring_new(ZfFindKeys *find, const void *context, GError **error);
void zf_keyring_free(ZfKeyring *keyring);

/* A reference to the latest keys. Never blocks. */
ZfKeys *zf_keyring_get(ZfKeyring *keyring);

/* Asks for new keys soon. False if there can be none. `*obstacle`, if asked for, says why the last
 * try failed. */
bool zf_keyring_renew(ZfKeyring *keyring, char **obstacle);
