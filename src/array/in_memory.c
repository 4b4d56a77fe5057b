#include "zarrfs/array/in_memory.h"

#include "zarrfs/array/kind.h"

typedef struct {
	ZfArray array;
	char *elements;
} InMemory;

static void write_elements(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to)
{
	const char *from = ((const InMemory *)array)->elements;

	zf_strides(array->rank, array->shape, array->type.size, copy->from_strides);
	for (size_t d = 0; d < array->rank; d++) {
		from += indices[d].start * copy->from_strides[d];
		copy->from_strides[d] *= indices[d].count > 1 ? (int64_t)indices[d].step : 1;
	}
	zf_copy(copy, to, from);
}

static void clear(ZfArray *array)
{
	g_free(((InMemory *)array)->elements);
}

static const ZfArrayKind kind = { .size = sizeof(InMemory),
	                          .write = write_elements,
	                          .clear = clear };

ZfArray *zf_in_memory_new(const ZfArray *like, void *elements)
{
	ZfArray whole = *like;

	whole.node.format = 3;
	memcpy(whole.chunk, like->shape, sizeof whole.chunk);
	if (like->type.kind == ZF_STRING)
		whole.strings = g_memdup2(elements, zf_array_size(like) * sizeof(ZfText));

	ZfArray *array = zf_array_new(&kind, &whole, NULL);

	((InMemory *)array)->elements = elements;
	return array;
}

ZfArray *zf_derived_new(const ZfArray *source, const char *name, const char *const *dimensions,
                        ZfType type, void *elements)
{
	ZfArray like = { .name = (char *)name,
		         .path = source->path,
		         .type = type,
		         .rank = source->rank,
		         .states_fill = true,
		         .is_derived = true,
		         .geographic_axis = source->geographic_axis };

	memcpy(like.shape, source->shape, sizeof like.shape);
	memcpy(like.dimensions, dimensions, source->rank * sizeof *dimensions);
	return zf_in_memory_new(&like, elements);
}
