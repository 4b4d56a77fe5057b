/*
 * A part is an array that shows a box of a stored one, perhaps with fewer dimensions. Views take it
 * for any other array; chunks are loaded and cached by the stored one, which must outlive it.
 */
#pragma once

#include "zarrfs/zarr/array.h"

/* The indices from `low` up to, but not including, `high`. */
typedef struct {
	uint64_t low, high;
	bool drops; /* the dimension, of which it then has one index */
} ZfCut;

/* Shows what `array` shows, and does not depend on it if that is a part too. */
ZfArray *zf_part_new(const ZfArray *array);
void zf_part_free(ZfArray *part);

void zf_part_cut(ZfArray *part, size_t d, ZfCut cut);

/* Gives the part its own copy of its attributes, which may be changed. */
cJSON *zf_part_own_attributes(ZfArray *part);

/* NULL removes it. */
void zf_part_set_attribute(ZfArray *part, const char *name, const char *text);
