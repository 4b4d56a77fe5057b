#include "zarrfs/net/stated_wait.h"

#include <curl/curl.h>

#include "zarrfs/base/util.h"

#define TOO_MANY_REQUESTS 429
#define LONGEST 1e8    /* seconds */
#define FIRST_TIME 1e9 /* a larger number counts from 1970 */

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

/* The IETF's form, as Hugging Face sends it: "resolvers";r=0;t=55 for each limit. r is what is
 * left. */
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
	return seconds > 0 ? (gint64)(MIN(seconds, LONGEST) * G_USEC_PER_SEC) : 0;
}
