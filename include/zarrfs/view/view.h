/*
 * A file, or a folder of files, whose bytes are computed when they are read.
 *
 * A view is frozen once built and does no I/O, so any thread may call in without a lock. Its
 * entries are numbered from 0, which is the view itself.
 */
#pragma once

#include "zarrfs/select/selection.h"
#include "zarrfs/shape/shape.h"

#define ZF_MAX_ENTRIES (UINT64_C(1) << 40)

/* How the chunks of an exported file are compressed, and once they have been, where each ends. */
typedef struct {
	int level;
	bool is_for_zarr; /* then it is Blosc's: LZ4 at level 0, and otherwise zlib */
	GHashTable *ends; /* by array: a GArray of uint64_t, which count from its first chunk */
} ZfDeflation;

static inline const char *zf_blosc_codec(const ZfDeflation *deflation)
{
	return deflation->level ? "zlib" : "lz4";
}

static inline int zf_blosc_level(const ZfDeflation *deflation)
{
	return deflation->level ?: 5;
}

/* Which tiles of a netCDF file a ZfDeflation applies to. They are shuffled first. */
static inline bool zf_is_deflated(const ZfTiling *tiling)
{
	return tiling->array->rank > 0 && !tiling->array->is_padded_scalar &&
	       !tiling->array->strings;
}

typedef struct {
	const char *folder; /* that holds the views, from the root of the mount; NULL there */
	ZfSelection selection;
	ZfShapeOptions shapes;
	char *time_dimension;
	char *unlimited; /* a dimension's name, "none" or NULL */
	int classic;     /* 2, 5, or 0 for whichever fits */
	int zarr_format; /* 2, 3, or 0 for the source's */
	ZfCfOptions cf;
	uint32_t hidden_files; /* a bit for each view that is not offered */

	/* For a file that is to be written out. */
	bool has_no_holes;
	const ZfDeflation *deflation; /* or NULL */
} ZfViewOptions;

/* How a file is read, which decides whether the page cache helps or only adds a copy. */
typedef enum {
	ZF_READ_ANYHOW,
	ZF_READ_BY_CHUNK, /* by libnetcdf, once, in large chunks */
	ZF_READ_WHOLE,    /* by every reader */
} ZfReading;

typedef struct {
	bool is_folder;
	uint64_t size, allocated; /* holes are not allocated */
	ZfReading reading;
} ZfStat;

typedef struct ZfView ZfView;

typedef struct {
	ZfStat (*stat)(const ZfView *view, uint64_t entry);

	/* Writes the bytes that are known. For the others, appends ZfTargets for the engine. */
	void (*read)(const ZfView *view, uint64_t entry, uint64_t offset, size_t size, char *out,
	             GArray *targets);

	/* The next offset in a hole, or in data. May be NULL for a view that has no holes. */
	uint64_t (*seek)(const ZfView *view, uint64_t offset, bool hole);

	/* For folders. `child` returns the name, or NULL past the last child. */
	bool (*lookup)(const ZfView *view, uint64_t folder, const char *name, uint64_t *entry);
	char *(*child)(const ZfView *view, uint64_t folder, uint64_t index, uint64_t *entry);
	bool (*check_listing)(const ZfView *view, uint64_t folder, GError **error);

	/* For folders too. It takes any number, and is false for 0 and for what is no entry. */
	bool (*parent)(const ZfView *view, uint64_t entry, uint64_t *folder);

	/* Returns the bytes of metadata held, which fix the layout. Any `checksum` takes them. */
	uint64_t (*survey)(const ZfView *view, GChecksum *checksum);

	void (*free)(ZfView *view);
} ZfViewKind;

struct ZfView {
	const ZfViewKind *kind;
};
