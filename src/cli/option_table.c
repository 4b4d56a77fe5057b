#include "zarrfs/cli/option_table.h"

#include <grp.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/machine.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"

static bool set_switch(const ZfOption *option, const char *text, void *field, GError **error)
{
	*(bool *)field = true;
	return true;
}

static bool set_text(const ZfOption *option, const char *text, void *field, GError **error)
{
	g_free(*(char **)field);
	*(char **)field = g_strdup(text);
	return *text || zf_fail(error, USAGE, "the value is empty");
}

static bool set_folder(const ZfOption *option, const char *text, void *field, GError **error)
{
	return set_text(option, text, field, error) && (g_file_test(text, G_FILE_TEST_IS_DIR) ||
	                                                zf_fail_value(error, text, "not a folder"));
}

static bool set_count(const ZfOption *option, const char *text, void *field, GError **error)
{
	return g_ascii_string_to_unsigned(text, 10, option->least, option->most, field, NULL) ||
	       zf_fail_value(error, text, "not a number from %" PRIu64 " to %" PRIu64,
	                     option->least, option->most);
}

static bool set_size(const ZfOption *option, const char *text, void *field, GError **error)
{
	g_autofree char *least = zf_format_size(option->least),
	                *most = zf_format_size(option->most);
	uint64_t *size = field;

	return zf_parse_size(text, size, error) &&
	       ((*size >= option->least && *size <= option->most) ||
	        zf_fail_value(error, text, "not a size from %s to %s", least, most));
}

static bool set_duration(const ZfOption *option, const char *text, void *field, GError **error)
{
	return zf_parse_duration(text, field, error) &&
	       (*(uint64_t *)field > 0 ||
	        zf_fail(error, USAGE, "the duration must be more than 0"));
}

/* For the parsers of other layers, which differ in the order and types of their parameters. */
#define SETTER(name, call)                                                                      \
	static bool name(const ZfOption *option, const char *text, void *field, GError **error) \
	{                                                                                       \
		return call;                                                                    \
	}

SETTER(set_version, zf_parse_either(text, (int)option->least, (int)option->most, field, error))
SETTER(set_ratio, zf_parse_ratio(text, field, error))
SETTER(set_chunks, zf_parse_chunks(text, field, error))
SETTER(set_allowed, zf_parse_allowed(field, text, error))
SETTER(set_mapped, zf_parse_mapped(field, text, error))
SETTER(set_files, zf_parse_files(text, field, error))
SETTER(set_fill, zf_parse_float(text, field, error))
SETTER(set_fill_choice, zf_parse_fill_choice(text ? text : "yes", field, error))
SETTER(set_log_level, zf_log_parse_level(text, field, error))

static bool set_selection(const ZfOption *option, const char *text, void *field, GError **error)
{
	ZfSelection *selection = field;

	selection->base = selection->base ?: ".";
	zf_selection_note(selection, option->name, text);
	return option->select(selection, text, error);
}

static bool set_time_unit(const ZfOption *option, const char *text, void *field, GError **error)
{
	const ZfTimeUnit *unit = zf_parse_time_unit(text, error);

	return unit && set_text(option, unit->name, field, error);
}

static bool set_overlap(const ZfOption *option, const char *text, void *field, GError **error)
{
	bool is_first = g_ascii_strcasecmp(text, "first") == 0;

	*(ZfOverlap *)field = is_first ? ZF_FIRST_WINS : ZF_LAST_WINS;
	return is_first || g_ascii_strcasecmp(text, "last") == 0 ||
	       zf_fail_value(error, text, "neither first nor last");
}

static bool set_user(const ZfOption *option, const char *text, void *field, GError **error)
{
	const struct passwd *user = zf_consists_of(text, G_CSET_DIGITS) ? NULL : getpwnam(text);

	*(uint64_t *)field = user ? user->pw_uid : 0;
	return user || g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, field, NULL) ||
	       zf_fail_quoting(error, "there", text, "no such user");
}

static bool set_group(const ZfOption *option, const char *text, void *field, GError **error)
{
	const struct group *group = zf_consists_of(text, G_CSET_DIGITS) ? NULL : getgrnam(text);

	*(uint64_t *)field = group ? group->gr_gid : 0;
	return group || g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, field, NULL) ||
	       zf_fail_quoting(error, "there", text, "no such group");
}

static bool set_umask(const ZfOption *option, const char *text, void *field, GError **error)
{
	return g_ascii_string_to_unsigned(text, 8, 0, 0777, field, NULL) ||
	       zf_fail_value(error, text, "not an octal mask such as 027");
}

#define AT(field) offsetof(ZfOptions, field)
#define SELECTION(name, value, help, parse, list) \
	{ name, value, help, set_selection, AT(dataset.view.selection), .select = (parse) },
