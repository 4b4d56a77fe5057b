#include "zarrfs/store/credentials/aws_issuers.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/net/blocking_request.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/credentials/command.h"
#include "zarrfs/store/credentials/sigv4.h"

#define CONTAINER_SERVICE "http://169.254.170.2"
#define INSTANCE_SERVICE "http://169.254.169.254"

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

ZfCredentials *zf_credentials_from_process(const char *command, GError **error)
{
	g_autoptr(GString) output = zf_command_output(command, error);

	if (!output)
		g_prefix_error(error, "credential_process: ");
	return output ? credentials_from_json(output, "credential_process", error) : NULL;
}

static void add_field(GString *form, const char *name, const char *value)
{
	if (!value)
		return;
	g_string_append_printf(form, "&%s=", name);
	g_string_append_uri_escaped(form, value, NULL, false);
}

static void keep_element(const char *path, const char *text, void *parts)
{
	const char *slash = strrchr(path, '/');

	g_hash_table_insert(parts, g_strdup(slash ? slash + 1 : path), g_strdup(text));
}

static GString *post_to_sts(const ZfAwsRole *role, const char *form, const ZfCredentials *caller,
                            long *status, GError **error)
{
	g_autofree char *usual =
	        g_strdup_printf("https://sts.%s.%s", role->region, zf_aws_domain(role->region));
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	g_auto(ZfAddress) service = { 0 };

	if (!zf_endpoint_parse(role->endpoint ? role->endpoint : usual, &service, error))
		return NULL;

	g_autofree char *path = g_strconcat(service.path, "/", NULL),
	                *url = g_strconcat(service.name, "/", NULL);

	g_ptr_array_add(headers, g_strdup("Content-Type: application/x-www-form-urlencoded"));
	if (caller)
		zf_sigv4_sign(&(ZfSigned){ "sts", service.authority, path, "", form, role->region,
		                           g_get_real_time() / G_USEC_PER_SEC },
		              caller, headers);
	return zf_blocking_request(&(ZfBlockingRequest){ "POST", url, form, headers }, status,
	                           error);
}

static ZfCredentials *assume(const ZfAwsRole *role, const ZfCredentials *caller,
                             const char *identity, GError **error)
{
	g_autoptr(GString) form = g_string_new("Version=2011-06-15");
	g_autoptr(GHashTable) parts =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	long status;

	add_field(form, "Action", identity ? "AssumeRoleWithWebIdentity" : "AssumeRole");
	add_field(form, "RoleArn", role->arn);
	add_field(form, "RoleSessionName", role->session_name ? role->session_name : "zarrfs");
	add_field(form, "ExternalId", identity ? NULL : role->external_id);
	add_field(form, "DurationSeconds", role->duration);
	add_field(form, "WebIdentityToken", identity);

	g_autoptr(GString) answer = post_to_sts(role, form->str, caller, &status, error);

	if (answer)
		zf_xml_walk(answer->str, answer->len, keep_element, parts, NULL);
	if (answer && status == 200)
		return credentials_from_parts(parts, "the token service", error);

	const char *code = g_hash_table_lookup(parts, "Code");

	if (answer)
		zf_set_error(error, FAILED, "HTTP %ld %s", status, code ? code : "");
	g_prefix_error(error, "cannot assume the role %s: ", role->arn);
	return NULL;
}

ZfCredentials *zf_credentials_from_role(const ZfAwsRole *role, const ZfCredentials *caller,
                                        GError **error)
{
	return assume(role, caller, NULL, error);
}

ZfCredentials *zf_credentials_from_web_identity(const ZfAwsRole *role, const char *token_file,
                                                GError **error)
{
	g_autofree char *token = NULL;

	return g_file_get_contents(token_file, &token, NULL, error)
	               ? assume(role, NULL, g_strstrip(token), error)
	               : NULL;
}

