/* A version 2 object header, built a message at a time. */
#pragma once

#include "zarrfs/view/hdf5/index.h"

typedef struct {
	GPtrArray *messages, *attributes; /* of GString */
} ZfHeader;

ZfHeader zf_header_begin(void);

/* Appends the header to the file's metadata, frees it, and returns its address. */
uint64_t zf_header_end(ZfHeader *header, GString *out);

void zf_header_group(ZfHeader *header, uint64_t links);
void zf_header_link(ZfHeader *header, uint64_t order, const char *name, uint64_t address);

/* `fill` may be NULL. */
void zf_header_dataset(ZfHeader *header, ZfType type, size_t rank, const uint64_t *sizes,
                       const uint64_t *maxima, const void *fill, bool is_chunked);
void zf_header_contiguous(ZfHeader *header, uint64_t address, uint64_t size);
void zf_header_chunked(ZfHeader *header, const ZfIndex *index, ZfType type);

/* A list of object references, as DIMENSION_LIST holds for each dimension. */
#define ZF_REFERENCES ((ZfType){ .size = 16 })
#define ZF_SCALAR UINT64_MAX

/* `count` is ZF_SCALAR, or a length. Strings and references are given as their heap elements. */
void zf_header_attribute(ZfHeader *header, const char *name, ZfType type, uint64_t count,
                         const void *values);

/* The bytes that an element takes in the file. */
size_t zf_hdf5_size(ZfType type);
