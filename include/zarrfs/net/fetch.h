/* What is asked of a store, and what it answers, whatever its kind. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Versions may count whole seconds, within which an object can change again unseen. */
#define ZF_SETTLED_AFTER 2

typedef enum {
	ZF_WHOLE, /* the object, which may be at most `length` long */
	ZF_SPAN,  /* exactly `length` bytes from `offset` */
	ZF_TAIL,  /* exactly the last `length` bytes */
	ZF_HEAD,  /* the first `length` bytes, or all if it has fewer */
} ZfExtent;

typedef struct {
	const char *key;
	const char *query; /* for listings: asked of the service in place of an object */
	uint64_t offset, length;
	uint64_t likely_size; /* of a whole object; a large one is fetched in ranges */
	const char *version;  /* if set, any other version is ZF_ERROR_CHANGED */
	gint64 wanted_at; /* if it has been waiting elsewhere: since when, as a monotonic time */
	const atomic_bool *is_unwanted; /* or NULL; while it is set, the fetch may be cancelled */
	ZfExtent extent;
	bool urgent;
	bool is_check;    /* only the version matters, so any byte will do */
	bool is_page;     /* so that HTML is expected */
	bool is_optional; /* so that a 403 may mean "absent", under --forbidden-is-missing */
} ZfFetch;

/* A deep copy, and its disposal. */
ZfFetch zf_fetch_copy(const ZfFetch *fetch);
void zf_fetch_clear(ZfFetch *fetch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfFetch, zf_fetch_clear)

/* Asks for one byte, to learn whether the object still has a version. Borrows the strings. */
static inline ZfFetch zf_fetch_for_version(const char *key, const char *version)
{
	return (ZfFetch){
		.key = key, .extent = ZF_SPAN, .length = 1, .version = version, .is_check = true
	};
}

/* With neither bytes nor an error, the store has said that the object does not exist. */
typedef struct {
	GBytes *bytes;
	char *version;
	int64_t modified;  /* seconds since 1970, or 0 */
	bool is_checkable; /* any later change of the object will change its version */
	bool is_coarse;    /* but for its replacement by one of the same size and second */
	bool has_timed_out;
	bool lacks_ranges; /* the server sent the object from its start */
	uint64_t size;     /* of the whole object as it is sent, or 0 if the server does not say */
	GError *error;     /* does not name the key */
} ZfFetched;

void zf_fetched_clear(ZfFetched *fetched);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfFetched, zf_fetched_clear)

/* May steal the fields of `fetched`; the store clears what is left. */
typedef void ZfFetchDone(ZfFetched *fetched, void *context);

/* Checks a fetch against the object's size and gives the bytes that it stands for. */
bool zf_fetch_resolve(const ZfFetch *fetch, uint64_t size, uint64_t *offset, uint64_t *length,
                      GError **error);

bool zf_fail_changed(GError **error);
bool zf_fail_stopped(GError **error);
bool zf_fail_cancelled(GError **error);
