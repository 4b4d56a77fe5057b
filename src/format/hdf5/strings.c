#include "zarrfs/format/hdf5/strings.h"

#include "zarrfs/format/hdf5/heaps.h"

#define MOST_STRINGS 1000000

bool zf_are_few_strings(const ZfHdf5Dataset *dataset)
{
	uint64_t count;

	return zf_product(dataset->index.shown, dataset->index.space.rank, 1, &count) &&
	       count <= MOST_STRINGS;
}

/* Copies the part that lies within the dataset. */
static void copy_chunk(const ZfHdf5Dataset *dataset, uint64_t number, const char *chunk, char *ids)
{
	const ZfChunkIndex *index = &dataset->index;
	ZfCopy copy = { .rank = index->space.rank, .element_size = dataset->datatype.size };
	uint64_t grid[ZF_MAX_RANK], at[ZF_MAX_RANK];

	for (size_t d = 0; d < copy.rank; d++)
		grid[d] = zf_div_up(index->shown[d], index->chunk[d]);
	zf_unravel(copy.rank, number, grid, at);
	zf_strides(copy.rank, index->shown, copy.element_size, copy.to_strides);
	zf_strides(copy.rank, index->chunk, copy.element_size, copy.from_strides);
	for (size_t d = 0; d < copy.rank; d++) {
		uint64_t start = at[d] * index->chunk[d];

		copy.count[d] = MIN(index->chunk[d], index->space.shape[d] - start);
		ids += start * copy.to_strides[d];
	}
	zf_copy(&copy, ids, chunk);
}

static bool read_chunks(const ZfHdf5 *file, const ZfHdf5Dataset *dataset, char *ids, GError **error)
{
	const ZfChunkIndex *index = &dataset->index;
	ZfScannedVariable raw = { .type = ZF_TYPE(BYTES, dataset->datatype.size),
		                  .rank = index->space.rank,
		                  .filters = dataset->filters };

	memcpy(raw.shape, index->chunk, sizeof raw.shape);
	memcpy(raw.chunk, index->chunk, sizeof raw.chunk);

	g_autoptr(cJSON) metadata = zf_describe_variable(&raw);
	g_autoptr(GBytes) list = zf_chunk_index_read(file, index);

	for (const ZfChunkPlace *place = list ? g_bytes_get_data(list, NULL) : NULL;
	     place && place->size > 0; place++) {
		ZfSlice bytes = zf_image_get(file->image, place->offset, place->size);

		if (!bytes.at || !zf_image_spend(file->image, 2, index->chunk_bytes + ZF_KIB))
			continue;

		g_autoptr(GBytes) stored = g_bytes_new_static(bytes.at, bytes.left);
		g_autoptr(GBytes) chunk = zf_decode_odd_chunk(metadata, place->skipped, stored,
		                                              zf_image_memory(file->image), error);

		if (!chunk)
			return false;
		copy_chunk(dataset, place->chunk, g_bytes_get_data(chunk, NULL), ids);
	}
	return true;
}

/* The elements as they are stored, which only say where the strings are. */
static bool read_ids(const ZfHdf5 *file, const ZfHdf5Dataset *dataset, char *ids, uint64_t size,
                     GError **error)
{
	ZfSlice stored = dataset->compact;

	for (uint64_t at = 0; dataset->fill.at && at < size; at += dataset->fill.left)
		memcpy(ids + at, dataset->fill.at, dataset->fill.left);
	if (dataset->layout == ZF_CHUNKED)
		return read_chunks(file, dataset, ids, error);
	if (dataset->layout == ZF_CONTIGUOUS && dataset->index.address == ZF_NO_ADDRESS)
		return true;
	stored = dataset->layout == ZF_COMPACT ? zf_take(&stored, size)
	                                       : zf_hdf5_get(file, dataset->index.address, size);
	if (stored.at)
		memcpy(ids, stored.at, size);
	return true;
}

static void append_number(GByteArray *bytes, uint32_t number)
{
	g_byte_array_append(bytes, (const guint8 *)&number, sizeof number);
}

/* As the codec vlen-utf8 has them. */
static GByteArray *encode(ZfHdf5 *file, ZfSlice ids)
{
	GByteArray *encoded = g_byte_array_new();

	append_number(encoded, ids.left / zf_global_id_size(file));
	while (ids.left > 0) {
		ZfSlice text = zf_take_from_global_heap(file, &ids, 1);

		if (!zf_image_spend(file->image, 12, text.left + 4))
			break;

		g_autofree char *valid = zf_slice_name(text);

		append_number(encoded, strlen(valid));
		g_byte_array_append(encoded, (const guint8 *)valid, strlen(valid));
	}
	return encoded;
}

void zf_add_hdf5_strings(ZfHdf5 *file, ZfDraft *draft, ZfHdf5Dataset *dataset,
                         const ZfScannedVariable *variable)
{
	static const char codecs[] = "[{\"id\":\"vlen-utf8\"}]";
	ZfScannedVariable whole = *variable;
	g_autoptr(GError) error = NULL;
	uint64_t size;

	zf_product(whole.shape, whole.rank, dataset->datatype.size, &size);
	if (!zf_image_spend(file->image, 1, size))
		return;

	g_autofree char *ids = g_malloc0(size + 1);

	if (size > 0 && !read_ids(file, dataset, ids, size, &error)) {
		zf_draft_omit(draft, dataset->label, error->message);
		return;
	}

	g_autoptr(GByteArray) encoded = encode(file, (ZfSlice){ file->image, ids, size });
	g_autoptr(cJSON) filters = zf_json_parse(codecs, strlen(codecs), NULL);

	memcpy(whole.chunk, whole.shape, sizeof whole.chunk);
	whole.filters = filters;
	zf_draft_add_variable(draft, &whole, g_steal_pointer(&dataset->attributes),
	                      zf_map_of_contents(encoded->data, encoded->len));
}
