#include "zarrfs/format/hdf5/variable.h"

#include "zarrfs/format/hdf5/strings.h"

#define MOST_LISTED 64 /* chunks, of a variable that may never be read */

static uint64_t count_chunks(const ZfChunkIndex *index)
{
	uint64_t grid[ZF_MAX_RANK], count;

	for (size_t d = 0; d < index->space.rank; d++)
		grid[d] = zf_div_up(index->space.shape[d], index->chunk[d]);
	zf_product(grid, index->space.rank, 1, &count);
	return count;
}

static cJSON *map_of_nothing(void)
{
	g_autoptr(GBytes) list = zf_chunk_list_new(g_array_new(false, false, sizeof(ZfChunkPlace)));

	return zf_map_of_list(list, NULL);
}

static cJSON *map_contiguous(const ZfHdf5 *file, const ZfDraft *draft, const ZfHdf5Dataset *dataset,
                             ZfScannedVariable *variable)
{
	uint64_t offset = zf_hdf5_offset(file, dataset->index.address), size;
	uint64_t room = zf_image_size(file->image) - MIN(offset, zf_image_size(file->image));
	bool fits = zf_product(variable->shape, variable->rank, variable->type.size, &size);

	zf_cut_range(variable, false);
	if (dataset->layout == ZF_COMPACT && size > 0) {
		ZfSlice contents = zf_take(
		        &(ZfSlice){ file->image, dataset->compact.at, dataset->compact.left },
		        size);

		return zf_map_of_contents(contents.at, contents.left);
	}
	if (dataset->index.address == ZF_NO_ADDRESS || size == 0)
		return map_of_nothing();
	if (!fits || size > room)
		zf_image_damaged(file->image, "a dataset lies past the file's end");
	if (!zf_draft_holds(draft, variable, 1, size))
		return zf_map_of_range(offset, 0);

	ZfSlice contents = zf_image_get(file->image, offset, size);

	return zf_map_of_contents(contents.at, contents.left);
}

static cJSON *map_with_contents(const ZfHdf5 *file, GBytes *list)
{
	size_t size = g_bytes_get_size(list);
	ZfChunkPlace *places = g_memdup2(g_bytes_get_data(list, NULL), size);
	GByteArray *contents = g_byte_array_new();

	for (ZfChunkPlace *place = places; place->size > 0; place++) {
		ZfSlice chunk = zf_image_get(file->image, place->offset, place->size);

		place->offset = contents->len;
		if (zf_image_spend(file->image, 4, chunk.left))
			g_byte_array_append(contents, (const guint8 *)chunk.at, chunk.left);
	}

	g_autoptr(GBytes) moved = g_bytes_new_take(places, size),
	                  bytes = g_byte_array_free_to_bytes(contents);

	return zf_map_of_list(moved, bytes);
}

/* A short index tends to follow its dataset's header, and then saves a round trip for nothing. */
static GBytes *list_if_at_hand(const ZfHdf5 *file, const ZfChunkIndex *index)
{
	uint64_t misses = zf_image_misses(file->image);
	ZfAppetite before = zf_image_set_appetite(file->image, ZF_IF_AT_HAND);
	g_autoptr(GBytes) list = zf_chunk_index_read(file, index);

	zf_image_set_appetite(file->image, before);
	return zf_image_misses(file->image) == misses ? g_steal_pointer(&list) : NULL;
}

static cJSON *map_chunks(const ZfHdf5 *file, const ZfDraft *draft, const ZfChunkIndex *index,
                         ZfScannedVariable *variable)
{
	uint64_t count = count_chunks(index), size;
	bool is_held = zf_product(&count, 1, index->chunk_bytes, &size) &&
	               zf_draft_holds(draft, variable, count, size);

	memcpy(variable->chunk, index->chunk, sizeof variable->chunk);

	g_autoptr(GBytes) list = is_held ? zf_chunk_index_read(file, index)
	                         : count <= MOST_LISTED || index->address == ZF_NO_ADDRESS
	                                 ? list_if_at_hand(file, index)
	                                 : NULL;

	if (list)
		return is_held ? map_with_contents(file, list) : zf_map_of_list(list, NULL);

	g_autoptr(cJSON) description = zf_chunk_index_describe(file, index);

	return zf_map_of_index(description);
}

