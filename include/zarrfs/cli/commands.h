/* What the program can be asked to do. Each command has a file of its own. */
#pragma once

#include "zarrfs/cli/options.h"

typedef bool ZfRunCommand(const ZfOptions *options, GError **error);

struct ZfCommand {
	const char *name, *usage, *help;
	ZfRunCommand *run;
	bool takes_store, takes_mountpoint, takes_output, takes_program;
};

/* Mounting comes first, and is never named. The list ends with an empty row. */
extern const ZfCommand zf_commands[];

/* A few lines on which file suits which job. */
void zf_print_files(const char *mountpoint, const ZfDatasetOptions *options);

/*
 * Mounts, and serves until it is unmounted. Once the files can be read, it writes a byte to
 * `parent` unless that is -1, and leaves the terminal. `lacks_namespace` is for the message of a
 * failure.
 */
bool zf_serve(const ZfOptions *options, int parent, bool lacks_namespace, GError **error);

ZfRunCommand zf_run_mount, zf_run_program, zf_run_info, zf_run_plan, zf_run_probe, zf_run_warm,
        zf_run_export, zf_run_stats;
