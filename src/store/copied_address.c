#include "zarrfs/store/copied_address.h"

#include "zarrfs/base/util.h"
#include "zarrfs/store/naming.h"
#include "zarrfs/store/url.h"

#define HUGGING_FACE "https://huggingface.co"
#define HUB_NAME "[\\w.{},*-]+/[\\w.{},*-]+"
/* The URL of a model has no word for its kind. */
#define HUB_REPOSITORY "(?!buckets/)(?:models/)?+((?:datasets/|spaces/)?+" HUB_NAME ")"
#define AMAZON "s3[\\w.-]*\\.amazonaws\\.com(?:\\.cn)?"
#define AMAZON_CONSOLE \
	"https://(?:[\\w.-]+\\.)?console\\.aws\\.amazon\\.com/s3/(?:buckets|object)/([^/?#]+)"
#define SAS "?YOUR-SAS"
#define AZURE "(\\w+)\\.(?:blob|dfs)\\.core\\.windows\\.net"

/* The path in a bucket is plain. Amazon's URLs have a plus sign for a space. */
typedef enum { PLAIN, URL, AMAZON_URL } Encoding;

typedef struct {
	const char *pattern, *replacement;
	Encoding encoding;
} Form;

/* None of these can be read as it stands. */
static const Form other_names[] = {
	{ AMAZON_CONSOLE ".*[?&]prefix=([^&#]*).*", "s3://\\1/\\2", AMAZON_URL },
	{ AMAZON_CONSOLE "([^?#]*).*", "s3://\\1\\2", AMAZON_URL },
	{ "https://([^/]+)\\." AMAZON "/index\\.html(?:#(.*))?", "s3://\\1/\\2", URL },
	{ "(?:arn:aws:s3:::|s3[an]://)(.*)", "s3://\\1" },
	{ "https://console\\.cloud\\.google\\.com/storage/browser/(?:_details/)?([^;?#]+).*",
	  "gs://\\1", URL },
	{ "https://storage\\.cloud\\.google\\.com/([^?#]+).*", "gs://\\1", URL },
	{ "(?:abfss?|wasbs?)://([^/@]+)@" AZURE "(.*)", "az://\\1@\\2\\3" },
	{ "(?:abfss?|wasbs?)://([^/@]+@\\w+)\\.(?:blob|dfs)\\.(.*)", "az://\\1.blob.\\2" },
	{ "(?:abfss?|azure)://(.*)", "az://\\1" },
	{ "hf://(buckets/" HUB_NAME ")(/.*)?", HUGGING_FACE "/\\1/resolve\\2" },
	{ "hf://" HUB_REPOSITORY "@refs/(pr|convert)/([^/]+)(/.*)?",
	  HUGGING_FACE "/\\1/resolve/refs%2F\\2%2F\\3\\4" },
	{ "hf://" HUB_REPOSITORY "@([^/]+)(/.*)?", HUGGING_FACE "/\\1/resolve/\\2\\3" },
	{ "hf://" HUB_REPOSITORY "(/.*)?", HUGGING_FACE "/\\1/resolve/main\\2" },
	{ HUGGING_FACE "/(buckets/" HUB_NAME ")(?:/tree(/[^?#]*)|/?)(?:[?#].*)?",
	  HUGGING_FACE "/\\1/resolve\\2" },
	{ HUGGING_FACE "/" HUB_REPOSITORY "/(?:tree|blob)/([^?#]+).*",
	  HUGGING_FACE "/\\1/resolve/\\2" },
	{ HUGGING_FACE "/" HUB_REPOSITORY "/?(?:[?#].*)?", HUGGING_FACE "/\\1/resolve/main" },
	{ NULL },
};

/* A query is left out, since it may be a secret. */
static const Form buckets_on_the_web[] = {
	{ "https?://([^/@]+)\\." AMAZON "(/[^?#]*)?(?:[?#].*)?", "s3://\\1\\2", AMAZON_URL },
	{ "https?://" AMAZON "/([^?#]+).*", "s3://\\1", AMAZON_URL },
	{ "https?://storage\\.googleapis\\.com/([^?#]+).*", "gs://\\1", URL },
	{ "https?://([^/@]+)\\.storage\\.googleapis\\.com(/[^?#]*)?(?:[?#].*)?", "gs://\\1\\2",
	  URL },
	{ "https?://" AZURE "/([^/?#]+)([^?#]*)\\?.*", "az://\\2@\\1\\3" SAS, URL },
	{ "https?://" AZURE "/([^/?#]+)([^?#]*)", "az://\\2@\\1\\3", URL },
	{ NULL },
};

/* By the first form that fits; or NULL. */
static char *rewrite(const Form *forms, const char *text)
{
	for (const Form *form = forms; form->pattern; form++) {
		g_autofree char *whole = g_strconcat("^", form->pattern, "\\z", NULL);
		g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;

		if (!g_regex_match(regex, text, 0, &match))
			continue;

		g_autofree char *rewritten =
		        g_match_info_expand_references(match, form->replacement, NULL);

		if (form->encoding == AMAZON_URL)
			g_strdelimit(rewritten, "+", ' ');

		char *decoded =
		        form->encoding == PLAIN ? NULL : g_uri_unescape_string(rewritten, NULL);

		return decoded ? decoded : g_steal_pointer(&rewritten);
	}
	return NULL;
}

/* In a password, the signs of a pattern stand for themselves. */
static char *with_plain_login(const char *text)
{
	g_auto(ZfUrl) url = zf_url_split(text);
	size_t length = *url.user ? strlen(url.scheme) + strlen("://") + strlen(url.user) : 0;
	GString *plain = g_string_new(NULL);

	for (const char *c = text; *c; c++)
		g_string_append_printf(
		        plain, c < text + length && strchr("*{} ", *c) ? "%%%02X" : "%c", *c);
	return g_string_free(plain, false);
}

/* Hugging Face's own tools take a mirror from HF_ENDPOINT. */
char *zf_address_meant(const char *text)
{
	g_autofree char *as_url = g_str_has_prefix(text, "hf://")
	                                  ? g_uri_escape_string(text, ":/@%*{},", false)
	                                  : NULL;
	g_autofree char *meant = rewrite(other_names, as_url ? as_url : text),
	                *hub = zf_trimmed(g_getenv("HF_ENDPOINT"));

	if (meant && hub && g_str_has_prefix(meant, HUGGING_FACE))
		return g_build_path("/", hub, meant + strlen(HUGGING_FACE), NULL);
	return meant ? g_steal_pointer(&meant) : with_plain_login(text);
}

void zf_suggest_bucket_address(const char *text, GError **error)
{
	g_autofree char *address = *error ? rewrite(buckets_on_the_web, text) : NULL;
	g_autofree char *message = address ? (*error)->message : NULL;

	if (!address)
		return;

	bool needs_sas = g_str_has_suffix(address, SAS);
	g_autofree char *bare = g_strndup(address, strlen(address) - (needs_sas ? strlen(SAS) : 0)),
	                *name = zf_name_unfound(bare, &(ZfStoreOptions){ 0 }, NULL);

	(*error)->message = g_strdup_printf(
	        "%s; to list this bucket or send it your credentials, use the address %s%s",
	        message, name, needs_sas ? SAS : "");
}
