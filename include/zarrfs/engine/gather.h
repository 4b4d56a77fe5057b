/*
 * Copies the pieces of one read from the blocks that they need: at once if those are at hand, and
 * otherwise on the thread that delivers them. A piece with nowhere to go is only loaded. No call
 * waits.
 */
#pragma once

#include "zarrfs/engine/needs.h"

/* The owner sets the first three. */
typedef struct ZfGathering {
	const ZfReadPath *path;
	ZfWaitSet *set;
	void (*proceed)(struct ZfGathering *gathering); /* when `pending` has come down to 0 */

	atomic_size_t pending; /* waits, and one more while the owner is adding them */
	_Atomic(GError *) error;
} ZfGathering;

/* Takes the error, and keeps the first. */
void zf_gathering_fail(ZfGathering *gathering, GError *error);

/* These are true if they have dealt with the piece, if only by failing the read. */
bool zf_gather_from_chunk(ZfGathering *gathering, const ZfPiece *piece);
bool zf_gather_from_section(ZfGathering *gathering, const ZfPiece *piece, const ZfNeed *need);

/* Fails the read if this would be a download past its user's quota. */
bool zf_gathering_may_load(ZfGathering *gathering, const ZfNeed *need);

/* For a need that was just missed. The caller has plugged the loader. */
ZfWant zf_gather_later(ZfGathering *gathering, const ZfPiece *piece, const ZfNeed *need);

/* Does all three. Its context is the gathering. */
ZfVisitNeed zf_gather;
