#include "zarrfs/base/error.h"

typedef char *ZfErrorPrivate;

static void zf_error_private_init(char **unquoted)
{
	*unquoted = NULL;
}

static void zf_error_private_copy(char *const *from, char **to)
{
	*to = g_strdup(*from);
}

static void zf_error_private_clear(char **unquoted)
{
	g_free(*unquoted);
}

G_DEFINE_EXTENDED_ERROR(ZfError, zf_error)

/* Before any thread, since ThreadSanitizer does not see GLib order the first call. */
__attribute__((constructor)) static void register_domain(void)
{
	zf_error_quark();
}

char **zf_error_unquoted(const GError *error)
{
	return zf_error_get_private(error);
}

bool zf_fail_quoting(GError **error, const char *subject, const char *text, const char *format, ...)
{
	va_list values;

	va_start(values, format);

	g_autofree char *complaint = g_strdup_vprintf(format, values);

	va_end(values);
	zf_set_error(error, USAGE, "\"%s\" is %s", text, complaint);
	if (error)
		*zf_error_unquoted(*error) = g_strconcat(subject, " is ", complaint, NULL);
	return false;
}

bool zf_fail_as_it_is(GError **error)
{
	if (error && *error && (*error)->domain == ZF_ERROR) {
		g_free(*zf_error_unquoted(*error));
		*zf_error_unquoted(*error) = g_strdup((*error)->message);
	}
	return false;
}
