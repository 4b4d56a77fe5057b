#include "zarrfs/net/easy.h"

#include "zarrfs/net/trust.h"

#define MAX_REDIRECTS 10L
#define DNS_SECONDS 1L

static void lock(CURL *easy, curl_lock_data data, curl_lock_access access, void *locks)
{
	g_mutex_lock((GMutex *)locks + data);
}

static void unlock(CURL *easy, curl_lock_data data, void *locks)
{
	g_mutex_unlock((GMutex *)locks + data);
}

/* Connections are not in it, since libcurl cannot share those between threads. */
static void *new_share(void *unused)
{
	CURLSH *share = curl_share_init();

	curl_share_setopt(share, CURLSHOPT_USERDATA, g_new0(GMutex, CURL_LOCK_DATA_LAST));
	curl_share_setopt(share, CURLSHOPT_LOCKFUNC, lock);
	curl_share_setopt(share, CURLSHOPT_UNLOCKFUNC, unlock);
	curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
	curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
	return share;
}

CURL *zf_easy_new(const char *ca_file)
{
	static GOnce sharing = G_ONCE_INIT;
	CURL *easy = curl_easy_init();

	curl_easy_setopt(easy, CURLOPT_SHARE, g_once(&sharing, new_share, NULL));
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "zarrfs/" PACKAGE_VERSION);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
	/* S3 limits each of its addresses, and libcurl connects to the first of the last lookup. */
	curl_easy_setopt(easy, CURLOPT_DNS_SHUFFLE_ADDRESSES, 1L);
	curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, DNS_SECONDS);
	/* Throughput comes from many connections, which HTTP/2 would fold into one. */
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	zf_trust_apply(easy, ca_file);
	return easy;
}

const char *zf_easy_cause(CURLcode code, const char *detail, const char *ca_file)
{
	if (code == CURLE_SSL_CACERT_BADFILE && zf_trust_failure(ca_file))
		return zf_trust_failure(ca_file);
	/* libcurl quotes a proxy's address that it cannot use, with the password. */
	if (code == CURLE_COULDNT_RESOLVE_PROXY || g_str_has_prefix(detail, "Unsupported proxy"))
		return "the proxy cannot be found; check https_proxy and http_proxy";
	return *detail ? detail : curl_easy_strerror(code);
}
