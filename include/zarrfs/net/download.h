/*
 * One fetch, put together from the responses to its ranges.
 *
 * Knows what HTTP's answers mean for the bytes, and nothing of when requests are sent. Every
 * response is checked to be of the same version and to hold the range that was asked for. Used from
 * one thread.
 */
#pragma once

#include "zarrfs/net/server.h"

#define ZF_UNKNOWN UINT64_MAX
#define ZF_RANGE_TEXT_SIZE 48

typedef struct {
	ZfFetch fetch;
	ZfFetch asked; /* shares its strings; differs once the object turns out to be encoded */
	ZfFetchDone *done;
	void *context;
	ZfServer *server;
	ZfPace pace; /* as it was at the start */

	bool sized;              /* `offset` and `length` are settled */
	uint64_t offset, length; /* of the wanted bytes, in the object */
	uint64_t assigned;       /* how many of them have been given to ranges */
	uint64_t received;
	char *data;
	size_t capacity;
	unsigned open_ranges;
	bool has_answer, absent, is_encoded, must_restart, may_be_page;
	ZfFetched result;
} ZfDownload;

/* The bytes that one request is responsible for. */
typedef struct {
	ZfDownload *download;
	bool opening;            /* the download's first range, while it is not sized */
	uint64_t offset, length; /* in the object */
	uint64_t received;       /* a retry asks only for the rest */
} ZfRange;

/* How far one response has come. */
typedef struct {
	uint64_t position; /* in the object, of the next byte of the body */
	uint64_t end;      /* of the body, or ZF_UNKNOWN */
} ZfBodyCursor;

ZfDownload *zf_download_new(ZfServer *server, const ZfFetch *fetch, ZfFetchDone *done,
                            void *context);

/* Gives out the next range. More may follow once the opening range's head has arrived. */
bool zf_download_next_range(ZfDownload *download, ZfRange *range);

/* Whether its owner has withdrawn it, and so much is left that it is not worth finishing. */
bool zf_download_is_unwanted(const ZfDownload *download);

/* Takes ownership of `error`. The first one stands. */
void zf_download_fail(ZfDownload *download, GError *error);

/* Adds the headers that ask for it. `bytes` gets the range as they have it: "0-99", or nothing. */
void zf_range_ask(const ZfRange *range, char bytes[ZF_RANGE_TEXT_SIZE], GPtrArray *headers);

/* These return false when no more of the response is wanted. */
bool zf_range_take_head(ZfRange *range, const ZfResponse *response, ZfBodyCursor *cursor);
bool zf_range_take_body(ZfRange *range, ZfBodyCursor *cursor, const char *data, size_t size);

/* Call when a 2xx response has ended in good order. False if bytes are still missing. */
bool zf_range_take_end(ZfRange *range, const ZfBodyCursor *cursor);

/* The answers that are about the object, whatever the service: 404 and 416. */
void zf_range_take_absent(ZfRange *range);
void zf_range_take_unsatisfiable(ZfRange *range);

bool zf_range_is_complete(const ZfRange *range);

/*
 * Closing the last range calls `done` and frees the download; unless it returns false, when the
 * download starts over and has new ranges to give.
 */
bool zf_range_close(ZfRange *range);
