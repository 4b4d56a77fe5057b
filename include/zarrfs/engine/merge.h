/* Which of the queued ranges of one object share a request. No I/O and no lock. */
#pragma once

#include <glib.h>

#include "zarrfs/net/pace.h"

/* Orders a GSequence of entries by store, key and offset. */
int zf_merge_compare(const void *a, const void *b, void *unused);

/* A run of such a sequence, with both ends. */
typedef struct {
	GSequenceIter *first, *last;
	uint64_t start, end; /* in the object */
	uint64_t wanted;     /* of those bytes */
	uint64_t cost;
} ZfMerged;

/* `most_cost` should not depend on the memory that is free just now, which is rather waited for. */
ZfMerged zf_merge_around(GSequenceIter *seed, const ZfPace *pace, uint64_t most_cost);

#define ZF_WANTED_PER_WASTED 8 /* bytes, when a request bridges the gaps between chunks */

static inline bool zf_merge_is_worthwhile(uint64_t size, uint64_t wanted)
{
	return size <= wanted + wanted / ZF_WANTED_PER_WASTED;
}
