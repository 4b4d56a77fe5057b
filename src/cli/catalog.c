#include "zarrfs/cli/catalog.h"

#include <limits.h>
#include <sys/stat.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ini.h"
#include "zarrfs/cli/option_table.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/tree/inode.h"

#define STORE_KEY "store"
#define LARGEST_CATALOG (16 * ZF_MIB)

static bool is_of_access(const char *key)
{
	return zf_is(key, "uid") || zf_is(key, "gid") || zf_is(key, "umask");
}

static bool fail_unknown(const char *key, GError **error)
{
	g_autoptr(GPtrArray) keys = zf_option_names(zf_is_option_of_offer);

	g_ptr_array_add(keys, STORE_KEY);
	zf_set_unknown_name(error, "key", key, keys);
	return false;
}

static bool set_switch(ZfOptions *options, const ZfOption *option, const char *value,
                       GError **error)
{
	static const char *const on[] = { "true", "yes", "on", "1", NULL }, *const off[] = {
		"false", "no", "off", "0", NULL
	};
	g_autofree char *word = g_ascii_strdown(value, -1);

	if (g_strv_contains(on, word))
		return zf_set_option(options, option, NULL, error);
	return g_strv_contains(off, word) ||
	       zf_fail(error, USAGE, "\"%s\" is neither true nor false", value);
}

static char *address_of(const char *value, const char *folder)
{
	g_autofree char *meant = zf_address_meant(value);

	return strstr(meant, "://") || *meant == '/' ? g_steal_pointer(&meant)
	                                             : g_build_filename(folder, meant, NULL);
}

static bool set_key(ZfOptions *options, const ZfIniPair *pair, const char *folder, GError **error)
{
	const ZfOption *option = zf_find_option(pair->key, 0);
	const char *value = pair->value;

	if (zf_is(pair->key, STORE_KEY)) {
		if (*value)
			g_ptr_array_add(options->addresses, address_of(value, folder));
		return true;
	}
	if (!option)
		return fail_unknown(pair->key, error);
	if (!zf_is_option_of_offer(option))
		return zf_fail(error, USAGE,
		               "%s is for the whole mount; give it on the command line or in fstab",
		               pair->key);
	if (option->value ? zf_set_option(options, option, value, error)
	                  : set_switch(options, option, value, error))
		return true;
	g_prefix_error(error, "%s: ", pair->key);
	return false;
}

/* Who may enter is settled first, since they may read of its other faults. In doubt, nobody may. */
static bool set_keys(ZfOptions *options, const ZfIniSection *section, const char *folder,
                     GError **error)
{
	ZF_EACH (ZfIniPair, pair, section->pairs) {
		if (section->repeated ||
		    (is_of_access(pair->key) && !set_key(options, pair, folder, error))) {
			options->offer.access.umask |= S_IRWXG | S_IRWXO;
			return section->repeated &&
			       zf_fail(error, USAGE, "%s is given twice", section->repeated);
		}
	}
	ZF_EACH (ZfIniPair, pair, section->pairs)
		if (!is_of_access(pair->key) && !set_key(options, pair, folder, error))
			return false;
	return (options->addresses->len > 0 ||
	        zf_fail(error, USAGE, "it needs a line \"" STORE_KEY " = ADDRESS\"")) &&
	       zf_check_offer_options(options, error);
}

static void free_options(void *options)
{
	zf_options_clear(options);
	g_free(options);
}

/* Takes the path. */
static ZfOffer *new_offer(char *path, const ZfIniSection *section, const char *folder,
                          const ZfOptions *given, ZfIo *io)
{
	ZfOptions *options = g_new(ZfOptions, 1);
	GString *definition = g_string_new(NULL);
	GError *fault = NULL;

	*options = zf_default_options();
	options->offer.container.mountpoint = given->offer.container.mountpoint;
	ZF_EACH (ZfSetting, setting, given->settings)
		if (zf_is_option_of_offer(setting->option) &&
		    !zf_ini_has_key(section, setting->option->name))
			zf_set_option(options, setting->option, setting->text, NULL);
	set_keys(options, section, folder, &fault);
	g_prefix_error(&fault, "in the section [%s]: ", section->name);
	if (zf_ini_has_key(section, "gid") && !(options->offer.access.umask & S_IRWXO))
		zf_log(io->context.log, ZF_LOG_WARNING,
		       "the section [%s] has a gid, but is open to all; \"umask = 027\" keeps it to that group",
		       section->name);
	ZF_EACH (ZfIniPair, pair, section->pairs)
		g_string_append_printf(definition, "%s=%s\n", pair->key, pair->value);
	return zf_offer_new(&(ZfOffer){ .path = path,
	                                .addresses = options->addresses,
	                                .options = &options->offer,
	                                .definition = g_string_free(definition, false),
	                                .fault = fault,
	                                .owner = options,
	                                .free_owner = free_options },
	                    io);
}

