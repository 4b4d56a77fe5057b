/*
 * Learns a walk over tile numbers, and says where it goes next.
 *
 * A walk is nested loops, each with a stride and a count: that covers forward, backward and strided
 * walks, and sub-boxes in any order of dimensions. The outermost loop has no known end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ZF_WALK_DEPTH 4

typedef struct {
	int64_t position;
	size_t depth; /* 0 until there has been a move */
	struct {
		int64_t stride, count, done;
	} loops[ZF_WALK_DEPTH]; /* innermost first */
} ZfWalk;

/* Makes the move that the walk predicts. False, with no change, if that leaves [0, `end`). */
bool zf_walk_advance(ZfWalk *walk, uint64_t end);

/*
 * Makes a move that was not predicted: either one more loop has
 * come to light, or it starts over.
 */
void zf_walk_learn(ZfWalk *walk, int64_t position);
