#include "zarrfs/cli/catalog.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/catalog_sections.h"
#include "zarrfs/cli/option_value.h"
#include "zarrfs/fuse/device.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/store/naming.h"
#include "zarrfs/store/store.h"
#include "zarrfs/tree/inode.h"

#define ENDPOINT_KEY "endpoint-url"
#define LARGEST_CATALOG (16 * ZF_MIB)

typedef struct {
	const char *path;
	char *folder;
	const ZfOptions *given;
	ZfIo *io;
	GPtrArray *faults;
	const char *cloud; /* that the endpoint of the command line or of [DEFAULT] is for */
} Catalog;

/* A line may hold a secret, so messages give its number and never its text. */
#define PLACE "%s, line %zu"

static bool fail_at(const Catalog *catalog, size_t number, GError **error)
{
	g_prefix_error(error, PLACE ": ", catalog->path, number);
	return false;
}

static bool is_of_access(const char *key)
{
	return zf_is(key, "uid") || zf_is(key, "gid") || zf_is(key, "umask");
}

static bool set_switch(ZfOptions *options, const ZfOption *option, const char *value,
                       GError **error)
{
	if (zf_matches("^(true|yes|on|1)$", value))
		return zf_set_option(options, option, NULL, error);
	if (!zf_matches("^(false|no|off|0)$", value))
		return zf_fail(error, USAGE, "the value is neither true nor false");
	return !option->may_say_no || zf_set_option(options, option, "no", error);
}

static bool set_key(const Catalog *catalog, ZfOptions *options, const ZfCatalogLine *line,
                    GError **error)
{
	const ZfOption *option = zf_find_option(line->key, 0);
	g_autofree char *place = g_strdup_printf(PLACE, catalog->path, line->number);

	if (line->fault)
		return zf_fail(error, USAGE, "%s", line->fault);
	if (zf_is(line->key, ZF_STORE_KEY))
		return zf_take_address(options, line->value, place, catalog->folder, error);
	if (!option) {
		g_autoptr(GPtrArray) keys = zf_option_names(zf_is_dataset_option);

		g_ptr_array_add(keys, ZF_STORE_KEY);
		return zf_fail_unknown("key", line->key, keys, error);
	}
	if (is_of_access(line->key) && catalog->given->mountpoint &&
	    zf_is_fuse_descriptor(catalog->given->mountpoint))
		return zf_fail(error, USAGE, "%s " ZF_UNENFORCED, option->name);
	if (!zf_is_dataset_option(option))
		return zf_fail(error, USAGE,
		               "%s is for the whole mount; give it on the command line or in fstab",
		               option->name);
	if (option->value ? zf_take_value(options, option, line->value, error)
	                  : set_switch(options, option, line->value, error))
		return true;
	g_prefix_error(error, "%s: ", option->name);
	return false;
}

static bool set_keys(const Catalog *catalog, ZfOptions *options, const ZfCatalogSection *section,
                     bool of_access, GError **error)
{
	ZF_EACH (ZfCatalogLine, line, section->lines)
		if (is_of_access(line->key) == of_access && !set_key(catalog, options, line, error))
			return fail_at(catalog, line->number, error);
	return true;
}

static bool has_own_endpoint(const ZfCatalogSection *section)
{
	const ZfCatalogLine *line = zf_catalog_find_line(section, ENDPOINT_KEY);

	return line && !line->is_inherited;
}

static bool check_repeats(const Catalog *catalog, const ZfCatalogSection *section, GError **error)
{
	const char *what = "this key or section";

	if (!section->repeated_at)
		return true;
	ZF_EACH (ZfCatalogLine, line, section->lines)
		if (line->number == section->repeated_at && zf_find_option(line->key, 0))
			what = line->key;
	zf_set_error(error, USAGE, "%s is given twice", what);
	return fail_at(catalog, section->repeated_at, error);
}

