/*
 * Whether an array's `fill_value` marks gaps, or only says what an absent chunk holds. Zarr leaves
 * that open, and its writers use it in both ways.
 */
#pragma once

#include "zarrfs/cf/role.h"

/* What the user has said of it, with `fill-is-data`. */
typedef enum { ZF_FILL_BY_EVIDENCE, ZF_FILL_IS_DATA, ZF_FILL_IS_GAP } ZfFillChoice;

bool zf_parse_fill_choice(const char *text, ZfFillChoice *choice, GError **error);

typedef struct {
	bool is_gap;
	bool is_doubtful; /* some writer means the opposite by the same metadata */
} ZfFillMeaning;

/* Of an array of numbers. `has_other_mark` if an attribute marks its gaps. */
ZfFillMeaning zf_fill_meaning(const ZfArray *array, const ZfRole *role, ZfFillChoice choice,
                              bool has_other_mark);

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

/* A number that writers choose because no data has it, such as -9999 or 1e20. */
bool zf_is_customary_mark(ZfType type, ZfNumber number);
