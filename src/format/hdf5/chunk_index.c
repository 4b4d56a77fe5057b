#include "zarrfs/format/hdf5/chunk_index.h"

#include "zarrfs/format/chunk_map.h"
#include "zarrfs/format/hdf5/arrays.h"
#include "zarrfs/format/hdf5/btree.h"
#include "zarrfs/format/scanners.h"

typedef struct {
	const ZfHdf5 *file;
	const ZfChunkIndex *index;
	uint64_t grid[ZF_MAX_RANK]; /* of the shown shape */
	GArray *places;
} Lister;

/* A dataset that has shrunk may keep chunks that lie past its end. */
static void add_chunk(Lister *lister, const uint64_t *at, uint64_t address, uint64_t size,
                      uint64_t skipped)
{
	const ZfChunkIndex *index = lister->index;
	ZfImage *image = lister->file->image;
	uint64_t offset = zf_hdf5_offset(lister->file, address);

	if (address == ZF_NO_ADDRESS || !zf_image_spend(image, 3, sizeof(ZfChunkPlace)))
		return;
	for (size_t d = 0; d < index->space.rank; d++) {
		if (at[d] >= zf_div_up(index->space.shape[d], index->chunk[d]))
			return;
		if (index->has_plain_edges && at[d] == index->space.shape[d] / index->chunk[d])
			skipped = UINT32_MAX;
	}
	if (size == 0 || size > UINT32_MAX || offset > zf_image_size(image) ||
	    size > zf_image_size(image) - offset) {
		zf_image_damaged(image, "a chunk is empty, or lies past the file's end");
		return;
	}

	ZfChunkPlace place = {
		.chunk = zf_ravel(index->space.rank, at, lister->grid),
		.offset = offset,
		.size = size,
		.skipped = skipped & ((UINT64_C(1) << index->filter_count) - 1),
	};

	g_array_append_val(lister->places, place);
}

/* A key has the chunk's first element, and one more number that is always 0. */
static void add_old_entry(void *context, ZfSlice key, uint64_t address)
{
	Lister *lister = context;
	uint64_t size = zf_take_le(&key, 4), skipped = zf_take_le(&key, 4), at[ZF_MAX_RANK];

	for (size_t d = 0; d < lister->index->space.rank; d++) {
		uint64_t start = zf_take_le(&key, 8);

		at[d] = start / lister->index->chunk[d];
		if (start % lister->index->chunk[d] != 0)
			zf_image_damaged(key.image, "a chunk begins inside another");
	}
	if (zf_take_le(&key, 8) != 0 || address == ZF_NO_ADDRESS)
		zf_image_damaged(key.image, "an entry of an index makes no sense");
	add_chunk(lister, at, address, size, skipped);
}

/* The size of a filtered chunk takes whatever bytes the entry has left. */
static void add_new_entry(Lister *lister, const uint64_t *at, ZfSlice entry)
{
	uint64_t address = zf_hdf5_take_address(lister->file, &entry);
	bool is_filtered = lister->index->filter_count > 0;
	uint64_t size =
	        is_filtered ? zf_take_le(&entry, entry.left - 4) : lister->index->chunk_bytes;

	add_chunk(lister, at, address, size, is_filtered ? zf_take_le(&entry, 4) : 0);
}

static void add_record(void *context, ZfSlice record)
{
	Lister *lister = context;
	size_t rank = lister->index->space.rank;
	ZfSlice entry = zf_take(&record, record.left - 8 * rank);
	uint64_t at[ZF_MAX_RANK];

	for (size_t d = 0; d < rank; d++)
		at[d] = zf_take_le(&record, 8);
	add_new_entry(lister, at, entry);
}

/* Arrays number the chunks of the largest shape, with the unlimited dimension outermost. */
static void find_numbered(const ZfChunkIndex *index, uint64_t number, uint64_t *at)
{
	size_t outermost = 0;

	for (size_t d = 0; d < index->space.rank; d++)
		outermost = index->space.most[d] == ZF_UNLIMITED ? d : outermost;
	for (size_t d = index->space.rank; d-- > 0;) {
		uint64_t count = MAX(zf_div_up(index->space.most[d], index->chunk[d]), 1);

		if (d != outermost) {
			at[d] = number % count;
			number /= count;
		}
	}
	at[outermost] = number;
}

static void add_element(void *context, uint64_t number, ZfSlice element)
{
	uint64_t at[ZF_MAX_RANK];

	find_numbered(((Lister *)context)->index, number, at);
	add_new_entry(context, at, element);
}

static void add_implied(Lister *lister)
{
	const ZfChunkIndex *index = lister->index;
	uint64_t grid[ZF_MAX_RANK], at[ZF_MAX_RANK], size;

	for (size_t d = 0; d < index->space.rank; d++)
		grid[d] = zf_div_up(index->space.most[d], index->chunk[d]);
	if (!zf_product(grid, index->space.rank, index->chunk_bytes, &size) ||
	    size > zf_image_size(lister->file->image)) {
		zf_image_damaged(lister->file->image, "a dataset is larger than the file");
		return;
	}
	for (uint64_t n = 0;
	     n < size / index->chunk_bytes && zf_image_spend(lister->file->image, 1, 1); n++) {
		find_numbered(index, n, at);
		add_chunk(lister, at, MIN(index->address, INT64_MAX) + n * index->chunk_bytes,
		          index->chunk_bytes, 0);
	}
}

