/*
 * A part is an array that shows some indices of a stored one, perhaps with fewer dimensions and
 * under other names, which it borrows. Views take it for any other array; chunks are loaded and
 * cached by the stored one, which must outlive it. Its `chunk` counts the positions that one
 * stored chunk holds.
 *
 * Stored dimensions may be *tied*: they have as many indices each, and are shown as one dimension,
 * as y and x are for a list of stations. That dimension's own stored one is their *leader*.
 */
#pragma once

#include "zarrfs/array/array.h"

/* Shows what `array` shows, and does not depend on it if that is a part too. */
ZfArray *zf_part_new(const ZfArray *array);

/* Shows all that a part stores, and as it is stored, but with that part's attributes. */
ZfArray *zf_part_new_whole(const ZfArray *part);

/* Has a dimension show these indices of the stored array. `is_range` of those that it showed. */
void zf_part_set_indices(ZfArray *part, size_t d, ZfIndices *indices, bool is_range);

/* Has it show `count` of those that it showed, from the position `first` on. */
void zf_part_narrow(ZfArray *part, size_t d, uint64_t first, uint64_t count);

/* Has those that are tied to a dimension keep these positions; the caller cuts the leader. */
void zf_part_cut_tied(ZfArray *part, size_t d, const ZfIndices *positions);

/* Shows two dimensions of one length as one, in the place of the earlier. */
void zf_part_tie(ZfArray *part, size_t one, size_t other);
bool zf_part_has_ties(const ZfArray *part);

/* Parts without ties that show all that this one does, and touch no other chunks. */
GPtrArray *zf_part_untie(const ZfArray *part);

/* `order` has the present dimension for each new one. */
void zf_part_transpose(ZfArray *part, const size_t *order);

/* One that has a length of 1. */
void zf_part_drop_dimension(ZfArray *part, size_t d);

/* Has it show the same indices of another array, which has the shape of its stored one. */
void zf_part_set_stored(ZfArray *part, const ZfArray *stored);

/* Gives the part its own copy of its attributes, which may be changed. */
cJSON *zf_part_own_attributes(ZfArray *part);

/* NULL removes it. */
void zf_part_set_attribute(ZfArray *part, const char *name, const char *text);