#define PEBIBYTE (ZF_MIB * ZF_GIB)

const ZfOption zf_option_table[] = {
	{ .help = "View" },
	{ "chunks", "DIM=N,...",
	  "chunk lengths of data.nc and data.zarr; -1 is the whole dimension", set_chunks,
	  AT(dataset.view.shapes.chunks) },
	{ "chunk-ratio", "R", "shape them so that a series touches R times the chunks of a map",
	  set_ratio, AT(dataset.view.shapes.ratio) },
	{ "chunk-size", "SIZE", "the size that chunks are merged up to (16M)", set_size,
	  AT(dataset.view.shapes.chunk_size), 1, ZF_LARGEST_CHUNK_SIZE },
	{ "time-dim", "DIM", "the dimension that is time (found by the CF rules)", set_text,
	  AT(dataset.view.time_dimension) },
	/* clang-format off */
	ZF_SELECTIONS(SELECTION)
	ZF_FILE_SELECTIONS(SELECTION)

	{ .help = "Shaping" },
	ZF_SHAPINGS(SELECTION)

	{ .help = "Format" },
	/* clang-format on */
	{ "unlimited", "DIM|none", "the unlimited dimension (time, where that is harmless)",
	  set_text, AT(dataset.view.unlimited) },
	{ "classic", "2|5", "the format of classic.nc (CDF-2 if everything fits)", set_version,
	  AT(dataset.view.classic), 2, 5 },
	{ "zarr-format", "2|3", "the format of the Zarr views (the store's)", set_version,
	  AT(dataset.view.zarr_format), 2, 3 },
	{ "nan-fill", "VALUE", "what stands for NaN in netCDF (9.96921e36); nan keeps it", set_fill,
	  AT(dataset.view.cf.nan_fill) },
	{ "time-unit", "UNIT", "show times in this unit in netCDF; exact or refused", set_time_unit,
	  AT(dataset.view.cf.time_unit) },
	{ "round-times", NULL, "round times that do not fit that unit, or seconds", set_switch,
	  AT(dataset.view.cf.round_times) },
	{ "as-stored", NULL, "do not translate gaps, times and places for the netCDF tools",
	  set_switch, AT(dataset.view.cf.as_stored) },
	{ "fill-is-data", NULL, "a fill_value marks no gaps; with =no, it always does",
	  set_fill_choice, AT(dataset.view.cf.fill), .may_say_no = true },

	{ .help = "Store" },
	{ "endpoint-url", "URL", "a service other than the cloud's own", set_text,
	  AT(dataset.store.endpoint_url), .takes_secrets = true },
	{ "region", "NAME", "the bucket's region", set_text, AT(dataset.store.region) },
	{ "profile", "NAME", "the AWS profile to take keys from", set_text,
	  AT(dataset.store.profile) },
	{ "no-sign-request", NULL, "read a public bucket anonymously", set_switch,
	  AT(dataset.store.no_sign_request) },
	{ "requester-pays", NULL, "agree to pay for the requests", set_switch,
	  AT(dataset.store.requester_pays) },
	{ "forbidden-is-missing", NULL,
	  "take \"access denied\" for a chunk to mean that it is absent", set_switch,
	  AT(dataset.store.forbidden_is_missing) },
	{ "billing-project", "NAME", "the project that pays for a gs:// bucket", set_text,
	  AT(dataset.store.billing_project) },
	{ "token-command", "COMMAND", "prints a token for gs://, az:// or https://", set_text,
	  AT(dataset.store.token_command), .takes_secrets = true },
	{ "netrc", NULL, "log in to https:// hosts from ~/.netrc, with cookies", set_switch,
	  AT(dataset.store.uses_netrc) },
	{ "refresh", "DURATION", "read the store afresh this often, as on SIGHUP", set_duration,
	  AT(dataset.refresh), .is_for_mounting = true },
	{ "no-consolidated", NULL, "list the store, and ignore its consolidated metadata",
	  set_switch, AT(dataset.container.no_consolidated) },
	{ "revision", "NAME", "Icechunk: a branch, a tag, a snapshot's id or a date (main)",
	  set_text, AT(dataset.container.revision) },
	{ "allow-references", "PREFIX,...",
	  "let references reach these addresses, with your credentials", set_allowed,
	  AT(dataset.container.reach), .takes_secrets = true },
	{ "map-references", "OLD=NEW,...", "read references that start with OLD from NEW",
	  set_mapped, AT(dataset.container.reach), .takes_secrets = true },

	{ .help = "Many stores" },
	{ "stack", "NAME", "join the stores along a new first dimension", set_text,
	  AT(dataset.stack) },
	{ "overlap", "first|last", "which store wins where two have the same steps", set_overlap,
	  AT(dataset.overlap) },
	{ "browse", NULL, "show the folders at STORE, and each store in them", set_switch,
	  AT(dataset.is_browsed), .commands = " mounting run " },
	{ "catalog", NULL, "STORE is an INI file that lists datasets", set_switch, AT(is_catalog),
	  .commands = " mounting run info " },

	{ .help = "Transfer" },
	{ "connections", "N", "requests in flight at most (512)", set_count, AT(net.connections), 1,
	  4096 },
	{ "cores", "N", "start threads for this many cores (those that are usable)", set_count,
	  AT(net.cores), 1, 1024 },
	{ "request-size", "SIZE",
	  "the size that ranges are split or merged to (8M to 40M, as measured)", set_size,
	  AT(net.request_size), 64 * ZF_KIB, ZF_GIB },
	{ "timeout", "DURATION", "how long a read may go without progress (60s)", set_duration,
	  AT(net.timeout) },
	{ "max-rate", "SIZE", "download at most this much a second", set_size, AT(net.max_rate),
	  64 * ZF_KIB, PEBIBYTE },
	{ "no-prefetch", NULL, "download only what is being read", set_switch,
	  AT(engine.no_prefetch) },

	{ .help = "Cache" },
	{ "memory", "SIZE", "for cache and transfers (a quarter of RAM, at most 4G)", set_size,
	  AT(memory), ZF_MIB, PEBIBYTE },
	{ "spill-dir", "DIR", "where half-read chunks go when memory is short (/var/tmp)",
	  set_folder, AT(engine.spill_folder) },
	{ "spill-size", "SIZE", "the most that goes there (half of its free space, at most 64G)",
	  set_size, AT(engine.spill_size), 0, PEBIBYTE },

	{ "cache-dir", "DIR", "keep chunks here, across mounts; many nodes may share it", set_text,
	  AT(tiers.folder) },
	{ "cache-size", "SIZE", "the most that is kept there, by all together (as before, or 10G)",
	  set_size, AT(tiers.size), ZF_MIB, PEBIBYTE },
	{ "cache-shared", NULL, "let the folder's group use it too", set_switch,
	  AT(tiers.is_shared) },
	{ "cache-pool", "HOST:PORT,...", "keep chunks in these memcached servers", set_text,
	  AT(tiers.servers) },
	{ "immutable", NULL, "trust kept chunks without asking the store", set_switch,
	  AT(engine.is_immutable) },

	{ .help = "Daemon" },
	{ "foreground", NULL, "stay in the foreground, and log to standard error", set_switch,
	  AT(foreground), .letter = 'f', .is_for_mounting = true },
	{ "log-level", "LEVEL", "error, warning, info or debug (warning)", set_log_level,
	  AT(log_level) },
	{ "log-file", "FILE", "log here in place of syslog", set_text, AT(log_file) },
	{ "allow-other", NULL, "let other users read the mount", set_switch, AT(allow_other),
	  .is_for_mounting = true },
	{ "uid", "USER", "the owner of the files (you)", set_user, AT(dataset.access.owner),
	  .is_for_mounting = true },
	{ "gid", "GROUP", "their group (yours)", set_group, AT(dataset.access.group),
	  .is_for_mounting = true },
	{ "umask", "MASK", "the permissions that they lack: 027 keeps out all but the group",
	  set_umask, AT(dataset.access.umask), .is_for_mounting = true },
	{ "expect", "FINGERPRINT", "fail unless .zarrfs/fingerprint is this", set_text,
	  AT(dataset.expected) },
	{ "no-views", NULL, "offer no folders of views on demand", set_switch,
	  AT(dataset.no_views) },
	{ "files", "NAME,...", "offer only these files: maps.nc,series.nc", set_files,
	  AT(dataset.view.hidden_files) },
	{ "quota", "SIZE", "the most that one user's reads may download in 24 hours", set_size,
	  AT(quota), 1, PEBIBYTE, .is_for_mounting = true },

	{ .help = "Commands" },
	{ "json", NULL, "print JSON, for scripts", set_switch, AT(json),
	  .commands = " info plan probe stats " },
	{ "probe", "FILE", "plan: take the network from what \"probe --json\" printed", set_text,
	  AT(probe_file), .commands = " plan " },
	{ "budget", "SIZE", "probe: download at most this much (256M)", set_size, AT(budget),
	  ZF_MIB, PEBIBYTE, .commands = " probe " },
	{ "deflate", "N", "export: compress, at a level from 1 to 9", set_count, AT(deflate_level),
	  0, 9, .commands = " export " },
	{ "overwrite", NULL, "export: replace the file if it exists", set_switch, AT(overwrite),
	  .commands = " export " },
	{ "watch", NULL, "stats: go on, once a second", set_switch, AT(watch),
	  .commands = " stats " },
	{ "help", NULL, "show this help", set_switch, AT(wants_help), .letter = 'h',
	  .commands = "" },
	{ "version", NULL, "show the version", set_switch, AT(wants_version), .letter = 'V',
	  .commands = "" },
	{ NULL },
};