/* The body of a 200 answer. A `value` of NULL leaves the header out. */
static GString *ask_locally(const char *method, const char *url, const char *header,
                            const char *value, GError **error)
{
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	long status;

	if (value && strpbrk(value, "\r\n"))
		return zf_fail_null(error, FAILED, "the token has a line break");
	if (value)
		zf_add_printf(headers, "%s: %s", header, value);

	g_autoptr(GString) answer = zf_blocking_request(
	        &(ZfBlockingRequest){ method, url, NULL, headers, true }, &status, error);

	if (answer && status != 200)
		return zf_fail_null(error, FAILED, "HTTP %ld", status);
	return g_steal_pointer(&answer);
}

/* The token must not cross a network in the clear. */
static bool check_container_url(const char *url, GError **error)
{
	static const char *const local[] = {
		"localhost",      "127.0.0.1",    "::1", "169.254.170.2",
		"169.254.170.23", "fd00:ec2::23", NULL
	};
	g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	const char *host = parsed ? g_uri_get_host(parsed) : NULL;

	return (host &&
	        (zf_is(g_uri_get_scheme(parsed), "https") || g_strv_contains(local, host))) ||
	       zf_fail(error, FAILED, "the address must be https, or on this machine");
}

ZfCredentials *zf_credentials_from_container(GError **error)
{
	g_autofree char *path = zf_trimmed(g_getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"));
	g_autofree char *url = path ? g_strconcat(CONTAINER_SERVICE, path, NULL)
	                            : zf_trimmed(g_getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
	g_autofree char *file = zf_trimmed(g_getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")),
	                *text = NULL;
	g_autoptr(GString) answer = NULL;

	if (url && check_container_url(url, error) &&
	    (!file || g_file_get_contents(file, &text, NULL, error))) {
		g_autofree char *token =
		        ZF_FIRST_OF(text, g_getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN"));

		answer = ask_locally("GET", url, "Authorization", token, error);
	}
	g_prefix_error(error, "the container's credentials: ");
	return answer ? credentials_from_json(answer, "the container's service", error) : NULL;
}

static bool is_on_ec2(void)
{
	static const char *const marks[][2] = {
		{ "/sys/class/dmi/id/sys_vendor", "Amazon EC2" },
		{ "/sys/hypervisor/uuid", "ec2" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		g_autofree char *text = NULL;

		if (g_file_get_contents(marks[i][0], &text, NULL, NULL) &&
		    g_str_has_prefix(text, marks[i][1]))
			return true;
	}
	return false;
}

/* Elsewhere that address may be anyone's, and asking it costs every mount a time-out. */
static char *instance_service(void)
{
	g_autofree char *disabled = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_DISABLED"), "false");
	char *service = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
	                            is_on_ec2() ? INSTANCE_SERVICE : NULL);

	if (g_ascii_strcasecmp(disabled, "true") == 0)
		g_clear_pointer(&service, g_free);
	return service;
}

ZfCredentials *zf_credentials_from_instance(GError **error)
{
	static const char header[] = "X-aws-ec2-metadata-token";
	g_autofree char *service = instance_service();

	if (!service)
		return NULL;

	g_autofree char *token_url = g_build_path("/", service, "latest/api/token", NULL);
	g_autofree char *roles_url =
	        g_build_path("/", service, "latest/meta-data/iam/security-credentials/", NULL);
	g_autoptr(GString) session =
	        ask_locally("PUT", token_url, "X-aws-ec2-metadata-token-ttl-seconds", "60", NULL);
	const char *token = session ? g_strstrip(session->str) : NULL;
	g_autoptr(GString) roles = ask_locally("GET", roles_url, header, token, NULL);

	if (!roles)
		return NULL;

	g_autofree char *role = g_uri_escape_string(g_strstrip(roles->str), "+=,@", false);
	g_autofree char *url = g_strconcat(roles_url, role, NULL);
	g_autoptr(GString) answer = ask_locally("GET", url, header, token, error);

	g_prefix_error(error, "the instance's credentials: ");
	return answer ? credentials_from_json(answer, "the instance's service", error) : NULL;
}
