/*
 * The parser of the addresses that users and reference sets give. Those of GLib and libcurl do not
 * serve: a bucket's key may have any character, and a host or a port may be a pattern.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."
#define ZF_WILDCARDS "*{},"

/* Starts as zeros. Once it is split or parsed, no field is NULL. */
typedef struct {
	char *scheme; /* "s3", "gs", "az", "http", "https", "file", or one that is not supported */
	char *user;   /* with its password and "@", or empty */
	char *authority; /* a bucket, or a host with any port; empty for a file */
	char *path;
	char *query;           /* with its "?", or empty */
	bool may_be_cut_login; /* so the authority must not be shown */
} ZfUrl;

/* The parts as written, unchecked. A path has no scheme, and is percent-encoded only on the web. */
ZfUrl zf_url_split(const char *text);

/* The length of the text without its query. */
size_t zf_url_length(const char *text);

/*
 * The same parts in a form in which one place has one spelling, so that a reference can be compared
 * with what the user has allowed: a host has no usual port, and a path is percent-encoded and has
 * no "." or "..". `base` is the folder that a relative path starts from.
 */
bool zf_url_parse(const char *text, const ZfUrl *base, ZfUrl *url, GError **error);

/* The same without a last slash. With no `base`, a path starts from the working directory. */
bool zf_url_parse_prefix(const char *text, const ZfUrl *base, ZfUrl *url, GError **error);

void zf_url_clear(ZfUrl *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfUrl, zf_url_clear)

bool zf_url_is_web(const ZfUrl *url);
bool zf_url_is_bucket(const ZfUrl *url);
bool zf_url_is_file(const ZfUrl *url);

/* Fails if the scheme is not supported, or the authority must not be shown. */
bool zf_url_check_nameable(const ZfUrl *url, GError **error);

/* Whether it has the form HOST or HOST:PORT. */
bool zf_is_host(const char *text);

/* Whether what is taken for the authority may be the start of a login that has a / ? or # in it. */
bool zf_may_be_cut_login(const char *authority, const char *rest);

/* What follows the prefix in the URL's path: nothing, or from a slash on. NULL if it is none. */
const char *zf_url_below(const ZfUrl *url, const ZfUrl *prefix);

/* With no password and no query. A message needs zf_quotable_name() of it. */
char *zf_url_name(const ZfUrl *url);
