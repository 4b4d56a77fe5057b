#include "zarrfs/dataset/generation.h"

#include "zarrfs/base/util.h"
#include "zarrfs/dataset/notes.h"

bool zf_generation_read(ZfGeneration *generation, GPtrArray *stores, const ZfGeneration *before,
                        const ZfStoreSetup *setup, GError **error)
{
	generation->coordinates = setup->coordinates;
	generation->charge = zf_charge_begin(setup->account);
	generation->stored =
	        zf_sources_read(&generation->sources, stores, before ? &before->sources : NULL,
	                        setup, &generation->charge, error);
	generation->is_joined = generation->sources.joins->len > 0;
	if (generation->stored)
		generation->whole =
		        (ZfWholeDataset){ .rasters = zf_rasters_find(generation->stored),
			                  .survey = zf_survey_new() };
	zf_charge_end(&generation->charge);
	return generation->stored &&
	       (!generation->is_joined || zf_dataset_check(generation->stored, error));
}

static bool check_named(const ZfGeneration *generation, const ZfSubset *subset, const char *option,
                        const char *name, GError **error)
{
	if (!name || zf_check_dimension(subset->dataset, name, NULL) ||
	    zf_check_dimension(generation->stored, name, error))
		return true;
	g_prefix_error(error, "%s: ", option);
	return false;
}

bool zf_generation_check_options(const ZfGeneration *generation, const ZfSubset *subset,
                                 GError **error)
{
	const ZfViewOptions *options = &subset->options;

	if (options->shapes.chunks)
		ZF_EACH_KEY (char, name, options->shapes.chunks)
			if (!check_named(generation, subset, "--chunks", name, error))
				return false;
	return check_named(generation, subset, "--time-dim", options->time_dimension, error) &&
	       (zf_is(options->unlimited, "none") ||
	        check_named(generation, subset, "--unlimited", options->unlimited, error));
}

void zf_generation_describe(ZfGeneration *generation, const ZfSubset *subset, ZfLog *log,
                            const char *prefix)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	size_t warning_count;
	g_autoptr(GPtrArray) notes = zf_list_notes(generation, subset, &warning_count);
	GString *text = g_string_new(NULL);

	ZF_EACH (ZfStoreState, state, generation->sources.states)
		zf_store_log_remark(state->origin->store);
	zf_log_warnings(notes, warning_count, log, prefix);
	ZF_EACH (char, line, notes)
		g_string_append_printf(text, "%s\n", line);
	generation->notes = g_string_free(text, false);
	ZF_EACH (ZfArray, array, arrays)
		generation->size +=
		        MIN(zf_array_size(array) * array->type.size, INT64_MAX - generation->size);
}

bool zf_generation_withdraw(ZfGeneration *generation, ZfEngine *engine)
{
	return zf_sources_withdraw(&generation->sources, engine);
}

void zf_generation_free(ZfGeneration *generation)
{
	if (generation->stored)
		zf_coordinate_cache_forget(generation->coordinates, generation->stored);
	g_clear_pointer(&generation->whole.rasters, zf_rasters_free);
	g_clear_pointer(&generation->whole.survey, zf_survey_free);
	zf_sources_clear(&generation->sources);
	zf_charge_clear(&generation->charge);
	g_free(generation->notes);
	g_free(generation);
}
