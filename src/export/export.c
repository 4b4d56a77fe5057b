#include "zarrfs/export/formats.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"

#define LARGEST_DEFLATED (2 * ZF_GIB) /* so that a chunk which grows stays within HDF5's limit */
#define LARGEST_FOR_BLOSC (2 * ZF_GIB - ZF_MIB)

cJSON *zf_export_arguments(ZfExportFormat format, const char *file, uint64_t deflate_level)
{
	cJSON *arguments = cJSON_CreateObject();

	if (file)
		cJSON_AddStringToObject(arguments, "file", file);
	if (format != ZF_TO_NETCDF)
		zf_json_set(arguments, "format", zf_json_new_uint(format));
	zf_json_set(arguments, "deflate", zf_json_new_uint(deflate_level));
	return arguments;
}

/* Without a name, the first that the folder offers. */
static const ZfViewSpec *choose_view(const ZfViewOptions *options, const char *file,
                                     bool is_for_zarr, GError **error)
{
	static const char *const usual[] = { "maps.nc", "data.nc", "native.nc", "series.nc", NULL };
	const char *const named[] = { file ? file : "data.nc", NULL };
	const char *const *names =
	        file || is_for_zarr || zf_shapes_are_chosen(&options->shapes) ? named : usual;

	for (const char *const *name = names; *name; name++)
		for (const ZfViewSpec *spec = zf_view_specs;
		     spec < zf_view_specs + ZF_VIEW_SPEC_COUNT; spec++)
			if (zf_is(*name, spec->name) && spec->format != ZF_ZARR &&
			    zf_is_offered(options, spec))
				return spec;
	return zf_fail_null(error, FAILED, "this needs a folder that has %s", *names);
}

/* A mount compresses in the memory that all its users share. */
static bool check_compressible(const ZfTree *tree, const ZfSubset *subset, const ZfViewSpec *spec,
                               bool is_for_zarr, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	uint64_t most =
	        MIN(tree->is_mounted ? zf_memory_limit(tree->services.memory) / 4 : UINT64_MAX,
	            is_for_zarr ? LARGEST_FOR_BLOSC : LARGEST_DEFLATED);
	g_autofree char *limit = zf_format_size(most);
	ZfTiling tiling;

	if (spec->format == ZF_CLASSIC)
		return zf_fail(
		        error, USAGE,
		        "the classic format has no compression; give --classic or --deflate");
	ZF_EACH (ZfArray, array, arrays) {
		g_autofree char *label = zf_array_label(array);

		if (zf_subset_tiling(subset, array, spec->purpose, &tiling, NULL) &&
		    tiling.tile_bytes > most)
			return zf_fail(
			        error, USAGE,
			        "%sa chunk of %s is past the limit of %s; give smaller --chunks",
			        is_for_zarr ? "" : "--deflate: ", label, limit);
	}
	return true;
}

static void append_selections(GString *line, const ZfViewDir *dir)
{
	if (dir->parent)
		append_selections(line, dir->parent);
	if (dir->options.selection.text)
		g_string_append(line, dir->options.selection.text->str);
}

/* It has no date, so that a store and its folder in a mount give the same bytes. */
static void add_history(ZfSubset *subset, const ZfViewDir *dir)
{
	const ZfSources *sources = &dir->generation->sources;
	const ZfStoreState *first = sources->states->pdata[0];
	const cJSON *old = zf_json_get(subset->dataset->root->node.attributes, "history");
	g_autofree char *before = !old                  ? NULL
	                          : cJSON_IsString(old) ? g_strdup(old->valuestring)
	                                                : zf_json_print(old);
	GPtrArray *attributes = ((ZfScope *)subset->model->scopes->pdata[0])->attributes;
	g_autoptr(GString) line = g_string_new(before);

	g_string_append_printf(line, "%szarrfs export %s", before ? "\n" : "",
	                       zf_store_name(first->origin->store));
	if (sources->matched->len > 1)
		g_string_append_printf(line, " (and %u more)", sources->matched->len - 1);
	append_selections(line, dir);

	g_autofree char *text = g_utf8_make_valid(line->str, -1);

	zf_attributes_remove(attributes, "history");
	zf_attributes_set_text(attributes, "history", text);
	zf_json_set(zf_group_own_attributes(subset->dataset->root), "history",
	            cJSON_CreateString(text));
}

ZfOperation *zf_export_start(const ZfQuestion *question, GError **error)
{
	const ZfValues *values = zf_engine_values(question->tree->engine, question->user);
	uint64_t format = zf_json_get_count(question->arguments, "format");
	int level = (int)MIN(zf_json_get_count(question->arguments, "deflate"), 9);
	bool is_for_zarr = format == ZF_TO_ZARR;
	const ZfViewSpec *spec =
	        choose_view(&question->dir->options,
	                    zf_json_get_string(question->arguments, "file"), is_for_zarr, error);
	g_autoptr(ZfSubset) subset =
	        spec ? zf_view_dir_subset(question->dir, 0,
	                                  is_for_zarr ? ZF_UNTRANSLATED
	                                              : zf_view_dir_use(question->dir, spec),
	                                  values, error)
	             : NULL;

	if (!subset)
		return NULL;
	if (format == ZF_TO_CSV)
		return zf_export_table(question, g_steal_pointer(&subset), error);
	if ((level || is_for_zarr) &&
	    !check_compressible(question->tree, subset, spec, is_for_zarr, error))
		return NULL;
	add_history(subset, question->dir);
	return is_for_zarr
	               ? zf_export_store(question, g_steal_pointer(&subset), spec->purpose, level,
	                                 error)
	               : zf_export_netcdf(question, g_steal_pointer(&subset), spec, level, error);
}
