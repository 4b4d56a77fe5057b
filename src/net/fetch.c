#include "zarrfs/net/fetch.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"

void zf_fetched_clear(ZfFetched *fetched)
{
	g_clear_pointer(&fetched->bytes, g_bytes_unref);
	g_clear_pointer(&fetched->version, g_free);
	g_clear_error(&fetched->error);
}

ZfFetch zf_fetch_copy(const ZfFetch *fetch)
{
	ZfFetch copy = *fetch;

	copy.key = g_strdup(fetch->key);
	copy.query = g_strdup(fetch->query);
	copy.version = g_strdup(fetch->version);
	return copy;
}

void zf_fetch_clear(ZfFetch *fetch)
{
	g_free((char *)fetch->key);
	g_free((char *)fetch->query);
	g_free((char *)fetch->version);
}

bool zf_fetch_resolve(const ZfFetch *fetch, uint64_t size, uint64_t *offset, uint64_t *length,
                      GError **error)
{
	if (fetch->extent == ZF_WHOLE) {
		*offset = 0;
		*length = size;
		return size <= fetch->length ||
		       zf_fail(error, INVALID,
		               "the object has %" PRIu64 " bytes, past the limit of %" PRIu64, size,
		               fetch->length);
	}
	if (fetch->extent == ZF_HEAD) {
		*offset = 0;
		*length = MIN(fetch->length, size);
		return true;
	}
	if (fetch->length > size || fetch->offset > size - fetch->length)
		return zf_fail(error, INVALID,
		               "the object is truncated: it has %" PRIu64
		               " bytes of at least %" PRIu64,
		               size, fetch->offset + fetch->length);
	*offset = fetch->extent == ZF_TAIL ? size - fetch->length : fetch->offset;
	*length = fetch->length;
	return true;
}

bool zf_fail_changed(GError **error)
{
	return zf_fail(error, CHANGED, "the object was replaced while it was being read");
}

bool zf_fail_stopped(GError **error)
{
	return zf_fail(error, FAILED, "the mount is shutting down");
}

bool zf_fail_cancelled(GError **error)
{
	return zf_fail(error, CANCELLED, "the read was cancelled");
}
