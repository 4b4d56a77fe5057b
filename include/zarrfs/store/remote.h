/* A store behind HTTP. A service supplies the dialect, and the listings. */
#pragma once

#include "zarrfs/store/backend.h"
#include "zarrfs/store/credentials/credentials.h"
#include "zarrfs/store/listing.h"

typedef struct {
	ZfDialect dialect;
	const ZfListingFormat *listing; /* NULL for the index pages of a web server */
	void (*free)(void *service);
} ZfServiceKind;

/*
 * Takes ownership of `service`, even on failure. `host` is the authority that it is asked at, and
 * `identity`, which may be NULL, is as in a ZfStore.
 */
ZfStore *zf_remote_open(const ZfStore *base, const char *host, const char *identity,
                        const ZfServiceKind *kind, void *service, GError **error);

/* An object store's name for a refusal, such as "NoSuchKey", or NULL. */
char *zf_response_code(const ZfResponse *response);

/* Refused credentials are renewed once, and then it is a failure with this cure. */
ZfVerdict zf_classify_refused_credentials(ZfCredentialCache *credentials,
                                          const ZfResponse *response, const char *cure,
                                          GError **error);

/*
 * Google serves a public object from a cache for up to an hour, which would mix old chunks with new
 * metadata. A query that it ignores gets past that. A URL that has one, such as a signature, stays.
 */
void zf_bypass_google_cache(ZfRequest *request);
