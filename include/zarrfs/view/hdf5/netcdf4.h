/* A netCDF-4 file: the model in HDF5 1.8 structures. docs/formats.md describes the layout. */
#pragma once

#include "zarrfs/view/model.h"

/* Which tiles a ZfDeflation applies to. They are shuffled first. */
static inline bool zf_is_deflated(const ZfTiling *tiling)
{
	return tiling->array->rank > 0 && !tiling->array->is_padded_scalar &&
	       !tiling->array->strings;
}

/*
 * With a ZfDeflation that has its ends, the view has only what lies before the chunks.
 *
 * The view borrows the model's arrays.
 */
ZfView *zf_netcdf4_new(const ZfModel *model, ZfPurpose purpose, const ZfViewOptions *options,
                       GError **error);
