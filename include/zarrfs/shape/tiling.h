/*
 * The seam between files and the engine.
 *
 * A file shows an array cut into tiles: virtual chunks, each row-major, and of full size even where
 * it overhangs the array. Whatever the format, a read comes down to runs of a tile's bytes.
 */
#pragma once

#include "zarrfs/array/member.h"
#include "zarrfs/cf/values/values.h"

#define ZF_LARGEST_WHOLE_TILE (64 * ZF_MIB) /* libnetcdf reads anything larger in tiny pieces */

typedef struct {
	const ZfArray *array;
	ZfEncoding encoding;
	ZfMasking masking; /* the same as the encoding, if `only_masks` */
	bool only_masks;
	uint64_t tile[ZF_MAX_RANK], grid[ZF_MAX_RANK];
	uint64_t count;      /* of tiles, numbered in row-major order */
	uint64_t tile_bytes; /* as shown */
	double slab;         /* source chunks that a reader of tile after tile is inside at once */
	bool takes_little_of_chunks; /* a tile takes a small part of much that has to be decoded */
	bool shares_chunks;          /* its readers go on to tiles that need the same chunks */
	bool has_sections;           /* so tiles of one chunk may still need different downloads */
	bool is_for_extracts;        /* its readers often stop after a few tiles */
	bool is_for_scans;           /* its shape is the one for reading whole variables */
	bool is_contiguous;          /* the tiles lie in the file one against the next */
} ZfTiling;

ZfTiling zf_tiling_make(const ZfArray *array, const ZfEncoding *encoding, const uint64_t *tile);

/* Whether neighbouring tiles along a dimension take from one source chunk. */
bool zf_tiling_cuts_chunks(const ZfTiling *tiling, size_t d);

/* Tiles that lie end to end as the row-major array does; as small as `least_bytes` allows. */
ZfTiling zf_tiling_contiguous(const ZfArray *array, const ZfEncoding *encoding,
                              uint64_t least_bytes);

typedef struct {
	const ZfTiling *tiling;
	uint64_t tile;
	uint64_t offset, size; /* in bytes, within the tile */
} ZfRun;

typedef struct {
	ZfRun run;
	char *out;
} ZfRunOutput;

/* The elements of the tile that a run touches, even in part. */
uint64_t zf_run_first(const ZfRun *run);
uint64_t zf_run_count(const ZfRun *run);

/* Puts NaN for those that the array's stencil hides, among elements that are not yet encoded. */
void zf_run_blank(const ZfRun *run, char *elements);

/*
 * Walks the pieces of a run: boxes of elements that each lie in one source chunk, and in one
 * segment of each dimension. It has the dimensions of the stored array, and its boxes count
 * positions.
 */
typedef struct {
	const ZfArray *array, *shown; /* the stored one, and the tiling's */
	ZfBox tile, all;
	uint64_t shape[ZF_MAX_RANK];   /* of the tile */
	uint8_t order[ZF_MAX_RANK];    /* the axes as the tile has them, from the outermost */
	uint8_t carriers[ZF_MAX_RANK]; /* for each, itself or the tied one that has its positions */
	uint32_t tied;                 /* a bit for each axis that is tied to others */
	uint64_t next, end;            /* elements of the tile that are yet to be walked */
	ZfBox slab;
	bool in_slab;

	/* The current piece: its indices in the stored array, and its chunk. */
	ZfSegment piece[ZF_MAX_RANK];
	const ZfMember *member;
	const ZfArray *source; /* the member's array, which has the chunk; or NULL */
	uint64_t index[ZF_MAX_RANK], chunk;
	uint64_t in_chunk[ZF_MAX_RANK], chunk_shape[ZF_MAX_RANK];
} ZfCursor;

/* It passes over the pieces that a stencil hides whole. */
void zf_cursor_start(ZfCursor *cursor, const ZfRun *run);
bool zf_cursor_next(ZfCursor *cursor);

/* Of the tile, in bytes. */
void zf_cursor_strides(const ZfCursor *cursor, size_t element_size, int64_t *strides);

/* The same, past the pieces that come from no store, or from one that is not open. */
bool zf_cursor_next_chunk(ZfCursor *cursor);

/* Counts the members that a run needs and that are not open, up to `most`. `visit` may be NULL. */
size_t zf_run_unopened(const ZfRun *run, size_t most,
                       void (*visit)(void *context, const ZfMember *member), void *context);

/* The stored array that the first of a run's chunks belongs to, or NULL. */
const ZfArray *zf_run_source(const ZfRun *run);

/* Whether part of the cursor's tile lies outside the array, where no piece will. */
bool zf_cursor_overhangs(const ZfCursor *cursor);
