/*
 * Where a reference points, in a form in which one place has one spelling, so that it can be
 * compared with what the user has allowed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Starts as zeros. Once it is parsed, no field is NULL. */
typedef struct {
	char *scheme; /* "s3", "gs", "az", "http", "https", "file", or one that is not supported */
	char *user;   /* with its password and "@", or empty */
	char *authority; /* a bucket, or a host without the usual port; empty for a file */
	char *path;      /* percent-encoded, with no "." or ".."; empty, or starts with a slash */
	char *query;     /* with its "?", or empty */
	bool may_be_cut_login; /* so the authority must not be shown */
} ZfUrl;

/* `base` is the folder that a relative path starts from. A bucket's key is taken literally. */
bool zf_url_parse(const char *text, const ZfUrl *base, ZfUrl *url, GError **error);

/* The same without a last slash. With no `base`, a path starts from the working directory. */
bool zf_url_parse_prefix(const char *text, const ZfUrl *base, ZfUrl *url, GError **error);

void zf_url_clear(ZfUrl *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfUrl, zf_url_clear)

bool zf_url_is_web(const ZfUrl *url);
bool zf_url_is_bucket(const ZfUrl *url);
bool zf_url_is_file(const ZfUrl *url);

/* What follows the prefix in the URL's path: nothing, or from a slash on. NULL if it is none. */
const char *zf_url_below(const ZfUrl *url, const ZfUrl *prefix);

/* With no password and no query. A message needs zf_quotable_name() of it. */
char *zf_url_name(const ZfUrl *url);
