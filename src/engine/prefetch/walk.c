#include "zarrfs/engine/prefetch/walk.h"

bool zf_walk_advance(ZfWalk *walk, uint64_t end)
{
	ZfWalk next = *walk;
	size_t level = 0;

	if (walk->depth == 0)
		return false;
	for (; level + 1 < walk->depth && next.loops[level].done == next.loops[level].count;
	     level++) {
		next.position -= next.loops[level].done * next.loops[level].stride;
		next.loops[level].done = 0;
	}
	next.loops[level].done++;
	if (__builtin_add_overflow(next.position, next.loops[level].stride, &next.position) ||
	    next.position < 0 || (uint64_t)next.position >= end)
		return false;
	*walk = next;
	return true;
}

/* Whether every inner loop is at its end, so that the outermost one may be at its own. */
static bool may_have_ended(const ZfWalk *walk)
{
	for (size_t level = 0; level + 1 < walk->depth; level++)
		if (walk->loops[level].done != walk->loops[level].count)
			return false;
	return walk->depth > 0 && walk->depth < ZF_WALK_DEPTH;
}

void zf_walk_learn(ZfWalk *walk, int64_t position)
{
	int64_t start = walk->position;

	if (!may_have_ended(walk))
		walk->depth = 0;
	for (size_t level = 0; level < walk->depth; level++) {
		start -= walk->loops[level].done * walk->loops[level].stride;
		walk->loops[level].count = walk->loops[level].done;
		walk->loops[level].done = 0;
	}
	walk->loops[walk->depth].stride = position - start;
	walk->loops[walk->depth++].done = 1;
	walk->position = position;
}
