#include "zarrfs/net/response.h"

#include <curl/curl.h>

#include "zarrfs/base/util.h"

#define MAX_HEADER_BYTES (256 * ZF_KIB)
#define TOO_MANY_REQUESTS 429
#define LONGEST_WAIT 1e8 /* seconds */
#define FIRST_TIME 1e9   /* a larger number counts from 1970 */

ZfResponse zf_response_new(void)
{
	return (ZfResponse){ .headers = g_string_new(NULL), .body = g_string_new(NULL) };
}

void zf_response_reset(ZfResponse *response)
{
	response->status = 0;
	response->redirected_to = NULL;
	g_string_truncate(response->headers, 0);
	g_string_truncate(response->body, 0);
}

void zf_response_clear(ZfResponse *response)
{
	g_string_free(response->headers, true);
	g_string_free(response->body, true);
}

static void append_trimmed(GString *headers, const char *text, size_t size)
{
	size_t start = headers->len;

	g_string_append_len(headers, text, (gssize)size);
	g_string_truncate(headers, start + strlen(g_strstrip(headers->str + start)));
	g_string_append_c(headers, '\0');
}

size_t zf_response_take_line(char *line, size_t one, size_t size, void *context)
{
	ZfResponse *response = context;
	const char *colon = memchr(line, ':', size);

	if (size > strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0) {
		g_string_truncate(response->headers, 0);
	} else if (colon && response->headers->len < MAX_HEADER_BYTES) {
		append_trimmed(response->headers, line, colon - line);
		append_trimmed(response->headers, colon + 1, line + size - colon - 1);
	}
	return size;
}

const char *zf_response_header(const ZfResponse *response, const char *name)
{
	const char *at = response->headers->str, *end = at + response->headers->len;

	while (at < end) {
		const char *value = at + strlen(at) + 1;

		if (g_ascii_strcasecmp(at, name) == 0)
			return value;
		at = value + strlen(value) + 1;
	}
	return NULL;
}

bool zf_status_is_retryable(long status)
{
	return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

/* By the server's clock, where it tells that. */
static double seconds_until(const ZfResponse *response, double time)
{
	const char *date = zf_response_header(response, "date");
	time_t now = date ? curl_getdate(date, NULL) : -1;

	return time - (now > 0 ? (double)now : (double)g_get_real_time() / G_USEC_PER_SEC);
}

/* Of a header that holds seconds, a time or a date. */
static double seconds_in(const ZfResponse *response, const char *name)
{
	const char *text = zf_response_header(response, name);

	if (!text)
		return 0;

	double number = zf_consists_of(text, G_CSET_DIGITS ".") ? g_ascii_strtod(text, NULL)
	                                                        : (double)curl_getdate(text, NULL);

	return number > FIRST_TIME ? seconds_until(response, number) : number;
}

/* The IETF's form, which Hugging Face sends: "name";r=0;t=55 for each limit. r is what is left. */
static double seconds_in_limits(const char *text)
{
	g_autoptr(GPtrArray) limits = zf_split_list(text ? text : "");
	double longest = 0;

	ZF_EACH (char, limit, limits) {
		const char *seconds =
		        strstr(limit, ";t=") ? strstr(limit, ";t=") : strstr(limit, "; t=");

		if (seconds &&
		    (limits->len == 1 || g_regex_match_simple("; *r=0\\b", limit, G_REGEX_RAW, 0)))
			longest = MAX(longest, g_ascii_strtod(strchr(seconds, '=') + 1, NULL));
	}
	return longest;
}

/* The headers of rate limits come with every answer, and say "wait" only in a 429. */
gint64 zf_stated_wait(const ZfResponse *response)
{
	static const char *const resets[] = { "ratelimit-reset", "x-ratelimit-reset" };
	double seconds = seconds_in(response, "retry-after");

	if (seconds <= 0 && response->status == TOO_MANY_REQUESTS) {
		seconds = seconds_in_limits(zf_response_header(response, "ratelimit"));
		for (size_t i = 0; i < G_N_ELEMENTS(resets) && seconds <= 0; i++)
			seconds = seconds_in(response, resets[i]);
	}
	return seconds > 0 ? (gint64)(MIN(seconds, LONGEST_WAIT) * G_USEC_PER_SEC) : 0;
}
