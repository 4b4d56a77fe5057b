/*
 * A store in an Azure Blob Storage container: az://CONTAINER/PATH,
 * or az://CONTAINER@ACCOUNT/PATH.
 */
#include "zarrfs/store/remote.h"

#include "zarrfs/base/error.h"

#define API_VERSION "2021-08-06"

typedef struct {
	char *account, *container;
	char *prefix; /* empty, or ends with a slash */
	ZfAddress endpoint;
	char *signature;          /* a SAS, or NULL */
	GBytes *key;              /* of the account, or NULL */
	ZfCredentialCache *token; /* a command's SAS or bearer token, in place of those; or NULL */
} Azure;

static const char *header_value(GPtrArray *headers, const char *start)
{
	ZF_EACH (char, header, headers)
		if (g_str_has_prefix(header, start))
			return header + strlen(start);
	return "";
}

static void append_canonical_query(GString *text, const char *query)
{
	g_auto(GStrv) fields = g_strsplit(query, "&", -1);

	qsort(fields, g_strv_length(fields), sizeof *fields, zf_compare_strings);
	for (char **field = fields; *field; field++) {
		*strchr(*field, '=') = ':';

		g_autofree char *plain = g_uri_unescape_string(*field, NULL);

		g_string_append_printf(text, "\n%s", plain);
	}
}

/* Shared Key. The empty lines stand for standard headers that a GET of ours never has. */
static void sign(const Azure *azure, const char *path, const char *query, GPtrArray *headers)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *date = g_date_time_format(now, "%a, %d %b %Y %H:%M:%S GMT");
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, g_bytes_get_data(azure->key, NULL),
	                                   g_bytes_get_size(azure->key));
	uint8_t digest[32];

	g_string_printf(text,
	                "GET\n\n\n\n\n\n\n\n%s\n\n\n%s\nx-ms-date:%s\nx-ms-version:" API_VERSION
	                "\n/%s%s",
	                header_value(headers, "If-Match: "), header_value(headers, "Range: "), date,
	                azure->account, path);
	append_canonical_query(text, query);
	g_hmac_update(hmac, (const guchar *)text->str, (gssize)text->len);
	g_hmac_get_digest(hmac, digest, &(gsize){ sizeof digest });

	g_autofree char *signature = g_base64_encode(digest, sizeof digest);

	zf_add_printf(headers, "x-ms-date: %s", date);
	zf_add_printf(headers, "Authorization: SharedKey %s:%s", azure->account, signature);
}

static char *as_query(const char *signature)
{
	return g_uri_escape_string(signature + (*signature == '?'), "%&=:+/", false);
}

/* Returns the SAS, which is empty if there is none. */
static char *add_token(const Azure *azure, GPtrArray *headers)
{
	g_autoptr(ZfCredentials) credentials =
	        azure->token ? zf_credential_cache_get(azure->token) : NULL;

	if (credentials && strstr(credentials->token, "sig="))
		return as_query(credentials->token);
	if (credentials)
		zf_add_printf(headers, "Authorization: Bearer %s", credentials->token);
	return g_strdup(azure->signature ? azure->signature : "");
}

static void azure_prepare(void *service, const ZfFetch *fetch, ZfRequest *request)
{
	const Azure *azure = service;
	const char *query = fetch->query ? fetch->query : "";
	g_autofree char *signature = add_token(azure, request->headers);
	g_autoptr(GString) path = g_string_new(azure->endpoint.path);

	g_string_append_uri_escaped(g_string_append_c(path, '/'), azure->container, "$", false);
	if (!fetch->query)
		zf_append_key(g_string_append_c(path, '/'), azure->prefix, fetch->key);
	request->url = g_strconcat(azure->endpoint.scheme, "://", azure->endpoint.authority,
	                           path->str, *query || *signature ? "?" : "", query,
	                           *query && *signature ? "&" : "", signature, NULL);
	g_ptr_array_add(request->headers, g_strdup("x-ms-version: " API_VERSION));
	if (azure->key)
		sign(azure, path->str, query, request->headers);
}

