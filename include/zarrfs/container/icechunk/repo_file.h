/* The file "repo" of format 2, unpacked. */
#pragma once

#include "zarrfs/container/icechunk/object.h"

/* Also fails for a repository that its owner has taken offline. */
bool zf_icechunk_repo_check(GBytes *repo, GError **error);

/* The others are for one that has passed. */
GPtrArray *zf_icechunk_repo_names(GBytes *repo, bool wants_tags);
cJSON *zf_icechunk_repo_config(GBytes *repo, GError **error);

/* A branch, a tag or an id. */
bool zf_icechunk_repo_find(GBytes *repo, const char *name, ZfIcechunkId *id);

/* The last commit of main up to a time, in microseconds since 1970. */
bool zf_icechunk_repo_find_at(GBytes *repo, int64_t time, ZfIcechunkId *id);
