#include "zarrfs/net/download.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>

#include "zarrfs/base/deflate.h"
#include "zarrfs/base/error.h"

#define WORTH_FINISHING (256 * ZF_KIB)   /* which costs less than a new connection */
#define LARGEST_ENCODED (4 * ZF_GIB - 1) /* gzip states sizes in 32 bits */

ZfDownload *zf_download_new(ZfServer *server, const ZfFetch *fetch, ZfFetchDone *done,
                            void *context)
{
	ZfDownload *download = g_new(ZfDownload, 1);

	*download = (ZfDownload){
		.fetch = zf_fetch_copy(fetch),
		.done = done,
		.context = context,
		.server = server,
		.pace = zf_server_pace(server),
		.sized = fetch->extent == ZF_SPAN,
		.offset = fetch->offset,
		.length = fetch->length,
		.result.version = g_strdup(fetch->version),
	};
	if (!fetch->wanted_at)
		download->fetch.wanted_at = g_get_monotonic_time();
	download->asked = download->fetch;
	return download;
}

/* The outcome is known, so the remaining ranges need not be fetched. */
static bool is_settled(const ZfDownload *download)
{
	return download->absent || download->result.error || download->must_restart;
}

bool zf_download_is_unwanted(const ZfDownload *download)
{
	return download->fetch.is_unwanted && *download->fetch.is_unwanted &&
	       !(download->has_answer && download->sized &&
	         download->length <= download->received + WORTH_FINISHING);
}

void zf_download_fail(ZfDownload *download, GError *error)
{
	if (download->absent || download->result.error)
		g_error_free(error);
	else
		download->result.error = error;
}

bool zf_download_next_range(ZfDownload *download, ZfRange *range)
{
	*range = (ZfRange){ .download = download, .opening = !download->sized };
	if (range->opening ? download->open_ranges > 0
	                   : download->assigned == download->length || is_settled(download))
		return false;
	if (download->sized) {
		uint64_t left = download->length - download->assigned;

		range->offset = download->offset + download->assigned;
		range->length = zf_div_up(left, zf_count_requests(&download->pace, left));
		download->assigned += range->length;
	}
	download->open_ranges++;
	return true;
}

/* Only a strong ETag can be sent back. Other versions are compared when the answer comes. */
static bool is_strong_etag(const char *version)
{
	return version && *version == '"' && !strpbrk(version, "\r\n");
}

void zf_range_ask(const ZfRange *range, char bytes[ZF_RANGE_TEXT_SIZE], GPtrArray *headers)
{
	const ZfDownload *download = range->download;
	const ZfFetch *fetch = &download->fetch;
	uint64_t request_size = download->pace.request_size;

	*bytes = '\0';
	if (!range->opening)
		snprintf(bytes, ZF_RANGE_TEXT_SIZE, "%" PRIu64 "-%" PRIu64,
		         range->offset + range->received, range->offset + range->length - 1);
	else if (fetch->extent == ZF_TAIL && download->server->lacks_suffix_ranges)
		snprintf(bytes, ZF_RANGE_TEXT_SIZE, "0-0"); /* to learn the size */
	else if (fetch->extent == ZF_TAIL)
		snprintf(bytes, ZF_RANGE_TEXT_SIZE, "-%" PRIu64, fetch->length);
	else if (fetch->extent == ZF_HEAD)
		snprintf(bytes, ZF_RANGE_TEXT_SIZE, "0-%" PRIu64, fetch->length - 1);
	else if (fetch->likely_size > request_size)
		snprintf(bytes, ZF_RANGE_TEXT_SIZE, "0-%" PRIu64, request_size - 1);
	if (*bytes)
		g_ptr_array_add(headers, g_strconcat("Range: bytes=", bytes, NULL));
	if (is_strong_etag(download->result.version))
		g_ptr_array_add(headers, g_strconcat("If-Match: ", download->result.version, NULL));
	g_ptr_array_add(headers, g_strdup("Accept-Encoding: identity"));
}

/* Reads a number, and steps past it and the character that must follow it. */
static bool scan_number(const char **text, char follower, uint64_t *value)
{
	char *end;

	if (!*text || !g_ascii_isdigit(**text))
		return false;
	*value = g_ascii_strtoull(*text, &end, 10);
	*text = end + 1;
	return *end == follower && *value < INT64_MAX;
}

