#include "zarrfs/select/written.h"

#include <math.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values/sample.h"

#define SAMPLES 16 /* of a run: one chunk may be all land, or a sum that starts from nothing */
#define BATCH 256  /* runs that are asked for together */

typedef struct {
	GPtrArray *variables; /* their uses of the run */
	ZfCoordinate *runs;
	const ZfValues *values;
	size_t best; /* the sample that last had a value */
	GError *error;
} Finder;

/* Those of the highest rank, since valid times and the like are written ahead. */
static GPtrArray *choose_variables(const ZfDataset *subset, const GArray *uses)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	GPtrArray *variables = g_ptr_array_new();
	size_t rank = 0;

	ZF_EACH_USE (use, uses) {
		const ZfArray *stored = use->array->stored;

		if (!zf_type_is_number(stored->type) || stored->rank < rank ||
		    zf_array_size(stored) == 0 || zf_epoch_in(zf_array_text(stored, "units")) ||
		    ((const ZfRole *)g_hash_table_lookup(roles, use->array))->is_coordinate)
			continue;
		if (stored->rank > rank)
			g_ptr_array_set_size(variables, 0);
		rank = stored->rank;
		g_ptr_array_add(variables, (void *)use);
	}
	return variables;
}

/*
 * One run of one chunk, from the whole stored array, so that a selection above changes nothing. The
 * first sample is the first chunk, the second the middle one, and the others are spread evenly.
 */
static ZfArray *sample_of(const Finder *finder, size_t sample, uint64_t rank)
{
	const ZfUse *use = finder->variables->pdata[sample / 2 % finder->variables->len];
	size_t run_axis = use->array->axes[use->d];
	uint64_t run = zf_indices_at(use->array->indices[run_axis],
	                             zf_coordinate_index_of_rank(finder->runs, rank));
	g_autoptr(ZfIndices) one_run = zf_indices_range(run, run + 1);
	double shares[ZF_MAX_RANK];

	for (size_t d = 0; d < use->array->stored->rank; d++)
		shares[d] = sample < 2 ? 0.5 * (double)sample
		                       : fmod((double)sample * sqrt(1.1 + (double)d), 1);

	ZfArray *part = zf_sample_chunk(use->array->stored, shares);

	zf_part_set_indices(part, run_axis, one_run, true);
	return part;
}

static void prefetch(const Finder *finder, size_t sample, uint64_t rank)
{
	g_autoptr(ZfArray) part = sample_of(finder, sample, rank);

	finder->values->prefetch(finder->values->context, part);
}

static bool has_value(Finder *finder, size_t sample, uint64_t rank)
{
	g_autoptr(ZfArray) part = sample_of(finder, sample, rank);
	bool is_found = false;

	if (!finder->error)
		zf_sample_has_value(part, finder->values, &is_found, &finder->error);
	finder->best = is_found ? sample : finder->best;
	return is_found;
}

static bool is_written(Finder *finder, uint64_t rank)
{
	if (has_value(finder, finder->best, rank))
		return true;
	for (size_t sample = 0; sample < SAMPLES && !finder->error; sample++)
		prefetch(finder, sample, rank);
	for (size_t sample = 0; sample < SAMPLES; sample++)
		if (has_value(finder, sample, rank))
			return true;
	return false;
}

/* How many runs there are up to a written one whose successor is not. It downloads few. */
static uint64_t find_an_end(Finder *finder, uint64_t count)
{
	uint64_t written = count, unwritten = count + 1;

	for (uint64_t back = 1; written > 0 && !is_written(finder, written - 1); back *= 2) {
		unwritten = written;
		written = written > 1 ? written - MIN(back, written - 1) : 0;
	}
	while (unwritten - written > 1) {
		uint64_t middle = (written + unwritten) / 2;

		*(is_written(finder, middle - 1) ? &written : &unwritten) = middle;
	}
	return written;
}

/* That end may be only a gap. So all later runs are asked for, which should be absent. */
static uint64_t find_last_end(Finder *finder, uint64_t end, uint64_t count)
{
	for (uint64_t last = count; last > end + 1 && !finder->error; last--) {
		if ((count - last) % BATCH == 0)
			for (uint64_t rank = MAX(last - MIN(last, BATCH), end + 1); rank < last;
			     rank++)
				prefetch(finder, finder->best, rank);
		if (has_value(finder, finder->best, last - 1))
			return last;
	}
	return end;
}

bool zf_find_last_written(const ZfDataset *subset, const GArray *uses, ZfCoordinate *runs,
                          const ZfValues *values, uint64_t *index, GError **error)
{
	g_autoptr(GPtrArray) variables = choose_variables(subset, uses);
	Finder finder = { .variables = variables, .runs = runs, .values = values };
	uint64_t count = variables->len ? zf_coordinate_count_below(runs, NULL, true) : 0;
	uint64_t end = find_last_end(&finder, find_an_end(&finder, count), count);

	if (finder.error) {
		g_propagate_error(error, finder.error);
		return false;
	}
	*index = end > 0 ? zf_coordinate_index_of_rank(runs, end - 1) : 0;
	return end > 0 ||
	       zf_fail(error, USAGE, "no run was found to hold values; name one by its date");
}
