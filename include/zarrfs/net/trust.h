/*
 * The certificates that servers are verified against, parsed once for all connections.
 *
 * libcurl would parse them for each, at some 40 ms and 1 MiB. It has a cache only from 7.87, and
 * does not use it where there is a CA folder. Any thread may call in.
 */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>

/* Fails unless libcurl is built on the OpenSSL that zarrfs is. No handle may be made otherwise. */
bool zf_trust_check_library(GError **error);

/* `own` is an interned path that takes the place of the usual one, or NULL. */
void zf_trust_apply(CURL *easy, const char *own);

/* Why the certificates cannot be read, or NULL. */
const char *zf_trust_failure(const char *own);
