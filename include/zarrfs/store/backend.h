/* What a kind of store provides. Each embeds a ZfStore as its first member. */
#pragma once

#include "zarrfs/store/address.h"
#include "zarrfs/store/store.h"

typedef struct {
	void (*fetch)(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);
	bool (*list)(ZfStore *store, const char *folder, ZfListing *listing, GError **error);
	void (*free)(ZfStore *store);

	/* These may be NULL. */
	void (*stop)(ZfStore *store); /* has the fetches under way end soon */
	bool (*is_replaced)(const ZfStore *store);
	ZfPace (*pace)(const ZfStore *store);
} ZfBackend;

struct ZfStore {
	const ZfBackend *backend;
	const ZfStoreOptions *options;
	ZfIo *io;
	ZfStore *carrier; /* that makes its requests, or NULL */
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

/* `base` has its options and `io` filled in, for the new store to copy. */
typedef ZfStore *ZfStoreOpen(const ZfStore *base, const ZfAddress *address, GError **error);

ZfStoreOpen zf_local_open, zf_http_open, zf_s3_open, zf_gcs_open, zf_azure_open;
