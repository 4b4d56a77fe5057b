#include "zarrfs/array/evenly_spaced.h"

#include "zarrfs/array/kind.h"
#include "zarrfs/base/util.h"

#define LONGEST_CHUNK ZF_MIB

typedef struct {
	ZfArray array;
	double start, step;
} EvenlySpaced;

static void write_steps(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to)
{
	const EvenlySpaced *axis = (const EvenlySpaced *)array;
	ZfSegment along = array->rank ? indices[0] : (ZfSegment){ .count = 1 };

	for (uint64_t i = 0; i < along.count; i++)
		zf_number_store(array->type,
		                axis->start + (double)(along.start + i * along.step) * axis->step,
		                to + i * copy->to_strides[0]);
}

static const ZfArrayKind kind = { .size = sizeof(EvenlySpaced),
	                          .write = write_steps,
	                          .is_implied = true };

ZfArray *zf_evenly_spaced_new(const ZfGroup *group, const char *name, uint64_t length, double start,
                              double step)
{
	g_autofree char *path = g_strconcat(group->path, name, "/", NULL);
	ZfArray like = { .name = (char *)name,
		         .path = path,
		         .node.format = 3,
		         .type = length > 0 ? ZF_TYPE(FLOAT, 8) : ZF_TYPE(INT, 4),
		         .rank = length > 0,
		         .shape = { length },
		         .chunk = { MIN(length, LONGEST_CHUNK) },
		         .states_fill = true };
	EvenlySpaced *axis = (EvenlySpaced *)zf_array_new(&kind, &like, NULL);

	if (!axis)
		return NULL;
	axis->array.dimensions[0] = length > 0 ? axis->array.name : NULL;
	axis->start = start;
	axis->step = step;
	return &axis->array;
}
