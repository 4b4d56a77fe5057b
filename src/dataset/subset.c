#include "zarrfs/dataset/subset.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/degrees.h"
#include "zarrfs/cf/geo/hints.h"
#include "zarrfs/cf/geo/places.h"
#include "zarrfs/cf/time/times.h"
#include "zarrfs/cf/translate.h"
#include "zarrfs/join/join.h"
#include "zarrfs/view/classic/classic.h"
#include "zarrfs/view/hdf5/netcdf4.h"
#include "zarrfs/view/zarr/folder.h"
#include "zarrfs/zarr/metadata.h"

const ZfViewSpec zf_view_specs[ZF_VIEW_SPEC_COUNT] = {
	{ "classic.nc", ZF_CLASSIC },           { "data.nc", ZF_NETCDF4, ZF_DATA },
	{ "data.zarr", ZF_ZARR, ZF_DATA },      { "maps.nc", ZF_NETCDF4, ZF_MAPS },
	{ "maps.zarr", ZF_ZARR, ZF_MAPS },      { "native.nc", ZF_NETCDF4, ZF_NATIVE },
	{ "series.nc", ZF_NETCDF4, ZF_SERIES }, { "series.zarr", ZF_ZARR, ZF_SERIES },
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

static bool survey_values(const ZfSubset *subset, ZfSurvey *survey, const ZfValues *values,
                          GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset),
	                     summarised = g_ptr_array_new(), sampled = g_ptr_array_new();

	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = g_hash_table_lookup(subset->roles, array);

		zf_list_surveyed(array, role, &subset->options.cf, summarised, sampled);
	}
	if (!subset->options.cf.as_stored)
		zf_degrees_list_samples(subset->dataset, subset->roles, sampled);
	return zf_survey_read(survey, summarised, sampled, values, error);
}

static bool check_times(const ZfSubset *subset, const ZfValues *values, GError **error)
{
	ZF_EACH (ZfScope, scope, subset->model->scopes)
		ZF_EACH (ZfVariable, variable, scope->variables)
			if (!zf_check_times(variable, &subset->options.cf, values, error))
				return false;
	return true;
}

/* Where all the data is of one variable's periods, as after vars/tp, they are the time's bounds. */
static void share_periods(const ZfDataset *dataset)
{
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, NULL);
	const ZfGroup *root = dataset->root;
	const ZfArray *time = zf_group_find(root, "time"), *periods = NULL;

	ZF_EACH (ZfArray, array, root->arrays) {
		const ZfRole *role = g_hash_table_lookup(roles, array);
		const ZfArray *own =
		        zf_group_find(root, zf_array_text(array, ZF_PERIOD_BOUNDS) ?: "");

		if (role->is_coordinate || role->time == ZF_NO_AXIS)
			continue;
		if (!own || (periods && own != periods))
			return;
		periods = own;
	}
	if (periods && time && zf_array_is_axis(time) && periods->rank == 2 &&
	    zf_is(periods->dimensions[0], "time") &&
	    zf_is(zf_array_text(time, "standard_name"), "time") && !zf_array_text(time, "bounds") &&
	    zf_matches("^seconds since 1970-01-01( 00:00:00)?$", zf_array_text(time, "units")))
		zf_part_set_attribute((ZfArray *)time, "bounds", periods->name);
}

/* A GeoTIFF has no form in Zarr that is its own, and readers of Zarr go by axes too. */
static bool has_raster_of_file(const ZfDataset *dataset)
{
	ZF_EACH (ZfArray, array, dataset->root->arrays)
		if (array->is_georeferenced && zf_json_get(array->node.metadata, ZF_IS_OF_FILE))
			return true;
	return false;
}

