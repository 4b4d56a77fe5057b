/*
 * Keeps a cache folder within its size, however many daemons write to it, with no shared state.
 *
 * Names are hashes, so each of a few divisions has an equal share of the size. A daemon trims a
 * division each time that it has written a small part of that share there, starting at a random
 * point; together they then trim as often as one would. Any thread may call in.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "zarrfs/base/workers.h"

#define ZF_TOP_FOLDERS 256

/* The room that some entries take in each top folder. */
typedef struct {
	_Atomic uint64_t bytes[ZF_TOP_FOLDERS];
} ZfTally;

/* `size` is that of the stored bytes. */
void zf_tally_add(ZfTally *tally, const char *name, uint64_t size);

/* Whether trimming a cache of that size would leave them all. */
bool zf_tally_fits(ZfTally *tally, uint64_t size);

typedef struct ZfTrimmer ZfTrimmer;

/* For g_free(). Borrows `root`, and trims on `thread`, which is to be freed first. */
ZfTrimmer *zf_trimmer_new(const char *root, uint64_t size, ZfWorkers *thread);

/* Whether an entry is small enough to be kept at all. */
bool zf_trimmer_admits(const ZfTrimmer *trimmer, uint64_t size);

/* Counts an entry that has been written. Waits a moment if trimming has fallen behind. */
void zf_trimmer_count(ZfTrimmer *trimmer, const char *name, uint64_t size);
