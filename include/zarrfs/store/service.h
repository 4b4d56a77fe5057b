/* How a set says that one of its buckets or web servers is to be asked. It grants nothing. */
#pragma once

#include "zarrfs/store/url.h"

typedef struct {
	char *endpoint, *region; /* NULL for the cloud's own */
	char *headers;           /* lines for a web server, or NULL */
	bool forces_path_style, requester_pays;
} ZfService;

void zf_service_clear(ZfService *service);

/* Fails for one that is no header, or would choose the host or the bytes. No error quotes it. */
bool zf_service_add_header(ZfService *service, const char *name, const char *value, GError **error);

/* Whether its endpoint is this one, which is NULL for Amazon's own. */
bool zf_service_is_at(const ZfService *service, const char *endpoint);

/* Whether the bucket's name goes before the host of its endpoint, as Amazon's SDK decides. */
bool zf_service_has_bucket_in_host(const ZfService *service, const char *bucket);

/* Replaces the URL of an object in a bucket with its web address at the endpoint. */
bool zf_service_locate(const ZfService *service, ZfUrl *url, GError **error);