/* Finds which bytes the body holds, and the object's size, which may be ZF_UNKNOWN. */
static bool locate_body(const ZfResponse *response, ZfBodyCursor *cursor, uint64_t *size,
                        GError **error)
{
	const char *length = zf_response_header(response, "content-length");
	const char *header = zf_response_header(response, "content-range");

	if (response->status == 200) {
		if (!scan_number(&length, '\0', size))
			*size = ZF_UNKNOWN;
		*cursor = (ZfBodyCursor){ 0, *size };
		return true;
	}
	if (response->status != 206)
		return zf_fail(error, FAILED, "unexpected HTTP status %ld", response->status);

	header = header && g_str_has_prefix(header, "bytes ") ? header + strlen("bytes ") : NULL;
	*size = ZF_UNKNOWN;
	if (!scan_number(&header, '-', &cursor->position) ||
	    !scan_number(&header, '/', &cursor->end) ||
	    !(zf_is(header, "*") || scan_number(&header, '\0', size)) ||
	    cursor->position > cursor->end || cursor->end >= *size)
		return zf_fail(error, FAILED,
		               "the server sent part of the object without saying which");
	cursor->end++;
	return true;
}

static bool agree_on_version(ZfDownload *download, const ZfResponse *response, uint64_t size,
                             GError **error)
{
	const char *etag = zf_response_header(response, "etag");
	const char *modified = zf_response_header(response, "last-modified");
	const char *date = zf_response_header(response, "date");
	g_autofree char *version =
	        etag ? g_strdup(etag)
	             : g_strdup_printf("%" PRIu64 " %s", size, modified ? modified : "");
	ZfFetched *result = &download->result;
	char as_nginx_has_it[48];

	result->size = size == ZF_UNKNOWN ? 0 : size;
	result->modified = modified ? MAX(curl_getdate(modified, NULL), 0) : 0;
	result->is_checkable = (etag || result->modified) &&
	                       (result->is_checkable || !download->has_answer) &&
	                       (date ? curl_getdate(date, NULL) : time(NULL)) - result->modified >
	                               ZF_SETTLED_AFTER;
	g_snprintf(as_nginx_has_it, sizeof as_nginx_has_it, "\"%" PRIx64 "-%" PRIx64 "\"",
	           (uint64_t)result->modified, size);
	result->lacks_ranges |= response->status == 200;
	result->is_coarse = !etag || strstr(etag, as_nginx_has_it);
	download->has_answer = true;
	if (result->version)
		return zf_is(version, result->version) || zf_fail_changed(error);
	result->version = g_steal_pointer(&version);
	return true;
}

static bool reserve(ZfDownload *download, size_t capacity, size_t kept, GError **error)
{
	if (download->data && capacity <= download->capacity)
		return true;

	char *data = zf_buffer_new(download->server->context->memory, capacity, error);

	if (!data)
		return false;
	if (download->data)
		memcpy(data, download->data, kept);
	zf_buffer_free(download->data);
	download->data = data;
	download->capacity = capacity;
	return true;
}

/* The opening range keeps as much as its response brings; the rest is left for further ranges. */
static bool settle_size(ZfRange *range, uint64_t size, uint64_t body_end, GError **error)
{
	ZfDownload *download = range->download;

	if (!zf_fetch_resolve(&download->fetch, size, &download->offset, &download->length, error))
		return false;
	download->sized = true;
	download->assigned =
	        MIN(MAX(body_end, download->offset) - download->offset, download->length);
	range->opening = false;
	range->offset = download->offset;
	range->length = download->assigned;
	return true;
}

static bool fail_as_page(GError **error)
{
	return zf_fail(error, FAILED,
	               "the server sent a web page in its place; is a login needed?");
}

static uint64_t plain_limit(const ZfDownload *download)
{
	return download->asked.extent == ZF_WHOLE ? download->asked.length : LARGEST_ENCODED;
}

static void fetch_whole(ZfDownload *download)
{
	download->fetch.extent = ZF_WHOLE;
	download->fetch.length = plain_limit(download) + plain_limit(download) / 8 + ZF_KIB;
	download->fetch.likely_size = 0;
}

/* An encoded object has no ranges, so it is fetched whole, and cut once it has been decoded. */
static bool agree_on_encoding(ZfRange *range, const ZfResponse *response, GError **error)
{
	ZfDownload *download = range->download;
	const char *stated = zf_response_header(response, "content-encoding");
	bool is_gzip = stated && strcasestr(stated, "gzip");

	if (stated &&
	    (strcasestr(stated, "deflate") || strcasestr(stated, "zstd") || zf_is(stated, "br")))
		return zf_fail(error, UNSUPPORTED, "the server insists on Content-Encoding: %s",
		               stated);
	if (is_gzip == download->is_encoded)
		return true;
	if (!is_gzip)
		return zf_fail_changed(error);
	download->is_encoded = true;
	download->must_restart = !range->opening || response->status != 200;
	fetch_whole(download);
	return !download->must_restart;
}

