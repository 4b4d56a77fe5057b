/* A netCDF-4 file: the model in HDF5 1.8 structures. docs/formats.md describes the layout. */
#pragma once

#include "zarrfs/view/model.h"

/*
 * With a ZfDeflation that has its ends, the view has only what lies before the chunks.
 *
 * The view borrows the model's arrays.
 */
ZfView *zf_netcdf4_new(const ZfModel *model, ZfPurpose purpose, const ZfViewOptions *options,
                       GError **error);
