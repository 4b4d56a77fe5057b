#include "zarrfs/net/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

/* With neither a file nor a folder, some builds of libcurl fall back on OpenSSL's bundle. */
#define NO_FOLDER "/dev/null"

typedef struct {
	X509_STORE *store;
	char *failure;
} Trust;

static char *chosen_ca_file(const char *own)
{
	return ZF_FIRST_OF(own, g_getenv("AWS_CA_BUNDLE"), g_getenv("CURL_CA_BUNDLE"),
	                   g_getenv("SSL_CERT_FILE"));
}

static char *ca_file(const char *own)
{
	g_autofree char *chosen = chosen_ca_file(own);

	return ZF_FIRST_OF(chosen, curl_version_info(CURLVERSION_NOW)->cainfo);
}

static char *ca_folder(void)
{
	return ZF_FIRST_OF(g_getenv("SSL_CERT_DIR"), curl_version_info(CURLVERSION_NOW)->capath);
}

/* The folder is searched only when an issuer is missing. The flags are those that libcurl sets. */
static Trust *load(const char *own)
{
	g_autofree char *file = ca_file(own), *folder = ca_folder();
	Trust *trust = g_new0(Trust, 1);

	trust->store = X509_STORE_new();
	X509_STORE_set_flags(trust->store, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
	if (!file && !folder)
		X509_STORE_set_default_paths(trust->store);
	else if (!X509_STORE_load_locations(trust->store, file, folder))
		trust->failure = g_strdup_printf("cannot read the CA certificates in %s", file);
	ERR_clear_error();
	return trust;
}

static const Trust *trust_for(const char *own)
{
	static GMutex lock;
	static GHashTable *by_file;
	ZF_LOCK_SCOPE(&lock);

	by_file = by_file ? by_file : g_hash_table_new(NULL, NULL);
	if (!g_hash_table_contains(by_file, own))
		g_hash_table_insert(by_file, (void *)own, load(own));
	return g_hash_table_lookup(by_file, own);
}

/* Not the context's own store, which libcurl 7.87 to 8.2 go on to fill after this call. */
static CURLcode share_store(CURL *easy, void *context, void *own)
{
	const Trust *trust = trust_for(own);

	return !trust->failure && SSL_CTX_set1_verify_cert_store(context, trust->store)
	               ? CURLE_OK
	               : CURLE_SSL_CACERT_BADFILE;
}

/* share_store() is handed libcurl's own SSL_CTX, whose layout differs between major versions. */
bool zf_trust_check_library(GError **error)
{
	const char *theirs = curl_version_info(CURLVERSION_NOW)->ssl_version;
	g_autofree char *ours = g_strdup_printf("OpenSSL/%lu.", OpenSSL_version_num() >> 28);

	return (theirs && g_str_has_prefix(theirs, ours)) ||
	       zf_fail(error, UNSUPPORTED,
	               "libcurl is built on %s, and zarrfs needs one that is built on %sx",
	               theirs ? theirs : "no TLS library", ours);
}

/* A proxy needs the system's bundle, and the callback cannot tell it from a server. */
static bool proxy_needs_other_bundle(const char *own)
{
	g_autofree char *chosen = chosen_ca_file(own);
	g_autofree char *proxy =
	        ZF_FIRST_OF(g_getenv("https_proxy"), g_getenv("HTTPS_PROXY"),
	                    g_getenv("http_proxy"), g_getenv("all_proxy"), g_getenv("ALL_PROXY"));

	return chosen && proxy && g_ascii_strncasecmp(proxy, "https:", strlen("https:")) == 0;
}

/* libcurl shares a connection or a TLS session only between handles whose folders have one name. */
void zf_trust_apply(CURL *easy, const char *own)
{
	g_autofree char *no_folder = g_build_filename(NO_FOLDER, own, NULL);

	if (!proxy_needs_other_bundle(own)) {
		curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, share_store);
		curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, own);
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(easy, CURLOPT_CAPATH, no_folder);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NO_FOLDER);
		return;
	}

	g_autofree char *file = ca_file(own), *folder = ca_folder();

	curl_easy_setopt(easy, CURLOPT_CAINFO, file);
	curl_easy_setopt(easy, CURLOPT_CAPATH, folder);
}

const char *zf_trust_failure(const char *own)
{
	return trust_for(own)->failure;
}
