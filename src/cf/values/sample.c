#include "zarrfs/cf/values/sample.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/marks.h"

#define LARGE_CHUNK (16 * ZF_MIB) /* of which one has to do */
#define MOST_READ (4 * ZF_MIB)    /* elements of a chunk */
#define MOST_KEPT 4099            /* of those; a prime, so that they do not fall in one column */

ZfArray *zf_sample_chunk(const ZfArray *stored, const double *shares)
{
	ZfArray *part = zf_part_new(stored);
	uint64_t room = MOST_READ;

	for (size_t d = part->rank; d-- > 0;) {
		uint64_t last = stored->shape[d] - 1;
		ZfCell cell = zf_edges_at(stored->edges[d],
		                          MIN((uint64_t)(shares[d] * (double)last), last));
		uint64_t end = MIN(cell.start + cell.length, stored->shape[d]);
		uint64_t count = MIN(end - cell.start, room);

		zf_part_narrow(part, d, end - count, count);
		room /= count;
	}
	return part;
}

static GPtrArray *choose_chunks(const ZfArray *stored)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	bool takes_one = stored->chunk_bytes > LARGE_CHUNK ||
	                 stored->chunk_bytes / stored->type.size >= zf_array_size(stored);

	for (uint64_t halves = 0; halves <= 2 && zf_array_size(stored) > 0; halves++) {
		double shares[ZF_MAX_RANK];

		for (size_t d = 0; d < stored->rank; d++)
			shares[d] = (double)halves / 2;
		if (halves == 1 || !takes_one)
			g_ptr_array_add(parts, zf_sample_chunk(stored, shares));
	}
	return parts;
}

void zf_sample_prefetch(const ZfArray *stored, const ZfValues *values)
{
	g_autoptr(GPtrArray) parts = choose_chunks(stored);

	ZF_EACH (ZfArray, part, parts)
		values->prefetch(values->context, part);
}

static ZfMarks marks_of(const ZfArray *part, bool is_coordinate)
{
	ZfMarks marks;

	zf_find_marks(part, &(ZfRole){ .is_coordinate = is_coordinate }, ZF_FILL_BY_EVIDENCE,
	              &marks);
	return marks;
}

static void keep_some(GArray *sample, const ZfArray *part, const char *elements)
{
	ZfType type = zf_value_type(part);
	uint64_t count = zf_array_size(part), kept = MIN(count, MOST_KEPT);
	ZfMarks marks = marks_of(part, true);

	for (uint64_t i = 0; i < kept; i++) {
		uint64_t at = i * (count - 1) / MAX(kept - 1, 1);
		ZfNumber number = zf_number_load(type, elements + at * type.size);

		if (!zf_is_gap(&marks, NULL, number))
			g_array_append_vals(sample, &(double){ (double)number }, 1);
	}
}

GArray *zf_sample_read(const ZfArray *stored, const ZfValues *values, GError **error)
{
	g_autoptr(GPtrArray) parts = choose_chunks(stored);
	g_autoptr(GArray) sample = g_array_new(false, false, sizeof(double));

	ZF_EACH (ZfArray, part, parts) {
		g_autofree char *elements = zf_load_unchanged(values, part, error);

		if (!elements)
			return NULL;
		keep_some(sample, part, elements);
	}
	return zf_sort_distinct(g_steal_pointer(&sample), zf_compare_doubles);
}

bool zf_sample_has_value(const ZfArray *part, const ZfValues *values, bool *has_value,
                         GError **error)
{
	g_autofree char *elements = zf_load_unchanged(values, part, error);
	ZfType type = zf_value_type(part);
	ZfMarks marks = marks_of(part, false);

	*has_value = false;
	for (uint64_t i = 0, count = elements ? zf_array_size(part) : 0; i < count && !*has_value;
	     i++) {
		const char *element = elements + i * type.size;

		*has_value = memcmp(element, part->fill, type.size) != 0 &&
		             !zf_is_gap(&marks, NULL, zf_number_load(type, element));
	}
	return elements != NULL;
}
