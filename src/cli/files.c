#include "zarrfs/cli/commands.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cli/table.h"

static bool is_offered(const ZfDatasetOptions *options, const char *name)
{
	for (size_t i = 0; i < ZF_VIEW_SPEC_COUNT; i++)
		if (zf_is(name, zf_view_specs[i].name))
			return zf_is_offered(&options->view, &zf_view_specs[i]);
	return !options->no_views;
}

void zf_print_files(const char *mountpoint, const ZfDatasetOptions *options)
{
	static const char *const uses[][2] = {
		{ "maps.nc", "one step at a time: CDO, ncra, ncview, Panoply, GDAL" },
		{ "series.nc", "long series at a few points" },
		{ "data.nc", "whole variables: nccopy, ncks; data.zarr for xarray with Dask" },
		{ "native.nc", "a small extract or a GDAL window, in the store's own chunks" },
		{ "classic.nc", "programs without netCDF-4: PnetCDF, scipy, old Fortran" },
		{ "vars/NAME/sel/DIM=A..B/", "the same files, for a part of the data" },
	};
	g_autoptr(ZfTable) table = zf_table_new("<File", "<For", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
		if (!is_offered(options, uses[i][0]))
			continue;
		zf_table_take(table, g_build_filename(mountpoint, uses[i][0], NULL));
		zf_table_add(table, "%s", uses[i][1]);
	}
	zf_table_print(table);
}