/* libnetcdf gives its fill past a dataset's end, whatever a chunk that reaches there holds. */
static bool ends_in_fill(const ZfHdf5Dataset *dataset)
{
	const ZfChunkIndex *index = &dataset->index;

	for (size_t d = 0; d < index->space.rank; d++)
		if (index->shown[d] > index->space.shape[d] &&
		    (dataset->layout != ZF_CHUNKED ||
		     (dataset->datatype.type.kind != ZF_STRING && index->space.count > 0 &&
		      index->space.shape[d] % index->chunk[d] != 0 &&
		      (dataset->is_never_filled ||
		       (!dataset->fill.at && zf_type_is_number(dataset->datatype.type))))))
			return false;
	return true;
}

static bool is_extended(const ZfChunkIndex *index)
{
	return memcmp(index->shown, index->space.shape, index->space.rank * sizeof *index->shown) !=
	       0;
}

/* Little-endian. */
static void *find_fill(const ZfHdf5Dataset *dataset)
{
	ZfType type = dataset->datatype.type;
	void *fill = g_malloc0(type.size);

	if (dataset->fill.at)
		zf_swap_words(fill, dataset->fill.at, type.size,
		              type.big_endian ? zf_type_word_size(type) : 1);
	else if (zf_type_is_number(type) && is_extended(&dataset->index))
		zf_find_netcdf_fill(type, dataset->attributes, fill);
	return fill;
}

static char *explain_omission(const ZfHdf5Dataset *dataset)
{
	if (dataset->datatype.lack)
		return g_strdup_printf("it holds %s, which have no form here",
		                       dataset->datatype.lack);
	if (dataset->lack)
		return g_strdup(dataset->lack);
	if (!ends_in_fill(dataset))
		return g_strdup(
		        "it is shorter than its unlimited dimension, and was written without a fill");
	return dataset->datatype.type.kind == ZF_STRING && !zf_are_few_strings(dataset)
	               ? g_strdup(
	                         "strings of variable length are limited to 1000000 for each array")
	               : NULL;
}

void zf_add_hdf5_variable(ZfHdf5 *file, ZfDraft *draft, ZfHdf5Dataset *dataset)
{
	const ZfChunkIndex *index = &dataset->index;
	g_autofree char *cause = explain_omission(dataset);
	ZfScannedVariable variable = { .label = dataset->label,
		                       .type = dataset->datatype.type,
		                       .rank = index->space.rank };

	if (cause) {
		zf_draft_omit(draft, dataset->label, cause);
		return;
	}
	memcpy(variable.shape, index->shown, sizeof variable.shape);
	memcpy(variable.dimensions, dataset->dimensions, sizeof variable.dimensions);
	if (variable.type.kind == ZF_STRING) {
		zf_add_hdf5_strings(file, draft, dataset, &variable);
		return;
	}
	if (!zf_image_spend(file->image, 4, variable.type.size))
		return;

	g_autofree void *fill = find_fill(dataset);
	cJSON *map = dataset->layout == ZF_CHUNKED
	                     ? map_chunks(file, draft, index, &variable)
	                     : map_contiguous(file, draft, dataset, &variable);

	variable.fill = fill;
	variable.filters = dataset->layout == ZF_CHUNKED ? dataset->filters : NULL;
	if (dataset->datatype.is_enumeration)
		zf_draft_note(draft, "%s: is an enumeration, and is shown as its numbers",
		              dataset->label);
	zf_draft_add_variable(draft, &variable, g_steal_pointer(&dataset->attributes), map);
}
