/* Where the inputs of one variable lie along the joined dimension, and which of them are shown. */
#pragma once

#include "zarrfs/join/input.h"

/* An input, or if its steps alternate with another store's, some that follow each other. */
typedef struct {
	const ZfJoinInput *input;
	uint64_t start, count;
	uint64_t offset, steps; /* of the first of them in its store, and how many that has */
	bool is_repeated; /* it lacks the dimension, and holds for each of its store's steps */
} ZfPlacedInput;

typedef struct {
	const char *dimension; /* NULL if the stores have equal coordinates, and are not stacked */
	uint64_t length;
	size_t rank, axis;           /* that the variable has if it is joined */
	const ZfJoinInput *along;    /* the first input that has the dimension, or NULL */
	const ZfJoinInput *unplaced; /* the first whose store has no such coordinate, or NULL */
	GArray *placed;              /* of ZfPlacedInput: all others that have a step, ascending */
	bool is_absorbed;            /* an axis of one step that only dates its store */
} ZfJoinLayout;

static inline const ZfPlacedInput *zf_placed_at(const ZfJoinLayout *layout, guint i)
{
	return &g_array_index(layout->placed, ZfPlacedInput, i);
}

typedef struct {
	const ZfPlacedInput *placed; /* NULL where no store has the variable */
	uint64_t start, count;
} ZfStretch;

/* Whether the first store is shown where the two overlap. */
bool zf_store_wins(const ZfJoinedStore *one, const ZfJoinedStore *other, ZfOverlap overlap);

/* The whole dimension, as a GArray of ZfStretch that borrows from the layout. */
GArray *zf_layout_stretches(const ZfJoinLayout *layout, ZfOverlap overlap);
