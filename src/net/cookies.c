#include "zarrfs/net/cookies.h"

#include "zarrfs/base/util.h"

#define MOST_COOKIES 200

struct ZfCookies {
	GMutex lock;
	GPtrArray *lines; /* in Netscape's format, oldest first: a later one replaces its twin */
};

ZfCookies *zf_cookies_new(void)
{
	ZfCookies *cookies = g_new(ZfCookies, 1);

	g_mutex_init(&cookies->lock);
	cookies->lines = g_ptr_array_new_with_free_func(g_free);
	return cookies;
}

void zf_cookies_free(ZfCookies *cookies)
{
	g_ptr_array_unref(cookies->lines);
	g_mutex_clear(&cookies->lock);
	g_free(cookies);
}

static struct curl_slist *cookies_of(CURL *easy)
{
	struct curl_slist *lines = NULL;

	curl_easy_getinfo(easy, CURLINFO_COOKIELIST, &lines);
	return lines;
}

struct curl_slist *zf_cookies_lend(ZfCookies *cookies, CURL *easy)
{
	ZF_LOCK_SCOPE(&cookies->lock);

	curl_easy_setopt(easy, CURLOPT_COOKIEFILE, ""); /* which turns them on */
	ZF_EACH (char, line, cookies->lines)
		curl_easy_setopt(easy, CURLOPT_COOKIELIST, line);
	return cookies_of(easy);
}

static bool has_line(const struct curl_slist *lines, const char *line)
{
	while (lines && !zf_is(lines->data, line))
		lines = lines->next;
	return lines != NULL;
}

void zf_cookies_take_back(ZfCookies *cookies, CURL *easy, struct curl_slist *lent)
{
	ZF_LOCK_SCOPE(&cookies->lock);
	struct curl_slist *now = cookies_of(easy);
	guint index;

	for (const struct curl_slist *line = lent; line; line = line->next)
		if (!has_line(now, line->data) &&
		    g_ptr_array_find_with_equal_func(cookies->lines, line->data, g_str_equal,
		                                     &index))
			g_ptr_array_remove_index(cookies->lines, index);
	for (const struct curl_slist *line = now; line; line = line->next)
		if (!has_line(lent, line->data))
			g_ptr_array_add(cookies->lines, g_strdup(line->data));
	if (cookies->lines->len > MOST_COOKIES)
		g_ptr_array_remove_range(cookies->lines, 0, cookies->lines->len - MOST_COOKIES);
	curl_slist_free_all(now);
	curl_slist_free_all(lent);
}
