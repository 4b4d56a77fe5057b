#include "zarrfs/net/response.h"

#include "zarrfs/base/util.h"

#define MAX_HEADER_BYTES (256 * ZF_KIB)

void zf_response_init(ZfResponse *response)
{
	*response = (ZfResponse){ .headers = g_string_new(NULL), .error_body = g_string_new(NULL) };
}

void zf_response_reset(ZfResponse *response)
{
	response->status = 0;
	response->redirected_to = NULL;
	g_string_truncate(response->headers, 0);
	g_string_truncate(response->error_body, 0);
}

void zf_response_clear(ZfResponse *response)
{
	g_string_free(response->headers, true);
	g_string_free(response->error_body, true);
}

static void append_trimmed(GString *headers, const char *text, size_t size)
{
	size_t start = headers->len;

	g_string_append_len(headers, text, (gssize)size);
	g_string_truncate(headers, start + strlen(g_strstrip(headers->str + start)));
	g_string_append_c(headers, '\0');
}

void zf_response_take_line(ZfResponse *response, const char *line, size_t size)
{
	const char *colon = memchr(line, ':', size);

	if (size > strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0) {
		g_string_truncate(response->headers, 0);
	} else if (colon && response->headers->len < MAX_HEADER_BYTES) {
		append_trimmed(response->headers, line, colon - line);
		append_trimmed(response->headers, colon + 1, line + size - colon - 1);
	}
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
