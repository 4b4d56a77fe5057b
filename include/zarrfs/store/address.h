/* A store's address, as people type it, taken apart. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *scheme;    /* lower case; "file" for a plain path */
	char *authority; /* a bucket, or a host with its port and any user and password */
	char *path;      /* no trailing slash; still percent-encoded in an HTTP address */
	char *query;     /* HTTP only, or NULL */
	char *name;      /* the whole, without secrets */
} ZfAddress;

/* An address that names a metadata document, such as zarr.json, stands for its folder. */
bool zf_address_parse(const char *text, ZfAddress *address, GError **error);
void zf_address_clear(ZfAddress *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfAddress, zf_address_clear)
