/* libcurl handles. All in the process share their certificates, TLS sessions and DNS cache. */
#pragma once

#include <curl/curl.h>

/* With the settings of every request. `ca_file` is as in trust.h. Any thread may call. */
CURL *zf_easy_new(const char *ca_file);

/* Why a transfer failed. `detail` is its CURLOPT_ERRORBUFFER, and may be what is returned. */
const char *zf_easy_cause(CURLcode code, const char *detail, const char *ca_file);
