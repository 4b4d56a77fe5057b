#include "zarrfs/cli/commands.h"

const ZfCommand zf_commands[] = {
	{ "mounting", "STORE... MOUNTPOINT", "mount; unmount with \"fusermount3 -u MOUNTPOINT\"",
	  zf_run_mount, true, true },
	{ "run", "run STORE DIR -- CMD", "mount while a program runs, with no need of root",
	  zf_run_program, true, true, .takes_program = true },
	{ "info", "info STORE", "variables, coordinates and chunks; or check a --catalog",
	  zf_run_info, true },
	{ "plan", "plan STORE", "what a map, a series and a scan cost through each file",
	  zf_run_plan, true },
	{ "probe", "probe STORE", "measure the network, and suggest options", zf_run_probe, true },
	{ "warm", "warm STORE", "fill --cache-dir or --cache-pool with a selection", zf_run_warm,
	  true },
	{ "export", "export STORE FILE",
	  "write a selection as a .nc file, a .csv table or a .zarr store", zf_run_export, true,
	  .takes_output = true },
	{ "stats", "stats MOUNTPOINT", "throughput, hit rates and retries of a mount", zf_run_stats,
	  false, true },
	{ NULL },
};
