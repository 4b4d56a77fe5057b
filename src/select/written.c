#include "zarrfs/select/written.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/probe.h"

#define BATCH 256 /* steps that are asked for together */
#define MEMBERS "member|^number$|^ens|^reali[sz]|^perturb"
#define MOST_RUNS_BACK 100
#define RUNS_COMPARED 8 /* to tell a variable that is yet to come from one that never does */

typedef struct {
	const ZfWrittenAxis *axis;
	ZfProbe probe;
	uint64_t count;
	bool is_backward; /* so that steps count from the last */
} Finder;

static ZfPins pins_at(const Finder *finder, uint64_t step)
{
	uint64_t rank = finder->is_backward ? finder->count - 1 - step : step;

	return (ZfPins){ { zf_pin_at(
		finder->axis->array,
		zf_coordinate_index_of_rank(finder->axis->coordinate, rank)) } };
}

static bool is_written(Finder *finder, uint64_t step)
{
	ZfPins pins = pins_at(finder, step);

	return zf_probe_is_written(&finder->probe, &pins);
}

/* How many steps there are up to a written one whose successor is not. It downloads few. */
static uint64_t find_an_end(Finder *finder)
{
	uint64_t written = finder->count, unwritten = written + 1;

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

/* That end may be only a gap. So all later steps are asked for, which should be absent. */
static uint64_t find_last_end(Finder *finder, uint64_t end)
{
	for (uint64_t last = finder->count; last > end + 1 && !finder->probe.error; last--) {
		ZfPins pins;

		for (uint64_t step = MAX(last - MIN(last, BATCH), end + 1);
		     (finder->count - last) % BATCH == 0 && step < last; step++) {
			pins = pins_at(finder, step);
			zf_probe_prefetch(&finder->probe, &pins);
		}
		pins = pins_at(finder, last - 1);
		if (zf_probe_glance(&finder->probe, &pins))
			return last;
	}
	return end;
}

bool zf_find_written_end(const ZfWrittenAxis *axis, bool is_last, uint64_t *rank, GError **error)
{
	g_autoptr(GPtrArray) variables = zf_probed_variables(axis->subset, axis->uses, false);
	Finder finder = { axis,
		          { variables, axis->values },
		          .is_backward = !is_last,
		          .count = variables->len
		                           ? zf_coordinate_count_below(axis->coordinate, NULL, true)
		                           : 0 };
	uint64_t end = find_last_end(&finder, find_an_end(&finder));

	*rank = is_last ? end - 1 : finder.count - end;
	return zf_probe_finish(&finder.probe, error) &&
	       (end > 0 ||
	        zf_fail(error, USAGE, "no %s was found to hold values; name one by its date",
	                axis->step));
}

/* A part of the axis of an ensemble's members that the variable has, or NULL. */
static const ZfArray *find_members(const ZfDataset *subset, const ZfArray *variable)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);

	ZF_EACH (ZfArray, array, arrays) {
		const ZfArray *stored = array->stored;
		bool is_of_members = zf_type_is_text(stored->type) ||
		                     zf_is(zf_array_text(stored, "standard_name"), "realization") ||
		                     zf_matches(MEMBERS, stored->name);

		for (size_t d = 0; d < variable->rank && is_of_members && zf_array_is_axis(stored);
		     d++)
			if (zf_is(variable->dimensions[d], stored->name))
				return array;
	}
	return NULL;
}

/* Without a coordinate, only its name tells. */
static uint64_t pin_member(const ZfArray *variable, const ZfArray *members, uint64_t n,
                           ZfPins *pins)
{
	if (members && n < members->indices[0]->length)
		pins->pins[2] = zf_pin_at(members, n);
	if (members)
		return members->indices[0]->length;
	for (size_t d = 0; d < variable->rank; d++) {
		if (zf_matches(MEMBERS, variable->dimensions[d])) {
			pins->pins[2] = (ZfPin){ variable->dimensions[d], n };
			return variable->shape[d];
		}
	}
	return 1;
}

static bool was_written_before(Finder *finder, uint64_t rank, ZfPin lead)
{
	for (uint64_t back = 0; back <= MIN(rank, RUNS_COMPARED); back++) {
		ZfPins pins = pins_at(finder, rank - back);

		pins.pins[1] = lead;
		if (zf_probe_is_written(&finder->probe, &pins))
			return true;
	}
	return false;
}

/* The probe has one variable. Sets `reaches` if any member has the lead. */
static bool lacks_nothing(Finder *finder, uint64_t rank, ZfPin lead, bool *reaches)
{
	const ZfArray *variable = finder->probe.variables->pdata[0];
	const ZfArray *members = find_members(finder->axis->subset, variable);
	ZfPins pins = pins_at(finder, rank);

	pins.pins[1] = lead;
	for (uint64_t n = 0; n < pin_member(variable, members, n, &pins); n++)
		zf_probe_prefetch(&finder->probe, &pins);
	for (uint64_t n = 0; n < pin_member(variable, members, n, &pins); n++) {
		if (!zf_probe_is_written(&finder->probe, &pins))
			return n == 0 && !was_written_before(finder, rank, lead);
		*reaches = true;
	}
	return true;
}

static bool is_complete(Finder *finder, const GPtrArray *variables, uint64_t rank, ZfPin lead)
{
	bool reaches = false;

	ZF_EACH (ZfArray, variable, variables) {
		finder->probe.variables->pdata[0] = variable;
		if (!lacks_nothing(finder, rank, lead, &reaches))
			return false;
	}
	return reaches;
}

bool zf_find_complete_run(const ZfWrittenAxis *runs, const ZfArray *leads, uint64_t last_lead,
                          uint64_t *rank, GError **error)
{
	g_autoptr(GPtrArray) variables = zf_probed_variables(runs->subset, runs->uses, true),
	                     one = g_ptr_array_new();
	Finder finder = { runs, { one, runs->values } };
	uint64_t last;

	if (!zf_find_written_end(runs, true, &last, error))
		return false;
	g_ptr_array_set_size(one, 1);
	for (uint64_t back = 0; back <= MIN(last, MOST_RUNS_BACK - 1) && !finder.probe.error;
	     back++) {
		*rank = last - back;
		if (is_complete(&finder, variables, *rank, zf_pin_at(leads, last_lead)))
			return zf_probe_finish(&finder.probe, error);
	}
	return zf_probe_finish(&finder.probe, error) &&
	       zf_fail(error, USAGE,
	               "none of the last %d runs is written to the last lead time; select fewer of those first",
	               MOST_RUNS_BACK);
}
