#include "zarrfs/container/kerchunk/value.h"

#include "zarrfs/base/error.h"
#include "zarrfs/format/scanners.h"

#define BASE64 "base64:"
#define BASE64_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=\r\n"

/* GLib would skip what is no digit, and so shift the bytes. */
static GBytes *decode_base64(const char *digits, size_t length, GError **error)
{
	g_autofree char *text = g_strndup(digits, length);
	gsize size = 0;

	if (strspn(text, BASE64_DIGITS) != length)
		return zf_fail_null(error, INVALID, "the inline value is not base64");

	guchar *bytes = g_base64_decode(text, &size);

	return g_bytes_new_take(bytes, size);
}

bool zf_kerchunk_resolve(const ZfKerchunkValue *value, ZfTargets *targets, ZfReference *reference,
                         GError **error)
{
	size_t prefix = strlen(BASE64);
	ZfTargetFile target;

	if (!value->url) {
		reference->bytes =
		        value->length >= prefix && memcmp(value->bytes, BASE64, prefix) == 0
		                ? decode_base64(value->bytes + prefix, value->length - prefix,
		                                error)
		                : g_bytes_new(value->bytes, value->length);
		return reference->bytes != NULL;
	}
	if (!zf_targets_find(targets, value->url, NULL, &target, error))
		return false;
	*reference = (ZfReference){ .store = target.store,
		                    .key = target.key,
		                    .offset = value->offset,
		                    .length = value->length,
		                    .is_unchecked = !target.is_mapped ||
		                                    zf_is_named_as_data_file(target.key) };
	return true;
}
