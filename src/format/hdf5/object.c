#include "zarrfs/format/hdf5/object.h"

#include <inttypes.h>

#define MUST_BE_KNOWN 0x80 /* a flag of a message */
#define IS_IN_TABLE 1      /* of messages that the whole file shares */

/* The flags of a header of version 2. */
enum { HAS_ORDER = 0x04, HAS_LIMITS = 0x10, HAS_TIMES = 0x20 };

typedef struct {
	const ZfHdf5 *file;
	bool is_old, has_order;
	GArray *messages;
} Header;

static void add_messages(const Header *header, ZfSlice block)
{
	size_t prefix_size = header->is_old ? 8 : header->has_order ? 6 : 4;

	while (block.left >= prefix_size && zf_image_spend(block.image, 2, sizeof(ZfMessage))) {
		ZfSlice prefix = zf_take(&block, prefix_size);
		ZfMessage message = { .kind = zf_take_le(&prefix, header->is_old ? 2 : 1) };

		message.body = zf_take(&block, zf_take_le(&prefix, 2));
		message.flags = zf_take_le(&prefix, 1);
		message.order = header->has_order ? zf_take_le(&prefix, 2) : 0;
		if (message.kind > ZF_LAST_MESSAGE && message.flags & MUST_BE_KNOWN)
			zf_image_fail(block.image, ZF_ERROR_UNSUPPORTED,
			              "HDF5's message of the kind %u is not supported",
			              message.kind);
		g_array_append_val(header->messages, message);
	}
}

static ZfSlice get_first_block(Header *header, uint64_t address)
{
	const ZfHdf5 *file = header->file;
	ZfSlice start = zf_hdf5_get(file, address, 6);

	header->is_old = zf_take_le(&start, 1) == 1;
	if (!start.at)
		return start;
	if (header->is_old) {
		ZfSlice size = zf_hdf5_get(file, address + 8, 4);

		return zf_hdf5_get(file, address + 16, zf_take_le(&size, 4));
	}
	zf_take(&start, 4);

	uint64_t flags = zf_take_le(&start, 1), size_size = 1 << (flags & 3);
	uint64_t before = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_LIMITS ? 4 : 0);
	ZfSlice prefix = zf_hdf5_get_signed(file, address, before + size_size, "OHDR");

	zf_take(&prefix, before - 4);

	uint64_t size = zf_take_le(&prefix, size_size);
	ZfSlice block =
	        prefix.at ? zf_hdf5_get_checked(file, address,
	                                        before + size_size + MIN(size, INT64_MAX), NULL)
	                  : prefix;

	header->has_order = flags & HAS_ORDER;
	zf_take(&block, before + size_size);
	return block;
}

GArray *zf_object_read(const ZfHdf5 *file, uint64_t address)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	Header header = { .file = file, .messages = g_array_new(false, false, sizeof(ZfMessage)) };

	add_messages(&header, get_first_block(&header, address));
	for (guint i = 0; i < header.messages->len; i++) {
		ZfMessage message = g_array_index(header.messages, ZfMessage, i);

		if (message.kind != ZF_CONTINUATION)
			continue;

		uint64_t next = zf_hdf5_take_address(file, &message.body);
		uint64_t size = zf_take_length(file, &message.body);

		if (zf_hdf5_visit(file, visited, next))
			add_messages(&header, header.is_old
			                              ? zf_hdf5_get(file, next, size)
			                              : zf_hdf5_get_checked(file, next,
			                                                    size - ZF_HDF5_CHECKSUM,
			                                                    "OCHK"));
	}
	return header.messages;
}

static const ZfMessage *first_of(const GArray *object, ZfMessageKind kind)
{
	for (guint i = 0; i < object->len; i++)
		if (g_array_index(object, ZfMessage, i).kind == kind)
			return &g_array_index(object, ZfMessage, i);
	return NULL;
}

ZfSlice zf_object_find(const ZfHdf5 *file, const GArray *object, ZfMessageKind kind)
{
	const ZfMessage *message = first_of(object, kind);

	if (!message)
		return (ZfSlice){ file->image };
	return message->flags & ZF_IS_SHARED ? zf_follow_shared(file, message->body, kind)
	                                     : message->body;
}

ZfSlice zf_follow_shared(const ZfHdf5 *file, ZfSlice pointer, ZfMessageKind kind)
{
	uint64_t version = zf_take_le(&pointer, 1), place = zf_take_le(&pointer, 1);

	if (version > 2 && place == IS_IN_TABLE) {
		zf_image_fail(
		        file->image, ZF_ERROR_UNSUPPORTED,
		        "HDF5's table of shared messages is not supported; h5repack makes a copy without it");
		return (ZfSlice){ file->image };
	}
	zf_take(&pointer, version == 1 ? 6 + file->length_size : 0);

	g_autoptr(GArray) other = zf_object_read(file, zf_hdf5_take_address(file, &pointer));
	const ZfMessage *message = first_of(other, kind);

	if (message && !(message->flags & ZF_IS_SHARED))
		return message->body;
	zf_image_damaged(file->image, "a shared message leads to none");
	return (ZfSlice){ file->image };
}