/* A server need not give the size with a range. Only a whole tail or a whole object shows it. */
static bool size_by_range(ZfRange *range, const ZfBodyCursor *cursor, uint64_t *size)
{
	ZfDownload *download = range->download;

	if (download->fetch.extent == ZF_TAIL && !download->server->lacks_suffix_ranges &&
	    cursor->end - cursor->position == download->fetch.length) {
		*size = cursor->end;
		return true;
	}
	if (download->fetch.extent == ZF_WHOLE && download->fetch.likely_size == 0)
		return zf_fail(&download->result.error, FAILED,
		               "the server sent part of the object, and not the whole");
	download->must_restart = true;
	download->fetch.likely_size = 0;
	if (download->fetch.extent != ZF_WHOLE)
		fetch_whole(download);
	return false;
}

/*
 * A login page comes as HTML or, from a gateway, with no word of what it is. Some servers call
 * every file HTML, so the bytes decide.
 */
static bool may_be_page(const ZfResponse *response)
{
	const char *type = zf_response_header(response, "content-type");

	return type ? strcasestr(type, "html") != NULL
	            : !zf_response_header(response, "etag") &&
	                       !zf_response_header(response, "last-modified");
}

bool zf_range_take_head(ZfRange *range, const ZfResponse *response, ZfBodyCursor *cursor)
{
	ZfDownload *download = range->download;
	GError **error = &download->result.error;
	const char *type = zf_response_header(response, "content-type");
	uint64_t size, offset, length;

	if (is_settled(download) || !agree_on_encoding(range, response, error) ||
	    !locate_body(response, cursor, &size, error))
		return false;
	download->may_be_page |= may_be_page(response);
	/* A page has no ranges, and the wanted part of it could not be told from data. */
	if (type && strcasestr(type, "html") && response->status == 200 &&
	    download->asked.extent != ZF_WHOLE)
		return fail_as_page(error);
	if (range->opening) {
		range->received = 0; /* a body of unknown length starts over, in any version */
		g_clear_pointer(&download->result.version, g_free);
	}
	if (!agree_on_version(download, response, size, error))
		return false;
	if (range->opening && size == ZF_UNKNOWN && response->status == 206 &&
	    !size_by_range(range, cursor, &size))
		return false;
	if (range->opening && size == ZF_UNKNOWN) {
		if (download->fetch.extent != ZF_WHOLE)
			fetch_whole(download); /* only the end of the body will show its size */
		return true;
	}
	if (range->opening ? !settle_size(range, size, cursor->end, error)
	                   : size != ZF_UNKNOWN && !zf_fetch_resolve(&download->fetch, size,
	                                                             &offset, &length, error))
		return false;
	if (cursor->position > range->offset + range->received)
		return zf_fail(error, FAILED, "the server sent another range than was asked for");
	return reserve(download, download->length, 0, error);
}

static bool append_to_unsized(ZfRange *range, const char *data, size_t size, GError **error)
{
	ZfDownload *download = range->download;
	uint64_t total = range->received + size;

	if (total > download->fetch.length)
		return zf_fail(error, INVALID,
		               "the object is longer than the limit of %" PRIu64 " bytes",
		               download->fetch.length);
	if (total > download->capacity &&
	    !reserve(download, MIN(2 * total, download->fetch.length), range->received, error))
		return false;
	memcpy(download->data + range->received, data, size);
	range->received = total;
	return true;
}

bool zf_range_take_body(ZfRange *range, ZfBodyCursor *cursor, const char *data, size_t size)
{
	ZfDownload *download = range->download;
	uint64_t start = cursor->position;

	if (is_settled(download))
		return false;
	cursor->position += size;
	if (range->opening)
		return append_to_unsized(range, data, size, &download->result.error);

	/* A server that ignores Range sends more than the range, on either side of it. */
	uint64_t range_end = range->offset + range->length;
	uint64_t from = range->offset + range->received;
	uint64_t to = MIN(cursor->position, range_end);

	if (from < to) {
		memcpy(download->data + (from - download->offset), data + (from - start),
		       to - from);
		range->received += to - from;
		download->received += to - from;
	}
	return cursor->position < range_end || cursor->position == cursor->end;
}

