/* The arrays of a Kerchunk set, in JSON or in Parquet. */
#pragma once

#include "zarrfs/locate/references.h"
#include "zarrfs/zarr/hierarchy.h"

/* The Zarr format of the arrays that these keys describe, or 0. */
int zf_kerchunk_format(const GPtrArray *keys);

/*
 * A variable that is not chunked has one reference, however large it is. If it is not compressed
 * either, this gives it smaller chunks, which are ranges of that reference.
 */
void zf_kerchunk_cut_large_arrays(ZfHierarchy *hierarchy);

/* The object that the set has a reference for, */
uint64_t zf_kerchunk_referenced_object(const ZfArray *array, uint64_t object);

/* and the range of that reference which is meant. */
bool zf_kerchunk_narrow(const ZfArray *array, uint64_t object, ZfReference *reference,
                        GError **error);

/* Fails for an array with keys of which none names a chunk, since it would read as fill. */
bool zf_kerchunk_check_keys(const ZfHierarchy *hierarchy, GHashTable *keys, GError **error);
