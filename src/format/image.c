#include "zarrfs/format/image.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"

#define NEIGHBOURHOOD (64 * ZF_KIB)
#define FREE_GAP (32 * ZF_KIB) /* which costs less than another request */
#define MOST_BYTES (256 * ZF_MIB)
#define MOST_SPENT (768 * ZF_MIB) /* in one pass */
#define MOST_SPENT_IN_ALL (8 * ZF_GIB)
#define MOST_PASSES 500
#define COST_OF_READ 64

struct ZfImage {
	uint64_t size;
	ZfMemory *memory;
	GPtrArray *downloads;
	GHashTable *blocks; /* by number, pointers into those */
	uint64_t passes, spent_before;

	/* Of the pass. */
	GArray *lacking; /* of ZfSpan */
	GPtrArray *copies;
	ZfAppetite appetite;
	uint64_t spent, misses;
	GError *fault;
};

ZfImage *zf_image_new(uint64_t file_size, ZfMemory *memory)
{
	ZfImage image = {
		.size = file_size,
		.memory = memory,
		.downloads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.blocks = g_hash_table_new(NULL, NULL),
		.lacking = g_array_new(false, false, sizeof(ZfSpan)),
		.copies = g_ptr_array_new_with_free_func(g_free),
	};

	return g_memdup2(&image, sizeof image);
}

void zf_image_free(ZfImage *image)
{
	g_ptr_array_unref(image->copies);
	g_array_unref(image->lacking);
	g_hash_table_destroy(image->blocks);
	g_ptr_array_unref(image->downloads);
	g_free(image);
}

uint64_t zf_image_size(const ZfImage *image)
{
	return image->size;
}

ZfMemory *zf_image_memory(const ZfImage *image)
{
	return image->memory;
}

static const char *block_at(const ZfImage *image, uint64_t offset)
{
	return g_hash_table_lookup(image->blocks, GSIZE_TO_POINTER(offset / ZF_IMAGE_BLOCK));
}

void zf_image_add(ZfImage *image, uint64_t offset, GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);

	g_assert(offset % ZF_IMAGE_BLOCK == 0 &&
	         (size % ZF_IMAGE_BLOCK == 0 || offset + size == image->size));
	g_ptr_array_add(image->downloads, g_bytes_ref(bytes));
	for (size_t at = 0; at < size; at += ZF_IMAGE_BLOCK)
		g_hash_table_insert(image->blocks, GSIZE_TO_POINTER((offset + at) / ZF_IMAGE_BLOCK),
		                    (void *)(data + at));
}

static void fail_as_too_large(ZfImage *image)
{
	if (!image->fault)
		zf_set_error(
		        &image->fault, UNSUPPORTED,
		        "the file is damaged, or its metadata is past the limit of 256 MiB as stored, 768 MiB in memory or %d round trips",
		        MOST_PASSES);
}

/* Whole blocks, in order, with neighbours joined. Returns their size. */
static uint64_t list_downloads(ZfImage *image, GArray *downloads)
{
	uint64_t total = 0, end = 0;

	g_array_sort(image->lacking, zf_compare_uint64s);
	for (guint i = 0; i < image->lacking->len; i++) {
		ZfSpan span = g_array_index(image->lacking, ZfSpan, i);
		uint64_t own_end =
		        MIN(zf_round_up(span.offset + span.size, ZF_IMAGE_BLOCK), image->size);

		if (i == 0 || span.offset > end + FREE_GAP) {
			g_array_append_vals(downloads, &(ZfSpan){ .offset = span.offset }, 1);
			end = span.offset;
		}
		g_array_index(downloads, ZfSpan, downloads->len - 1).size +=
		        MAX(own_end, end) - end;
		total += MAX(own_end, end) - end;
		end = MAX(own_end, end);
	}
	return total;
}

GBytes *zf_image_pass(ZfImage *image, ZfScanner *scanner, const void *subject, GArray *lacking,
                      GError **error)
{
	image->appetite = ZF_WITH_NEIGHBOURS;
	image->spent = image->misses = 0;
	g_array_set_size(image->lacking, 0);

	g_autoptr(GBytes) result = scanner(image, subject);
	uint64_t wanted = list_downloads(image, lacking);

	g_ptr_array_set_size(image->copies, 0);
	image->spent_before += image->spent;
	if (wanted > 0 &&
	    (++image->passes > MOST_PASSES || image->spent_before > MOST_SPENT_IN_ALL ||
	     wanted + (uint64_t)g_hash_table_size(image->blocks) * ZF_IMAGE_BLOCK > MOST_BYTES))
		fail_as_too_large(image);
	if (!image->fault)
		return wanted > 0 ? NULL : g_steal_pointer(&result);
	g_array_set_size(lacking, 0);
	g_propagate_error(error, g_steal_pointer(&image->fault));
	return NULL;
}

