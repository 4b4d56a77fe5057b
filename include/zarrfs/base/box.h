/* Boxes of indices in up to ZF_MAX_RANK dimensions, in row-major order, and copies between them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ZF_MAX_RANK 16

/* From `low` up to, but not including, `high`. A box of rank 0 holds one index. */
typedef struct {
	size_t rank;
	uint64_t low[ZF_MAX_RANK], high[ZF_MAX_RANK];
} ZfBox;

ZfBox zf_box_of_shape(size_t rank, const uint64_t *shape);
uint64_t zf_box_volume(const ZfBox *box);

/* Narrows `box` to what it shares with `other`. False if that is nothing. */
bool zf_box_intersect(ZfBox *box, const ZfBox *other);

/* In a grid of cells of this shape, those that a box of elements touches. */
ZfBox zf_box_cells(const ZfBox *box, const uint64_t *cell);

/* Moves `index` to the next one in the box. After the last it wraps to `low`, and gives false. */
bool zf_box_step(const ZfBox *box, uint64_t *index);

uint64_t zf_ravel(size_t rank, const uint64_t *index, const uint64_t *shape);

/* The first index takes what is left over, so that one past the end has an index too. */
void zf_unravel(size_t rank, uint64_t number, const uint64_t *shape, uint64_t *index);

/* The bytes from one index to the next, in each dimension of a row-major array. */
void zf_strides(size_t rank, const uint64_t *shape, size_t element_size, int64_t *strides);

/* A source stride of 0 repeats an element, and a negative stride goes backward. */
typedef struct {
	size_t rank, element_size;
	uint64_t count[ZF_MAX_RANK];
	int64_t to_strides[ZF_MAX_RANK], from_strides[ZF_MAX_RANK];
} ZfCopy;

void zf_copy(const ZfCopy *copy, void *to, const void *from);

/* Takes the place of memcpy(). */
typedef void ZfCopyRow(const void *context, void *to, const void *from, size_t size);

/* The same, if its rows are long enough to pay for a call each. If not it copies nothing: false. */
bool zf_copy_by_rows(const ZfCopy *copy, void *to, const void *from, ZfCopyRow *copy_row,
                     const void *context);
