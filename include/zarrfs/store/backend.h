/* What a kind of store provides. Each embeds a ZfStore as its first member. */
#pragma once

#include "zarrfs/store/address.h"
#include "zarrfs/store/store.h"

/* Versions may count whole seconds, within which an object can change again unseen. */
#define ZF_SETTLED_AFTER 2

typedef struct {
	void (*fetch)(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);
	bool (*list)(ZfStore *store, const char *folder, GPtrArray *names, GError **error);
	void (*stop)(ZfStore *store);
	void (*free)(ZfStore *store);
	bool (*check_address)(ZfStore *store, GError **error); /* may be NULL */
} ZfBackend;

struct ZfStore {
	const ZfBackend *backend;
	const ZfStoreOptions *options;
	ZfMemory *memory;
	ZfStats *stats;
	char *name;
	char *identity;  /* a backend may set what the address leaves unsaid */
	char *real_name; /* and the one name of a store that many addresses lead to */
	const char *remark;
	bool lacks_suffix_ranges;
	char *climbable; /* the path below the host, percent-escaped, if keys may lead up it */
	_Atomic uint64_t request_size, concurrency; /* a backend may adapt them */

	GRWLock stop_lock; /* held for reading while a fetch is handed to the backend */
	atomic_bool stopped;
};

/* `base` has its options, memory and counters filled in, for the new store to copy. */
typedef ZfStore *ZfStoreOpen(const ZfStore *base, const ZfAddress *address, GError **error);

ZfStoreOpen zf_local_open, zf_http_open, zf_s3_open, zf_gcs_open, zf_azure_open;

/* Checks a fetch against the object's size and gives the bytes that it stands for. */
bool zf_fetch_resolve(const ZfFetch *fetch, uint64_t size, uint64_t *offset, uint64_t *length,
                      GError **error);

bool zf_fail_changed(GError **error);
bool zf_fail_stopped(GError **error);
