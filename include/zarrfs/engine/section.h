/*
 * The sections of a chunk that is in the cache as stored. The thread that reads decodes them, so a
 * reader who steps through chunks that are long in time holds only one section of each at once.
 */
#pragma once

#include "zarrfs/engine/piece.h"
#include "zarrfs/engine/services.h"
#include "zarrfs/zarr/section.h"

/* The block owns it. NULL if the chunk has to be decoded whole, if only to tell what is wrong. */
const ZfSectionTable *zf_table_of_stored(const ZfArray *array, ZfBlock *stored, ZfMemory *memory);

/* For a block that has a table. False, with no error, if the loader has to decode it instead. */
bool zf_piece_copy_from_stored(const ZfPiece *piece, ZfBlock *stored, ZfCache *cache,
                               const ZfServices *services, uint64_t reader, GError **error);
