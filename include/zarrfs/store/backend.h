/* What a kind of store provides. Each embeds a ZfStore as its first member. */
#pragma once

#include "zarrfs/store/address.h"
#include "zarrfs/store/store.h"

typedef struct {
	void (*fetch)(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);
	bool (*list)(ZfStore *store, const char *folder, ZfListing *listing, GError **error);
	void (*free)(ZfStore *store);
	bool (*is_replaced)(const ZfStore *store); /* may be NULL */
} ZfBackend;

struct ZfStore {
	const ZfBackend *backend;
	const ZfStoreOptions *options;
	ZfIo *io;
	ZfStore *carrier; /* that makes its requests, or NULL */
	ZfServer *server; /* that it asks itself, or NULL */
	ZfAddress address;
	char *unfound_name; /* or NULL, if the address's own is fit for messages */
	atomic_bool is_found;
	atomic_bool has_newer_target; /* which has been warned of */
	char *identity;               /* a backend may set what the address leaves unsaid */
	char *real_name;              /* and the one name of a store that many addresses lead to */
	const char *remark; /* on how it is accessed, which the user should hear; or NULL */
	bool lacks_suffix_ranges;
	bool is_climbable; /* keys may lead up the path of its address */

	GMutex lock;
	GCond drained;
	size_t fetches; /* under way */
	atomic_bool stopped;
};

void zf_listing_add(ZfListing *listing, const char *name, size_t length, bool is_folder);

/* What a key adds to a bucket's prefix, percent-encoded. */
void zf_append_key(GString *path, const char *prefix, const char *key);

/* `base` has its options, address and `io` filled in, for the new store to add to and copy. */
typedef ZfStore *ZfStoreOpen(ZfStore *base, GError **error);

ZfStoreOpen zf_local_open, zf_http_open, zf_s3_open, zf_gcs_open, zf_azure_open;
