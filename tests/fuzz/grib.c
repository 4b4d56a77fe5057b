/* The walk over a GRIB file's messages, and the parser of its index. */
#include "targets.h"

#include "zarrfs/format/grib/index.h"
#include "zarrfs/format/grib/messages.h"

typedef struct {
	ZfGribSource source;
	const char *data;
	char *last; /* a copy, so that a read past it, or after the next call, is seen */
} Source;

static const char *get(ZfGribSource *source, uint64_t offset, size_t size, GError **error)
{
	Source *own = (Source *)source;

	g_assert_true(offset <= source->size && size <= source->size - offset);
	g_free(own->last);
	return own->last = g_memdup2(own->data + offset, size);
}

void fuzz_grib(const char *data, size_t size)
{
	Source own = { { get, size }, data };

	zf_is_grib(data, size);
	for (uint64_t offset = 0, length = 0;
	     zf_grib_find(&own.source, &offset, NULL) && offset < size; offset += length) {
		g_autoptr(GArray) heads =
		        zf_grib_heads(&own.source, offset, size % 2 ? SIZE_MAX : 1, &length, NULL);

		if (!heads)
			break;
		g_assert_true(length > 0 && length <= size - offset);
	}
	g_free(own.last);
}

void fuzz_grib_index(const char *data, size_t size)
{
	g_autoptr(GArray) lines = zf_grib_index_parse(data, size, NULL);

	for (guint i = 1; lines && i < lines->len; i++)
		g_assert_true(g_array_index(lines, ZfIndexLine, i - 1).offset <=
		              g_array_index(lines, ZfIndexLine, i).offset);
}