ZfAppetite zf_image_set_appetite(ZfImage *image, ZfAppetite appetite)
{
	ZfAppetite before = image->appetite;

	image->appetite = appetite;
	return before;
}

uint64_t zf_image_misses(const ZfImage *image)
{
	return image->misses;
}

/* A fault in what is only tried counts as a miss, and is met again if that is ever read. */
void zf_image_fail(ZfImage *image, ZfErrorCode code, const char *format, ...)
{
	va_list arguments;

	image->misses += image->appetite == ZF_IF_AT_HAND;
	if (image->fault || image->lacking->len > 0 || image->appetite == ZF_IF_AT_HAND)
		return;
	va_start(arguments, format);
	image->fault = g_error_new_valist(ZF_ERROR, (int)code, format, arguments);
	va_end(arguments);
}

bool zf_image_has_failed(const ZfImage *image)
{
	return image->fault != NULL;
}

bool zf_image_spend(ZfImage *image, uint64_t count, uint64_t each)
{
	if (each > 0 && count > (MOST_SPENT - image->spent) / each)
		fail_as_too_large(image);
	else
		image->spent += count * each;
	return !image->fault;
}

static void note_lack(ZfImage *image, uint64_t start, uint64_t end)
{
	uint64_t reach = image->appetite == ZF_WITH_NEIGHBOURS ? start + NEIGHBOURHOOD : end;

	while (end < MIN(reach, image->size) && !block_at(image, end))
		end += ZF_IMAGE_BLOCK;
	image->misses++;
	if (image->appetite != ZF_IF_AT_HAND)
		g_array_append_vals(image->lacking, &(ZfSpan){ start, end - start }, 1);
}

static const char *copy_blocks(ZfImage *image, uint64_t offset, uint64_t size)
{
	char *copy = g_malloc(size);

	for (uint64_t done = 0, part; done < size; done += part) {
		uint64_t inside = (offset + done) % ZF_IMAGE_BLOCK;

		part = MIN(size - done, ZF_IMAGE_BLOCK - inside);
		memcpy(copy + done, block_at(image, offset + done) + inside, part);
	}
	g_ptr_array_add(image->copies, copy);
	return copy;
}

ZfSlice zf_image_get(ZfImage *image, uint64_t offset, uint64_t size)
{
	ZfSlice slice = { image };

	if (offset > image->size || size > image->size - offset) {
		zf_image_fail(image, ZF_ERROR_INVALID,
		              "the file is truncated or damaged: it has %" PRIu64
		              " bytes, and refers to more",
		              image->size);
		return slice;
	}
	if (!zf_image_spend(image, 1, size + COST_OF_READ))
		return slice;
	if (size == 0)
		return (ZfSlice){ image, "" };

	uint64_t start = offset - offset % ZF_IMAGE_BLOCK;
	uint64_t end = zf_round_up(offset + size, ZF_IMAGE_BLOCK);
	const char *first = block_at(image, start);
	bool is_in_one_piece = true;

	for (uint64_t at = start; at < end; at += ZF_IMAGE_BLOCK) {
		const char *block = block_at(image, at);

		if (!block) {
			note_lack(image, at, end);
			return slice;
		}
		is_in_one_piece &= (uintptr_t)block == (uintptr_t)first + (at - start);
	}
	slice.at = is_in_one_piece ? first + (offset - start) : copy_blocks(image, offset, size);
	slice.left = size;
	return slice;
}

ZfSlice zf_image_get_up_to(ZfImage *image, uint64_t offset, uint64_t most)
{
	return zf_image_get(image, offset,
	                    offset < image->size ? MIN(most, image->size - offset) : most);
}

ZfSlice zf_take(ZfSlice *slice, uint64_t size)
{
	ZfSlice front = { slice->image, slice->at, size };

	if (!slice->at || size > slice->left) {
		zf_image_damaged(slice->image, "a part of its metadata ends too soon");
		return *slice = (ZfSlice){ slice->image };
	}
	slice->at += size;
	slice->left -= size;
	return front;
}

uint64_t zf_take_le(ZfSlice *slice, size_t size)
{
	ZfSlice bytes = zf_take(slice, size);

	return bytes.at ? zf_load_le(bytes.at, MIN(size, sizeof(uint64_t))) : 0;
}

uint64_t zf_take_be(ZfSlice *slice, size_t size)
{
	uint64_t swapped = zf_take_le(slice, size);

	return GUINT64_SWAP_LE_BE(swapped) >> (64 - 8 * size);
}

char *zf_slice_name(ZfSlice slice)
{
	return slice.at ? g_utf8_make_valid(slice.at, (gssize)strnlen(slice.at, slice.left))
	                : g_strdup("");
}
