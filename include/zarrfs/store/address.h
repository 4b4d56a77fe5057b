/* A store's address, as people type it, checked. Its spelling is kept, since it names the cache. */
#pragma once

#include "zarrfs/store/url.h"

typedef struct {
	char *scheme;    /* as in a ZfUrl */
	char *authority; /* a bucket, or a host with its port and any user and password */
	char *path;      /* no trailing slash; still percent-encoded in an HTTP address */
	char *query;     /* HTTP and Azure only, or NULL */
	char *name;      /* the whole, without the user, the password and the query */
} ZfAddress;

/*
 * An address that names a metadata document, such as zarr.json, stands for its folder. No error
 * quotes the text.
 */
bool zf_address_parse(const char *text, ZfAddress *address, GError **error);

/* The address of a service. Without a scheme it is https. */
bool zf_endpoint_parse(const char *text, ZfAddress *endpoint, GError **error);

/* "s3", "gs" or "az"; NULL if the text is no bucket's address. */
const char *zf_address_cloud(const char *text);

/* What the keys in a bucket start with: nothing, or a path that ends with a slash. */
char *zf_address_prefix(const ZfAddress *address);

/* Whether the path in an address's text is percent-encoded. */
bool zf_address_is_encoded(const char *text);

/* The text for a file or folder in the folder that a text names. It keeps the query. */
char *zf_address_below(const char *text, const char *name);

void zf_address_clear(ZfAddress *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfAddress, zf_address_clear)

/* That of a file with a suffix added to this one's name, or in place of its own. */
char *zf_address_beside(const char *text, const char *suffix, bool replaces);
