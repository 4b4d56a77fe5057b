/*
 * Arrays that are joined may write one value in different ways: by type, packing, marks for gaps or
 * units of time. Each then gets an encoding from its own way into one that they share.
 */
#pragma once

#include "zarrfs/join/input.h"

/* Sets only what describes the stored elements. False if there are too many marks to hold. */
bool zf_input_encoding(const ZfJoinInput *input, ZfEncoding *encoding);

/* Blocks. Gives its encoding the valid range as a view of its store alone would read it. */
bool zf_read_input_range(const ZfJoiner *joiner, const ZfJoinInput *input, ZfEncoding *encoding,
                         GError **error);

/* Whether the same stored bytes mean the same in both. */
bool zf_encodings_agree(const ZfEncoding *one, const ZfEncoding *other);

/* Whether they do to a reader of the Zarr views too, who goes by fewer marks. */
bool zf_xarray_masks_alike(const ZfArray *one, const ZfArray *other, ZfFillChoice fill);

/* Sets the rest of each, to a form that holds the values of all, and gaps if `has_gaps`. */
void zf_encodings_unify(GPtrArray *encodings, bool has_gaps);

/*
 * Sets the rest of `own`, to give elements that mean the same under `shown`. False if that has no
 * way to write them.
 */
bool zf_encoding_aim_at(ZfEncoding *own, const ZfEncoding *shown);

/* Whether it would then only copy. */
bool zf_encoding_is_idle(const ZfEncoding *encoding);

/* Makes the attributes of a member those of the joined array. */
void zf_encode_attributes(const ZfEncoding *encoding, cJSON *attributes);
