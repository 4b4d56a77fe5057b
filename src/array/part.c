#include "zarrfs/array/part.h"

#include "zarrfs/array/kind.h"
#include "zarrfs/base/util.h"

static bool owns_attributes(const ZfArray *array)
{
	return array->node.attributes != array->stored->node.attributes;
}

static void clear(ZfArray *part)
{
	if (owns_attributes(part))
		cJSON_Delete((cJSON *)part->node.attributes);
}

static const ZfArrayKind kind = { .size = sizeof(ZfArray), .clear = clear };

static void show(ZfArray *part, const ZfArray *array)
{
	zf_array_describe(part, array);
	part->stored = array->stored;
	part->chunk_bytes = array->chunk_bytes;
}

ZfArray *zf_part_new(const ZfArray *array)
{
	ZfArray *part = g_malloc0(kind.size);

	part->kind = &kind;
	show(part, array);
	memcpy(part->axes, array->axes, sizeof part->axes);
	memcpy(part->leaders, array->leaders, sizeof part->leaders);
	memcpy(part->extents, array->extents, sizeof part->extents);
	memcpy(part->grid, array->grid, sizeof part->grid);
	memcpy(part->phase, array->phase, sizeof part->phase);
	for (size_t axis = 0; axis < array->stored->rank; axis++)
		part->indices[axis] = zf_indices_ref(array->indices[axis]);
	if (owns_attributes(array))
		part->node.attributes = cJSON_Duplicate(array->node.attributes, true);
	return part;
}

ZfArray *zf_part_new_whole(const ZfArray *part)
{
	ZfArray *whole = zf_part_new(part->stored);

	whole->node.attributes =
	        cJSON_Duplicate(part->node.attributes, true) ?: cJSON_CreateObject();
	return whole;
}

static void copy_dimension(ZfArray *to, size_t d, const ZfArray *from, size_t e)
{
	to->shape[d] = from->shape[e];
	to->dimensions[d] = from->dimensions[e];
	to->chunk[d] = from->chunk[e];
	to->grid[d] = from->grid[e];
	to->axes[d] = from->axes[e];
	to->phase[d] = from->phase[e];
}

void zf_part_drop_dimension(ZfArray *part, size_t d)
{
	part->is_padded_scalar = false;
	for (part->rank--; d < part->rank; d++)
		copy_dimension(part, d, part, d + 1);
}

void zf_part_transpose(ZfArray *part, const size_t *order)
{
	ZfArray before = *part;

	for (size_t d = 0; d < part->rank; d++)
		copy_dimension(part, d, &before, order[d]);
}

static uint64_t positions_per_chunk(const ZfIndices *indices, const ZfEdges *edges, uint64_t length)
{
	if (indices->count == 1)
		return MAX(length / indices->segments[0].step, 1);

	g_autoptr(ZfIndices) chunks = zf_indices_one_per_chunk(indices, edges);

	return MIN(zf_div_up(indices->length, chunks->length), length);
}

static uint64_t phase_of(const ZfIndices *indices, uint64_t length, uint64_t per_chunk)
{
	const ZfSegment *first = &indices->segments[0];

	if (length == 1 || (indices->count == 1 && first->step >= length))
		return 0;
	return indices->count == 1 && first->step * per_chunk == length
	               ? first->start % length / first->step
	               : ZF_IRREGULAR;
}

/* A range keeps its `chunk`, so that the equally long files of a split are laid out alike. */
void zf_part_set_indices(ZfArray *part, size_t d, ZfIndices *indices, bool is_range)
{
	size_t axis = part->axes[d];
	const ZfEdges *edges = part->stored->edges[axis];
	uint64_t length = part->stored->chunk[axis];

	g_assert(indices->length > 0);
	zf_indices_ref(indices);
	zf_indices_unref(part->indices[axis]);
	part->indices[axis] = indices;
	part->shape[d] = indices->length;
	if (!is_range)
		part->chunk[d] = positions_per_chunk(indices, edges, length);
	part->grid[d] = zf_div_up(part->shape[d], part->chunk[d]);
	part->phase[d] =
	        edges->count > 1 ? ZF_IRREGULAR : phase_of(indices, length, part->chunk[d]);
}

void zf_part_cut_tied(ZfArray *part, size_t d, const ZfIndices *positions)
{
	for (size_t axis = 0; axis < part->stored->rank; axis++) {
		if (axis != part->axes[d] && part->leaders[axis] == part->axes[d]) {
			g_autoptr(ZfIndices) before = part->indices[axis];

			part->indices[axis] = zf_indices_pick(before, positions);
		}
	}
}

void zf_part_narrow(ZfArray *part, size_t d, uint64_t first, uint64_t count)
{
	g_autoptr(ZfIndices) positions = zf_indices_range(first, first + count),
	                     indices = zf_indices_pick(part->indices[part->axes[d]], positions);

	zf_part_cut_tied(part, d, positions);
	zf_part_set_indices(part, d, indices, true);
}

void zf_part_set_stored(ZfArray *part, const ZfArray *stored)
{
	cJSON *attributes = zf_part_own_attributes(part);
	ZfArray shown = *part;

	show(part, stored);
	part->name = shown.name;
	part->node.attributes = attributes;
	part->rank = shown.rank;
	for (size_t d = 0; d < shown.rank; d++) {
		part->dimensions[d] = shown.dimensions[d];
		zf_part_set_indices(part, d, shown.indices[shown.axes[d]], false);
	}
}

cJSON *zf_part_own_attributes(ZfArray *part)
{
	const cJSON *stored = part->stored->node.attributes;

	if (!owns_attributes(part))
		part->node.attributes = cJSON_IsObject(stored) ? cJSON_Duplicate(stored, true)
		                                               : cJSON_CreateObject();
	return (cJSON *)part->node.attributes;
}

void zf_part_set_attribute(ZfArray *part, const char *name, const char *text)
{
	if (text || zf_array_attribute(part, name))
		zf_json_set(zf_part_own_attributes(part), name,
		            text ? cJSON_CreateString(text) : NULL);
}
