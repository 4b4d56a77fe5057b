/* The global heap, which holds the contents of strings and of lists of references. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	GString *bytes;
	uint64_t start;    /* in the file */
	size_t collection; /* where the open one starts in `bytes` */
	uint16_t objects;  /* in it; 0 if none is open */
} ZfHeap;

/* Stores `data`, and appends to `out` the 16-byte element that refers to it as `count` items. */
void zf_heap_put(ZfHeap *heap, GString *out, const void *data, size_t size, uint32_t count);

void zf_heap_close(ZfHeap *heap);
