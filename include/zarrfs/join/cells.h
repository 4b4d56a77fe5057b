/* What a variable is for, as far as that decides whether its copies may differ. */
#pragma once

#include "zarrfs/join/copy.h"

/* As opposed to data that states its own system. */
bool zf_copy_is_grid_mapping(const ZfVariableCopy *copy);

/* As opposed to a coordinate or a grid mapping. */
bool zf_copy_is_data(const ZfVariableCopy *copy);

/* As opposed to a mask or the like, which each store of another variable may have too. */
bool zf_copy_is_main_variable(const ZfVariableCopy *copy);

/* Whether the stores of two copies have a main variable in common, in the copies' group. */
bool zf_share_a_main_variable(const ZfVariableCopy *one, const ZfVariableCopy *other);

/* Whether it has more dimensions of its own than any data has beside this one. */
bool zf_copy_outranks_data_along(const ZfVariableCopy *copy, const char *dimension);

/* Whether its metadata says that it gives the place, the level or the identity of cells. */
bool zf_copy_identifies_cells(const ZfVariableCopy *copy);

/* Whether it is a scalar coordinate that gives a height, a depth or a pressure. */
bool zf_copy_is_level(const ZfVariableCopy *copy);

/* Whether it may name cells, for want of an axis that does: a label, or another coordinate. */
bool zf_copy_labels_cells(const ZfVariableCopy *copy);

/* Whether it is a list of plain integers beside other data, which may be numbers of stations. */
bool zf_copy_may_number_cells(const ZfVariableCopy *copy);

/* Blocks. Whether each of its dimensions has a coordinate that says more than 0, 1, 2 and so on. */
bool zf_find_telling_axes(const ZfVariableCopy *copy, const ZfValues *values, bool *has_them,
                          GError **error);

/* Blocks. Sets `is_in_cells` if two copies that differ show that their stores have other cells. */
bool zf_difference_is_in_cells(const ZfVariableCopy *one, const ZfVariableCopy *other,
                               const ZfValues *values, bool *is_in_cells, GError **error);
