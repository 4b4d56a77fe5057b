#include "zarrfs/store/credentials/aws_issuers.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/net/blocking_request.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/credentials/aws_config.h"
#include "zarrfs/store/credentials/command.h"
#include "zarrfs/store/credentials/issuer.h"
#include "zarrfs/store/credentials/sigv4.h"

#define CONTAINER_SERVICE "http://169.254.170.2"
#define TOKEN_FILE "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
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

ZfCredentials *zf_credentials_from_process(const char *command, const char *origin, GError **error)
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
static bool post_to_sts(const char *region, GHashTable *profile, const char *form,
                        const ZfCredentials *caller, GHashTable *parts, GError **error)
{
	g_autofree char *endpoint = zf_aws_endpoint("sts", profile);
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
		                            .ca_file = zf_aws_ca_file(profile) };
	g_auto(ZfResponse) answer = zf_blocking_request(&request, error);

	zf_xml_walk(answer.body->str, answer.body->len, keep_element, parts, NULL);

	const char *code = g_hash_table_lookup(parts, "Code");

	return answer.status == 200 || (answer.status && zf_fail(error, FAILED, "HTTP %ld %s",
	                                                         answer.status, code ? code : ""));
}

ZfCredentials *zf_credentials_from_role(const char *arn, const char *region, GHashTable *profile,
                                        const ZfCredentials *caller, const char *identity,
                                        GError **error)
{
	g_autofree char *session = ZF_FIRST_OF(g_hash_table_lookup(profile, "role_session_name"),
	                                       g_getenv("AWS_ROLE_SESSION_NAME"), "zarrfs");
	g_autoptr(GString) form = g_string_new("Version=2011-06-15");
	g_autoptr(GHashTable) parts =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	zf_add_form_field(form, "Action", identity ? "AssumeRoleWithWebIdentity" : "AssumeRole");
	zf_add_form_field(form, "RoleArn", arn);
	zf_add_form_field(form, "RoleSessionName", session);
	zf_add_form_field(form, "ExternalId",
	                  identity ? NULL : g_hash_table_lookup(profile, "external_id"));
	zf_add_form_field(form, "DurationSeconds",
	                  g_hash_table_lookup(profile, "duration_seconds"));
	zf_add_form_field(form, "WebIdentityToken", identity);
	if (post_to_sts(region, profile, form->str, caller, parts, error))
		return credentials_from_parts(parts, "the token service", error);
	g_prefix_error(error, "cannot assume the role %s: ", arn);
	return NULL;
}

ZfCredentials *zf_credentials_from_container(GError **error)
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
static char *instance_service(void)
{
	g_autofree char *disabled = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_DISABLED"), "false");
	bool is_on_ec2 = zf_file_starts_with("/sys/class/dmi/id/sys_vendor", "Amazon EC2") ||
	                 zf_file_starts_with("/sys/hypervisor/uuid", "ec2");
	char *service = ZF_FIRST_OF(g_getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
	                            is_on_ec2 ? INSTANCE_SERVICE : NULL);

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
