#include "zarrfs/zarr/part.h"

#include "zarrfs/base/util.h"

static bool owns_attributes(const ZfArray *array)
{
	return array->node.attributes != array->stored->node.attributes;
}

static ZfText *copy_strings(const ZfArray *part)
{
	const ZfArray *stored = part->stored;
	uint64_t count = zf_array_size(part), index[ZF_MAX_RANK];
	ZfText *strings = g_new(ZfText, MAX(count, 1));

	memcpy(index, part->window.low, sizeof index);
	for (uint64_t i = 0; i < count; i++, zf_box_step(&part->window, index))
		strings[i] = stored->strings[zf_ravel(stored->rank, index, stored->shape)];
	return strings;
}

ZfArray *zf_part_new(const ZfArray *array)
{
	ZfArray *part = g_memdup2(array, sizeof *array);

	if (owns_attributes(array))
		part->node.attributes = cJSON_Duplicate(array->node.attributes, true);
	if (array->strings)
		part->strings = copy_strings(part);
	return part;
}

void zf_part_free(void *data)
{
	ZfArray *part = data;

	if (owns_attributes(part))
		cJSON_Delete((cJSON *)part->node.attributes);
	g_free(part->strings);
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
	if (part->strings) {
		g_free(part->strings);
		part->strings = copy_strings(part);
	}
}

void zf_part_add_coordinate(ZfArray *part, const char *name)
{
	const char *listed = zf_array_text(part, "coordinates");
	g_auto(GStrv) names = g_strsplit(listed ? listed : "", " ", -1);
	g_autofree char *list = g_strjoin(" ", listed ? listed : "", name, NULL);
	cJSON *attributes = (cJSON *)part->node.attributes;

	if (g_strv_contains((const char **)names, name) || strchr(name, ' '))
		return;
	if (!owns_attributes(part))
		attributes = cJSON_IsObject(attributes) ? cJSON_Duplicate(attributes, true)
		                                        : cJSON_CreateObject();
	cJSON_DeleteItemFromObjectCaseSensitive(attributes, "coordinates");
	cJSON_AddStringToObject(attributes, "coordinates", g_strchug(list));
	part->node.attributes = attributes;
}
