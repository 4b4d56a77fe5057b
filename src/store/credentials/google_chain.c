/* Credentials for Google: a profile, a command's token, HMAC keys, or the application default. */
#include "zarrfs/store/credentials/credentials.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/json.h"
#include "zarrfs/net/blocking_request.h"
#include "zarrfs/store/credentials/issuer.h"

#define TOKEN_SERVICE "https://oauth2.googleapis.com/token"
#define INSTANCE_SERVICE "metadata.google.internal"
#define KEY_FILE "GOOGLE_APPLICATION_CREDENTIALS"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_only"
#define ASSERTION_SECONDS 3600

static ZfCredentials *token_in(const GString *answer, GError **error)
{
	g_autoptr(cJSON) json = zf_json_parse(answer->str, answer->len, NULL);
	const char *token = zf_json_get_string(json, "access_token"),
	           *code = zf_json_get_string(json, "error");
	uint64_t seconds = 0;

	if (!token)
		return zf_fail_null(error, FAILED, "the token service gave no token: %s",
		                    code ? code : "it names no cause");

	ZfCredentials *credentials =
	        zf_credentials_new(NULL, NULL, token, "the service's answer", error);

	if (credentials && zf_json_to_uint(zf_json_get(json, "expires_in"), &seconds))
		credentials->expires =
		        g_get_real_time() + (gint64)MIN(seconds, UINT32_MAX) * G_USEC_PER_SEC;
	return credentials;
}

static void append_base64url(GString *text, const void *bytes, size_t size)
{
	g_autofree char *encoded = g_base64_encode(bytes, size);

	g_string_append_len(text, g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_'),
	                    (gssize)strcspn(encoded, "="));
}

/* RS256. The empty password keeps OpenSSL from asking at the terminal. */
static bool append_signature(GString *text, const char *private_key)
{
	BIO *pem = BIO_new_mem_buf(private_key, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	size_t size = key ? EVP_PKEY_size(key) : 0;
	g_autofree unsigned char *signature = g_malloc(size);
	bool ok = key && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
	          EVP_DigestSign(signer, signature, &size, (const unsigned char *)text->str,
	                         text->len) == 1;

	if (ok)
		append_base64url(g_string_append_c(text, '.'), signature, size);
	EVP_MD_CTX_free(signer);
	EVP_PKEY_free(key);
	BIO_free(pem);
	ERR_clear_error();
	return ok;
}

/* A service account proves itself by a JSON Web Token. */
static bool add_assertion(GString *form, const cJSON *account, const char *service, GError **error)
{
	static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
	const char *key = zf_json_get_string(account, "private_key"),
	           *email = zf_json_get_string(account, "client_email");
	int64_t now = g_get_real_time() / G_USEC_PER_SEC;
	g_autoptr(cJSON) claims = cJSON_CreateObject();
	g_autoptr(GString) assertion = g_string_new(NULL);

	cJSON_AddStringToObject(claims, "iss", email ? email : "");
	cJSON_AddStringToObject(claims, "scope", SCOPE);
	cJSON_AddStringToObject(claims, "aud", service);
	cJSON_AddItemToObject(claims, "iat", zf_json_new_int(now));
	cJSON_AddItemToObject(claims, "exp", zf_json_new_int(now + ASSERTION_SECONDS));

	g_autofree char *text = zf_json_print(claims);

	append_base64url(assertion, header, strlen(header));
	append_base64url(g_string_append_c(assertion, '.'), text, strlen(text));
	if (!key || !append_signature(assertion, key))
		return zf_fail(error, FAILED, "its private_key cannot be read");
	g_string_append(form, "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer");
	zf_add_form_field(form, "assertion", assertion->str);
	return true;
}

static void add_refresh_token(GString *form, const cJSON *user)
{
	static const char *const fields[] = { "client_id", "client_secret", "refresh_token" };

	g_string_append(form, "grant_type=refresh_token");
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		zf_add_form_field(form, fields[i], zf_json_get_string(user, fields[i]));
}

/* The rarer types, such as federated and impersonated accounts, are left to gcloud. */
static ZfCredentials *token_for(const cJSON *file, GError **error)
{
	const char *type = zf_json_get_string(file, "type");
	g_autofree char *service =
	        ZF_FIRST_OF(zf_json_get_string(file, "token_uri"), TOKEN_SERVICE);
	g_autoptr(GString) form = g_string_new(NULL);

	if (!type)
		return zf_fail_null(error, FAILED, "this is no JSON file of Google's credentials");
	if (zf_is(type, "authorized_user"))
		add_refresh_token(form, file);
	else if (!zf_is(type, "service_account"))
		return zf_token_from_command("gcloud auth application-default print-access-token",
		                             type, error);
	else if (!add_assertion(form, file, service, error))
		return NULL;
	if (!zf_check_issuer_url(service, error))
		return NULL;

	const ZfBlockingRequest request = { .method = "POST", .url = service, .body = form->str };
	g_auto(ZfResponse) answer = zf_blocking_request(&request, error);

	return answer.status ? token_in(answer.body, error) : NULL;
}

/* NULL with no error if there is none. A parser's complaint might quote the secret. */
static ZfCredentials *token_from_file(GError **error)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".config", "gcloud", NULL);
	g_autofree char *folder = ZF_FIRST_OF(g_getenv("CLOUDSDK_CONFIG"), usual);
	g_autofree char *login =
	        g_build_filename(folder, "application_default_credentials.json", NULL);
	g_autofree char *path = ZF_FIRST_OF(g_getenv(KEY_FILE),
	                                    g_file_test(login, G_FILE_TEST_EXISTS) ? login : NULL);
	size_t size;
	g_autofree char *text = path ? zf_read_secret_file(path, KEY_FILE, &size, error) : NULL;

	if (!text)
		return NULL;

	g_autoptr(cJSON) file = zf_json_parse(text, size, NULL);
	ZfCredentials *credentials = token_for(file, error);

	g_prefix_error(error, "%s: ", path);
	return credentials;
}

