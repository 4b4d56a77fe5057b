/* Makes a variable mean to netCDF tools what its array means to xarray: type, mask and packing. */
#pragma once

#include "zarrfs/view/model.h"

/* Sets the type and encoding, and adjusts the attributes. False if netCDF cannot hold the array. */
bool zf_give_meaning(ZfVariable *variable, const ZfViewOptions *options, const ZfNotes *notes,
                     const ZfNotes *warnings);

/* The value that marks missing data in a numeric array, under the convention of its format. */
bool zf_find_mask(const ZfArray *array, const ZfViewOptions *options, ZfNumber *mask);

/* Whether xarray can open the array: it names its dimensions, or says that it has none. */
bool zf_names_its_dimensions(const ZfArray *array);
