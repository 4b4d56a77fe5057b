#include "zarrfs/format/hdf5/dataset.h"

#include "zarrfs/format/hdf5/filters.h"
#include "zarrfs/format/hdf5/object.h"

#define NEVER 1 /* of the times at which the fill is written */
#define HAS_FILL 0x20

enum { HAS_PLAIN_EDGES = 0x01, SINGLE_IS_FILTERED = 0x02 };

static void read_fill(const ZfHdf5 *file, const GArray *object, ZfHdf5Dataset *dataset)
{
	ZfSlice message = zf_object_find(file, object, ZF_FILL);
	bool is_defined = true;

	if (!message.at) {
		message = zf_object_find(file, object, ZF_OLD_FILL);
	} else if (zf_take_le(&message, 1) < 3) {
		zf_take(&message, 1);
		dataset->is_never_filled = zf_take_le(&message, 1) == NEVER;
		is_defined = zf_take_le(&message, 1);
	} else {
		uint64_t flags = zf_take_le(&message, 1);

		dataset->is_never_filled = (flags >> 2 & 3) == NEVER;
		is_defined = flags & HAS_FILL;
	}

	uint64_t size = message.at && is_defined ? zf_take_le(&message, 4) : 0;

	dataset->fill = size > 0 ? zf_take(&message, size) : (ZfSlice){ file->image };
	if (size > 0 && size != dataset->datatype.size) {
		zf_image_damaged(file->image, "a fill value is not of its dataset's type");
		dataset->fill = (ZfSlice){ file->image };
	}
}

/* The last length is the size of an element. */
static void take_chunk_shape(ZfHdf5Dataset *dataset, ZfSlice *message, uint64_t count, size_t each)
{
	ZfChunkIndex *index = &dataset->index;
	size_t rank = index->space.rank;

	for (size_t d = 0; d < rank; d++)
		index->chunk[d] = zf_take_le(message, each);
	if (count != rank + 1 || zf_take_le(message, each) != dataset->datatype.size ||
	    !zf_product(index->chunk, rank, dataset->datatype.size, &index->chunk_bytes) ||
	    index->chunk_bytes == 0) {
		zf_image_damaged(message->image, "the chunks of a dataset do not suit it");
		dataset->lack = "it is damaged";
	}
}

static void take_oldest_layout(const ZfHdf5 *file, ZfHdf5Dataset *dataset, ZfSlice message)
{
	uint64_t count = zf_take_le(&message, 1);

	dataset->layout = zf_take_le(&message, 1);
	zf_take(&message, 5);
	if (dataset->layout != ZF_COMPACT)
		dataset->index.address = zf_hdf5_take_address(file, &message);
	if (dataset->layout == ZF_CHUNKED)
		take_chunk_shape(dataset, &message, count, 4);
	else
		zf_take(&message, 4 * count);
	if (dataset->layout == ZF_COMPACT)
		dataset->compact = zf_take(&message, zf_take_le(&message, 4));
}

static void take_newer_index(const ZfHdf5 *file, ZfHdf5Dataset *dataset, ZfSlice message)
{
	static const uint8_t parameter_sizes[] = {
		[ZF_FIXED_ARRAY_INDEX] = 1, [ZF_EXTENSIBLE_ARRAY_INDEX] = 5, [ZF_NEW_TREE_INDEX] = 6
	};
	ZfChunkIndex *index = &dataset->index;
	uint64_t flags = zf_take_le(&message, 1), count = zf_take_le(&message, 1);

	take_chunk_shape(dataset, &message, count, zf_take_le(&message, 1));
	index->has_plain_edges = flags & HAS_PLAIN_EDGES;
	index->kind = zf_take_le(&message, 1);
	if (index->kind == ZF_OLD_TREE_INDEX || index->kind > ZF_NEW_TREE_INDEX) {
		dataset->lack = "its chunks have an index of an unknown kind";
		return;
	}
	if (index->kind == ZF_SINGLE_CHUNK && flags & SINGLE_IS_FILTERED) {
		index->single_size = zf_take_length(file, &message);
		index->single_skipped = zf_take_le(&message, 4);
	}
	zf_take(&message, parameter_sizes[index->kind]);
	index->address = zf_hdf5_take_address(file, &message);
}

static void take_layout(const ZfHdf5 *file, ZfHdf5Dataset *dataset, ZfSlice message)
{
	uint64_t version = zf_take_le(&message, 1);

	if (version < 3) {
		take_oldest_layout(file, dataset, message);
		return;
	}
	dataset->layout = zf_take_le(&message, 1);
	if (version > 5) {
		dataset->lack = "its layout is of a newer version of HDF5";
	} else if (dataset->layout == ZF_COMPACT) {
		dataset->compact = zf_take(&message, zf_take_le(&message, 2));
	} else if (dataset->layout == ZF_CONTIGUOUS) {
		dataset->index.address = zf_hdf5_take_address(file, &message);
		if (zf_take_length(file, &message) / dataset->datatype.size <
		    dataset->index.space.count)
			zf_image_damaged(file->image,
			                 "a dataset has less room than its shape needs");
	} else if (dataset->layout == ZF_CHUNKED && version == 3) {
		uint64_t count = zf_take_le(&message, 1);

		dataset->index.address = zf_hdf5_take_address(file, &message);
		take_chunk_shape(dataset, &message, count, 4);
	} else if (dataset->layout == ZF_CHUNKED) {
		take_newer_index(file, dataset, message);
	}
}

static const char *find_lack(const ZfHdf5 *file, const GArray *object, const ZfDataspace *space)
{
	if (space->rank > ZF_MAX_RANK)
		return "it has more dimensions than the limit of 16";
	if (space->rank == 0 && space->count == 0)
		return "it has no shape, and no values";
	return zf_object_find(file, object, ZF_EXTERNAL_FILES).at
	               ? "its values are in other files, which are never opened"
	               : NULL;
}

ZfHdf5Dataset *zf_hdf5_dataset_read(const ZfHdf5 *file, const GArray *object, char *label)
{
	ZfSlice layout = zf_object_find(file, object, ZF_DATA_LAYOUT);

	if (!layout.at) {
		g_free(label);
		return NULL;
	}

	ZfHdf5Dataset *dataset = g_new(ZfHdf5Dataset, 1);

	*dataset = (ZfHdf5Dataset){
		.label = label,
		.scales = { [0 ... ZF_MAX_RANK - 1] = ZF_NO_ADDRESS },
		.datatype = zf_datatype_parse(file, zf_object_find(file, object, ZF_DATATYPE)),
		.index.space = zf_dataspace_parse(file, zf_object_find(file, object, ZF_DATASPACE)),
		.filters = zf_filters_parse(zf_object_find(file, object, ZF_FILTERS)),
	};
	dataset->index.filter_count = cJSON_GetArraySize(dataset->filters);
	dataset->lack = find_lack(file, object, &dataset->index.space);
	if (dataset->lack || dataset->datatype.lack)
		return dataset;
	read_fill(file, object, dataset);
	take_layout(file, dataset, layout);
	if (dataset->layout >= ZF_VIRTUAL)
		dataset->lack = "it is a virtual dataset, whose sources are never opened";
	return dataset;
}

void zf_hdf5_dataset_free(void *data)
{
	ZfHdf5Dataset *dataset = data;

	cJSON_Delete(dataset->attributes);
	cJSON_Delete(dataset->filters);
	g_free(dataset->label);
	g_free(dataset);
}
