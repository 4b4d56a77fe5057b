#include "zarrfs/container/icechunk/object.h"

#include <zstd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/locate/references.h"

#define ALPHABET "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
#define MAGIC                 \
	"ICE\xF0\x9F\xA7\x8A" \
	"CHUNK"
#define LATEST_FORMAT 2

typedef struct {
	char magic[12], writer[24];
	uint8_t format, type, is_compressed;
} Header;

ZfIcechunkId zf_icechunk_id(const char *bytes)
{
	uint8_t padded[ZF_ICECHUNK_ID_SIZE + 1] = { 0 };
	ZfIcechunkId id = { 0 };

	memcpy(padded, bytes, ZF_ICECHUNK_ID_SIZE);
	for (size_t i = 0, bit = 0; i + 1 < sizeof id.text; i++, bit += 5)
		id.text[i] =
		        ALPHABET[(padded[bit / 8] << 8 | padded[bit / 8 + 1]) >> (11 - bit % 8) &
		                 31];
	return id;
}

bool zf_icechunk_parse_id(const char *text, ZfIcechunkId *id)
{
	g_autofree char *upper = g_ascii_strup(text, -1);

	return g_strlcpy(id->text, upper, sizeof id->text) == sizeof id->text - 1 &&
	       zf_consists_of(id->text, ALPHABET);
}

static bool resize(ZSTD_outBuffer *out, size_t size, ZfMemory *memory, GError **error)
{
	if (out->pos == ZF_MAX_MANIFEST_BYTES)
		return zf_fail(error, UNSUPPORTED, "decompressed, it is past the limit of 2 GiB");
	out->size = MIN(size, ZF_MAX_MANIFEST_BYTES);

	void *moved = zf_buffer_new(memory, out->size, error);

	if (moved && out->dst)
		memcpy(moved, out->dst, out->pos);
	zf_buffer_free(out->dst);
	out->dst = moved;
	return moved != NULL;
}

/* The frame does not give its size, and what stays in the cache should have no slack. */
static GBytes *decompress(const char *data, size_t size, ZfMemory *memory, GError **error)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { .src = data, .size = size };
	ZSTD_outBuffer out = { 0 };
	bool ok = true;

	for (size_t status = 1; ok && (status != 0 || in.pos < in.size);) {
		ok = out.pos < out.size ||
		     resize(&out, MAX(2 * out.size, 4 * size + ZF_KIB), memory, error);
		status = ok ? ZSTD_decompressStream(stream, &out, &in) : 0;
		if (ZSTD_isError(status) ||
		    (status != 0 && in.pos == in.size && out.pos < out.size))
			ok = zf_fail(error, INVALID, "the file is damaged or truncated");
	}
	ZSTD_freeDStream(stream);
	if (ok && (out.pos > out.size / 8 * 7 || resize(&out, out.pos, memory, error)))
		return zf_buffer_seal(out.dst, out.pos);
	zf_buffer_free(out.dst);
	return NULL;
}

GBytes *zf_icechunk_unpack(GBytes *file, ZfIcechunkType type, ZfMemory *memory, GError **error)
{
	size_t size;
	const Header *header = g_bytes_get_data(file, &size);

	if (size < sizeof *header || memcmp(header->magic, MAGIC, sizeof header->magic) != 0 ||
	    header->type != type)
		return zf_fail_null(error, INVALID, "the file does not have Icechunk's header");
	if (header->format > LATEST_FORMAT || header->is_compressed > 1)
		return zf_fail_null(
		        error, UNSUPPORTED,
		        "Icechunk's format %d, or its compression, is not supported; formats 1 and 2 are",
		        header->format);
	size -= sizeof *header;

	g_autoptr(GBytes) body =
	        header->is_compressed ? decompress((const char *)(header + 1), size, memory, error)
	                              : g_bytes_new_from_bytes(file, sizeof *header, size);
	const char *data = body ? g_bytes_get_data(body, &size) : NULL;

	if (body && (size < 8 || memcmp(data + 4, "Ichk", 4) != 0))
		return zf_fail_null(error, INVALID,
		                    "the file is damaged, or from before Icechunk 0.2");
	return g_steal_pointer(&body);
}

bool zf_icechunk_check(const ZfFlat *flat, GError **error)
{
	return !flat->is_damaged || zf_fail(error, INVALID, "the file is damaged");
}