const ZfOption *zf_find_option(const char *name, int letter)
{
	for (const ZfOption *option = zf_option_table; option->help; option++)
		if (name ? zf_is(option->name, name) : option->letter == letter)
			return option;
	return NULL;
}

GPtrArray *zf_option_names(bool (*is_wanted)(const ZfOption *option))
{
	GPtrArray *names = g_ptr_array_new();

	for (const ZfOption *row = zf_option_table; row->help; row++)
		if (row->name && (!is_wanted || is_wanted(row)))
			g_ptr_array_add(names, (void *)row->name);
	return names;
}

bool zf_is_taken_by(const ZfOption *option, const ZfCommand *command)
{
	g_autofree char *word = g_strconcat(" ", command->name, " ", NULL);

	return option->commands ? !*option->commands || strstr(option->commands, word)
	                        : command->takes_store;
}

bool zf_is_dataset_option(const ZfOption *option)
{
	return option->offset - AT(dataset) < sizeof(ZfDatasetOptions);
}

bool zf_set_option(ZfOptions *options, const ZfOption *option, const char *text, GError **error)
{
	ZfSetting setting = { .option = option, .text = g_strdup(text) };

	g_ptr_array_add(options->settings, g_memdup2(&setting, sizeof setting));
	return option->parse(option, text, (char *)options + option->offset, error);
}

