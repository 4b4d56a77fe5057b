/* What the chunks so far have shown about their arrays. No lock: the loader's covers it. */
#pragma once

#include "zarrfs/zarr/array.h"

typedef struct ZfArrayHints ZfArrayHints;

ZfArrayHints *zf_hints_new(void);
void zf_hints_free(ZfArrayHints *hints);

void zf_hints_note_chunk(ZfArrayHints *hints, const ZfArray *array, char separator,
                         uint64_t stored_size);

/* Old stores nest their keys without saying so. The first chunk found settles it; until then, 0. */
char zf_hints_separator(ZfArrayHints *hints, const ZfArray *array);

/* The likely size of a chunk as stored: from a mean size, and from that of the chunks noted. */
uint64_t zf_likely_stored_size(const ZfArray *array, uint64_t mean);
uint64_t zf_hints_stored_size(ZfArrayHints *hints, const ZfArray *array);

void zf_hints_forget(ZfArrayHints *hints, GHashTable *arrays);
