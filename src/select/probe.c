#include "zarrfs/select/probe.h"

#include <math.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values/sample.h"

#define SAMPLES 16 /* one chunk may be all land, or a sum that starts from nothing */

ZfPin zf_pin_at(const ZfArray *axis, uint64_t position)
{
	return (ZfPin){ axis->stored->dimensions[0], zf_indices_at(axis->indices[0], position) };
}

/* Valid times and the like are written ahead. */
GPtrArray *zf_probed_variables(const ZfDataset *subset, const GArray *uses, bool takes_all)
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
		if (stored->rank > rank && !takes_all) {
			g_ptr_array_set_size(variables, 0);
			rank = stored->rank;
		}
		g_ptr_array_add(variables, (void *)stored);
	}
	return variables;
}

/*
 * Of one chunk, from the whole stored array, so that a selection above changes nothing. The first
 * sample is the first chunk, the second the middle one, and the others are spread evenly.
 */
static ZfArray *sample_of(const ZfProbe *probe, size_t sample, const ZfPins *pins)
{
	const ZfArray *variable = probe->variables->pdata[sample / 2 % probe->variables->len];
	const ZfArray *stored = variable->inventory ?: variable;
	double shares[ZF_MAX_RANK];

	for (size_t d = 0; d < stored->rank; d++)
		shares[d] = sample < 2 ? 0.5 * (double)sample
		                       : fmod((double)sample * sqrt(1.1 + (double)d), 1);

	ZfArray *part = zf_sample_chunk(stored, shares);

	for (const ZfPin *pin = pins->pins; pin < pins->pins + ZF_MOST_PINS; pin++) {
		g_autoptr(ZfIndices) one = zf_indices_range(pin->index, pin->index + 1);

		for (size_t d = 0; d < stored->rank && pin->dimension; d++)
			if (zf_is(stored->dimensions[d], pin->dimension) &&
			    pin->index < stored->shape[d])
				zf_part_set_indices(part, d, one, true);
	}
	return part;
}

static void prefetch(const ZfProbe *probe, size_t sample, const ZfPins *pins)
{
	g_autoptr(ZfArray) part = sample_of(probe, sample, pins);

	probe->values->prefetch(probe->values->context, part);
}

static bool has_value(ZfProbe *probe, size_t sample, const ZfPins *pins)
{
	g_autoptr(ZfArray) part = sample_of(probe, sample, pins);
	bool is_found = false;

	if (!probe->error)
		zf_sample_has_value(part, probe->values, &is_found, &probe->error);
	probe->best = is_found ? sample : probe->best;
	return is_found;
}

void zf_probe_prefetch(const ZfProbe *probe, const ZfPins *pins)
{
	prefetch(probe, probe->best, pins);
}

bool zf_probe_glance(ZfProbe *probe, const ZfPins *pins)
{
	return has_value(probe, probe->best, pins);
}

bool zf_probe_is_written(ZfProbe *probe, const ZfPins *pins)
{
	if (zf_probe_glance(probe, pins))
		return true;
	for (size_t sample = 0; sample < SAMPLES && !probe->error; sample++)
		prefetch(probe, sample, pins);
	for (size_t sample = 0; sample < SAMPLES; sample++)
		if (has_value(probe, sample, pins))
			return true;
	return false;
}

bool zf_probe_finish(ZfProbe *probe, GError **error)
{
	if (!probe->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&probe->error));
	return false;
}