static void walk(Lister *lister)
{
	static const uint64_t origin[ZF_MAX_RANK];
	const ZfHdf5 *file = lister->file;
	const ZfChunkIndex *index = lister->index;
	bool is_filtered = index->filter_count > 0;

	if (index->kind == ZF_OLD_TREE_INDEX)
		zf_walk_old_tree(file, index->address, ZF_CHUNK_NODES, 16 + 8 * index->space.rank,
		                 add_old_entry, lister);
	else if (index->kind == ZF_SINGLE_CHUNK)
		add_chunk(lister, origin, index->address,
		          is_filtered ? index->single_size : index->chunk_bytes,
		          index->single_skipped);
	else if (index->kind == ZF_IMPLICIT_INDEX)
		add_implied(lister);
	else if (index->kind == ZF_FIXED_ARRAY_INDEX)
		zf_walk_fixed_array(file, index->address, add_element, lister);
	else if (index->kind == ZF_EXTENSIBLE_ARRAY_INDEX)
		zf_walk_extensible_array(file, index->address, add_element, lister);
	else
		zf_walk_new_tree(file, index->address,
		                 is_filtered ? ZF_FILTERED_CHUNKS : ZF_PLAIN_CHUNKS, add_record,
		                 lister);
}

GBytes *zf_chunk_index_read(const ZfHdf5 *file, const ZfChunkIndex *index)
{
	Lister lister = { .file = file,
		          .index = index,
		          .places = g_array_new(false, false, sizeof(ZfChunkPlace)) };

	for (size_t d = 0; d < index->space.rank; d++)
		lister.grid[d] = zf_div_up(index->shown[d], index->chunk[d]);
	if (index->address != ZF_NO_ADDRESS)
		walk(&lister);

	GBytes *list = zf_chunk_list_new(lister.places);

	if (!list)
		zf_image_damaged(file->image, "an index has a chunk twice");
	return list;
}

/* The numbers that describe an index, in the order in which they are listed. */
static GPtrArray *fields_of(ZfHdf5 *file, ZfChunkIndex *index)
{
	uint64_t *const single[] = { &file->base,
		                     &file->address_size,
		                     &file->length_size,
		                     &index->kind,
		                     &index->address,
		                     &index->space.rank,
		                     &index->chunk_bytes,
		                     &index->filter_count,
		                     &index->single_size,
		                     &index->single_skipped,
		                     &index->has_plain_edges };
	GPtrArray *fields = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(single); i++)
		g_ptr_array_add(fields, single[i]);
	for (size_t d = 0; d < ZF_MAX_RANK; d++) {
		g_ptr_array_add(fields, &index->space.shape[d]);
		g_ptr_array_add(fields, &index->space.most[d]);
		g_ptr_array_add(fields, &index->shown[d]);
		g_ptr_array_add(fields, &index->chunk[d]);
	}
	return fields;
}

/* The zeros at the end are left out. */
cJSON *zf_chunk_index_describe(const ZfHdf5 *file, const ZfChunkIndex *index)
{
	g_autoptr(GPtrArray) fields = fields_of((ZfHdf5 *)file, (ZfChunkIndex *)index);
	cJSON *list = cJSON_CreateArray();

	g_ptr_array_set_size(fields, (int)(fields->len - 4 * (ZF_MAX_RANK - index->space.rank)));
	ZF_EACH (uint64_t, field, fields)
		cJSON_AddItemToArray(list, zf_json_new_uint(*field));
	return list;
}

/* It has come through a cache that others may write to. */
static bool parse_description(const char *text, ZfHdf5 *file, ZfChunkIndex *index)
{
	g_autoptr(cJSON) list = zf_json_parse(text, strlen(text), NULL);
	g_autoptr(GPtrArray) fields = fields_of(file, index);
	const cJSON *item = list ? list->child : NULL;

	for (guint i = 0; item && i < fields->len; i++, item = item->next)
		zf_json_to_uint(item, fields->pdata[i]);
	for (size_t d = 0; d < index->space.rank; d++)
		if (d == ZF_MAX_RANK || index->chunk[d] == 0)
			return false;
	return file->address_size - 1 < 8 && file->length_size - 1 < 8 && index->chunk_bytes > 0 &&
	       index->filter_count <= 32;
}

GBytes *zf_scan_hdf5_index(ZfImage *image, const void *subject)
{
	ZfHdf5 file = { .image = image };
	ZfChunkIndex index = { 0 };

	zf_image_set_appetite(image, ZF_ALONE);
	if (parse_description(subject, &file, &index))
		return zf_chunk_index_read(&file, &index);
	zf_image_fail(image, ZF_ERROR_FAILED, "the kept copy of the file's header is damaged");
	return NULL;
}
