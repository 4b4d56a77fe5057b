/*
 * The sockets of one libcurl multi handle: how many are open, and which address a new one goes to.
 *
 * S3 resolves to several addresses, and limits each. libcurl always starts with the first, but goes
 * on to the next when it is refused a socket. So each new connection is refused one more than the
 * last. Used from one thread.
 */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

/* Starts as zeros. */
typedef struct {
	unsigned open;
	unsigned turn;
	unsigned addresses; /* of the host, or 0 until a connection has been refused them all */
} ZfSockets;

/* One transfer's way through the host's addresses. */
typedef struct {
	ZfSockets *sockets;
	bool may_skip, has_opened;
	unsigned skipped, to_skip;
} ZfDialer;

/* The dialer must stay where it is. */
void zf_dialer_attach(ZfDialer *dialer, ZfSockets *sockets, CURL *easy);
void zf_dialer_reset(ZfDialer *dialer);

/* For a transfer that could not connect. True if it should start again, now skipping nothing. */
bool zf_dialer_should_redial(ZfDialer *dialer);
