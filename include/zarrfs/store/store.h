/*
 * Bytes by key and range, from a folder, a web server or an object store.
 *
 * A store retries what may pass, and splits large objects into parallel ranges of one version. Any
 * thread may call in. Callbacks run on shared threads, and must not block.
 */
#pragma once

#include "zarrfs/store/io.h"

typedef enum { ZF_STYLE_AUTO, ZF_STYLE_PATH, ZF_STYLE_VIRTUAL } ZfAddressingStyle;

typedef struct {
	char *endpoint_url, *region, *profile; /* NULL: as the environment and the profile say */
	char *token_command, *billing_project;
	bool uses_netrc, no_sign_request, requester_pays, forbidden_is_missing;
	const char *endpoint_cloud; /* the scheme that the endpoint is for, if that is known */
	GHashTable *places;         /* where each address was written, for naming.h; or NULL */

	/* Set for a store that references lead to. Over HTTP, its keys are the rest of a URL. */
	const ZfGuard *guard;
	bool is_strangers; /* a bucket that is read anonymously because the user has not named it */
	ZfAddressingStyle style; /* outranks the profile's */
	const char *headers;     /* lines to send to a web server, or NULL */
} ZfStoreOptions;

/* The `endpoint_cloud` for addresses that are given one endpoint. */
bool zf_choose_endpoint_cloud(const GPtrArray *addresses, const char **cloud, GError **error);

/* The endpoint, unless it is for another cloud than that of the scheme. */
const char *zf_endpoint_for(const ZfStoreOptions *options, const char *scheme);

/* The key of the object at the store's own address, where that is a file and not a folder. */
#define ZF_OWN_KEY "."

typedef struct ZfStore ZfStore;

/* The options and `io` must outlive the store. Blocks only for credentials. */
ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfIo *io, GError **error);

/* Whether its address has come to name another store, which it will never read. Blocks. */
bool zf_store_is_replaced(const ZfStore *store);

/* Fails every fetch, under way or yet to come, and returns once their callbacks have run. */
void zf_store_stop(ZfStore *store);
void zf_store_free(ZfStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfStore, zf_store_free)

/*
 * The address without passwords or tokens, fit for messages. Until something has been found there,
 * it may be mistyped, and is named as naming.h has it.
 */
const char *zf_store_name(const ZfStore *store);
void zf_store_note_found(ZfStore *store);

/* The budget that its answers are cut from. */
ZfMemory *zf_store_memory(const ZfStore *store);
ZfThreadPool *zf_store_threads(const ZfStore *store);

/* Tells stores apart, and is the same on every node. It may hold secrets, so it is only hashed. */
const char *zf_store_identity(const ZfStore *store);

bool zf_store_is_stopped(const ZfStore *store);

/* Logs how its link is accessed, if the user should hear that and has not yet. */
void zf_store_log_remark(ZfStore *store);

/* The store whose connection to a server it uses, which may be itself. */
const ZfStore *zf_store_link(const ZfStore *store);

/* How to ask for data at present. */
ZfPace zf_store_pace(const ZfStore *store);

/* Copies `fetch`, and calls `done` exactly once, perhaps before returning. */
void zf_store_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);

/* Waits for it. */
ZfFetched zf_store_fetch_now(ZfStore *store, const ZfFetch *fetch);

/* Runs `count` fetches in parallel and waits for them all. */
void zf_store_fetch_all(ZfStore *store, const ZfFetch *fetches, size_t count, ZfFetched *results);

/* The same, with a store for each. */
void zf_stores_fetch_all(ZfStore *const *stores, const ZfFetch *fetches, size_t count,
                         ZfFetched *results);

/*
 * The path, ending with a slash, that leads to the store from so many levels above it; a key may
 * then start with that many "../". NULL if there is no such level, or the store can do without.
 */
char *zf_store_path_from_ancestor(const ZfStore *store, unsigned levels);

/* Starts as zeros, but for the first three, which may be NULL. */
typedef struct {
	bool (*wants_file)(const char *name);
	const char *const *enough; /* files after any of which the rest may be left out */

	/* For a bucket: lists the files at any depth that match this, unless too few of them do. */
	const GRegex *flat;
	size_t passed_over;

	GPtrArray *folders, *files; /* sorted names */
	bool is_enough;
} ZfListing;

void zf_listing_clear(ZfListing *listing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfListing, zf_listing_clear)

/* Of `folder`, which is empty or ends with a slash. Both block; the second gives only folders. */
bool zf_store_list_all(ZfStore *store, const char *folder, ZfListing *listing, GError **error);
GPtrArray *zf_store_list(ZfStore *store, const char *folder, GError **error);
