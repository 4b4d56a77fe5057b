#include "zarrfs/cli/commands.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cli/table.h"

const ZfCommand zf_commands[] = {
	{ "mounting", "STORE MOUNTPOINT", "mount; unmount with \"fusermount3 -u MOUNTPOINT\"",
	  zf_run_mount, true, true },
	{ "info", "info STORE", "variables, their chunks, and what is left out", zf_run_info,
	  true },
	{ "plan", "plan STORE", "what a map, a series and a scan cost through each file",
	  zf_run_plan, true },
	{ "probe", "probe STORE", "measure the network, and suggest options", zf_run_probe, true },
	{ "warm", "warm STORE", "fill --cache-dir or --cache-pool with a selection", zf_run_warm,
	  true },
	{ "stats", "stats MOUNTPOINT", "throughput, hit rates and retries of a mount", zf_run_stats,
	  false, true },
	{ NULL },
};

const ZfCommand *zf_find_command(const char *word)
{
	for (const ZfCommand *command = zf_commands + 1; command->name; command++)
		if (zf_is(command->name, word))
			return command;
	return zf_commands;
}

void zf_print_files(const char *mountpoint, bool has_views)
{
	static const char *const uses[][2] = {
		{ "maps.nc", "one step at a time: CDO, ncra, ncview, Panoply, GDAL" },
		{ "series.nc", "long series at a few points" },
		{ "data.nc", "whole variables: nccopy, ncks; data.zarr for xarray with Dask" },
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
