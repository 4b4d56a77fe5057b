#include "zarrfs/store/credentials/aws_config.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
	const char *name;
	bool found;
	GHashTable *settings;
} Profile;

static bool is_section_of(const Profile *profile, char *line)
{
	char *name = line + 1;

	name[strcspn(name, "]")] = '\0';
	g_strstrip(name);
	if (g_str_has_prefix(name, "profile "))
		name = g_strchug(name + strlen("profile "));
	return zf_is(profile->name, name);
}

/* GKeyFile refuses the ';' comments of these files, and would flatten their nested settings. */
static void parse_profile(Profile *profile, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	size_t outer_indent = SIZE_MAX;
	bool inside = false;

	for (char **at = lines; *at; at++) {
		size_t indent = strspn(*at, " \t");
		char *line = g_strstrip(*at);
		char *separator = strpbrk(line, "=:");

		if (*line == '[') {
			inside = is_section_of(profile, line);
			profile->found |= inside;
			outer_indent = SIZE_MAX;
		} else if (inside && separator && !strchr("#;", *line) && indent <= outer_indent) {
			*separator = '\0';
			outer_indent = indent;
			g_hash_table_insert(profile->settings,
			                    g_ascii_strdown(g_strchomp(line), -1),
			                    zf_trimmed(separator + 1));
		}
	}
}

static bool read_profile(Profile *profile, const char *variable, const char *file, GError **error)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", file, NULL);
	g_autofree char *path = ZF_FIRST_OF(g_getenv(variable), usual);
	g_autofree char *text = NULL;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	if (!g_file_get_contents(path, &text, NULL, error))
		return false;
	parse_profile(profile, g_str_has_prefix(text, BYTE_ORDER_MARK)
	                               ? text + strlen(BYTE_ORDER_MARK)
	                               : text);
	return true;
}

GHashTable *zf_aws_profile_load(const char *name, GError **error)
{
	g_autoptr(GHashTable) settings =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	Profile profile = { name, false, settings };

	if (!read_profile(&profile, "AWS_CONFIG_FILE", "config", error) ||
	    !read_profile(&profile, "AWS_SHARED_CREDENTIALS_FILE", "credentials", error))
		return NULL;
	if (!profile.found && !zf_is(name, "default"))
		return zf_fail_null(
		        error, FAILED,
		        "the AWS profile '%s' is in neither the credentials file nor the config file",
		        name);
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
