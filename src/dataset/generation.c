#include "zarrfs/dataset/generation.h"

#include "zarrfs/base/util.h"
#include "zarrfs/dataset/notes.h"
#include "zarrfs/join/join.h"

static GPtrArray *new_states(GPtrArray *stores, const ZfGeneration *before, ZfCharge *charge)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *states = g_ptr_array_new_with_free_func(zf_store_state_free);

	if (before)
		ZF_EACH (ZfStoreState, state, before->states)
			g_hash_table_insert(earlier, state->address, state);
	ZF_EACH (ZfMatchedAddress, store, stores) {
		g_ptr_array_add(states, zf_store_state_new(
		                                store, g_hash_table_lookup(earlier, store->address),
		                                charge));
		g_hash_table_remove(earlier, store->address);
	}
	return states;
}

static bool join_states(ZfDataset *joined, GPtrArray *states, const ZfStoreSetup *setup,
                        GError **error)
{
	const ZfDatasetOptions *options = setup->spec->options;
	ZfJoinOptions chosen = { .stack = options->stack,
		                 .time_dimension = options->view.time_dimension,
		                 .overlap = options->overlap,
		                 .as_stored = options->view.cf.as_stored,
		                 .fill = options->view.cf.fill };
	g_autoptr(GPtrArray) stores = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfStoreState, state, states) {
		ZfJoinedStore store = { .name = zf_store_name(state->origin->store),
			                .label = state->label,
			                .dataset = state->dataset };

		g_ptr_array_add(stores, g_memdup2(&store, sizeof store));
	}
	return zf_join(joined, stores, &chosen, setup->values, error);
}

/* The stores outlast the generation, so all are opened first, and do not lie scattered in it. */
static bool read_stores(ZfGeneration *generation, const ZfStoreSetup *setup, GError **error)
{
	ZfThreadPool *pool = setup->spec->roots->io->context.threads;

	generation->is_joined = generation->states->len > 1 || setup->spec->options->stack;
	if (!zf_call_for_each(pool, generation->states, zf_store_state_open, (void *)setup,
	                      error) ||
	    !zf_call_for_each(pool, generation->states, zf_store_state_read, (void *)setup, error))
		return false;

	const ZfStoreState *first = generation->states->pdata[0];

	generation->stored = generation->is_joined ? zf_dataset_new(0, 0) : first->dataset;
	if (generation->is_joined &&
	    !join_states(generation->stored, generation->states, setup, error))
		return false;
	generation->whole = (ZfWholeDataset){ .rasters = zf_rasters_find(generation->stored),
		                              .survey = zf_survey_new() };
	return zf_dataset_check(generation->stored, error);
}

bool zf_generation_read(ZfGeneration *generation, GPtrArray *stores, const ZfGeneration *before,
                        const ZfStoreSetup *setup, GError **error)
{
	generation->coordinates = setup->coordinates;
	generation->charge = zf_charge_begin(setup->account);
	generation->states = new_states(stores, before, &generation->charge);

	bool ok = read_stores(generation, setup, error);

	zf_charge_end(&generation->charge);
	return ok;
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

	ZF_EACH (ZfStoreState, state, generation->states)
		zf_store_log_remark(state->origin->store);
	zf_log_warnings(notes, warning_count, log, prefix);
	ZF_EACH (char, line, notes)
		g_string_append_printf(text, "%s\n", line);
	generation->notes = g_string_free(text, false);
	ZF_EACH (ZfArray, array, arrays)
		generation->size +=
		        MIN(zf_array_size(array) * array->type.size, INT64_MAX - generation->size);
}

static void add_arrays(GPtrArray *arrays, const ZfDataset *dataset)
{
	if (!dataset)
		return;
	g_ptr_array_extend_and_steal(arrays, zf_dataset_arrays(dataset));
	g_ptr_array_extend(arrays, dataset->retired, NULL, NULL);
}

bool zf_generation_withdraw(ZfGeneration *generation, ZfEngine *engine)
{
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();

	add_arrays(arrays, generation->is_joined ? generation->stored : NULL);
	if (generation->states)
		ZF_EACH (ZfStoreState, state, generation->states)
			add_arrays(arrays, state->dataset);
	return zf_engine_forget(engine, arrays);
}

void zf_generation_free(ZfGeneration *generation)
{
	if (generation->stored)
		zf_coordinate_cache_forget(generation->coordinates, generation->stored);
	g_clear_pointer(&generation->whole.rasters, zf_rasters_free);
	g_clear_pointer(&generation->whole.survey, zf_survey_free);
	if (generation->is_joined)
		g_clear_pointer(&generation->stored, zf_dataset_free);
	g_clear_pointer(&generation->states, g_ptr_array_unref);
	zf_charge_clear(&generation->charge);
	g_free(generation->notes);
	g_free(generation);
}
