#include "zarrfs/net/blocking_request.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/net/easy.h"

#define LONGEST_ANSWER ZF_MIB
#define REQUEST_SECONDS 20L
#define LOCAL_SECONDS 2L
#define MOST_TRIES 5
#define FIRST_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

static size_t collect(char *data, size_t one, size_t size, void *answer)
{
	return g_string_append_len(answer, data, (gssize)size)->len <= LONGEST_ANSWER ? size : 0;
}

static void ask_once(const ZfBlockingRequest *request, ZfResponse *answer, GError **error)
{
	CURL *easy = zf_easy_new(request->ca_file);
	struct curl_slist *headers = NULL;

	for (size_t i = 0; request->headers && i < request->headers->len; i++)
		headers = curl_slist_append(headers, request->headers->pdata[i]);
	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(easy, CURLOPT_NOBODY, (long)zf_is(request->method, "HEAD"));
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, zf_response_take_line);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, answer);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, answer->body);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT,
	                 request->is_local ? LOCAL_SECONDS : REQUEST_SECONDS);
	if (request->body)
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
	if (request->is_local)
		curl_easy_setopt(easy, CURLOPT_PROXY, "");

	CURLcode code = curl_easy_perform(easy);

	if (code == CURLE_OK)
		curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &answer->status);
	else
		zf_set_error(error, FAILED, "%s", zf_easy_cause(code, "", request->ca_file));
	curl_easy_cleanup(easy);
	curl_slist_free_all(headers);
}

/* An instance's service answers 503 while it starts, and any may throttle a job of many nodes. */
ZfResponse zf_blocking_request(const ZfBlockingRequest *request, GError **error)
{
	ZfResponse answer = zf_response_new();

	for (int tries = 1;; tries++) {
		ask_once(request, &answer, error);
		if (!zf_status_is_retryable(answer.status) || tries == MOST_TRIES)
			return answer;
		zf_response_reset(&answer);
		g_usleep(FIRST_PAUSE << (tries - 1));
	}
}
