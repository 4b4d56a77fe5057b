#include "zarrfs/format/hdf5/attributes.h"

#include "zarrfs/format/hdf5/btree.h"
#include "zarrfs/format/hdf5/heaps.h"
#include "zarrfs/format/hdf5/object.h"
#include "zarrfs/format/hdf5/types.h"

enum { HAS_SHARED_TYPE = 0x01, HAS_SHARED_SPACE = 0x02 };

typedef struct {
	char *name;
	ZfDatatype datatype;
	uint64_t count;
	ZfSlice elements;
} Attribute;

typedef struct {
	ZfFractalHeap *heap;
	GArray *messages;
} Gatherer;

static void add_record(void *context, ZfSlice record)
{
	const Gatherer *gatherer = context;
	ZfMessage message = { .body = zf_take(&record, 8) };

	message.flags = zf_take_le(&record, 1);
	message.order = zf_take_le(&record, 4);
	if (message.flags & ZF_IS_SHARED)
		message.body = (ZfSlice){ record.image, "\3\1", 2 }; /* a pointer into the table */
	else
		message.body = zf_fractal_heap_get(gatherer->heap, message.body);
	if (zf_image_spend(record.image, 2, sizeof message))
		g_array_append_val(gatherer->messages, message);
}

static void add_from_heap(const ZfHdf5 *file, ZfSlice info, GArray *messages)
{
	zf_take(&info, 1);
	zf_take(&info, zf_take_le(&info, 1) & 1 ? 2 : 0);

	uint64_t address = zf_hdf5_take_address(file, &info);
	g_autoptr(ZfFractalHeap) heap =
	        address == ZF_NO_ADDRESS ? NULL : zf_fractal_heap_open(file, address);

	if (heap)
		zf_walk_new_tree(file, zf_hdf5_take_address(file, &info), ZF_ATTRIBUTE_NAMES,
		                 add_record, &(Gatherer){ heap, messages });
}

static int compare_orders(const void *a, const void *b)
{
	return ZF_ORDER(((const ZfMessage *)a)->order, ((const ZfMessage *)b)->order);
}

static GArray *gather(const ZfHdf5 *file, const GArray *object)
{
	GArray *messages = g_array_new(false, false, sizeof(ZfMessage));
	ZfSlice info = zf_object_find(file, object, ZF_ATTRIBUTE_INFO);

	for (guint i = 0; i < object->len; i++)
		if (g_array_index(object, ZfMessage, i).kind == ZF_ATTRIBUTE)
			g_array_append_val(messages, g_array_index(object, ZfMessage, i));
	if (info.at)
		add_from_heap(file, info, messages);
	g_array_sort(messages, compare_orders);
	return messages;
}

static Attribute parse(const ZfHdf5 *file, const ZfMessage *message)
{
	ZfSlice body = message->flags & ZF_IS_SHARED
	                       ? zf_follow_shared(file, message->body, ZF_ATTRIBUTE)
	                       : message->body;
	uint64_t version = zf_take_le(&body, 1), flags = zf_take_le(&body, 1);
	ZfSlice sizes = zf_take(&body, 6), parts[3];

	zf_take(&body, version >= 3 ? 1 : 0);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		parts[i] = zf_take(&body, zf_take_le(&sizes, 2));
		zf_take(&body, version == 1 ? -parts[i].left % 8 : 0);
	}
	if (version > 1 && flags & HAS_SHARED_TYPE)
		parts[1] = zf_follow_shared(file, parts[1], ZF_DATATYPE);
	if (version > 1 && flags & HAS_SHARED_SPACE)
		parts[2] = zf_follow_shared(file, parts[2], ZF_DATASPACE);

	Attribute attribute = { .name = zf_slice_name(parts[0]),
		                .datatype = zf_datatype_parse(file, parts[1]),
		                .count = zf_dataspace_parse(file, parts[2]).count };
	uint64_t size;

	if (!zf_product(&attribute.count, 1, attribute.datatype.size, &size))
		size = UINT64_MAX;
	attribute.elements = zf_take(&body, size);
	return attribute;
}

static cJSON *take_text(ZfHdf5 *file, Attribute *attribute)
{
	const ZfDatatype *datatype = &attribute->datatype;
	ZfSlice text = datatype->type.kind == ZF_STRING
	                       ? zf_take_from_global_heap(file, &attribute->elements, 1)
	                       : zf_take(&attribute->elements, datatype->size);

	while (datatype->is_padded_with_spaces && text.left > 0 && text.at[text.left - 1] == ' ')
		text.left--;
	return zf_slice_text(text);
}

static cJSON *take_texts(ZfHdf5 *file, Attribute *attribute)
{
	if (attribute->count <= 1)
		return attribute->count ? take_text(file, attribute) : cJSON_CreateString("");

	cJSON *list = cJSON_CreateArray();

	while (attribute->elements.left > 0 && !zf_image_has_failed(file->image))
		cJSON_AddItemToArray(list, take_text(file, attribute));
	return list;
}

/* Of several scales for one dimension, netCDF takes the last. */
static void take_scales(ZfHdf5 *file, Attribute *attribute, uint64_t *scales)
{
	for (size_t d = 0; d < MIN(attribute->count, ZF_MAX_RANK); d++) {
		ZfSlice list =
		        zf_take_from_global_heap(file, &attribute->elements, file->address_size);

		if (list.left > 0) {
			zf_take(&list, list.left - file->address_size);
			scales[d] = zf_hdf5_take_address(file, &list);
		}
	}
}

cJSON *zf_attributes_read(ZfHdf5 *file, const GArray *object, ZfDraft *draft, const char *label,
                          uint64_t scales[ZF_MAX_RANK])
{
	g_autoptr(GArray) messages = gather(file, object);
	cJSON *attributes = cJSON_CreateObject();

	for (guint i = 0; i < messages->len && !zf_image_has_failed(file->image); i++) {
		Attribute attribute = parse(file, &g_array_index(messages, ZfMessage, i));
		g_autofree char *name = attribute.name;
		const ZfDatatype *datatype = &attribute.datatype;

		if (!attribute.elements.at || zf_is(name, "REFERENCE_LIST"))
			continue;
		if (scales && zf_is(name, "DIMENSION_LIST") && datatype->is_list_of_references)
			take_scales(file, &attribute, scales);
		else if (datatype->lack)
			zf_draft_note(draft, "%s: the attribute %s is left out: it holds %s", label,
			              name, datatype->lack);
		else if (zf_type_is_text(datatype->type))
			zf_add_attribute(attributes, name, take_texts(file, &attribute));
		else
			zf_add_numbers(attributes, name, datatype->type, attribute.elements);
	}
	return attributes;
}
