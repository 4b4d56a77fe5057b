#include "zarrfs/net/content.h"

#include <inttypes.h>

#include "zarrfs/base/deflate.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

GBytes *zf_content_inflate(GBytes *encoded, uint64_t limit, ZfMemory *memory, GError **error)
{
	size_t size;
	const char *data = g_bytes_get_data(encoded, &size);
	uint64_t stated = size >= 4 ? zf_load_le(data + size - 4, 4) : 0; /* gzip ends with it */

	if (stated > limit)
		return zf_fail_null(error, INVALID,
		                    "the object has %" PRIu64 " bytes, past the limit of %" PRIu64,
		                    stated, limit);

	char *out = zf_buffer_new(memory, stated, error);

	if (!out)
		return NULL;

	g_autoptr(GBytes) plain = zf_buffer_seal(out, stated);
	size_t given = stated;

	if (size == 0 || *data != 0x1F || !zf_inflate(data, size, out, &given) || given != stated)
		return zf_fail_null(error, FAILED,
		                    "the answer says Content-Encoding: gzip, and is not that");
	return g_steal_pointer(&plain);
}

bool zf_content_is_web_page(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	g_autofree char *start = g_strndup(size ? data : "", MIN(size, 256));

	g_strchug(start);
	return g_ascii_strncasecmp(start, "<!DOCTYPE html", 14) == 0 ||
	       g_ascii_strncasecmp(start, "<html", 5) == 0;
}
