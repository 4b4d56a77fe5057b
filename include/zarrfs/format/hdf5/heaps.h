/* Fractal heaps, which hold many links or attributes; and the global heap, which holds strings. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

typedef struct ZfFractalHeap ZfFractalHeap;

/* NULL if its head is lacking or damaged. */
ZfFractalHeap *zf_fractal_heap_open(const ZfHdf5 *file, uint64_t address);
void zf_fractal_heap_free(ZfFractalHeap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfFractalHeap, zf_fractal_heap_free)

ZfSlice zf_fractal_heap_get(ZfFractalHeap *heap, ZfSlice id);

/* The size of an element of variable length, as a dataset or an attribute has it. */
static inline size_t zf_global_id_size(const ZfHdf5 *file)
{
	return 8 + file->address_size;
}

/* Takes such an element, and gives the items that it stands for, which are of this size. */
ZfSlice zf_take_from_global_heap(ZfHdf5 *file, ZfSlice *elements, size_t item_size);
