/*
 * The cookies of one store's login. libcurl reads and matches them, but cannot share them between
 * threads, so each exchange has a copy. Any thread may call in.
 */
#pragma once

#include <curl/curl.h>
#include <glib.h>

typedef struct ZfCookies ZfCookies;

ZfCookies *zf_cookies_new(void);
void zf_cookies_free(ZfCookies *cookies);

/* To a handle that has none. Returns what it has then, for the call below to free. */
struct curl_slist *zf_cookies_lend(ZfCookies *cookies, CURL *easy);

/* Takes over what the server has changed. */
void zf_cookies_take_back(ZfCookies *cookies, CURL *easy, struct curl_slist *lent);