/* NULL if it cannot be that of a folder. */
static char *path_of(const char *section)
{
	g_auto(GStrv) names = g_strsplit(section, "/", -1);
	g_autoptr(GString) path = g_string_new(NULL);

	for (char **name = names; *name; name++) {
		if (zf_is(g_strstrip(*name), ".") || zf_is(*name, "..") ||
		    zf_is(*name, ZF_CONTROL_FOLDER) || strlen(*name) > NAME_MAX)
			return NULL;
		if (**name)
			g_string_append_printf(path, "%s/", *name);
	}
	return path->len > 0 && path->len < PATH_MAX ? g_strdup(path->str) : NULL;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(ZfOffer *const *)a)->path, (*(ZfOffer *const *)b)->path);
}

/* In the order of paths, what lies inside a folder follows it. */
static GPtrArray *without_nested(GPtrArray *offers, ZfLog *log)
{
	GPtrArray *kept = g_ptr_array_new_with_free_func(zf_offer_unref);
	const ZfOffer *outer = NULL;

	g_ptr_array_sort(offers, compare_paths);
	ZF_EACH (ZfOffer, offer, offers) {
		if (outer && g_str_has_prefix(offer->path, outer->path))
			zf_log(log, ZF_LOG_ERROR,
			       "the section for %s is left out, since another is for %s",
			       offer->path, outer->path);
		else
			g_ptr_array_add(kept, (void *)(outer = zf_offer_ref(offer)));
	}
	return kept;
}

GPtrArray *zf_parse_catalog(const char *text, const char *folder, const ZfOptions *given, ZfIo *io,
                            GError **error)
{
	g_autoptr(GPtrArray) sections = zf_parse_ini(text, STORE_KEY, error),
	                     offers = g_ptr_array_new_with_free_func(zf_offer_unref);

	if (!sections)
		return NULL;
	ZF_EACH (ZfIniSection, section, sections) {
		char *path = path_of(section->name);

		if (path)
			g_ptr_array_add(offers, new_offer(path, section, folder, given, io));
		else
			zf_log(io->context.log, ZF_LOG_ERROR,
			       "the section [%s] is left out, since no folder can have that name",
			       section->name);
	}
	return without_nested(offers, io->context.log);
}

static char *read_text(const char *path, GError **error)
{
	struct stat status;
	char *text = NULL;

	if (stat(path, &status) != 0
	            ? strstr(path, "://") != NULL
	            : !S_ISREG(status.st_mode) || (uint64_t)status.st_size > LARGEST_CATALOG)
		return zf_fail_null(
		        error, USAGE,
		        "a catalogue is a local file of at most 16 MiB; for folders of stores, use --browse");
	return g_file_get_contents(path, &text, NULL, error) ? text : NULL;
}

bool zf_read_catalog(ZfTree *tree, const void *options, GError **error)
{
	const char *path = ((const ZfOptions *)options)->addresses->pdata[0];
	g_autofree char *text = read_text(path, error), *folder = g_path_get_dirname(path);
	GPtrArray *offers =
	        text ? zf_parse_catalog(text, folder, options, tree->services.io, error) : NULL;

	g_prefix_error(error, "%s: ", tree->name);
	if (!offers)
		return false;
	ZF_EACH (ZfOffer, offer, offers)
		if (offer->fault)
			zf_log(tree->services.log, ZF_LOG_ERROR, "%.*s: %s",
			       (int)strlen(offer->path) - 1, offer->path, offer->fault->message);
	zf_folder_table_set_catalog(tree->folders, offers);
	return true;
}
