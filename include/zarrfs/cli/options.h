/* Every option, in one table that serves flags, -o and --help. */
#pragma once

#include <stdio.h>

#include "zarrfs/tree/tree.h"

typedef struct ZfCommand ZfCommand;

typedef struct {
	const ZfCommand *command;
	bool has_operands;
	GPtrArray *addresses;
	char *mountpoint, *output;
	GStrv program;    /* and its arguments, for `run` */
	GString *folders; /* the view options, as a path below a folder of a mount */
	ZfDatasetOptions dataset;
	GPtrArray *settings; /* each ZfSetting given, for a catalogue's entries to start from */
	bool is_catalog;

	ZfNetOptions net;
	ZfEngineOptions engine;
	ZfTierOptions tiers;
	uint64_t memory, quota;
	ZfLogLevel log_level;
	char *log_file;
	bool foreground, allow_other, wants_help, wants_version;
	GPtrArray *fuse_options;

	bool json, watch, overwrite, wants_classic;
	uint64_t deflate_level;
	char *probe_file;
	uint64_t budget;
} ZfOptions;

/* Sets the defaults first, so `options` can always be cleared. `argv` ends with NULL. */
bool zf_options_parse(ZfOptions *options, int argc, char **argv, GError **error);
void zf_options_clear(ZfOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfOptions, zf_options_clear)
