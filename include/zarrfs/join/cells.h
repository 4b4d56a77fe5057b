/* What a variable is for, as far as that decides whether its inputs may differ. */
#pragma once

#include "zarrfs/join/input.h"

/* As opposed to data that states its own system. */
bool zf_input_is_grid_mapping(const ZfJoinInput *input);

/* As opposed to a coordinate or a grid mapping. */
bool zf_input_is_data(const ZfJoinInput *input);

/* As opposed to a mask or the like, which each store of another variable may have too. */
bool zf_input_is_main_variable(const ZfJoinInput *input);

/* Whether the stores of two inputs have a main variable in common, in the inputs' group. */
bool zf_share_a_main_variable(const ZfJoinInput *one, const ZfJoinInput *other);

/* Whether it has more dimensions of its own than any data has beside this one. */
bool zf_input_outranks_data_along(const ZfJoinInput *input, const char *dimension);

/* Whether its metadata says that it gives the place, the level or the identity of cells. */
bool zf_input_identifies_cells(const ZfJoinInput *input);

/* Whether it is a scalar coordinate that gives a height, a depth or a pressure. */
bool zf_input_is_level(const ZfJoinInput *input);

/* Whether it may name cells, for want of an axis that does: a label, or another coordinate. */
bool zf_input_labels_cells(const ZfJoinInput *input);

/* Whether it is a list of plain integers beside other data, which may be numbers of stations. */
bool zf_input_may_number_cells(const ZfJoinInput *input);

/* Blocks. Whether each of its dimensions has a coordinate that says more than 0, 1, 2 and so on. */
bool zf_find_telling_axes(const ZfJoinInput *input, const ZfValues *values, bool *has_them,
                          GError **error);

/* Blocks. Sets `is_in_cells` if two inputs that differ show that their stores have other cells. */
bool zf_difference_is_in_cells(const ZfJoinInput *one, const ZfJoinInput *other,
                               const ZfValues *values, bool *is_in_cells, GError **error);
