/*
 * How much may be loaded ahead for each reader, in bytes as stored. Any thread may call in.
 *
 * A reader starts with a little. What is loaded ahead is taken from that, and comes back when the
 * reader gets there. Whatever a reader does use adds a share of itself. So what is loaded in vain
 * stays in proportion to what is read, wherever and however often the reader stops.
 */
#pragma once

#include "zarrfs/shape/tiling.h"

typedef struct ZfCredits ZfCredits;

ZfCredits *zf_credits_new(void);
void zf_credits_free(ZfCredits *credits);

/* A reader of many files, as of a Zarr view, is not gone as soon as it has none open. */
void zf_credits_open(ZfCredits *credits, uint64_t reader, bool has_many_files);
void zf_credits_close(ZfCredits *credits, uint64_t reader);

/* It is gone once it has closed its files; or not for a while, as another goes on for it. */
void zf_credits_note_cancelled(ZfCredits *credits, uint64_t reader);
void zf_credits_note_followed(ZfCredits *credits, uint64_t reader);

/* The set of readers that have gone since the last call. */
GHashTable *zf_credits_take_gone(ZfCredits *credits);

uint64_t zf_credits_left(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling);
void zf_credits_spend(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling, uint64_t tile,
                      uint64_t bytes);

/* Whoever comes to a tile repays it, since of readers who share a page cache only one is seen. */
void zf_credits_note_visit(ZfCredits *credits, const ZfTiling *tiling, uint64_t tile);

/* The reader has used bytes that were not loaded ahead. */
void zf_credits_earn(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling, uint64_t bytes);
