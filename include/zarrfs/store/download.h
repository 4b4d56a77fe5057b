/*
 * One fetch, put together from the responses to its ranges.
 *
 * Knows what HTTP's answers mean for the bytes, and nothing of when requests are sent. Every
 * response is checked to be of the same version and to hold the range that was asked for. Used from
 * one thread.
 */
#pragma once

#include "zarrfs/store/backend.h"
#include "zarrfs/store/transport.h"

typedef struct {
	ZfFetch fetch;
	ZfFetch asked; /* shares its strings; differs once the object turns out to be encoded */
	ZfFetchDone *done;
	void *context;
	ZfMemory *memory;
	uint64_t request_size;
	bool lacks_suffix_ranges;

	bool sized;              /* `offset` and `length` are settled */
	uint64_t offset, length; /* of the wanted bytes, in the object */
	uint64_t assigned;       /* how many of them have been given to pieces */
	char *data;
	size_t capacity;
	unsigned open_pieces;
	bool has_answer, absent, is_encoded, must_restart;
	ZfFetched result;
} ZfDownload;

/* The bytes that one request is responsible for. */
typedef struct {
	ZfDownload *download;
	bool opening;            /* the download's first piece, while it is not sized */
	uint64_t offset, length; /* in the object */
	uint64_t received;       /* a retry asks only for the rest */
} ZfPiece;

/* How far one response has come. */
typedef struct {
	uint64_t position; /* in the object, of the next byte of the body */
	uint64_t end;      /* of the body, or ZF_UNKNOWN */
} ZfBodyCursor;

ZfDownload *zf_download_new(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context);

/* Gives out the next piece. More may follow once the opening piece's head has arrived. */
bool zf_download_next_piece(ZfDownload *download, ZfPiece *piece);

/* Takes ownership of `error`. The first one stands. */
void zf_download_fail(ZfDownload *download, GError *error);

void zf_piece_add_headers(const ZfPiece *piece, GPtrArray *headers);

/* These return false when no more of the response is wanted. */
bool zf_piece_take_head(ZfPiece *piece, const ZfResponse *response, ZfBodyCursor *cursor);
bool zf_piece_take_body(ZfPiece *piece, ZfBodyCursor *cursor, const char *data, size_t size);

/* Call when a 2xx response has ended in good order. False if bytes are still missing. */
bool zf_piece_take_end(ZfPiece *piece, const ZfBodyCursor *cursor);

/* The answers that are about the object, whatever the service: 404 and 416. */
void zf_piece_take_absent(ZfPiece *piece);
void zf_piece_take_unsatisfiable(ZfPiece *piece);

bool zf_piece_is_complete(const ZfPiece *piece);

/*
 * Closing the last piece calls `done` and frees the download; unless it returns false, when the
 * download starts over and has new pieces to give.
 */
bool zf_piece_close(ZfPiece *piece);
