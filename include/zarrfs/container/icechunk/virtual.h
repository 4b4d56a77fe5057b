/* Where a virtual chunk lies, by its location and by the containers that its repository lists. */
#pragma once

#include "zarrfs/container/icechunk/manifest.h"
#include "zarrfs/locate/references.h"
#include "zarrfs/store/targets.h"

/* A list for the other two, from the repository's configuration. */
GPtrArray *zf_virtual_containers_new(const cJSON *config);

/* Why the first of them that the rule for references refuses could not be read; or NULL. */
char *zf_virtual_containers_check(const GPtrArray *containers, ZfTargets *targets);

bool zf_virtual_resolve(const GPtrArray *containers, ZfTargets *targets, const ZfIcechunkRef *ref,
                        ZfReference *reference, GError **error);
