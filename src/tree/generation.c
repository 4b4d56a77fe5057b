#include "zarrfs/tree/generation.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

/* A file's size depends on its strings, so they are all loaded at mount. */
#define MAX_STRINGS 1000000
#define MAX_STRING_CHUNKS 20000
#define WARNINGS_SHOWN 10

static bool check_string_limits(const ZfArray *array, GError **error)
{
	uint64_t chunks;

	zf_product(array->grid, array->rank, 1, &chunks);
	return (zf_array_size(array) <= MAX_STRINGS && chunks <= MAX_STRING_CHUNKS) ||
	       zf_fail(error, UNSUPPORTED,
	               "strings of variable length are limited to %d in %d chunks for each array",
	               MAX_STRINGS, MAX_STRING_CHUNKS);
}

/* Only a fault in the store's contents leaves an array out. One that may pass fails the mount. */
static bool load_strings(ZfDataset *dataset, ZfGroup *group, ZfEngine *engine, GError **error)
{
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();

	ZF_EACH (ZfArray, array, group->arrays) {
		if (array->type.kind == ZF_STRING)
			g_ptr_array_add(arrays, array);
		if (array->type.kind == ZF_STRING && check_string_limits(array, NULL))
			zf_engine_prefetch_array(engine, array);
	}
	ZF_EACH (ZfArray, array, arrays) {
		g_autoptr(GError) cause = NULL;

		if (check_string_limits(array, &cause))
			array->strings = zf_engine_read_now(
			        engine, array, &(ZfEncoding){ array->type, array->type }, &cause);
		if (zf_error_is(cause, UNSUPPORTED) || zf_error_is(cause, INVALID)) {
			zf_dataset_omit(dataset, group, array, cause);
		} else if (cause) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
	}
	return true;
}

static bool read_dataset(ZfGeneration *generation, ZfOrigin *origin, ZfEngine *engine,
                         GError **error)
{
	ZfContainer *container = &generation->container;

	if (!zf_container_open(container, origin, error))
		return false;
	generation->stored = zf_dataset_new(g_steal_pointer(&container->hierarchy));

	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(generation->stored);

	zf_engine_attach(engine, container->zip ? container->zip : origin->store,
	                 container->references, arrays);
	ZF_EACH (ZfGroup, group, generation->stored->groups)
		if (!load_strings(generation->stored, group, engine, error))
			return false;
	generation->findings = (ZfFindings){ .rasters = zf_rasters_find(generation->stored),
		                             .survey = zf_survey_new() };
	return zf_dataset_check(generation->stored, error);
}

static bool check_named(const ZfGeneration *generation, const ZfSource *source, const char *option,
                        const char *name, GError **error)
{
	if (!name || zf_check_dimension(source->dataset, name, NULL) ||
	    zf_check_dimension(generation->stored, name, error))
		return true;
	g_prefix_error(error, "%s: ", option);
	return false;
}

bool zf_generation_check_options(const ZfGeneration *generation, const ZfSource *source,
                                 GError **error)
{
	const ZfViewOptions *options = &source->options;
	g_autoptr(GList) chunked =
	        options->shapes.chunks ? g_hash_table_get_keys(options->shapes.chunks) : NULL;

	for (const GList *name = chunked; name; name = name->next)
		if (!check_named(generation, source, "--chunks", name->data, error))
			return false;
	return check_named(generation, source, "--time-dim", options->time_dimension, error) &&
	       (zf_is(options->unlimited, "none") ||
	        check_named(generation, source, "--unlimited", options->unlimited, error));
}

bool zf_generation_read(ZfGeneration *generation, ZfOrigin *origin, ZfEngine *engine,
                        GError **error)
{
	generation->coordinates = zf_coordinate_cache_new(zf_store_memory(origin->store));
	if (read_dataset(generation, origin, engine, error))
		return true;
	g_prefix_error(error, "%s: ", zf_store_name(origin->store));
	return false;
}

void zf_generation_describe(ZfGeneration *generation, const ZfSource *source, ZfLog *log)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset);
	size_t warnings = source->dataset->omissions->len + source->model->warnings->len;
	g_auto(GStrv) notes = zf_source_notes(source);
	GString *text = g_string_new(NULL);

	if (generation->container.warning) {
		g_autofree char *warning = zf_printable(generation->container.warning);

		zf_log(log, ZF_LOG_WARNING, "%s", warning);
		g_string_append_printf(text, "%s\n", warning);
	}
	for (size_t i = 0; notes[i]; i++) {
		if (i < MIN(warnings, WARNINGS_SHOWN))
			zf_log(log, ZF_LOG_WARNING, "%s", notes[i]);
		g_string_append_printf(text, "%s\n", notes[i]);
	}
	if (warnings > WARNINGS_SHOWN)
		zf_log(log, ZF_LOG_WARNING, "%zu more warnings are in .zarrfs/notes.txt",
		       warnings - WARNINGS_SHOWN);
	generation->notes = g_string_free(text, false);
	ZF_EACH (ZfArray, array, arrays)
		generation->size +=
		        MIN(zf_array_size(array) * array->type.size, INT64_MAX - generation->size);
}

bool zf_generation_withdraw(ZfGeneration *generation, ZfEngine *engine)
{
	if (!generation->stored)
		return true;

	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(generation->stored);

	g_ptr_array_extend(arrays, generation->stored->retired, NULL, NULL);
	return zf_engine_forget(engine, arrays);
}

void zf_generation_free(ZfGeneration *generation)
{
	g_clear_pointer(&generation->coordinates, zf_coordinate_cache_free);
	g_clear_pointer(&generation->findings.rasters, zf_rasters_free);
	g_clear_pointer(&generation->findings.survey, zf_survey_free);
	g_clear_pointer(&generation->stored, zf_dataset_free);
	zf_container_clear(&generation->container);
	g_free(generation->notes);
	g_free(generation);
}
