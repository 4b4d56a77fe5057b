#include "zarrfs/store/credentials/issuer.h"

#include "zarrfs/base/error.h"
#include "zarrfs/net/blocking_request.h"
#include "zarrfs/store/naming.h"

void zf_add_form_field(GString *form, const char *name, const char *value)
{
	if (!value)
		return;
	g_string_append_printf(form, "&%s=", name);
	g_string_append_uri_escaped(form, value, NULL, false);
}

GString *zf_ask_locally(const char *method, const char *url, const char *header, const char *value,
                        GError **error)
{
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);

	if (value && strpbrk(value, "\r\n"))
		return zf_fail_null(error, FAILED, "the token has a line break");
	if (value)
		zf_add_printf(headers, "%s: %s", header, value);

	const ZfBlockingRequest request = {
		.method = method, .url = url, .headers = headers, .is_local = true
	};
	g_auto(ZfResponse) answer = zf_blocking_request(&request, error);

	if (answer.status == 200)
		return g_string_new_len(answer.body->str, (gssize)answer.body->len);
	return answer.status ? zf_fail_null(error, FAILED, "HTTP %ld", answer.status) : NULL;
}

bool zf_check_issuer_url(const char *url, GError **error)
{
	static const char *const local[] = {
		"localhost",      "127.0.0.1",    "::1", "169.254.170.2",
		"169.254.170.23", "fd00:ec2::23", NULL
	};
	g_autoptr(GUri) parsed = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	const char *host = parsed ? g_uri_get_host(parsed) : NULL;

	return (host &&
	        (zf_is(g_uri_get_scheme(parsed), "https") || g_strv_contains(local, host))) ||
	       zf_fail(error, FAILED, "the address must be https, or on this machine");
}

bool zf_file_starts_with(const char *path, const char *text)
{
	g_autofree char *contents = NULL;

	return g_file_get_contents(path, &contents, NULL, NULL) && g_str_has_prefix(contents, text);
}

char *zf_read_secret_file(const char *path, const char *setting, size_t *size, GError **error)
{
	g_autoptr(GError) cause = NULL;
	char *text = NULL;

	if (g_file_get_contents(path, &text, size, &cause))
		return text;
	return zf_is_quotable_path(path, path)
	               ? zf_fail_null(error, FAILED, "%s", cause->message)
	               : zf_fail_null(error, FAILED, "%s is not the path of a file", setting);
}