bool zf_check_dataset_options(const ZfOptions *options, GError **error)
{
	const ZfDatasetOptions *spec = &options->dataset;
	const ZfCfOptions *cf = &spec->view.cf;

	if (spec->is_browsed && (options->addresses->len > 1 || spec->stack || spec->expected))
		return zf_fail(error, USAGE,
		               "--browse takes one address, and neither --stack nor --expect");
	if (cf->as_stored && (cf->nan_fill != ZF_DEFAULT_FILL || cf->time_unit || cf->round_times))
		return zf_fail(
		        error, USAGE,
		        "--as-stored translates nothing, so it takes no --nan-fill, --time-unit or --round-times");
	if (spec->overlap != ZF_OVERLAP_IS_REFUSED && (spec->is_browsed || spec->stack))
		return zf_fail(error, USAGE,
		               "--overlap has nothing to decide with --browse or --stack");
	return !spec->view.shapes.chunks || spec->view.shapes.ratio == 0 ||
	       zf_fail(error, USAGE, "--chunks and --chunk-ratio cannot both be given");
}

static void free_setting(void *setting)
{
	g_free(((ZfSetting *)setting)->text);
	g_free(setting);
}

ZfOptions zf_default_options(void)
{
	return (ZfOptions){
		.addresses = g_ptr_array_new_with_free_func(g_free),
		.settings = g_ptr_array_new_with_free_func(free_setting),
		.net = { .cores = zf_usable_cores(),
		         .connections = 512,
		         .timeout = G_TIME_SPAN_MINUTE },
		.dataset.view = { .shapes.chunk_size = ZF_DEFAULT_CHUNK_SIZE,
		                  .cf.nan_fill = ZF_DEFAULT_FILL },
		.engine = { .spill_folder = g_strdup("/var/tmp"),
		            .spill_size = ZF_SPILL_BY_FREE_SPACE },
		.memory = MIN(zf_usable_memory() / 4, 4 * ZF_GIB),
		.dataset.access = { getuid(), getgid() },
		.budget = 256 * ZF_MIB,
		.log_level = ZF_LOG_WARNING,
		.folders = g_string_new(NULL),
		.fuse_options = g_ptr_array_new_with_free_func(g_free),
	};
}

void zf_options_clear(ZfOptions *options)
{
	for (const ZfOption *row = zf_option_table; row->help; row++)
		if (row->parse == set_text || row->parse == set_folder ||
		    row->parse == set_time_unit)
			g_free(*(char **)((char *)options + row->offset));
	g_ptr_array_unref(options->addresses);
	g_clear_pointer(&options->dataset.store.places, g_hash_table_unref);
	g_ptr_array_unref(options->settings);
	g_free(options->mountpoint);
	g_free(options->output);
	g_strfreev(options->program);
	g_string_free(options->folders, true);
	g_clear_pointer(&options->dataset.view.shapes.chunks, g_hash_table_unref);
	zf_reach_options_clear(&options->dataset.container.reach);
	zf_selection_clear(&options->dataset.view.selection);
	g_ptr_array_unref(options->fuse_options);
}
