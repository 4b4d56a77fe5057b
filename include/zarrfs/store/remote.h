/* A store behind HTTP. A service supplies the dialect, and the listings. */
#pragma once

#include "zarrfs/net/server.h"
#include "zarrfs/store/backend.h"

typedef struct {
	ZfDialect dialect;
	bool (*list)(void *service, ZfStore *store, const char *folder, ZfListing *listing,
	             GError **error);
	void (*free)(void *service);
} ZfServiceKind;

/* Takes ownership of `service`, even on failure. */
ZfStore *zf_remote_open(const ZfStore *base, const ZfServiceKind *kind, void *service,
                        GError **error);

/* An object store's name for a refusal, such as "NoSuchKey", or NULL. */
char *zf_response_code(const ZfResponse *response);
