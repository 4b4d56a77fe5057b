#include "zarrfs/zarr/part.h"

#include "zarrfs/base/util.h"

static bool owns_attributes(const ZfArray *array)
{
	return array->node.attributes != array->stored->node.attributes;
}

ZfArray *zf_part_new(const ZfArray *array)
{
	ZfArray *part = g_memdup2(array, sizeof *array);

	if (owns_attributes(array))
		part->node.attributes = cJSON_Duplicate(array->node.attributes, true);
	return part;
}

void zf_part_free(ZfArray *part)
{
	if (owns_attributes(part))
		cJSON_Delete((cJSON *)part->node.attributes);
	g_free(part);
}

static void drop_dimension(ZfArray *part, size_t d)
{
	part->is_padded_scalar = false;
	for (part->rank--; d < part->rank; d++) {
		part->shape[d] = part->shape[d + 1];
		part->dimensions[d] = part->dimensions[d + 1];
		part->chunk[d] = part->chunk[d + 1];
		part->grid[d] = part->grid[d + 1];
		part->axes[d] = part->axes[d + 1];
	}
}

void zf_part_cut(ZfArray *part, size_t d, ZfCut cut)
{
	size_t axis = part->axes[d];

	g_assert(cut.low < cut.high && cut.high <= part->shape[d]);
	part->window.high[axis] = part->window.low[axis] + cut.high;
	part->window.low[axis] += cut.low;
	part->shape[d] = cut.high - cut.low;
	part->grid[d] = zf_div_up(part->shape[d], part->chunk[d]);
	if (cut.drops)
		drop_dimension(part, d);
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
