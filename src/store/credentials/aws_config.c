#include "zarrfs/store/credentials/aws_config.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/ini.h"

typedef struct {
	const char *kind, *name; /* [kind name], or for a profile also [name] */
	const char *prefix;      /* of its keys among the settings */
	bool found;
	GHashTable *settings;
} Section;

static bool is_heading_of(const Section *section, char *name)
{
	if (g_str_has_prefix(name, section->kind))
		return zf_is(section->name, g_strchug(name + strlen(section->kind)));
	return !*section->prefix && zf_is(section->name, name);
}

/* A setting that is indented further than the one before is nested in it. */
static void parse_section(Section *section, char *text)
{
	size_t outer_indent = SIZE_MAX;
	const char *outer = "";
	bool inside = false;

	for (ZfIniLine line = zf_ini_start(text); zf_ini_next(&line);) {
		if (line.is_heading) {
			inside = is_heading_of(section, line.name);
			section->found |= inside;
			outer_indent = SIZE_MAX;
		} else if (inside && line.separator) {
			bool is_nested = line.indent > outer_indent;
			g_autofree char *key = g_strconcat(section->prefix, is_nested ? outer : "",
			                                   is_nested ? "." : "", line.name, NULL);

			g_hash_table_insert(section->settings, g_ascii_strdown(key, -1),
			                    zf_trimmed(line.value));
			outer = is_nested ? outer : line.name;
			outer_indent = MIN(outer_indent, line.indent);
		}
	}
}

static bool read_section(Section *section, const char *variable, const char *file, GError **error)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", file, NULL);
	g_autofree char *path = ZF_FIRST_OF(g_getenv(variable), usual);
	g_autofree char *text = NULL;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	if (!g_file_get_contents(path, &text, NULL, error))
		return false;
	parse_section(section, text);
	return true;
}

GHashTable *zf_aws_profile_load(const char *name, GError **error)
{
	g_autoptr(GHashTable) settings =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	Section profile = { .kind = "profile ", .name = name, .prefix = "", .settings = settings };

	if (!read_section(&profile, "AWS_CONFIG_FILE", "config", error) ||
	    !read_section(&profile, "AWS_SHARED_CREDENTIALS_FILE", "credentials", error))
		return NULL;
	if (!profile.found && !zf_is(name, "default"))
		return zf_fail_null(
		        error, FAILED,
		        "the AWS profile '%s' is in neither the credentials file nor the config file",
		        name);

	Section services = { .kind = "services ",
		             .name = g_hash_table_lookup(settings, "services"),
		             .prefix = "services.",
		             .settings = settings };

	if (services.name && !read_section(&services, "AWS_CONFIG_FILE", "config", error))
		return NULL;
	if (services.name && !services.found)
		return zf_fail_null(
		        error, FAILED,
		        "the AWS profile '%s' names [services %s], which the config file lacks",
		        name, services.name);
	return g_steal_pointer(&settings);
}

char *zf_aws_profile_name(const ZfStoreOptions *options)
{
	return ZF_FIRST_OF(options->profile, g_getenv("AWS_PROFILE"), "default");
}

char *zf_aws_region(const ZfStoreOptions *options, GHashTable *profile)
{
	return ZF_FIRST_OF(options->region, g_getenv("AWS_REGION"), g_getenv("AWS_DEFAULT_REGION"),
	                   g_hash_table_lookup(profile, "region"), "us-east-1");
}

static const char *variable_for(const char *prefix, const char *name)
{
	g_autofree char *upper = g_ascii_strup(name, -1),
	                *variable = g_strconcat(prefix, upper, NULL);

	return g_getenv(variable);
}

bool zf_aws_is_set(const char *name, GHashTable *profile)
{
	g_autofree char *nested = g_strconcat("s3.", name, NULL);
	g_autofree char *value =
	        ZF_FIRST_OF(g_hash_table_lookup(profile, nested), variable_for("AWS_", name),
	                    g_hash_table_lookup(profile, name), "false");

	return g_ascii_strcasecmp(value, "true") == 0;
}

char *zf_aws_endpoint(const char *service, GHashTable *profile)
{
	g_autofree char *own = g_strconcat("services.", service, ".endpoint_url", NULL);

	return zf_aws_is_set("ignore_configured_endpoint_urls", profile)
	               ? NULL
	               : ZF_FIRST_OF(variable_for("AWS_ENDPOINT_URL_", service),
	                             g_getenv("AWS_ENDPOINT_URL"),
	                             g_hash_table_lookup(profile, own),
	                             g_hash_table_lookup(profile, "endpoint_url"));
}

const char *zf_aws_ca_file(GHashTable *profile)
{
	g_autofree char *outranking = zf_trimmed(g_getenv("AWS_CA_BUNDLE"));

	return outranking ? NULL : g_intern_string(g_hash_table_lookup(profile, "ca_bundle"));
}
