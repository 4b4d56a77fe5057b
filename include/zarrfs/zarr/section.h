/*
 * A *section* is a range of a chunk's elements, in the order in which they are stored, that can be
 * downloaded and decoded alone: one of Blosc's blocks, or a stretch of a chunk that is not
 * compressed. A chunk's *table* says where its sections are. No I/O.
 */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/zarr/codecs/blosc.h"

/* One block of memory, and immutable. */
typedef struct {
	uint64_t digest;      /* of the chunk's version and its table */
	uint64_t count, size; /* of the sections, decoded; the last may be shorter */
	uint64_t stored_size; /* of the chunk */
	ZfBloscHeader header; /* if it is Blosc's */
	bool is_compressed;
	ZfSpan stored[];
} ZfSectionTable;

/* Of a stored array. NULL unless its chunks are large, and their codecs allow sections. */
const ZfChunkLayout *zf_section_layout(const ZfArray *array);

/* How many of a chunk's first bytes hold its table, at most. A plain chunk needs none. */
uint64_t zf_section_head_size(const ZfChunkLayout *layout);

/* Whether a chunk that begins with those bytes can have this size as stored. */
bool zf_section_size_agrees(const ZfChunkLayout *layout, GBytes *head, uint64_t stored_size);

/*
 * From those bytes. `stored_size` is the chunk's, or 0 if that has been checked. NULL without an
 * error if the sections are too small or too few to be of use.
 */
GBytes *zf_section_table_parse(const ZfChunkLayout *layout, GBytes *head, uint64_t stored_size,
                               const char *version, ZfMemory *memory, GError **error);

/* Where a section lies among the chunk's elements. */
ZfSpan zf_section_span(const ZfChunkLayout *layout, const ZfSectionTable *table, uint64_t section);

GBytes *zf_section_decode(const ZfChunkLayout *layout, const ZfSectionTable *table,
                          uint64_t section, GBytes *stored, ZfMemory *memory, GError **error);

/*
 * The share of a chunk's sections that so many indices along each dimension are likely to touch,
 * which are `steps` apart. It goes by the metadata alone.
 */
double zf_section_share(const ZfChunkLayout *layout, const uint64_t *counts, const uint64_t *steps);
