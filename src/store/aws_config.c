#include "zarrfs/store/aws_config.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
	const char *name;
	bool found;
	GHashTable *settings;
} Profile;

/* A copy without the white space that pasting leaves, or NULL if nothing else is there. */
static char *trimmed(const char *text)
{
	g_autofree char *copy = text ? g_strstrip(g_strdup(text)) : NULL;

	return copy && *copy ? g_steal_pointer(&copy) : NULL;
}

static char *first_of(const char *const *choices, size_t count)
{
	char *value = NULL;

	for (size_t i = 0; i < count && !value; i++)
		value = trimmed(choices[i]);
	return value;
}

#define FIRST_OF(...) \
	first_of((const char *[]){ __VA_ARGS__ }, G_N_ELEMENTS(((const char *[]){ __VA_ARGS__ })))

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
			                    trimmed(separator + 1));
		}
	}
}

static bool read_profile(Profile *profile, const char *variable, const char *file, GError **error)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", file, NULL);
	g_autofree char *path = FIRST_OF(g_getenv(variable), usual);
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

static const char *setting(const Profile *profile, const char *key)
{
	return g_hash_table_lookup(profile->settings, key);
}

static bool check_keys(const ZfAwsKeys *keys, const char *origin, GError **error)
{
	const char *parts[] = { keys->access_key, keys->secret_key, keys->session_token };

	if (!keys->access_key != !keys->secret_key)
		return zf_fail(error, FAILED, "%s has %s", origin,
		               keys->access_key ? "an access key ID but no secret access key"
		                                : "a secret access key but no access key ID");
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i] && strpbrk(parts[i], "\r\n"))
			return zf_fail(error, FAILED, "a credential in %s has a line break",
			               origin);
	return true;
}

/* As in the AWS tools, --profile outranks keys in the environment, and AWS_PROFILE does not. */
static bool load_keys(const ZfStoreOptions *options, const Profile *profile, ZfAwsKeys *keys,
                      GError **error)
{
	if (!options->profile) {
		keys->access_key = trimmed(g_getenv("AWS_ACCESS_KEY_ID"));
		keys->secret_key = trimmed(g_getenv("AWS_SECRET_ACCESS_KEY"));
	}
	if (keys->access_key || keys->secret_key) {
		keys->session_token = trimmed(g_getenv("AWS_SESSION_TOKEN"));
		return check_keys(keys, "the environment", error);
	}

	g_autofree char *origin = g_strdup_printf("the AWS profile '%s'", profile->name);

	keys->access_key = trimmed(setting(profile, "aws_access_key_id"));
	keys->secret_key = trimmed(setting(profile, "aws_secret_access_key"));
	keys->session_token = trimmed(setting(profile, "aws_session_token"));
	return check_keys(keys, origin, error);
}

bool zf_aws_config_load(const ZfStoreOptions *options, ZfAwsConfig *config, GError **error)
{
	g_autofree char *name = FIRST_OF(options->profile, g_getenv("AWS_PROFILE"), "default");
	g_autoptr(GHashTable) settings =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	Profile profile = { name, false, settings };

	if (!read_profile(&profile, "AWS_CONFIG_FILE", "config", error) ||
	    !read_profile(&profile, "AWS_SHARED_CREDENTIALS_FILE", "credentials", error))
		return false;
	if (!profile.found && !zf_is(name, "default"))
		return zf_fail(error, FAILED,
		               "the AWS profile '%s' is in neither the credentials file "
		               "nor the config file",
		               name);

	config->region =
	        FIRST_OF(options->region, g_getenv("AWS_REGION"), g_getenv("AWS_DEFAULT_REGION"),
	                 setting(&profile, "region"), "us-east-1");
	config->endpoint =
	        FIRST_OF(options->endpoint_url, g_getenv("AWS_ENDPOINT_URL_S3"),
	                 g_getenv("AWS_ENDPOINT_URL"), setting(&profile, "endpoint_url"));
	return options->no_sign_request || load_keys(options, &profile, &config->keys, error);
}

void zf_aws_config_clear(ZfAwsConfig *config)
{
	g_free(config->keys.access_key);
	g_free(config->keys.secret_key);
	g_free(config->keys.session_token);
	g_free(config->region);
	g_free(config->endpoint);
}