/* The service's own message may quote the signature, so only its code is passed on. */
static ZfVerdict azure_classify(void *service, const ZfResponse *response, GError **error)
{
	const Azure *azure = service;
	g_autofree char *code = zf_response_code(response);
	bool is_retryable = zf_status_is_retryable(response->status);
	bool is_refused = response->status == 401 || zf_is(code, "AuthenticationFailed");
	const char *cure =
	        zf_is(code, "BlobArchived") ? ": the blob is archived; rehydrate it first"
	        : is_refused && azure->signature
	                ? ": the SAS is wrong or has expired; --token-command can renew one"
	                : ": check the container, and AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or --token-command; a public container needs only --no-sign-request";

	if (response->status == 404 && (zf_is(code, "BlobNotFound") || zf_is(code, "PathNotFound")))
		return ZF_VERDICT_ABSENT;
	if (is_refused && azure->token)
		return zf_classify_refused_credentials(azure->token, response,
		                                       "check what --token-command prints", error);
	zf_set_error(error, FAILED, "HTTP %ld %s%s", response->status, code ? code : "with no code",
	             is_retryable ? "" : cure);
	return is_retryable ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

static void azure_free(void *service)
{
	Azure *azure = service;

	g_clear_pointer(&azure->token, zf_credential_cache_free);
	zf_address_clear(&azure->endpoint);
	g_bytes_unref(azure->key);
	g_free(azure->signature);
	g_free(azure->prefix);
	g_free(azure->container);
	g_free(azure->account);
	g_free(azure);
}

/* One NAME=VALUE of the connection string, or NULL. */
static char *connection_setting(const char *name)
{
	const char *whole = g_getenv("AZURE_STORAGE_CONNECTION_STRING");
	g_auto(GStrv) fields = g_strsplit(whole ? whole : "", ";", -1);

	for (char **field = fields; *field; field++)
		if (g_str_has_prefix(g_strstrip(*field), name) && (*field)[strlen(name)] == '=')
			return g_strdup(*field + strlen(name) + 1);
	return NULL;
}

/* The same, unless the string is for another account. */
static char *account_setting(const Azure *azure, const char *name)
{
	g_autofree char *account = connection_setting("AccountName");
	g_autofree char *endpoint = connection_setting("BlobEndpoint");
	g_autofree char *host = g_strconcat("//", azure->account, ".", NULL);

	return zf_is(account, azure->account) || (!account && endpoint && strstr(endpoint, host))
	               ? connection_setting(name)
	               : NULL;
}

static char *usual_endpoint(const Azure *azure, const ZfAddress *address)
{
	const char *at = strchr(address->authority, '@');
	g_autofree char *suffix = account_setting(azure, "EndpointSuffix");

	if (at && strchr(at, '.'))
		return g_strdup(at + 1);
	return g_strconcat(azure->account, ".blob.", suffix ? suffix : "core.windows.net", NULL);
}

static char *named_account(void)
{
	return ZF_FIRST_OF(g_getenv("AZURE_STORAGE_ACCOUNT"),
	                   g_getenv("AZURE_STORAGE_ACCOUNT_NAME"));
}

/* NULL if the environment is set up for another account. */
static const char *account_variable(const Azure *azure, const char *name)
{
	g_autofree char *account = named_account();

	return !account || zf_is(account, azure->account) ? g_getenv(name) : NULL;
}

static void find_credentials(Azure *azure, const ZfAddress *address)
{
	g_autofree char *stated_key = account_setting(azure, "AccountKey");
	g_autofree char *stated_signature = account_setting(azure, "SharedAccessSignature");
	g_autofree char *key =
	        ZF_FIRST_OF(account_variable(azure, "AZURE_STORAGE_KEY"),
	                    account_variable(azure, "AZURE_STORAGE_ACCOUNT_KEY"), stated_key);
	g_autofree char *signature =
	        ZF_FIRST_OF(address->query, account_variable(azure, "AZURE_STORAGE_SAS_TOKEN"),
	                    stated_signature);
	gsize size;

	if (signature) {
		azure->signature = as_query(signature);
	} else if (key) {
		guchar *bytes = g_base64_decode(key, &size);

		azure->key = g_bytes_new_take(bytes, size);
	}
}

static bool configure(Azure *azure, const ZfStore *base, GError **error)
{
	const ZfAddress *address = &base->address;
	const ZfStoreOptions *options = base->options;
	const char *at = strchr(address->authority, '@');
	g_autofree char *stated_account = connection_setting("AccountName"),
	                *account = named_account();

	azure->container = g_strndup(address->authority, strcspn(address->authority, "@"));
	azure->prefix = zf_address_prefix(address);
	azure->account =
	        at ? g_strndup(at + 1, strcspn(at + 1, ".")) : ZF_FIRST_OF(account, stated_account);
	if (!azure->account || !zf_consists_of(azure->account, G_CSET_a_2_z G_CSET_DIGITS))
		return zf_fail(
		        error, USAGE,
		        "name the storage account: az://CONTAINER@ACCOUNT/PATH, or AZURE_STORAGE_ACCOUNT");
	if (!options->no_sign_request && options->token_command)
		azure->token = zf_credential_cache_new(zf_find_commanded_token, options,
		                                       base->io->renewers, error);
	else if (!options->no_sign_request || address->query)
		find_credentials(azure, address);

	g_autofree char *stated_endpoint = account_setting(azure, "BlobEndpoint");
	g_autofree char *usual = usual_endpoint(azure, address);
	g_autofree char *endpoint =
	        ZF_FIRST_OF(zf_endpoint_for(options, "az"), stated_endpoint, usual);

	return !*error && zf_endpoint_parse(endpoint, &azure->endpoint, error);
}

ZfStore *zf_azure_open(ZfStore *base, GError **error)
{
	static const ZfServiceKind kind = { { azure_prepare, azure_classify },
		                            &zf_azure_listing,
		                            azure_free };
	Azure *azure = g_new0(Azure, 1);

	if (!configure(azure, base, error)) {
		azure_free(azure);
		return NULL;
	}
	base->lacks_suffix_ranges = true;
	if (!azure->key && !azure->signature && !azure->token && !base->options->no_sign_request)
		base->remark = "no Azure credentials were found, so requests are anonymous";
	return zf_remote_open(base, azure->endpoint.authority, azure->endpoint.name, &kind, azure,
	                      error);
}