/* Who may enter is settled first, since they may read of its other faults. In doubt, nobody may. */
static bool apply_section(const Catalog *catalog, ZfOptions *options,
                          const ZfCatalogSection *section, GError **error)
{
	const char **cloud = &options->dataset.store.endpoint_cloud;

	if (!check_repeats(catalog, section, error) ||
	    !set_keys(catalog, options, section, true, error)) {
		options->dataset.access.umask |= S_IRWXG | S_IRWXO;
		return false;
	}
	if (!set_keys(catalog, options, section, false, error))
		return false;
	*cloud = catalog->cloud;
	return ((options->addresses->len > 0 ||
	         zf_fail(error, USAGE,
	                 "the section needs a line \"" ZF_STORE_KEY " = ADDRESS\"")) &&
	        (!has_own_endpoint(section) ||
	         zf_choose_endpoint_cloud(options->addresses, cloud, error)) &&
	        zf_check_dataset_options(options, error)) ||
	       fail_at(catalog, section->number, error);
}

static void free_options(void *options)
{
	zf_options_clear(options);
	g_free(options);
}

/* Takes the path. */
static ZfDatasetSpec *new_spec(const Catalog *catalog, char *path, const ZfCatalogSection *section)
{
	ZfOptions *options = g_new(ZfOptions, 1);
	GString *definition = g_string_new(has_own_endpoint(section) ? NULL : catalog->cloud);
	GError *fault = NULL;

	*options = zf_default_options();
	options->dataset.container.mountpoint = catalog->given->dataset.container.mountpoint;
	ZF_EACH (ZfSetting, setting, catalog->given->settings)
		if (zf_is_dataset_option(setting->option) &&
		    !zf_catalog_find_line(section, setting->option->name))
			zf_set_option(options, setting->option, setting->text, NULL);
	options->dataset.view.selection.base = catalog->folder;
	if (!apply_section(catalog, options, section, &fault))
		zf_add_printf(catalog->faults, "%.*s: %s", (int)strlen(path) - 1, path,
		              fault->message);
	if (zf_catalog_find_line(section, "gid") && !(options->dataset.access.umask & S_IRWXO))
		zf_log(catalog->io->context.log, ZF_LOG_WARNING,
		       "the section [%s] has a gid, but is open to all; \"umask = 027\" keeps it to that group",
		       section->name);
	ZF_EACH (ZfCatalogLine, line, section->lines)
		g_string_append_printf(definition, "\n%s=%s", line->key, line->value);
	return zf_spec_new(&(ZfDatasetSpec){ .path = path,
	                                     .addresses = options->addresses,
	                                     .options = &options->dataset,
	                                     .definition = g_string_free(definition, false),
	                                     .fault = fault,
	                                     .owner = options,
	                                     .free_owner = free_options },
	                   catalog->io);
}

/* Every user sees the names of the folders. */
static char *path_of(const char *section, const char **fault)
{
	g_auto(GStrv) names = g_strsplit(section, "/", -1);
	g_autoptr(GString) path = g_string_new(NULL);
	bool is_valid = true;

	for (char **name = names; *name; name++) {
		is_valid &= !zf_is(g_strstrip(*name), ".") && !zf_is(*name, "..") &&
		            !zf_is(*name, ZF_CONTROL_FOLDER) && strlen(*name) <= NAME_MAX;
		if (**name)
			g_string_append_printf(path, "%s/", *name);
	}
	if (strstr(section, "://") || zf_may_hold_secret(section))
		*fault = "its name looks like an address";
	else if (!g_utf8_validate(section, -1, NULL))
		*fault = "its name is not UTF-8";
	else if (!is_valid || path->len == 0 || path->len >= PATH_MAX)
		*fault = "no folder can have its name";
	return *fault ? NULL : g_strdup(path->str);
}

