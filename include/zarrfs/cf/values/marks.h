/*
 * How a store marks the gaps in an array, under the conventions of its format and of CF. Zarr's
 * writers use the `fill_value` both for gaps, and only to say what an absent chunk holds.
 */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values/masking.h"
#include "zarrfs/cf/values/packing.h"

/* What the user has said of the fill_value, with `fill-is-data`. */
typedef enum { ZF_FILL_BY_EVIDENCE, ZF_FILL_IS_DATA, ZF_FILL_IS_GAP } ZfFillChoice;

bool zf_parse_fill_choice(const char *text, ZfFillChoice *choice, GError **error);

typedef struct {
	bool is_gap;
	bool is_doubtful; /* some writer means the opposite by the same metadata */
} ZfFillMeaning;

/*
 * Given reals and no nodata, GDAL writes a fill of NaN in v3, and still leaves out the chunks of
 * zeros. Given a nodata of NaN, it writes the same.
 */
bool zf_may_have_lost_zeros(const ZfArray *array);

/* Whether xarray can open the array: it names its dimensions, or says that it has none. */
bool zf_names_its_dimensions(const ZfArray *array);

/* Whether its dimensions have the names that are made up for plain HDF5, which has no masks. */
bool zf_is_plain_hdf5(const ZfNode *node);

/* Whether xarray masks the fill_value, as it does in v2. */
bool zf_xarray_masks_fill(const ZfArray *array);

/* What netCDF writes where a variable of numbers has no value and no _FillValue. */
ZfNumber zf_default_fill(ZfType type);

/* A number that writers choose because no data has it, such as -9999 or 1e20. */
bool zf_is_customary_mark(ZfType type, ZfNumber number);

/* The one value that xarray or netCDF would take for the `_FillValue`. */
bool zf_find_mask(const ZfArray *array, ZfFillChoice choice, ZfNumber *mask);

/* Every mark, in the value type and that one first. False if there are too many to hold. */
bool zf_find_marks(const ZfArray *array, const ZfRole *role, ZfFillChoice choice, ZfMarks *marks);

/* What those marks have made of the fill_value, of an array of numbers. */
ZfFillMeaning zf_find_fill_meaning(const ZfArray *array, const ZfRole *role, ZfFillChoice choice);

/* Whether an attribute of this name says how elements are packed, or which of them are gaps. */
bool zf_is_encoding_attribute(const char *name);
