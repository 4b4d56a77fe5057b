/*
 * One array, of any format and any kind (kind.h). Its sizes are checked when it is made: its bytes,
 * padded to whole chunks, fit in 63 bits. Immutable once the mount is up.
 */
#pragma once

#include "zarrfs/array/indices.h"
#include "zarrfs/array/type.h"
#include "zarrfs/base/box.h"

#define ZF_IRREGULAR UINT64_MAX

/* What the store says of one array or group. The documents must outlast it. */
typedef struct {
	int format;                         /* the version of Zarr whose conventions it follows */
	const cJSON *metadata, *attributes; /* either may be NULL */
} ZfNode;

/*
 * A constructor takes a `like`: a ZfArray on the stack, with what it needs of the fields before
 * `kind`. The new array copies its name, path and edges, takes its `fill` and `strings` even if
 * it fails, and borrows its node and dimensions.
 */
typedef struct ZfArray {
	char *name;
	char *path; /* empty, or ending with a slash */
	ZfNode node;
	ZfType type; /* as decoded: little-endian */
	size_t rank;
	uint64_t shape[ZF_MAX_RANK];
	const char *dimensions[ZF_MAX_RANK]; /* NULL where the store gives no name */
	uint64_t chunk[ZF_MAX_RANK];         /* the unit of decoding; the largest, if they differ */
	void *fill;                          /* NULL in a `like` gives zf_type_default_fill() */
	bool states_fill;                    /* a v2 fill_value may be null */
	ZfText *strings; /* every stored value of a ZF_STRING array, loaded at mount */

	bool is_padded_scalar; /* NCZarr stores a scalar with a shape of [1] */
	bool is_derived;    /* a selection has computed its values, and they go with its folder */
	bool is_translated; /* it has other numbers, or another type of them, than its stores */
	bool is_georeferenced; /* see cf/geo/georeference.h */
	bool is_off_grid;      /* of a raster: no transform says where its cells lie */
	char geographic_axis;  /* 'X' or 'Y' if it is that axis of a raster in degrees, else 0 */

	/* Of a part, which borrows them. With a conversion it has reals, and NaN for gaps. */
	const struct ZfEncoding *conversion; /* from the stored elements into its own; or NULL */
	const struct ZfStencil *stencil;     /* or NULL; it needs a conversion */
	uint8_t stencil_axes[2];             /* the stored dimensions that it lies across */
	bool has_chosen_order;               /* of its dimensions, which no file then changes */

	ZfEdges *edges[ZF_MAX_RANK]; /* of the chunks. A part has none, and a `like` needs none */

	const struct ZfArrayKind *kind;
	uint64_t grid[ZF_MAX_RANK]; /* chunks along each dimension */
	uint64_t chunk_bytes;

	/* See member.h. */
	size_t member_axis, layer_rank;
	bool opens_late;

	/* Where its chunks lie, if it has chunks of its own: see stored.h. */
	struct ZfStorage *storage;
	struct ZfLocator *locator;

	/* Or NULL. Has all but the dimensions of its grid, and 1 where that has been written. */
	const struct ZfArray *inventory;

	/* What it shows of the whole array, which is itself unless it is a part (part.h). */
	const struct ZfArray *stored;
	ZfIndices *indices[ZF_MAX_RANK]; /* for each stored dimension, even a dropped one */
	uint8_t axes[ZF_MAX_RANK];       /* the stored dimension behind each of its own */
	uint8_t leaders[ZF_MAX_RANK]; /* for each stored one: itself, or that which it is tied to */
	uint64_t extents[ZF_MAX_RANK]; /* likewise: 0, or the length that a selection gave it */
	uint64_t phase[ZF_MAX_RANK];   /* how far into a `chunk` it begins, or ZF_IRREGULAR */
} ZfArray;

void zf_array_free(ZfArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfArray, zf_array_free)

uint64_t zf_array_size(const ZfArray *array); /* in elements */
bool zf_array_is_within(const ZfArray *array, uint64_t most_bytes, uint64_t most_chunks);
const cJSON *zf_array_attribute(const ZfArray *array, const char *name);
const char *zf_array_text(const ZfArray *array, const char *attribute);

/* One value of an array that has `strings`, counted in row-major order. */
ZfText zf_array_string(const ZfArray *array, uint64_t number);

/* Whether reading it may take a download. */
bool zf_array_reads_chunks(const ZfArray *array);

/* Whether its chunks are those of `stored`, and not of other arrays that `stored` shows. */
static inline bool zf_array_has_own_chunks(const ZfArray *array)
{
	return array->stored->storage;
}

/* Whether the store has no such array, and only implies it, as a transform does an axis. */
bool zf_array_is_implied(const ZfArray *array);

/* Fails if it would be too large, padded to whole cells of these edges. */
bool zf_array_check_size(const ZfArray *array, ZfEdges *const *edges, GError **error);

/* The length that a dimension has in the store, or had when a selection made it. */
uint64_t zf_array_stored_length(const ZfArray *array, size_t d);

/* Which of its dimensions has this name, or SIZE_MAX. NULL is no name. */
size_t zf_array_find_dimension(const ZfArray *array, const char *name);

/* Whether it is the coordinate of a dimension: it has only the one that bears its name. */
bool zf_array_is_axis(const ZfArray *array);

/* The name of a dimension, or one made from its length: "dim_721". */
char *zf_array_dimension(const ZfArray *array, size_t d);

/* The array as messages name it: "group/t2m". */
char *zf_array_label(const ZfArray *array);
