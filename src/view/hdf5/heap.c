#include "zarrfs/view/hdf5/heap.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/bytes.h"

#define HEADER_SIZE 16                /* of a collection, and of an object */
#define SMALLEST_COLLECTION 4096      /* newer libhdf5 refuses less */
#define FULL_COLLECTION (64 * ZF_KIB) /* keeps the 16-bit indices far from overflowing */

void zf_heap_close(ZfHeap *heap)
{
	if (heap->objects == 0)
		return;

	uint64_t used = heap->bytes->len - heap->collection;
	uint64_t size = MAX(used + HEADER_SIZE, SMALLEST_COLLECTION);

	zf_put_zeros(heap->bytes, 8); /* object 0 is the free space, its own header included */
	zf_put_le(heap->bytes, size - used, 8);
	zf_put_zeros(heap->bytes, size - used - HEADER_SIZE);
	memcpy(heap->bytes->str + heap->collection + 8, &size, 8);
	heap->objects = 0;
}

/* An empty string is a real object too: NCO crashes on a null reference. */
void zf_heap_put(ZfHeap *heap, GString *out, const void *data, size_t size, uint32_t count)
{
	if (heap->bytes->len - heap->collection > FULL_COLLECTION)
		zf_heap_close(heap);
	if (heap->objects == 0) {
		heap->collection = heap->bytes->len;
		zf_put_bytes(heap->bytes, 'G', 'C', 'O', 'L', 1, 0, 0, 0);
		zf_put_zeros(heap->bytes, 8);
	}
	zf_put_le(heap->bytes, ++heap->objects, 8);
	zf_put_le(heap->bytes, size, 8);
	zf_put(heap->bytes, data, size);
	zf_put_padding(heap->bytes, 8);

	zf_put_le(out, count, 4);
	zf_put_le(out, heap->start + heap->collection, 8);
	zf_put_le(out, heap->objects, 4);
}
