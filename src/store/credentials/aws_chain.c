/* Finds AWS credentials, in the order that Amazon's own tools look for them. */
#include "zarrfs/store/credentials/credentials.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/net/blocking_request.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/credentials/aws_config.h"
#include "zarrfs/store/credentials/issuer.h"
#include "zarrfs/store/credentials/sigv4.h"

#define CONTAINER_SERVICE "http://169.254.170.2"
#define TOKEN_FILE "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
#define INSTANCE_SERVICE "http://169.254.169.254"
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

/* The issuers use the same names for the parts, in JSON or in XML. */
static ZfCredentials *credentials_from_parts(GHashTable *parts, const char *origin, GError **error)
{
	const char *expiry = g_hash_table_lookup(parts, "Expiration");
	const char *token = g_hash_table_lookup(parts, "SessionToken");
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	g_autoptr(GDateTime) expires = expiry ? g_date_time_new_from_iso8601(expiry, utc) : NULL;

	if (!g_hash_table_contains(parts, "AccessKeyId"))
		return zf_fail_null(error, FAILED, "the answer of %s has no AccessKeyId", origin);

	ZfCredentials *credentials = zf_credentials_new(
	        g_hash_table_lookup(parts, "AccessKeyId"),
	        g_hash_table_lookup(parts, "SecretAccessKey"),
	        token ? token : g_hash_table_lookup(parts, "Token"), origin, error);

	if (credentials && expires)
		credentials->expires = g_date_time_to_unix(expires) * G_USEC_PER_SEC;
	return credentials;
}

/* A parser's complaint might quote the secret, so it is not passed on. */
static ZfCredentials *credentials_from_json(const GString *text, const char *origin, GError **error)
{
	g_autoptr(cJSON) json = zf_json_parse(text->str, text->len, NULL);
	g_autoptr(GHashTable) parts = g_hash_table_new(g_str_hash, g_str_equal);
	const cJSON *part;

	cJSON_ArrayForEach (part, json)
		if (part->string && cJSON_IsString(part))
			g_hash_table_insert(parts, part->string, part->valuestring);
	return credentials_from_parts(parts, origin, error);
}

static ZfCredentials *from_command(const char *command, const char *origin, GError **error)
{
	g_autoptr(GString) output = zf_command_output(command, error);

	if (!output)
		g_prefix_error(error, "%s: ", origin);
	return output ? credentials_from_json(output, origin, error) : NULL;
}

static void keep_element(const char *path, const char *text, void *parts)
{
	const char *slash = strrchr(path, '/');

	g_hash_table_insert(parts, g_strdup(slash ? slash + 1 : path), g_strdup(text));
}

/* --endpoint-url names only the store, which must not be sent an identity token. */
static bool post_to_sts(const Search *search, const char *form, const ZfCredentials *caller,
                        GHashTable *parts, GError **error)
{
	g_autofree char *region = zf_aws_region(search->options, search->profile);
	g_autofree char *endpoint = zf_aws_endpoint("sts", search->profile);
	g_autofree char *usual =
	        g_strdup_printf("https://sts.%s.%s", region, zf_aws_domain(region));
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	g_auto(ZfAddress) service = { 0 };

	if (!zf_endpoint_parse(endpoint ? endpoint : usual, &service, error))
		return false;

	g_autofree char *path = g_strconcat(service.path, "/", NULL),
	                *url = g_strconcat(service.name, "/", NULL);

	g_ptr_array_add(headers, g_strdup("Content-Type: application/x-www-form-urlencoded"));
	if (caller)
		zf_sigv4_sign(&(ZfSigned){ .service = "sts",
		                           .host = service.authority,
		                           .path = path,
		                           .query = "",
		                           .body = form,
		                           .region = region,
		                           .time = g_get_real_time() / G_USEC_PER_SEC },
		              caller, headers);

	const ZfBlockingRequest request = { .method = "POST",
		                            .url = url,
		                            .body = form,
		                            .headers = headers,
		                            .ca_file = zf_aws_ca_file(search->profile) };
	g_auto(ZfResponse) answer = zf_blocking_request(&request, error);

	zf_xml_walk(answer.body->str, answer.body->len, keep_element, parts, NULL);

	const char *code = g_hash_table_lookup(parts, "Code");

	return answer.status == 200 || (answer.status && zf_fail(error, FAILED, "HTTP %ld %s",
	                                                         answer.status, code ? code : ""));
}

