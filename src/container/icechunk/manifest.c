#include "zarrfs/container/icechunk/manifest.h"

#include <zstd.h>

#include "zarrfs/base/box.h"
#include "zarrfs/base/error.h"

#define LONGEST_LOCATION (16 * ZF_KIB)

/* The slots of manifest.fbs. */
enum { MANIFEST_ID, MANIFEST_ARRAYS, MANIFEST_DICTIONARY };
enum { ARRAY_NODE_ID, ARRAY_REFS };
enum { INDEX, INLINE, OFFSET, LENGTH, CHUNK_ID, LOCATION, ETAG, MODIFIED, COMPRESSED_LOCATION };

typedef struct {
	size_t rank;
	uint64_t along[ZF_MAX_RANK];
} Index;

static Index index_of(ZfFlat *flat, ZfFlatVector refs, size_t n)
{
	ZfFlatVector stored = zf_flat_vector(flat, zf_flat_nth_table(flat, refs, n), INDEX, 4);
	Index index = { .rank = stored.count };

	flat->is_damaged |= !stored.start;
	for (size_t d = 0; d < MIN(index.rank, ZF_MAX_RANK); d++)
		index.along[d] = zf_load_le(flat->data + stored.start + 4 * d, 4);
	return index;
}

static int compare_indices(const Index *one, const Index *other)
{
	for (size_t d = 0; d < MIN(one->rank, ZF_MAX_RANK); d++)
		if (one->along[d] != other->along[d])
			return one->along[d] < other->along[d] ? -1 : 1;
	return 0;
}

static void check_order(ZfFlat *flat, ZfFlatVector refs)
{
	Index previous = { 0 };

	for (size_t n = 0; n < refs.count && !flat->is_damaged; n++) {
		Index index = index_of(flat, refs, n);

		flat->is_damaged |=
		        n > 0 &&
		        (index.rank != previous.rank ||
		         (index.rank <= ZF_MAX_RANK && compare_indices(&previous, &index) >= 0));
		previous = index;
	}
}

static const char *node_id_of(ZfFlat *flat, size_t array)
{
	const char *id = zf_flat_struct(flat, array, ARRAY_NODE_ID, ZF_ICECHUNK_NODE_ID_SIZE);

	flat->is_damaged |= !id;
	return id ? id : "\0\0\0\0\0\0\0";
}

GBytes *zf_icechunk_manifest_decode(const char *key, GBytes *file, ZfMemory *memory, GError **error)
{
	g_autoptr(GBytes) manifest = zf_icechunk_unpack(file, ZF_ICECHUNK_MANIFEST, memory, error);

	if (!manifest)
		return NULL;

	ZfFlat flat = zf_flat_of(manifest);
	size_t root = zf_flat_root(&flat), references = 0;
	const char *id = zf_flat_struct(&flat, root, MANIFEST_ID, ZF_ICECHUNK_ID_SIZE);
	ZfFlatVector arrays = zf_flat_vector(&flat, root, MANIFEST_ARRAYS, ZF_FLAT_OFFSET);

	if (id && !g_str_has_suffix(key, zf_icechunk_id(id).text))
		return zf_fail_null(error, INVALID, "the file holds another manifest");
	for (size_t n = 0; n < arrays.count && !flat.is_damaged; n++) {
		ZfFlatVector refs = zf_flat_vector(&flat, zf_flat_nth_table(&flat, arrays, n),
		                                   ARRAY_REFS, ZF_FLAT_OFFSET);

		references += refs.count; /* arrays sharing one list would take quadratic time */
		flat.is_damaged |= !refs.start || references > flat.size / ZF_FLAT_OFFSET;
		check_order(&flat, refs);
	}
	return zf_icechunk_check(&flat, error) ? g_steal_pointer(&manifest) : NULL;
}

static size_t find_array(ZfFlat *flat, const char *node_id)
{
	ZfFlatVector arrays =
	        zf_flat_vector(flat, zf_flat_root(flat), MANIFEST_ARRAYS, ZF_FLAT_OFFSET);

	for (size_t low = 0, high = arrays.count; low < high;) {
		size_t middle = (low + high) / 2, array = zf_flat_nth_table(flat, arrays, middle);
		int order = memcmp(node_id_of(flat, array), node_id, ZF_ICECHUNK_NODE_ID_SIZE);

		if (order == 0)
			return array;
		*(order < 0 ? &low : &high) = middle + (order < 0);
	}
	flat->is_damaged = true;
	return 0;
}

/* A scalar's one chunk has an index of no elements, or of a zero. */
static size_t find_ref(ZfFlat *flat, size_t array, const Index *wanted)
{
	ZfFlatVector refs = zf_flat_vector(flat, array, ARRAY_REFS, ZF_FLAT_OFFSET);

	for (size_t low = 0, high = refs.count; low < high;) {
		size_t middle = (low + high) / 2;
		Index index = index_of(flat, refs, middle);
		int order = compare_indices(&index, wanted);

		flat->is_damaged |= MAX(index.rank, 1) != MAX(wanted->rank, 1);
		if (order == 0)
			return zf_flat_nth_table(flat, refs, middle);
		*(order < 0 ? &low : &high) = middle + (order < 0);
	}
	return 0;
}

static char *location_of(ZfFlat *flat, size_t table)
{
	ZfFlatVector frame = zf_flat_vector(flat, table, COMPRESSED_LOCATION, 1);

	if (!frame.start)
		return g_strdup(zf_flat_string(flat, table, LOCATION));

	ZfFlatVector dictionary = zf_flat_vector(flat, zf_flat_root(flat), MANIFEST_DICTIONARY, 1);
	ZSTD_DCtx *context = ZSTD_createDCtx();
	char text[LONGEST_LOCATION];
	size_t size = ZSTD_decompress_usingDict(context, text, sizeof text,
	                                        flat->data + frame.start, frame.count,
	                                        flat->data + dictionary.start, dictionary.count);

	ZSTD_freeDCtx(context);
	return ZSTD_isError(size) || memchr(text, '\0', size) ? NULL : g_strndup(text, size);
}

bool zf_icechunk_manifest_find(GBytes *manifest, const char *node_id, size_t rank,
                               const uint64_t *index, ZfIcechunkRef *ref, GError **error)
{
	ZfFlat flat = zf_flat_of(manifest);
	Index wanted = { .rank = rank };

	memcpy(wanted.along, index, rank * sizeof *index);

	size_t table = find_ref(&flat, find_array(&flat, node_id), &wanted);
	ZfFlatVector bytes = zf_flat_vector(&flat, table, INLINE, 1);

	*ref = (ZfIcechunkRef){
		.bytes = bytes.start ? flat.data + bytes.start : NULL,
		.chunk_id = zf_flat_struct(&flat, table, CHUNK_ID, ZF_ICECHUNK_ID_SIZE),
		.location = location_of(&flat, table),
		.offset = zf_flat_number(&flat, table, OFFSET, 8),
		.length = bytes.start ? bytes.count : zf_flat_number(&flat, table, LENGTH, 8),
		.etag = zf_flat_string(&flat, table, ETAG),
		.modified = (int64_t)zf_flat_number(&flat, table, MODIFIED, 4),
	};
	return (!flat.is_damaged && ref->length <= INT64_MAX &&
	        (!table || !!ref->bytes + !!ref->chunk_id + !!ref->location == 1)) ||
	       zf_fail(error, INVALID, "its manifest is damaged");
}
