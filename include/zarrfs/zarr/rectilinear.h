/*
 * The codecs of an array whose objects differ in shape. They are set up for each shape as it is
 * met, and last as long as the array. Any thread may call in.
 */
#pragma once

#include "zarrfs/zarr/shard.h"

/* One of the two is set. */
typedef struct {
	ZfChain *chain;
	ZfSharding *sharding;
} ZfObjectCodecs;

/* A v3 list of codecs, for objects of this form. */
bool zf_object_codecs_parse(const cJSON *list, const ZfForm *object, ZfObjectCodecs *codecs,
                            GError **error);

typedef struct ZfRectilinear ZfRectilinear;

/* Borrows the list. `largest` is the form for which it has been parsed already. */
ZfRectilinear *zf_rectilinear_new(const cJSON *list, const ZfForm *largest);
void zf_rectilinear_free(ZfRectilinear *rectilinear);

/* NULL if the codecs do not suit the shape. */
const ZfObjectCodecs *zf_rectilinear_codecs(ZfRectilinear *rectilinear, const uint64_t *shape,
                                            GError **error);
