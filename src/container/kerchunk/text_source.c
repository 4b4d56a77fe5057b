#include "zarrfs/container/kerchunk/text_source.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "zarrfs/base/error.h"

#define READ_AT_ONCE (32 * ZF_MIB)
#define MAX_TEXT (8 * ZF_GIB)
#define GZIP_WINDOW (16 + MAX_WBITS)

struct ZfTextSource {
	const ZfContainerFile *file;
	uint64_t offset, given; /* in the file, and of text */
	GBytes *stored;
	ZSTD_inBuffer in; /* within `stored` */
	ZSTD_DStream *zstd;
	z_stream *gzip;
	bool is_within_frame;
	char out[256 * ZF_KIB];
};

ZfTextSource *zf_text_source_new(const ZfContainerFile *file)
{
	ZfTextSource *source = g_new0(ZfTextSource, 1);

	source->file = file;
	return source;
}

void zf_text_source_free(ZfTextSource *source)
{
	if (source->gzip)
		inflateEnd(source->gzip);
	g_free(source->gzip);
	ZSTD_freeDStream(source->zstd);
	g_bytes_unref(source->stored);
	g_free(source);
}

static void choose_decoder(ZfTextSource *source)
{
	uint64_t magic = zf_load_le(source->in.src, MIN(source->in.size, 4));

	if (magic == ZSTD_MAGICNUMBER ||
	    (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
		source->zstd = ZSTD_createDStream();
	if ((uint16_t)magic == 0x8B1F) {
		source->gzip = g_new0(z_stream, 1);
		inflateInit2(source->gzip, GZIP_WINDOW);
	}
}

static bool read_more(ZfTextSource *source, GError **error)
{
	uint64_t size = MIN(source->file->size - source->offset, READ_AT_ONCE);

	g_bytes_unref(source->stored);
	source->stored = zf_container_file_read(source->file, source->offset, size, error);
	if (!source->stored)
		return false;
	source->in = (ZSTD_inBuffer){ .src = g_bytes_get_data(source->stored, NULL), .size = size };
	if (source->offset == 0)
		choose_decoder(source);
	source->offset += size;
	return true;
}

static bool run_zstd(ZfTextSource *source, size_t *size)
{
	ZSTD_outBuffer out = { .dst = source->out, .size = sizeof source->out };
	size_t status = ZSTD_decompressStream(source->zstd, &out, &source->in);

	*size = out.pos;
	source->is_within_frame = status != 0;
	return !ZSTD_isError(status);
}

static bool run_gzip(ZfTextSource *source, size_t *size)
{
	z_stream *gzip = source->gzip;

	gzip->next_in = (const Bytef *)source->in.src + source->in.pos;
	gzip->avail_in = source->in.size - source->in.pos;
	gzip->next_out = (Bytef *)source->out;
	gzip->avail_out = sizeof source->out;

	int status = inflate(gzip, Z_NO_FLUSH);

	source->in.pos = source->in.size - gzip->avail_in;
	*size = sizeof source->out - gzip->avail_out;
	source->is_within_frame = status != Z_STREAM_END;
	return status == Z_OK || (status == Z_STREAM_END && inflateReset(gzip) == Z_OK);
}

bool zf_text_source_next(ZfTextSource *source, const char **piece, size_t *size, GError **error)
{
	for (*size = 0; *size == 0;) {
		bool is_drained = source->in.pos == source->in.size;
		bool is_at_end = is_drained && source->offset == source->file->size;

		if ((is_at_end && !source->is_within_frame) ||
		    (is_drained && !is_at_end && !read_more(source, error)))
			return false;
		*piece = source->out;
		if (!source->zstd && !source->gzip) {
			*piece = source->in.src;
			*size = source->in.pos = source->in.size;
		} else if (!(source->zstd ? run_zstd : run_gzip)(source, size) ||
		           (is_at_end && *size == 0 && source->is_within_frame)) {
			return zf_fail(error, INVALID,
			               "the compressed text is damaged or truncated");
		}
	}
	source->given += *size;
	return source->given <= MAX_TEXT ||
	       zf_fail(error, UNSUPPORTED, "the text is past the limit of 8 GiB; use Parquet");
}
