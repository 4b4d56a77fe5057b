#include "zarrfs/base/box.h"

#include "zarrfs/base/util.h"

#define SHORTEST_ROW 128 /* in bytes: several turns of a vectorised loop */

ZfBox zf_box_of_shape(size_t rank, const uint64_t *shape)
{
	ZfBox box = { .rank = rank };

	memcpy(box.high, shape, rank * sizeof *shape);
	return box;
}

uint64_t zf_box_volume(const ZfBox *box)
{
	uint64_t volume = 1;

	for (size_t d = 0; d < box->rank; d++)
		volume *= box->high[d] - box->low[d];
	return volume;
}

bool zf_box_intersect(ZfBox *box, const ZfBox *other)
{
	for (size_t d = 0; d < box->rank; d++) {
		box->low[d] = MAX(box->low[d], other->low[d]);
		box->high[d] = MIN(box->high[d], other->high[d]);
		if (box->low[d] >= box->high[d])
			return false;
	}
	return true;
}

ZfBox zf_box_cells(const ZfBox *box, const uint64_t *cell)
{
	ZfBox cells = { .rank = box->rank };

	for (size_t d = 0; d < box->rank; d++) {
		cells.low[d] = box->low[d] / cell[d];
		cells.high[d] = zf_div_up(box->high[d], cell[d]);
	}
	return cells;
}

bool zf_box_step(const ZfBox *box, uint64_t *index)
{
	for (size_t d = box->rank; d-- > 0;) {
		if (++index[d] < box->high[d])
			return true;
		index[d] = box->low[d];
	}
	return false;
}

uint64_t zf_ravel(size_t rank, const uint64_t *index, const uint64_t *shape)
{
	uint64_t number = 0;

	for (size_t d = 0; d < rank; d++)
		number = number * shape[d] + index[d];
	return number;
}

void zf_unravel(size_t rank, uint64_t number, const uint64_t *shape, uint64_t *index)
{
	for (size_t d = rank; d-- > 1; number /= shape[d])
		index[d] = number % shape[d];
	if (rank > 0)
		index[0] = number;
}

void zf_strides(size_t rank, const uint64_t *shape, size_t element_size, int64_t *strides)
{
	uint64_t stride = element_size;

	for (size_t d = rank; d-- > 0; stride *= shape[d])
		strides[d] = (int64_t)stride;
}

/* Inlined where `size` is a constant, the memcpy is one move. */
static inline __attribute__((always_inline)) void copy_pieces(char *to, int64_t to_stride,
                                                              const char *from, int64_t from_stride,
                                                              size_t count, size_t size)
{
	for (int64_t i = 0; i < (int64_t)count; i++)
		memcpy(to + i * to_stride, from + i * from_stride, size);
}

static void copy_line(const ZfCopy *copy, size_t d, char *to, const char *from)
{
	int64_t to_stride = copy->to_strides[d], from_stride = copy->from_strides[d];

	if (copy->element_size == 1)
		copy_pieces(to, to_stride, from, from_stride, copy->count[d], 1);
	else if (copy->element_size == 2)
		copy_pieces(to, to_stride, from, from_stride, copy->count[d], 2);
	else if (copy->element_size == 4)
		copy_pieces(to, to_stride, from, from_stride, copy->count[d], 4);
	else if (copy->element_size == 8)
		copy_pieces(to, to_stride, from, from_stride, copy->count[d], 8);
	else
		copy_pieces(to, to_stride, from, from_stride, copy->count[d], copy->element_size);
}

/* `copy_row` may be NULL. */
static void copy_from_dimension(const ZfCopy *copy, size_t d, char *to, const char *from,
                                ZfCopyRow *copy_row, const void *context)
{
	if (d == copy->rank && copy_row)
		copy_row(context, to, from, copy->element_size);
	else if (d == copy->rank)
		memcpy(to, from, copy->element_size);
	else if (d + 1 == copy->rank && !copy_row)
		copy_line(copy, d, to, from);
	else
		for (int64_t i = 0; i < (int64_t)copy->count[d]; i++)
			copy_from_dimension(copy, d + 1, to + i * copy->to_strides[d],
			                    from + i * copy->from_strides[d], copy_row, context);
}

static ZfCopy simplify(const ZfCopy *copy)
{
	ZfCopy simple = { .element_size = copy->element_size };

	for (size_t d = 0; d < copy->rank; d++) {
		if (copy->count[d] == 1)
			continue;
		simple.count[simple.rank] = copy->count[d];
		simple.to_strides[simple.rank] = copy->to_strides[d];
		simple.from_strides[simple.rank++] = copy->from_strides[d];
	}
	/* What is contiguous on both sides moves as one large element. */
	while (simple.rank > 0 &&
	       simple.to_strides[simple.rank - 1] == (int64_t)simple.element_size &&
	       simple.from_strides[simple.rank - 1] == (int64_t)simple.element_size)
		simple.element_size *= simple.count[--simple.rank];
	return simple;
}

void zf_copy(const ZfCopy *copy, void *to, const void *from)
{
	ZfCopy simple = simplify(copy);

	copy_from_dimension(&simple, 0, to, from, NULL, NULL);
}

bool zf_copy_by_rows(const ZfCopy *copy, void *to, const void *from, ZfCopyRow *copy_row,
                     const void *context)
{
	ZfCopy rows = simplify(copy);

	if (rows.element_size < SHORTEST_ROW)
		return false;
	copy_from_dimension(&rows, 0, to, from, copy_row, context);
	return true;
}