ZfSubset *zf_subset_new(ZfDataset *dataset, const ZfViewOptions *options,
                        const ZfWholeDataset *whole, bool is_for_netcdf, const ZfValues *values,
                        GError **error)
{
	g_autoptr(ZfSubset) subset = g_new(ZfSubset, 1);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free),
	                     warnings = g_ptr_array_new_with_free_func(g_free);

	*subset = (ZfSubset){ .dataset = dataset, .options = *options };
	subset->options.cf.as_stored |= !is_for_netcdf;
	if (zf_group_find(dataset->root, "reference_time"))
		share_periods(dataset);
	if (!options->cf.as_stored)
		zf_places_follow_cuts(dataset, whole->rasters);
	if (options->cf.as_stored || (!is_for_netcdf && !has_raster_of_file(dataset)))
		zf_places_remove_computed(dataset);
	else
		zf_places_add_cf(dataset, whole->rasters, notes, warnings);
	subset->coordinate_prefetch = zf_coordinate_prefetch_new(dataset);
	subset->roles = zf_roles_new(dataset, options->time_dimension);
	if ((options->cf.as_stored && !zf_check_untranslated(dataset, error)) ||
	    !survey_values(subset, whole->survey, values, error))
		return NULL;
	if (!subset->options.cf.as_stored) {
		zf_degrees_add_units(dataset, subset->roles, whole->survey, notes, warnings);
		zf_add_hints(dataset, subset->roles);
	}
	subset->model = zf_model_new(dataset, subset->roles, &subset->options.cf, whole->survey);
	g_ptr_array_extend_and_steal(subset->model->notes, g_steal_pointer(&notes));
	g_ptr_array_extend_and_steal(subset->model->warnings, g_steal_pointer(&warnings));
	return subset->options.cf.as_stored || check_times(subset, values, error)
	               ? g_steal_pointer(&subset)
	               : NULL;
}

void zf_subset_free(ZfSubset *subset)
{
	g_clear_pointer(&subset->model, zf_model_free);
	g_hash_table_destroy(subset->roles);
	g_hash_table_unref(subset->coordinate_prefetch);
	zf_dataset_free(subset->dataset);
	g_free(subset);
}

bool zf_subset_tiling(const ZfSubset *subset, const ZfArray *array, ZfPurpose purpose,
                      ZfTiling *tiling, GError **error)
{
	const ZfVariable *variable = g_hash_table_lookup(subset->model->by_array, array);
	ZfEncoding encoding = variable ? variable->encoding : zf_encoding_unchanged(array->type);

	return zf_choose_tiling(array, g_hash_table_lookup(subset->roles, array), &encoding,
	                        purpose, &subset->options.shapes, tiling, error);
}

ZfView *zf_subset_build(const ZfSubset *subset, const ZfViewSpec *spec, const ZfValues *values,
                        ZfFrozenShapes *frozen_shapes, GError **error)
{
	const ZfViewOptions *options = &subset->options;

	if (spec->format == ZF_NETCDF4)
		return zf_netcdf4_new(subset->model, spec->purpose, options, error);
	if (spec->format == ZF_ZARR)
		return zf_zarr_view_new(subset->dataset, subset->roles, frozen_shapes,
		                        spec->purpose, options, error);

	g_autoptr(ZfSchema) schema = zf_schema_new(subset->model, options, values, error);

	return schema ? zf_classic_new(schema, !options->has_no_holes, error) : NULL;
}

bool zf_check_no_groups(const ZfDataset *dataset, GError **error)
{
	ZF_EACH (ZfGroup, group, dataset->groups) {
		if (group->parent && group->arrays->len > 0) {
			g_autofree char *label = zf_array_label(group->arrays->pdata[0]);

			return zf_fail(
			        error, USAGE,
			        "the classic format has no groups, and would lose %s; choose --group or --vars",
			        label);
		}
	}
	return true;
}

const ZfArray *zf_largest_array(const ZfSubset *subset, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	const ZfArray *largest = NULL;
	uint64_t most = 0;

	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = g_hash_table_lookup(subset->roles, array);
		uint64_t size =
		        !zf_array_reads_chunks(array) ? 0 : zf_array_size(array) * array->type.size;

		/* Data, however small, goes before coordinates. */
		size = role->is_coordinate ? MIN(size, 1) : 2 * size;
		largest = size > most ? array : largest;
		most = MAX(most, size);
	}
	return largest ? largest
	               : zf_fail_null(error, FAILED, "the store has no array with values to read");
}