bool zf_range_take_end(ZfRange *range, const ZfBodyCursor *cursor)
{
	ZfDownload *download = range->download;

	if (range->opening && !is_settled(download) &&
	    settle_size(range, cursor->position, cursor->position, &download->result.error))
		reserve(download, download->length, 0, &download->result.error);
	return is_settled(download) || range->received == range->length;
}

void zf_range_take_absent(ZfRange *range)
{
	ZfDownload *download = range->download;

	if (is_settled(download))
		return;
	if (download->result.version)
		zf_fail_changed(&download->result.error);
	else
		download->absent = true;
}

void zf_range_take_unsatisfiable(ZfRange *range)
{
	ZfDownload *download = range->download;

	if (is_settled(download))
		return;
	if (download->result.version && !is_strong_etag(download->result.version))
		zf_set_error(&download->result.error, CHANGED,
		             "the object is truncated, or was replaced");
	else
		zf_set_error(&download->result.error, INVALID, "the object is %s",
		             range->opening ? "empty" : "truncated");
}

bool zf_range_is_complete(const ZfRange *range)
{
	return is_settled(range->download) || (!range->opening && range->received == range->length);
}

/* Undoes Content-Encoding: gzip, into at most `limit` bytes. */
static GBytes *inflate(GBytes *encoded, uint64_t limit, ZfMemory *memory, GError **error)
{
	size_t size;
	const char *data = g_bytes_get_data(encoded, &size);
	uint64_t stated = size >= 4 ? zf_load_le(data + size - 4, 4) : 0; /* gzip ends with it */

	if (stated > limit)
		return zf_fail_null(error, INVALID,
		                    "the object has %" PRIu64 " bytes, past the limit of %" PRIu64,
		                    stated, limit);

	char *out = zf_buffer_new(memory, stated, error);

	if (!out)
		return NULL;

	g_autoptr(GBytes) plain = zf_buffer_seal(out, stated);
	size_t given = stated;

	if (size == 0 || *data != 0x1F || !zf_inflate(data, size, out, &given) || given != stated)
		return zf_fail_null(error, FAILED,
		                    "the answer says Content-Encoding: gzip, and is not that");
	return g_steal_pointer(&plain);
}

static GBytes *decode_and_cut(const ZfDownload *download, GBytes *whole, GError **error)
{
	const ZfFetch *asked = &download->asked;
	uint64_t offset, length;

	if (asked->version && !zf_is(asked->version, download->result.version) &&
	    !zf_fail_changed(error))
		return NULL;

	g_autoptr(GBytes) plain = download->is_encoded
	                                  ? inflate(whole, plain_limit(download),
	                                            download->server->context->memory, error)
	                                  : g_bytes_ref(whole);

	return plain && zf_fetch_resolve(asked, g_bytes_get_size(plain), &offset, &length, error)
	               ? g_bytes_new_from_bytes(plain, offset, length)
	               : NULL;
}

static bool is_web_page(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	g_autofree char *start = g_strndup(size ? data : "", MIN(size, 256));

	g_strchug(start);
	return g_ascii_strncasecmp(start, "<!DOCTYPE html", 14) == 0 ||
	       g_ascii_strncasecmp(start, "<html", 5) == 0;
}

static GBytes *take_bytes(ZfDownload *download, GError **error)
{
	g_autoptr(GBytes) body = zf_buffer_seal(g_steal_pointer(&download->data), download->length);
	g_autoptr(GBytes) bytes =
	        download->is_encoded || download->fetch.extent != download->asked.extent
	                ? decode_and_cut(download, body, error)
	                : g_bytes_ref(body);

	if (bytes && download->may_be_page && !download->asked.is_page && is_web_page(bytes) &&
	    !fail_as_page(error))
		return NULL;
	return g_steal_pointer(&bytes);
}

bool zf_range_close(ZfRange *range)
{
	ZfDownload *download = range->download;

	if (--download->open_ranges > 0)
		return true;
	if (download->must_restart && !download->result.error) {
		download->must_restart = download->sized = false;
		g_clear_pointer(&download->result.version, g_free);
		return false;
	}
	if (!is_settled(download))
		download->result.bytes = take_bytes(download, &download->result.error);
	zf_buffer_free(download->data);
	download->done(&download->result, download->context);
	zf_fetched_clear(&download->result);
	zf_fetch_clear(&download->fetch);
	g_free(download);
	return true;
}