static ZfCredentials *from_container(const Search *search, GError **error)
{
	g_autofree char *path = zf_trimmed(g_getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"));
	g_autofree char *url = path ? g_strconcat(CONTAINER_SERVICE, path, NULL)
	                            : zf_trimmed(g_getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
	g_autofree char *file = zf_trimmed(g_getenv(TOKEN_FILE)), *text = NULL;
	g_autoptr(GString) answer = NULL;

	if (url && zf_check_issuer_url(url, error) &&
	    (!file || (text = zf_read_secret_file(file, TOKEN_FILE, NULL, error)))) {
		g_autofree char *token =
		        ZF_FIRST_OF(text, g_getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN"));

		answer = zf_ask_locally("GET", url, "Authorization", token, error);
	}
	g_prefix_error(error, "the container's credentials: ");
	return answer ? credentials_from_json(answer, "the container's service", error) : NULL;
}

/* Elsewhere that address may be anyone's, and asking it costs every mount a time-out. */
static ZfCredentials *from_instance(const Search *search, GError **error)
{
	static const char header[] = "X-aws-ec2-metadata-token";
	g_autofree char *disabled = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_DISABLED"), "false");
	bool is_on_ec2 = zf_file_starts_with("/sys/class/dmi/id/sys_vendor", "Amazon EC2") ||
	                 zf_file_starts_with("/sys/hypervisor/uuid", "ec2");
	g_autofree char *service = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
	                                       is_on_ec2 ? INSTANCE_SERVICE : NULL);

	if (!service || g_ascii_strcasecmp(disabled, "true") == 0)
		return NULL;

	g_autofree char *token_url = g_build_path("/", service, "latest/api/token", NULL);
	g_autofree char *roles_url =
	        g_build_path("/", service, "latest/meta-data/iam/security-credentials/", NULL);
	g_autoptr(GString) session = zf_ask_locally(
	        "PUT", token_url, "X-aws-ec2-metadata-token-ttl-seconds", "60", NULL);
	const char *token = session ? g_strstrip(session->str) : NULL;
	g_autoptr(GString) roles = zf_ask_locally("GET", roles_url, header, token, NULL);

	if (!roles)
		return NULL;

	g_autofree char *role = g_uri_escape_string(g_strstrip(roles->str), "+=,@", false);
	g_autofree char *url = g_strconcat(roles_url, role, NULL);
	g_autoptr(GString) answer = zf_ask_locally("GET", url, header, token, error);

	g_prefix_error(error, "the instance's credentials: ");
	return answer ? credentials_from_json(answer, "the instance's service", error) : NULL;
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
		caller = from_container(search, error);
	else if (zf_is(source, "Ec2InstanceMetadata"))
		caller = from_instance(search, error);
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

	if (!identity && !caller)
		return NULL;

	g_autofree char *session = ZF_FIRST_OF(setting(search, "role_session_name"),
	                                       g_getenv("AWS_ROLE_SESSION_NAME"), "zarrfs");
	g_autoptr(GString) form = g_string_new("Version=2011-06-15");
	g_autoptr(GHashTable) parts =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	zf_add_form_field(form, "Action", identity ? "AssumeRoleWithWebIdentity" : "AssumeRole");
	zf_add_form_field(form, "RoleArn", arn);
	zf_add_form_field(form, "RoleSessionName", session);
	zf_add_form_field(form, "ExternalId", identity ? NULL : setting(search, "external_id"));
	zf_add_form_field(form, "DurationSeconds", setting(search, "duration_seconds"));
	zf_add_form_field(form, "WebIdentityToken", identity ? g_strstrip(identity) : NULL);
	if (post_to_sts(search, form->str, caller, parts, error))
		return credentials_from_parts(parts, "the token service", error);
	g_prefix_error(error, "cannot assume the role %s: ", arn);
	return NULL;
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

	return command ? from_command(command, "credential_process", error) : NULL;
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
	        from_command(command, "aws configure export-credentials", &cause);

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

static ZfCredentials *search_profile(const ZfStoreOptions *options, const char *name,
                                     unsigned depth, GError **error)
{
	static Source *const sources[] = { from_environment,  from_role,
		                           from_web_identity, from_login_beside_keys,
		                           from_stated_keys,  from_process,
		                           from_login,        from_container,
		                           from_instance };
	/* The last two are the machine's, and do not stand in for a source profile. */
	size_t count = G_N_ELEMENTS(sources) - (depth > 0 ? 2 : 0);
	ZfCredentials *credentials = NULL;

	if (depth > LONGEST_ROLE_CHAIN)
		return zf_fail_null(error, FAILED,
		                    "the source_profile settings go in a circle at '%s'", name);

	g_autoptr(GHashTable) profile = zf_aws_profile_load(name, error);

	for (size_t i = 0; i < count && !credentials && !*error; i++)
		credentials = sources[i](&(Search){ options, name, profile, depth }, error);
	return credentials;
}

ZfCredentials *zf_aws_find_credentials(const ZfStoreOptions *options, GError **error)
{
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
