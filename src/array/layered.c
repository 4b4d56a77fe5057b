#include "zarrfs/array/layered.h"

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/kind.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_STRINGS 20000000

typedef struct {
	const ZfArray *array; /* or NULL */
	const struct ZfEncoding *encoding;
	const ZfText *strings;
	GHashTable *members; /* its array's, to those of the stack; under the stack's lock */
} Layer;

typedef struct {
	ZfArray array;
	Layer *layers;
	GMutex lock;
} Layered;

static ZfMember compose(const ZfArray *array, const Layer *layer, const ZfMember *inner)
{
	ZfMember member = *inner;

	if (!layer->array || layer->array->member_axis + 1 != array->member_axis) {
		member.start = member.offset = 0;
		member.count = array->shape[array->member_axis];
	}
	member.further[array->layer_rank - 1] = layer->encoding;
	for (size_t axis = 0; axis < array->rank; axis++) {
		member.orientation.axes[axis] =
		        axis ? inner->orientation.axes[axis - 1] : ZF_LACKED;
		member.orientation.is_reversed[axis] =
		        axis && inner->orientation.is_reversed[axis - 1];
	}
	return member;
}

/* They are made as they are asked for, since those of a layer may change when they are opened. */
static const ZfMember *member_at(const ZfArray *array, uint64_t n, uint64_t index)
{
	static const ZfMember none = { .orientation.axes = { [0 ... ZF_MAX_RANK - 1] =
		                                                     ZF_LACKED } };
	Layered *layered = (Layered *)array;
	uint64_t each = array->layer_rank > 1 ? array->shape[1] : 1;
	const Layer *layer = &layered->layers[n / each];
	bool is_along = layer->array && layer->array->member_axis + 1 == array->member_axis;
	const ZfMember *inner =
	        layer->array ? zf_array_member_at(layer->array, n % each, is_along ? index : 0)
	                     : &none;
	ZF_LOCK_SCOPE(&layered->lock);
	ZfMember *member = g_hash_table_lookup(layer->members, inner);

	if (!member) {
		member = g_new(ZfMember, 1);
		*member = compose(array, layer, inner);
		g_hash_table_insert(layer->members, (void *)inner, member);
	}
	return member;
}

/* A layer that is not converted marks its gaps as the stack does. */
static void write_gap(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to)
{
	const Layer *layer = &((const Layered *)array)->layers[indices[0].start];

	if (layer->array && !layer->encoding)
		zf_array_write(layer->array, indices + 1, copy->to_strides + 1, to);
	else
		zf_copy(copy, to, array->fill);
}

static void clear(ZfArray *array)
{
	Layered *layered = (Layered *)array;

	for (uint64_t n = 0; layered->layers && n < array->shape[0]; n++)
		g_hash_table_destroy(layered->layers[n].members);
	g_free(layered->layers);
	g_mutex_clear(&layered->lock);
}

static const ZfArrayKind kind = {
	.size = sizeof(Layered),
	.member_at = member_at,
	.write = write_gap,
	.clear = clear,
};

static Layer *list_layers(const ZfJoin *join, uint64_t count)
{
	Layer *layers = g_new0(Layer, count);

	for (guint i = 0; i < join->members->len; i++) {
		const ZfMember *member = &g_array_index(join->members, ZfMember, i);

		for (uint64_t n = member->start; n < member->start + member->count; n++)
			layers[n] = (Layer){ member->array, member->encoding, member->strings };
	}
	return layers;
}

static bool is_one_member(const ZfArray *array)
{
	const ZfMember *first = zf_array_member_at(array, 0, 0);

	return first->array && !array->opens_late && array->layer_rank == 0 &&
	       first->count == array->shape[array->member_axis] && !first->is_repeated &&
	       first->offset == 0;
}

/* The axis along which the layers have their members, which must be the same for all. */
static bool find_member_axis(ZfArray *array, const Layer *layers, GError **error)
{
	size_t found = 0;

	for (const Layer *layer = layers; layer < layers + array->shape[0]; layer++) {
		if (!layer->array)
			continue;
		array->layer_rank = array->layer_rank ?: layer->array->layer_rank + 1;
		if (array->layer_rank == 1 && is_one_member(layer->array))
			continue;
		if (!zf_array_reads_chunks(layer->array) ||
		    array->layer_rank != layer->array->layer_rank + 1 ||
		    (found && found != layer->array->member_axis + 1))
			return zf_fail(
			        error, UNSUPPORTED,
			        "the stores that are stacked differ in how they are joined, or in its dates");
		found = layer->array->member_axis + 1;
		array->opens_late |= layer->array->opens_late;
	}
	array->member_axis = MAX(found, 1);
	array->layer_rank = MAX(array->layer_rank, 1);
	return true;
}

static ZfArray *stack_strings(const ZfArray *like, const Layer *layers, GError **error)
{
	uint64_t size = zf_array_size(like), each = size / like->shape[0];

	if (size > MOST_STRINGS) {
		g_free(like->fill);
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more strings than the limit of %d",
		                    MOST_STRINGS);
	}

	ZfText *strings = g_new(ZfText, MAX(size, 1));

	for (uint64_t n = 0; n < size; n++)
		strings[n] =
		        layers[n / each].array ? layers[n / each].strings[n % each] : "\0\0\0\0";
	return zf_in_memory_new(like, strings);
}

ZfArray *zf_layered_new(const ZfArray *like, const ZfJoin *join, GError **error)
{
	const ZfMember *last = &g_array_index(join->members, ZfMember, join->members->len - 1);
	ZfArray whole = { 0 };

	if (join->rank > ZF_MAX_RANK)
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more dimensions than the limit of %d",
		                    ZF_MAX_RANK);
	zf_array_describe(&whole, like);
	whole.rank = join->rank;
	whole.shape[0] = last->start + last->count;
	whole.dimensions[0] = join->dimension;
	whole.chunk[0] = 1;
	whole.fill = g_memdup2(like->fill, like->type.size);
	whole.strings = NULL;
	for (size_t d = 0; d < like->rank; d++) {
		whole.shape[d + 1] = like->shape[d];
		whole.dimensions[d + 1] = like->dimensions[d];
		whole.edges[d + 1] = like->edges[d];
	}

	g_autofree Layer *layers = list_layers(join, whole.shape[0]);

	if (whole.type.kind == ZF_STRING)
		return stack_strings(&whole, layers, error);

	g_autoptr(ZfArray) array = zf_array_new(&kind, &whole, error);

	if (!array || !find_member_axis(array, layers, error))
		return NULL;
	for (uint64_t n = 0; n < array->shape[0]; n++)
		layers[n].members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	((Layered *)array)->layers = g_steal_pointer(&layers);
	return g_steal_pointer(&array);
}
