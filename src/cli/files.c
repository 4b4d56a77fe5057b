#include "zarrfs/cli/files.h"

#include "zarrfs/cli/table.h"

void zf_print_files(const char *mountpoint, bool has_views)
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

	for (size_t i = 0; i < G_N_ELEMENTS(uses) - !has_views; i++) {
		zf_table_take(table, g_build_filename(mountpoint, uses[i][0], NULL));
		zf_table_add(table, "%s", uses[i][1]);
	}
	zf_table_print(table);
}
