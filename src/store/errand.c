#include "zarrfs/store/errand.h"

#include <curl/curl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/transport.h"

#define LONGEST_ANSWER ZF_MIB
#define REQUEST_SECONDS 20L
#define LOCAL_SECONDS 2L
#define COMMAND_SECONDS 60

static size_t collect(char *data, size_t one, size_t size, void *answer)
{
	return g_string_append_len(answer, data, (gssize)size)->len <= LONGEST_ANSWER ? size : 0;
}

GString *zf_errand_request(const ZfErrand *errand, long *status, GError **error)
{
	g_autoptr(GString) answer = g_string_new(NULL);
	CURL *easy = zf_easy_new();
	struct curl_slist *headers = NULL;

	for (size_t i = 0; errand->headers && i < errand->headers->len; i++)
		headers = curl_slist_append(headers, errand->headers->pdata[i]);
	curl_easy_setopt(easy, CURLOPT_URL, errand->url);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, errand->method);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, answer);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT, errand->is_local ? LOCAL_SECONDS : REQUEST_SECONDS);
	if (errand->body)
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, errand->body);
	if (errand->is_local)
		curl_easy_setopt(easy, CURLOPT_PROXY, "");

	CURLcode code = curl_easy_perform(easy);

	curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, status);
	curl_easy_cleanup(easy);
	curl_slist_free_all(headers);
	if (code != CURLE_OK)
		return zf_fail_null(error, FAILED, "%s", curl_easy_strerror(code));
	return g_steal_pointer(&answer);
}

static bool read_to_end(int output, GString *answer, gint64 deadline)
{
	char buffer[4 * ZF_KIB];
	ssize_t size = 1;

	while (size > 0 && answer->len <= LONGEST_ANSWER && g_get_monotonic_time() < deadline) {
		if (poll(&(struct pollfd){ output, POLLIN }, 1, 1000) <= 0)
			continue;
		size = read(output, buffer, sizeof buffer);
		g_string_append_len(answer, buffer, MAX(size, 0));
	}
	return size == 0;
}

static int reap(GPid child, gint64 deadline)
{
	int status = -1;

	while (waitpid(child, &status, WNOHANG) == 0) {
		if (g_get_monotonic_time() >= deadline)
			kill(child, SIGKILL);
		g_usleep(2 * G_TIME_SPAN_MILLISECOND);
	}
	return status;
}

GString *zf_errand_command(const char *command, GError **error)
{
	g_autoptr(GString) answer = g_string_new(NULL);
	g_auto(GStrv) words = NULL;
	gint64 deadline = g_get_monotonic_time() + COMMAND_SECONDS * G_TIME_SPAN_SECOND;
	int output;
	GPid child;

	if (!g_shell_parse_argv(command, NULL, &words, NULL))
		return zf_fail_null(error, FAILED, "the command's quotes do not match");
	if (!g_spawn_async_with_pipes(NULL, words, NULL,
	                              G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
	                              &child, NULL, &output, NULL, error))
		return NULL;

	bool is_whole = read_to_end(output, answer, deadline);
	int status = reap(child, is_whole ? deadline : 0);

	close(output);
	if (status != 0 || !is_whole)
		return zf_fail_null(error, FAILED, "%s %s", words[0],
		                    WIFEXITED(status) ? "failed" : "did not finish");
	return g_steal_pointer(&answer);
}
