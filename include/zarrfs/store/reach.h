/*
 * The rule for references: where they may lead, and with whose credentials. docs/containers.md
 * states it. Immutable, and opens no store.
 */
#pragma once

#include "zarrfs/store/address.h"

/* Lists of text, or NULL. */
typedef struct {
	GPtrArray *allowed;
	GPtrArray *old_prefixes, *new_prefixes; /* in pairs */
} ZfReachOptions;

/* The values of --allow-references and --map-references, which add to the lists. */
bool zf_parse_allowed(ZfReachOptions *options, const char *text, GError **error);
bool zf_parse_mapped(ZfReachOptions *options, const char *text, GError **error);
void zf_reach_options_clear(ZfReachOptions *options);

typedef struct {
	ZfUrl base;         /* the folder that holds the set */
	GPtrArray *granted; /* ZfUrl prefixes that get the user's credentials; the set's first */
	GPtrArray *old_prefixes, *new_prefixes; /* the latter are among `granted` */
	ZfUrl mountpoint;                       /* or zeros */
} ZfReach;

/* `mountpoint` may be NULL. */
ZfReach *zf_reach_new(const ZfAddress *set, const ZfReachOptions *options, const char *mountpoint,
                      GError **error);
void zf_reach_free(ZfReach *reach);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfReach, zf_reach_free)

/* Rewrites the URL if --map-references applies to it, and says so. */
bool zf_reach_map(const ZfReach *reach, ZfUrl *url);

/* The longest granted prefix of a URL, or NULL. */
const ZfUrl *zf_reach_grant(const ZfReach *reach, const ZfUrl *url);

/* The name of a target as far as it may be quoted, since the reference may be malformed. */
char *zf_reach_quotable(const ZfReach *reach, const char *name);

/* Fails, naming the option to add, unless the URL has a granted prefix. A path must be real. */
bool zf_reach_check(const ZfReach *reach, const ZfUrl *url, GError **error);

/* Replaces a file's path with the real one, if the file exists. */
void zf_url_follow_links(ZfUrl *url);
