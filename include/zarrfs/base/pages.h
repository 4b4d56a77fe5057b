/*
 * Fresh memory, cut end to end from large mappings, so that buffers of any size lie in huge pages.
 * A fault for every 4 KiB would cost half as much as decoding them. Any thread may call in.
 */
#pragma once

#include <glib.h>

/* Starts as zeros. */
typedef struct {
	GMutex lock;
	char *next;
	size_t left;
} ZfPages;

/* `size` is a whole number of pages. NULL if there is no memory. */
void *zf_pages_take(ZfPages *pages, size_t size);
void zf_pages_return(void *start, size_t size);

/* What has been taken stays valid. */
void zf_pages_clear(ZfPages *pages);