/* In the order of paths, what lies inside a folder follows it. */
static GPtrArray *without_nested(GPtrArray *specs, GPtrArray *faults)
{
	GPtrArray *kept = g_ptr_array_new_with_free_func(zf_spec_unref);
	const ZfDatasetSpec *outer = NULL;

	g_ptr_array_sort(specs, zf_compare_named);
	ZF_EACH (ZfDatasetSpec, spec, specs) {
		if (outer && g_str_has_prefix(spec->path, outer->path))
			zf_add_printf(faults,
			              "the section for %s is left out, since another is for %s",
			              spec->path, outer->path);
		else
			g_ptr_array_add(kept, (void *)(outer = g_atomic_rc_box_acquire(spec)));
	}
	return kept;
}

/* An endpoint that many sections share serves one cloud, whose buckets are not another's. */
static bool choose_cloud(Catalog *catalog, const GPtrArray *sections, GError **error)
{
	g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfCatalogSection, section, sections) {
		if (has_own_endpoint(section) || (!catalog->given->dataset.store.endpoint_url &&
		                                  !zf_catalog_find_line(section, ENDPOINT_KEY)))
			continue;
		ZF_EACH (ZfCatalogLine, line, section->lines)
			if (zf_is(line->key, ZF_STORE_KEY))
				g_ptr_array_add(addresses, zf_address_meant(line->value));
	}
	return zf_choose_endpoint_cloud(addresses, &catalog->cloud, error);
}

GPtrArray *zf_parse_catalog(const char *text, size_t size, const char *path, const ZfOptions *given,
                            ZfIo *io, GPtrArray *faults, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	Catalog catalog = {
		.path = path, .folder = folder, .given = given, .io = io, .faults = faults
	};
	g_autoptr(GPtrArray) sections = zf_parse_sections(text, size, error),
	                     specs = g_ptr_array_new_with_free_func(zf_spec_unref);

	if (!sections) {
		g_prefix_error(error, "%s, ", path);
		return NULL;
	}
	if (sections->len == 0)
		return zf_fail_null(
		        error, FAILED,
		        "%s is empty of datasets: each needs a [section], and a line \"" ZF_STORE_KEY
		        " = ADDRESS\"",
		        path);
	if (!choose_cloud(&catalog, sections, error))
		return NULL;
	ZF_EACH (ZfCatalogSection, section, sections) {
		const char *fault = NULL;
		char *below = path_of(section->name, &fault);

		if (below)
			g_ptr_array_add(specs, new_spec(&catalog, below, section));
		else
			zf_add_printf(faults, PLACE ": the section is left out, since %s", path,
			              section->number, fault);
	}
	return specs->len > 0 ? without_nested(specs, faults)
	                      : zf_fail_null(error, FAILED, "%s", (char *)faults->pdata[0]);
}

static char *read_text(const char *path, const ZfOptions *options, size_t *size, GError **error)
{
	struct stat status;
	int cause = stat(path, &status) == 0 ? 0 : errno;
	g_autofree char *name = zf_name_unfound(path, &options->dataset.store, NULL);
	char *text = NULL;

	if (cause ? strstr(path, "://") != NULL
	          : !S_ISREG(status.st_mode) || (uint64_t)status.st_size > LARGEST_CATALOG)
		return zf_fail_null(
		        error, USAGE,
		        "%s: a catalogue is a local file of at most 16 MiB; for folders of stores, use --browse",
		        name);
	if (cause)
		return zf_fail_null(error, FAILED, "%s: %s", name, g_strerror(cause));
	return g_file_get_contents(path, &text, size, error) ? text : NULL;
}

bool zf_read_catalog(ZfTree *tree, const ZfOptions *options, GPtrArray *taken_faults,
                     GError **error)
{
	const char *path = options->addresses->pdata[0];
	size_t size;
	g_autofree char *text = read_text(path, options, &size, error);
	g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) specs =
	        text ? zf_parse_catalog(text, size, path, options, tree->services.io, faults, error)
	             : NULL;

	if (!specs)
		return false;
	if (!taken_faults && faults->len > 0)
		return zf_fail(error, FAILED, "%s", (char *)faults->pdata[0]);
	if (taken_faults)
		g_ptr_array_extend_and_steal(taken_faults, g_steal_pointer(&faults));
	zf_dataset_dir_table_set_catalog(tree->folders, specs);
	return true;
}
