/* From an address to the kind of store that serves it. */
#pragma once

#include "zarrfs/store/store.h"

/* The options and `io` must outlive the store. Blocks only for credentials. */
ZfStore *zf_store_open(const char *text, const ZfStoreOptions *options, ZfIo *io, GError **error);

/* The `endpoint_cloud` for addresses that are given one endpoint. */
bool zf_choose_endpoint_cloud(const GPtrArray *addresses, const char **cloud, GError **error);
