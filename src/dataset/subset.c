#include "zarrfs/dataset/subset.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/degrees.h"
#include "zarrfs/cf/geo/places.h"
#include "zarrfs/cf/time/times.h"
#include "zarrfs/cf/translate.h"
#include "zarrfs/join/join.h"
#include "zarrfs/view/classic/classic.h"
#include "zarrfs/view/classic/schema.h"
#include "zarrfs/view/hdf5/netcdf4.h"
#include "zarrfs/view/zarr/folder.h"

const ZfViewSpec zf_view_specs[ZF_VIEW_SPEC_COUNT] = {
	{ "classic.nc", ZF_CLASSIC },
	{ "data.nc", ZF_NETCDF4, ZF_DATA },
	{ "data.zarr", ZF_ZARR, ZF_DATA },
	{ "maps.nc", ZF_NETCDF4, ZF_MAPS },
	{ "maps.zarr", ZF_ZARR, ZF_MAPS },
	{ "series.nc", ZF_NETCDF4, ZF_SERIES },
	{ "series.zarr", ZF_ZARR, ZF_SERIES },
	{ "native.nc", ZF_NETCDF4, ZF_NATIVE, .is_outside_fingerprint = true },
};

bool zf_parse_files(const char *text, uint32_t *hidden_files, GError **error)
{
	g_autoptr(GPtrArray) chosen = zf_split_list(text), names = g_ptr_array_new();
	guint index;

	for (size_t i = 0; i < ZF_VIEW_SPEC_COUNT; i++)
		g_ptr_array_add(names, (void *)zf_view_specs[i].name);
	*hidden_files = UINT32_MAX;
	ZF_EACH (char, name, chosen) {
		if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index)) {
			zf_set_unknown_name(error, "file", name, names);
			return false;
		}
		*hidden_files &= ~(UINT32_C(1) << index);
	}
	return chosen->len > 0 || zf_fail(error, USAGE, "the list is empty");
}

static bool survey_values(const ZfSubset *source, ZfSurvey *survey, const ZfValues *values,
                          GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset),
	                     summarised = g_ptr_array_new(), sampled = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = g_hash_table_lookup(source->roles, array);

		if (zf_needs_survey(array, role, &source->options.cf))
			g_ptr_array_add(summarised, array);
		if (zf_needs_sample(array, role, &source->options.cf))
			g_ptr_array_add(sampled, array);
	}
	if (!source->options.cf.as_stored)
		zf_degrees_list_samples(source->dataset, source->roles, sampled);
	return zf_survey_read(survey, summarised, sampled, values, error);
}

static bool check_times(const ZfSubset *source, const ZfValues *values, GError **error)
{
	ZF_EACH (ZfScope, scope, source->model->scopes)
		ZF_EACH (ZfVariable, variable, scope->variables)
			if (!zf_check_times(variable, &source->options.cf, values, error))
				return false;
	return true;
}

ZfSubset *zf_subset_new(ZfDataset *subset, const ZfViewOptions *options, const ZfFindings *findings,
                        bool is_for_netcdf, const ZfValues *values, GError **error)
{
	g_autoptr(ZfSubset) source = g_new(ZfSubset, 1);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free),
	                     warnings = g_ptr_array_new_with_free_func(g_free);

	*source = (ZfSubset){ .dataset = subset, .options = *options };
	source->options.cf.as_stored |= !is_for_netcdf;
	if (!options->cf.as_stored)
		zf_places_follow_cuts(subset, findings->rasters);
	if (source->options.cf.as_stored)
		zf_places_remove_computed(subset);
	else
		zf_places_add_cf(subset, findings->rasters, notes, warnings);
	source->coordinate_prefetch = zf_coordinate_prefetch_new(subset);
	source->roles = zf_roles_new(subset, options->time_dimension);
	if ((options->cf.as_stored && !zf_check_untranslated(subset, error)) ||
	    !survey_values(source, findings->survey, values, error))
		return NULL;
	if (!source->options.cf.as_stored)
		zf_degrees_add_units(subset, source->roles, findings->survey, notes, warnings);
	source->model = zf_model_new(subset, source->roles, &source->options.cf, findings->survey);
	g_ptr_array_extend_and_steal(source->model->notes, g_steal_pointer(&notes));
	g_ptr_array_extend_and_steal(source->model->warnings, g_steal_pointer(&warnings));
	return source->options.cf.as_stored || check_times(source, values, error)
	               ? g_steal_pointer(&source)
	               : NULL;
}

void zf_subset_free(ZfSubset *source)
{
	g_clear_pointer(&source->model, zf_model_free);
	g_hash_table_destroy(source->roles);
	zf_coordinate_prefetch_free(source->coordinate_prefetch);
	zf_dataset_free(source->dataset);
	g_free(source);
}

bool zf_subset_tiling(const ZfSubset *source, const ZfArray *array, ZfPurpose purpose,
                      ZfTiling *tiling, GError **error)
{
	const ZfVariable *variable = g_hash_table_lookup(source->model->by_array, array);
	ZfEncoding encoding =
	        variable ? variable->encoding : (ZfEncoding){ array->type, array->type };

	return zf_choose_tiling(array, g_hash_table_lookup(source->roles, array), &encoding,
	                        purpose, &source->options.shapes, tiling, error);
}

ZfView *zf_subset_build(const ZfSubset *source, const ZfViewSpec *spec, const ZfValues *values,
                        ZfFrozenShapes *frozen_shapes, GError **error)
{
	const ZfViewOptions *options = &source->options;

	if (spec->format == ZF_NETCDF4)
		return zf_netcdf4_new(source->model, spec->purpose, options, error);
	if (spec->format == ZF_ZARR)
		return zf_zarr_view_new(source->dataset, source->roles, frozen_shapes,
		                        spec->purpose, options, error);

	g_autoptr(ZfSchema) schema = zf_schema_new(source->model, options, values, error);

	return schema ? zf_classic_new(schema, !options->has_no_holes, error) : NULL;
}

const ZfArray *zf_largest_array(const ZfSubset *source, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset);
	const ZfArray *largest = NULL;
	uint64_t most = 0;

	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = g_hash_table_lookup(source->roles, array);
		uint64_t size = array->strings || zf_array_is_computed(array)
		                        ? 0
		                        : zf_array_size(array) * array->type.size;

		/* Data, however small, goes before coordinates. */
		size = role->is_coordinate ? MIN(size, 1) : 2 * size;
		largest = size > most ? array : largest;
		most = MAX(most, size);
	}
	return largest ? largest
	               : zf_fail_null(error, FAILED, "the store has no array with values to read");
}
