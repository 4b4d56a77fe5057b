/*
 * Bytes by key and range, from a folder, a web server or an object store.
 *
 * A store retries what may pass, and splits large objects into parallel ranges of one version. Any
 * thread may call in. Callbacks run on the store's threads and must not block.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "zarrfs/base/memory.h"
#include "zarrfs/base/stats.h"

typedef struct {
	char *endpoint_url, *region, *profile; /* NULL: as the environment and the profile say */
	char *token_command;
	bool no_sign_request, requester_pays, forbidden_is_missing;
	uint64_t connections;
	uint64_t request_size; /* 0: as the latency and bandwidth suggest */
	uint64_t max_rate;     /* bytes a second, or 0 */
	uint64_t timeout;      /* microseconds without progress */
} ZfStoreOptions;

typedef enum {
	ZF_WHOLE, /* the object, which may be at most `length` long */
	ZF_SPAN,  /* exactly `length` bytes from `offset` */
	ZF_TAIL,  /* exactly the last `length` bytes */
} ZfExtent;

typedef struct {
	const char *key;
	const char *query; /* for listings: asked of the service in place of an object */
	uint64_t offset, length;
	uint64_t likely_size; /* of a whole object; a large one is fetched in ranges */
	const char *version;  /* if set, any other version is ZF_ERROR_CHANGED */
	ZfExtent extent;
	bool urgent;
	bool is_page;     /* so that HTML is expected */
	bool is_optional; /* so that a 403 may mean "absent", under --forbidden-is-missing */
} ZfFetch;

/* A deep copy, and its disposal. */
ZfFetch zf_fetch_copy(const ZfFetch *fetch);
void zf_fetch_clear(ZfFetch *fetch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfFetch, zf_fetch_clear)

/* With neither bytes nor an error, the store has said that the object does not exist. */
typedef struct {
	GBytes *bytes;
	char *version;
	int64_t modified;  /* seconds since 1970, or 0 */
	bool is_checkable; /* any later change of the object will change its version */
	uint64_t size;     /* of the whole object as it is sent, or 0 if the server does not say */
	GError *error;     /* does not name the key */
} ZfFetched;

void zf_fetched_clear(ZfFetched *fetched);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfFetched, zf_fetched_clear)

/* May steal the fields of `fetched`; the store clears what is left. */
typedef void ZfFetchDone(ZfFetched *fetched, void *context);

typedef struct ZfStore ZfStore;

/* The options, memory and counters must outlive the store. Blocks only for credentials. */
ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfMemory *memory,
                       ZfStats *stats, GError **error);

/* Fails if its address has come to name another store. */
bool zf_store_check_address(ZfStore *store, GError **error);

/* Fails every fetch, under way or yet to come, and returns once the store's threads have ended. */
void zf_store_stop(ZfStore *store);
void zf_store_free(ZfStore *store);

/* The address without passwords or tokens, fit for messages. */
const char *zf_store_name(const ZfStore *store);

/* Tells stores apart, and is the same on every node. It may hold secrets, so it is only hashed. */
const char *zf_store_identity(const ZfStore *store);

bool zf_store_is_stopped(const ZfStore *store);

/* Something that the user should hear about how the store is accessed, or NULL. */
const char *zf_store_remark(const ZfStore *store);

/* How to ask for data at present. The last two follow what the store has measured. */
typedef struct {
	uint64_t connections;
	uint64_t concurrency; /* requests beyond this would only slow the others */
	uint64_t request_size;
} ZfPace;

ZfPace zf_store_pace(const ZfStore *store);

/* Copies `fetch`, and calls `done` exactly once, perhaps before returning. */
void zf_store_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);

/* Runs `count` fetches in parallel and waits for them all. */
void zf_store_fetch_all(ZfStore *store, const ZfFetch *fetches, size_t count, ZfFetched *results);

/*
 * The path, ending with a slash, that leads to the store from so many levels above it; a key may
 * then start with that many "../". NULL if there is no such level, or the store can do without.
 */
char *zf_store_path_from_ancestor(const ZfStore *store, unsigned levels);

/* The sorted names of the folders inside `folder`, which is empty or ends with a slash. Blocks. */
GPtrArray *zf_store_list(ZfStore *store, const char *folder, GError **error);
