#include "zarrfs/store/credentials/sigv4.h"

#define DIGEST_SIZE 32

static void hmac(const void *key, size_t key_size, const char *text, uint8_t digest[DIGEST_SIZE])
{
	g_autoptr(GHmac) state = g_hmac_new(G_CHECKSUM_SHA256, key, key_size);
	gsize size = DIGEST_SIZE;

	g_hmac_update(state, (const guchar *)text, -1);
	g_hmac_get_digest(state, digest, &size);
}

typedef struct {
	uint8_t bytes[DIGEST_SIZE];
	char source[]; /* the secret and the scope */
} SigningKey;

/* It takes four HMACs and lasts a day, so each thread keeps its last. */
static const SigningKey *signing_key(const char *secret, const char *scope)
{
	static GPrivate last = G_PRIVATE_INIT(g_free);
	SigningKey *key = g_private_get(&last);
	g_autofree char *source = g_strconcat(secret, "\n", scope, NULL);

	if (key && zf_is(key->source, source))
		return key;

	g_autofree char *seed = g_strconcat("AWS4", secret, NULL);
	g_auto(GStrv) parts = g_strsplit(scope, "/", -1);

	key = g_malloc(sizeof *key + strlen(source) + 1);
	g_stpcpy(key->source, source);
	hmac(seed, strlen(seed), parts[0], key->bytes);
	for (char **part = parts + 1; *part; part++)
		hmac(key->bytes, DIGEST_SIZE, *part, key->bytes);
	g_private_replace(&last, key);
	return key;
}

/* Proxies rewrite Accept-Encoding, which would break the signature. */
static void canonicalise(GPtrArray *headers, GString *lines, GString *names)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (char, header, headers) {
		const char *colon = strchr(header, ':');
		g_autofree char *name = g_ascii_strdown(header, colon - header);

		/* The space sorts a name before any longer one that starts with it. */
		if (!zf_is(name, "accept-encoding"))
			g_ptr_array_add(sorted, g_strconcat(name, " ", colon + strlen(": "), NULL));
	}
	g_ptr_array_sort(sorted, zf_compare_strings);
	ZF_EACH (char, line, sorted) {
		char *space = strchr(line, ' ');

		g_string_append_printf(names, "%s%.*s", names->len ? ";" : "", (int)(space - line),
		                       line);
		*space = ':';
		g_string_append_printf(lines, "%s\n", line);
	}
}

void zf_sigv4_sign(const ZfSigned *request, const ZfCredentials *credentials, GPtrArray *headers)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(request->time);
	g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
	g_autofree char *day = g_strndup(stamp, strlen("YYYYMMDD"));
	g_autofree char *body_hash = g_compute_checksum_for_string(
	        G_CHECKSUM_SHA256, request->body ? request->body : "", -1);
	g_autoptr(GString) lines = g_string_new(NULL);
	g_autoptr(GString) names = g_string_new(NULL);

	zf_add_printf(headers, "Host: %s", request->host);
	zf_add_printf(headers, "x-amz-date: %s", stamp);
	zf_add_printf(headers, "x-amz-content-sha256: %s", body_hash);
	if (credentials->token)
		zf_add_printf(headers, "x-amz-security-token: %s", credentials->token);
	canonicalise(headers, lines, names);

	g_autofree char *canonical =
	        g_strjoin("\n", request->body ? "POST" : "GET", request->path, request->query,
	                  lines->str, names->str, body_hash, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, canonical, -1);
	g_autofree char *scope =
	        g_strjoin("/", day, request->region, request->service, "aws4_request", NULL);
	g_autofree char *text = g_strjoin("\n", "AWS4-HMAC-SHA256", stamp, scope, hash, NULL);
	const SigningKey *key = signing_key(credentials->secret_key, scope);
	g_autofree char *signature =
	        g_compute_hmac_for_string(G_CHECKSUM_SHA256, key->bytes, DIGEST_SIZE, text, -1);

	zf_add_printf(
	        headers,
	        "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
	        credentials->access_key, scope, names->str, signature);
}

const char *zf_aws_domain(const char *region)
{
	return g_str_has_prefix(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}
