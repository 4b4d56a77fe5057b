/* Finds AWS credentials, in the order that Amazon's own tools look for them. */
#include "zarrfs/store/credentials/credentials.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/credentials/aws_config.h"
#include "zarrfs/store/credentials/aws_issuers.h"
#include "zarrfs/store/credentials/issuer.h"

#define LONGEST_ROLE_CHAIN 8

typedef struct {
	const ZfStoreOptions *options;
	const char *name;
	GHashTable *profile;
	unsigned depth; /* of source profiles */
} Search;

/* Returns NULL with no error if this source has nothing to say. */
typedef ZfCredentials *Source(const Search *search, GError **error);

static ZfCredentials *search_profile(const ZfStoreOptions *options, const char *name,
                                     unsigned depth, GError **error);

static const char *setting(const Search *search, const char *key)
{
	return g_hash_table_lookup(search->profile, key);
}

static ZfCredentials *environment_credentials(GError **error)
{
	g_autoptr(ZfCredentials) credentials =
	        zf_credentials_new(g_getenv("AWS_ACCESS_KEY_ID"), g_getenv("AWS_SECRET_ACCESS_KEY"),
	                           g_getenv("AWS_SESSION_TOKEN"), "the environment", error);

	if (!credentials || !credentials->access_key)
		return NULL;
	credentials->is_fixed = true;
	return g_steal_pointer(&credentials);
}

/* --profile outranks the environment, and AWS_PROFILE does not. */
static ZfCredentials *from_environment(const Search *search, GError **error)
{
	return search->options->profile || search->depth > 0 ? NULL
	                                                     : environment_credentials(error);
}

static ZfCredentials *from_stated_keys(const Search *search, GError **error)
{
	g_autofree char *origin = g_strdup_printf("the AWS profile '%s'", search->name);
	const char *id = setting(search, "aws_access_key_id"),
	           *secret = setting(search, "aws_secret_access_key");

	return id || secret ? zf_credentials_new(id, secret, setting(search, "aws_session_token"),
	                                         origin, error)
	                    : NULL;
}

static ZfCredentials *find_caller(const Search *search, GError **error)
{
	const char *profile = setting(search, "source_profile"),
	           *source = setting(search, "credential_source");
	ZfCredentials *caller = NULL;

	if (zf_is(profile, search->name))
		caller = from_stated_keys(search, error);
	else if (profile)
		caller = search_profile(search->options, profile, search->depth + 1, error);
	else if (zf_is(source, "Environment"))
		caller = environment_credentials(error);
	else if (zf_is(source, "EcsContainer"))
		caller = zf_credentials_from_container(error);
	else if (zf_is(source, "Ec2InstanceMetadata"))
		caller = zf_credentials_from_instance(error);
	if (!caller && !*error)
		zf_set_error(error, FAILED,
		             "the AWS profile '%s' has no credentials to assume its role with",
		             search->name);
	return caller;
}

static ZfCredentials *assume_role(const Search *search, const char *arn, const char *token_file,
                                  GError **error)
{
	g_autofree char *identity =
	        token_file ? zf_read_secret_file(token_file, "the web identity's token file", NULL,
	                                         error)
	                   : NULL;
	g_autoptr(ZfCredentials) caller = token_file ? NULL : find_caller(search, error);
	g_autofree char *region = zf_aws_region(search->options, search->profile);

	if (!identity && !caller)
		return NULL;
	return zf_credentials_from_role(arn, region, search->profile, caller,
	                                identity ? g_strstrip(identity) : NULL, error);
}

static ZfCredentials *from_role(const Search *search, GError **error)
{
	const char *arn = setting(search, "role_arn");

	return arn ? assume_role(search, arn, setting(search, "web_identity_token_file"), error)
	           : NULL;
}

static ZfCredentials *from_web_identity(const Search *search, GError **error)
{
	g_autofree char *arn = zf_trimmed(g_getenv("AWS_ROLE_ARN"));
	g_autofree char *file = zf_trimmed(g_getenv("AWS_WEB_IDENTITY_TOKEN_FILE"));

	return arn && file && !search->options->profile && search->depth == 0
	               ? assume_role(search, arn, file, error)
	               : NULL;
}

static ZfCredentials *from_process(const Search *search, GError **error)
{
	const char *command = setting(search, "credential_process");

	return command ? zf_credentials_from_process(command, "credential_process", error) : NULL;
}

static bool is_sso(const Search *search)
{
	return setting(search, "sso_session") || setting(search, "sso_start_url");
}

/* Amazon's command line keeps these logins, and gives their keys. */
static ZfCredentials *from_login(const Search *search, GError **error)
{
	if (!is_sso(search) && !setting(search, "login_session"))
		return NULL;

	g_autofree char *name = g_shell_quote(search->name);
	g_autofree char *command = g_strconcat(
	        "aws configure export-credentials --format process --profile=", name, NULL);
	g_autoptr(GError) cause = NULL;
	ZfCredentials *credentials =
	        zf_credentials_from_process(command, "aws configure export-credentials", &cause);

	if (cause)
		zf_set_error(
		        error, NOT_LOGGED_IN,
		        "the AWS profile %s needs \"aws %slogin --profile %s\"; a public bucket needs only --no-sign-request (%s)",
		        name, is_sso(search) ? "sso " : "", search->name, cause->message);
	return credentials;
}

/* As in Amazon's tools, a login outranks keys left from before it. If it has lapsed, they serve. */
static ZfCredentials *from_login_beside_keys(const Search *search, GError **error)
{
	return is_sso(search) && setting(search, "aws_access_key_id") ? from_login(search, NULL)
	                                                              : NULL;
}

static ZfCredentials *from_container(const Search *search, GError **error)
{
	return search->depth == 0 ? zf_credentials_from_container(error) : NULL;
}

static ZfCredentials *from_instance(const Search *search, GError **error)
{
	return search->depth == 0 ? zf_credentials_from_instance(error) : NULL;
}

static ZfCredentials *search_profile(const ZfStoreOptions *options, const char *name,
                                     unsigned depth, GError **error)
{
	static Source *const sources[] = { from_environment,  from_role,
		                           from_web_identity, from_login_beside_keys,
		                           from_stated_keys,  from_process,
		                           from_login,        from_container,
		                           from_instance };
	ZfCredentials *credentials = NULL;

	if (depth > LONGEST_ROLE_CHAIN)
		return zf_fail_null(error, FAILED,
		                    "the source_profile settings go in a circle at '%s'", name);

	g_autoptr(GHashTable) profile = zf_aws_profile_load(name, error);

	for (size_t i = 0; i < G_N_ELEMENTS(sources) && !credentials && !*error; i++)
		credentials = sources[i](&(Search){ options, name, profile, depth }, error);
	return credentials;
}

ZfCredentials *zf_aws_find_credentials(const void *context, GError **error)
{
	const ZfStoreOptions *options = context;
	g_autofree char *name = zf_aws_profile_name(options);
	GError *cause = NULL;
	ZfCredentials *credentials =
	        options->no_sign_request ? NULL : search_profile(options, name, 0, &cause);

	/* A login that has lapsed must not keep anyone from a public bucket. */
	if (cause && !zf_error_is(cause, NOT_LOGGED_IN)) {
		zf_set_error(error, FAILED, "%s; a public bucket needs only --no-sign-request",
		             cause->message);
		g_error_free(cause);
		return NULL;
	}
	if (cause && options->profile) {
		g_propagate_error(error, cause);
		return NULL;
	}
	return credentials ? credentials : zf_credentials_none(&cause);
}
