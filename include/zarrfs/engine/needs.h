/*
 * What has to be loaded for a piece: all of its chunk, or the chunk's table and then some sections.
 *
 * Once a chunk is under way or at hand in one form it stays in that, so no byte is downloaded
 * twice. Otherwise sections are chosen if they save more than their second round trip costs. All
 * that is read through one table is of one version of the chunk. Any thread may call in.
 */
#pragma once

#include "zarrfs/engine/path.h"
#include "zarrfs/engine/piece.h"

/* With all of the piece, or for a section with a part of it. */
typedef void ZfVisitNeed(void *context, const ZfPiece *piece, const ZfNeed *need);

/* For the cursor's piece. */
void zf_visit_needs(const ZfReadPath *path, const ZfCursor *cursor, const ZfPiece *piece,
                    ZfVisitNeed *visit, void *context);

/* For a piece whose table has arrived. */
void zf_visit_needs_by_table(const ZfPiece *piece, ZfBlock *table, ZfVisitNeed *visit,
                             void *context);

/* Before anything is copied from a section. False if the chunk has been given up for changed. */
bool zf_table_use(ZfBlock *table);

/* Has a chunk that has changed loaded whole. False if it is too late, since a part has been read.
 */
bool zf_table_give_up(ZfBlock *table);

/* Whether it pays to load only this share of each chunk. */
bool zf_sections_pay(const ZfTiling *tiling, double share, double stored_size, const ZfPace *pace,
                     uint64_t memory);
