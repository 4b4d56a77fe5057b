#include "zarrfs/array/kind.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

void zf_array_describe(ZfArray *array, const ZfArray *like)
{
	memcpy(array, like, offsetof(ZfArray, edges));
}

bool zf_array_check_size(const ZfArray *array, ZfEdges *const *edges, GError **error)
{
	uint64_t padded[ZF_MAX_RANK], bytes;

	for (size_t d = 0; d < array->rank; d++) {
		ZfCell last = zf_edges_at(edges[d], MAX(array->shape[d], 1) - 1);

		padded[d] = last.start + last.length;
	}
	return zf_product(padded, array->rank, array->type.size, &bytes) ||
	       zf_fail(error, UNSUPPORTED, "the array is past the limit of 8 EiB");
}

static void cut_dimension(ZfArray *array, size_t d, const ZfEdges *edges)
{
	array->edges[d] = edges ? zf_edges_copy(edges) : zf_edges_regular(MAX(array->chunk[d], 1));
	array->chunk[d] = zf_edges_longest(array->edges[d]);
	array->grid[d] = zf_edges_count(array->edges[d], array->shape[d]);
	array->phase[d] = array->edges[d]->count > 1 ? ZF_IRREGULAR : 0;
	array->axes[d] = array->leaders[d] = d;
	array->indices[d] = zf_indices_range(0, array->shape[d]);
}

ZfArray *zf_array_new(const ZfArrayKind *kind, const ZfArray *like, GError **error)
{
	g_autoptr(ZfArray) array = g_malloc0(kind->size);

	zf_array_describe(array, like);
	array->kind = kind;
	array->stored = array;
	array->name = g_strdup(like->name);
	array->path = g_strdup(like->path);
	array->fill = like->fill ? like->fill : zf_type_default_fill(like->type);
	for (size_t d = 0; d < array->rank; d++)
		cut_dimension(array, d, like->edges[d]);
	zf_product(array->chunk, array->rank, array->type.size, &array->chunk_bytes);
	return zf_array_check_size(array, array->edges, error) ? g_steal_pointer(&array) : NULL;
}

void zf_array_free(ZfArray *array)
{
	if (array->kind->clear)
		array->kind->clear(array);
	for (size_t d = 0; d < ZF_MAX_RANK; d++) {
		g_clear_pointer(&array->indices[d], zf_indices_unref);
		g_free(array->edges[d]);
	}
	if (array->stored == array) { /* a part borrows these */
		g_free(array->strings);
		g_free(array->fill);
		g_free(array->name);
		g_free(array->path);
	}
	g_free(array);
}

bool zf_array_reads_chunks(const ZfArray *array)
{
	return array->stored->kind->member_at && !array->strings;
}

bool zf_array_is_implied(const ZfArray *array)
{
	return array->stored->kind->is_implied;
}

uint64_t zf_array_size(const ZfArray *array)
{
	uint64_t size;

	zf_product(array->shape, array->rank, 1, &size);
	return size;
}

bool zf_array_is_within(const ZfArray *array, uint64_t most_bytes, uint64_t most_chunks)
{
	uint64_t chunks;
	const ZfArray *stored = array->stored;
	bool opens_many = stored->opens_late && (stored->layer_rank > 0 ||
	                                         array->indices[stored->member_axis]->length > 1);

	return !opens_many && zf_product(array->grid, array->rank, 1, &chunks) &&
	       chunks <= most_chunks && zf_array_size(array) <= most_bytes / array->type.size;
}

const cJSON *zf_array_attribute(const ZfArray *array, const char *name)
{
	return zf_json_get(array->node.attributes, name);
}

const char *zf_array_text(const ZfArray *array, const char *attribute)
{
	return zf_json_get_string(array->node.attributes, attribute);
}

ZfText zf_array_string(const ZfArray *array, uint64_t number)
{
	const ZfArray *stored = array->stored;
	uint64_t shown[ZF_MAX_RANK], at[ZF_MAX_RANK] = { 0 }, own[ZF_MAX_RANK];

	zf_unravel(array->rank, number, array->shape, shown);
	for (size_t d = 0; d < array->rank; d++)
		at[array->axes[d]] = shown[d];
	for (size_t axis = 0; axis < stored->rank; axis++)
		own[axis] = zf_indices_at(array->indices[axis], at[array->leaders[axis]]);
	return array->strings[zf_ravel(stored->rank, own, stored->shape)];
}

uint64_t zf_array_stored_length(const ZfArray *array, size_t d)
{
	return array->extents[array->axes[d]] ?: array->stored->shape[array->axes[d]];
}

bool zf_array_is_axis(const ZfArray *array)
{
	return array->rank == 1 && zf_is(array->dimensions[0], array->name);
}

char *zf_array_dimension(const ZfArray *array, size_t d)
{
	size_t twins = 0;

	if (array->dimensions[d])
		return g_strdup(array->dimensions[d]);
	d = array->axes[d];
	array = array->stored;
	for (size_t earlier = 0; earlier < d; earlier++)
		twins += !array->dimensions[earlier] && array->shape[earlier] == array->shape[d];
	return twins ? g_strdup_printf("dim_%" PRIu64 "_%zu", array->shape[d], twins + 1)
	             : g_strdup_printf("dim_%" PRIu64, array->shape[d]);
}

size_t zf_array_find_dimension(const ZfArray *array, const char *name)
{
	for (size_t d = 0; d < array->rank && name; d++) {
		g_autofree char *own = zf_array_dimension(array, d);

		if (zf_is(own, name))
			return d;
	}
	return SIZE_MAX;
}

char *zf_array_label(const ZfArray *array)
{
	g_autofree char *stored = g_strndup(array->path, MAX(strlen(array->path), 1) - 1);
	const char *slash = strrchr(stored, '/');

	return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - stored) : 0, stored,
	                       array->name);
}
