/*
 * One Zarr array, of either format. Its sizes are checked once, here: the bytes of the array,
 * padded to whole objects, fit in 63 bits. Immutable once the mount is up.
 */
#pragma once

#include "zarrfs/array/indices.h"
#include "zarrfs/zarr/rectilinear.h"

#define ZF_IRREGULAR UINT64_MAX

/* A container may add this to a .zarray whose fill_value is null: what an absent chunk holds. */
#define ZF_UNSTATED_FILL "zarrfs_unstated_fill"

/* The documents of one array or group. They belong to the dataset. */
typedef struct {
	int format;
	const cJSON *metadata;
	const cJSON *attributes; /* may be NULL */
} ZfNode;

/* See ramp.h. */
typedef struct {
	bool is_computed;
	double start, step;
} ZfRamp;

typedef struct ZfArray {
	char *name;
	char *path; /* empty, or ending with a slash */
	ZfNode node;

	ZfType type; /* as decoded: little-endian */
	size_t rank;
	uint64_t shape[ZF_MAX_RANK];
	const char *dimensions[ZF_MAX_RANK]; /* NULL where the store gives no name */
	void *fill;
	bool states_fill; /* a v2 fill_value may be null */

	uint64_t chunk[ZF_MAX_RANK]; /* the unit of decoding: in a shard, the inner chunk */
	uint64_t grid[ZF_MAX_RANK];  /* chunks along each dimension */
	uint64_t chunk_bytes;
	ZfChain *codecs; /* NULL if there is sharding */
	ZfSharding *sharding;

	/* In a rectilinear grid, all of the above are those of the largest chunk or shard. */
	ZfEdges *edges[ZF_MAX_RANK], *object_edges[ZF_MAX_RANK]; /* by stored dimension */
	ZfRectilinear *rectilinear;                              /* NULL if the grid is regular */

	bool key_has_prefix;
	char separator;
	bool separator_is_assumed; /* old stores nest their keys without saying so */
	bool is_padded_scalar;     /* NCZarr stores a scalar with a shape of [1] */

	ZfText *strings; /* every stored value of a ZF_STRING array, loaded at mount */
	ZfRamp ramp;
	bool is_georeferenced; /* see cf/geo/georeference.h */
	char geographic_axis;  /* 'X' or 'Y' if it is that axis of a raster in degrees, else 0 */
	char *elements;        /* all of them, if it is derived (derived.h) */
	struct ZfJoin *join;   /* see joined.h; or NULL */
	struct ZfLocator *locator; /* see locate/locator.h; freed with the array */

	/* What it shows of the array in the store, which is itself unless it is a part (part.h). */
	const struct ZfArray *stored;
	ZfIndices *indices[ZF_MAX_RANK]; /* for each stored dimension, even a dropped one */
	uint8_t axes[ZF_MAX_RANK];       /* the stored dimension behind each of its own */
	uint64_t phase[ZF_MAX_RANK];     /* how far into a `chunk` it begins, or ZF_IRREGULAR */
	bool is_off_grid;                /* of a raster: no transform says where its cells lie */
} ZfArray;

ZfArray *zf_array_new(const char *path, const char *name, const ZfNode *node, GError **error);
void zf_array_free(ZfArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfArray, zf_array_free)

uint64_t zf_array_size(const ZfArray *array); /* in elements */
const cJSON *zf_array_attribute(const ZfArray *array, const char *name);
const char *zf_array_text(const ZfArray *array, const char *attribute);

/* One value of an array that has `strings`, counted in row-major order. */
ZfText zf_array_string(const ZfArray *array, uint64_t number);

/* Whether its values come from no store. */
static inline bool zf_array_is_computed(const ZfArray *array)
{
	return array->ramp.is_computed || array->elements;
}

/* The length that a dimension has in the store. */
uint64_t zf_array_stored_length(const ZfArray *array, size_t d);

/* Whether it is the coordinate of a dimension: it has only the one that bears its name. */
bool zf_array_is_axis(const ZfArray *array);

/* The name of a dimension, or one made from its length: "dim_721". */
char *zf_array_dimension(const ZfArray *array, size_t d);

/* The array as messages name it: "group/t2m". */
char *zf_array_label(const ZfArray *array);

/* Chunks and shards are numbered in row-major order. Finds a chunk's shard, and its place in it. */
void zf_array_find_shard(const ZfArray *array, uint64_t chunk, uint64_t *shard, uint64_t *entry);

/* Where one of a stored array's objects lies in their grid. */
void zf_array_object_index(const ZfArray *array, uint64_t object, uint64_t *index);

/* The codecs of its largest chunk. */
const ZfChain *zf_array_codecs(const ZfArray *array);

/* Those of one object. False if they do not suit its shape. */
bool zf_array_object_codecs(const ZfArray *array, uint64_t object, ZfObjectCodecs *codecs,
                            GError **error);

/* The key of an object: a shard if the array has them, else a chunk. */
char *zf_array_key(const ZfArray *array, uint64_t object, char separator);

/* "AXIS:LENGTH;" for each axis along which the array ends inside an object. */
char *zf_array_edge(const ZfArray *array, uint64_t object);

/* An NCZarr annotation such as "_nczarr_attr", wherever and however this writer put it. */
const cJSON *zf_node_annotation(const ZfNode *node, const char *name);

/* For an array that has all else. Sets its grid, and makes it its own stored array. */
bool zf_array_measure(ZfArray *array, GError **error);

/* Fails if a v3 group has a field that must be understood, and is not. */
bool zf_check_group_fields(const ZfNode *group, GError **error);

/* For array.c: these read what differs between the formats. */
bool zf_array_parse_v2(ZfArray *array, GError **error);
bool zf_array_parse_v3(ZfArray *array, GError **error);