/* Elsewhere that name may be anyone's, and asking for it costs every mount a time-out. */
static ZfCredentials *token_from_instance(GError **error)
{
	bool is_on_google = zf_file_starts_with("/sys/class/dmi/id/product_name", "Google");
	g_autofree char *host =
	        ZF_FIRST_OF(g_getenv("GCE_METADATA_HOST"), is_on_google ? INSTANCE_SERVICE : NULL);
	g_autofree char *disabled = ZF_FIRST_OF(g_getenv("NO_GCE_CHECK"), "false");

	if (!host || g_ascii_strcasecmp(disabled, "true") == 0)
		return NULL;

	g_autofree char *url =
	        g_strconcat("http://", host,
	                    "/computeMetadata/v1/instance/service-accounts/default/token", NULL);
	g_autoptr(GString) answer = zf_ask_locally("GET", url, "Metadata-Flavor", "Google", error);
	ZfCredentials *credentials = answer ? token_in(answer, error) : NULL;

	g_prefix_error(error, "the instance's account: ");
	return credentials;
}

/* A login that has lapsed must not keep anyone from a public bucket. */
static ZfCredentials *application_default(void)
{
	GError *failure = NULL;
	ZfCredentials *credentials = token_from_file(&failure);

	if (!credentials && !failure)
		credentials = token_from_instance(&failure);
	g_prefix_error(
	        &failure,
	        "Google's login has failed, which \"gcloud auth application-default login\" may cure: ");
	return credentials ? credentials : zf_credentials_none(&failure);
}

/* Amazon's keys are never sent to Google unasked. */
ZfCredentials *zf_google_find_credentials(const ZfStoreOptions *options, GError **error)
{
	if (options->no_sign_request || options->profile)
		return zf_aws_find_credentials(options, error);
	if (options->token_command)
		return zf_find_commanded_token(options, error);

	g_autoptr(ZfCredentials) keys =
	        zf_credentials_new(g_getenv("GS_ACCESS_KEY_ID"), g_getenv("GS_SECRET_ACCESS_KEY"),
	                           NULL, "the environment", error);

	if (!keys)
		return NULL;
	keys->is_fixed = true;
	return keys->access_key ? g_steal_pointer(&keys) : application_default();
}
