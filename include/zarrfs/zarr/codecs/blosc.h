/*
 * A Blosc chunk is a header, a table of where its blocks start, and the blocks in any order. Each
 * block is compressed by itself. A chunk that Blosc has only copied has no table.
 */
#pragma once

#include "zarrfs/zarr/codec.h"

#define ZF_BLOSC_HEADER_SIZE 16

typedef struct {
	uint8_t format, inner_format, flags, type_size;
	uint32_t decoded_size, block_size, stored_size;
} ZfBloscHeader;

/* False if the bytes do not begin with the header of a chunk that has anything in it. */
bool zf_blosc_read_header(const char *head, size_t size, ZfBloscHeader *header);

bool zf_blosc_is_copied(const ZfBloscHeader *header);

/* Of the header and a table of so many blocks. */
uint64_t zf_blosc_head_size(uint64_t blocks);

/* Where each block is stored. `head` has all of the table. False if that is damaged. */
bool zf_blosc_find_blocks(const ZfBloscHeader *header, const char *head, ZfSpan *blocks);

/* One block, which has `size` bytes. */
bool zf_blosc_decode_block(const ZfBloscHeader *header, GBytes *stored, char *out, size_t size);
