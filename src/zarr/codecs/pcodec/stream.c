/* pcodec's standalone format: a header, and chunks of one page each. */
#include "zarrfs/zarr/codecs/kind.h"

#include "zarrfs/zarr/codecs/pcodec/latent.h"
#include "zarrfs/zarr/codecs/pcodec/mode.h"

#define MAGIC "pco!"
#define LATEST_STANDALONE 3
#define LATEST_FORMAT 4

enum { LOOKBACKS, PRIMARY, SECONDARY, LATENTS };

typedef struct {
	ZfPcoMode mode;
	ZfPcoLatent latents[LATENTS];
} Chunk;

/* By the byte that names them. */
static const ZfType types[] = {
	[1] = { ZF_UINT, 4 }, { ZF_UINT, 8 },  { ZF_INT, 4 },  { ZF_INT, 8 },
	{ ZF_FLOAT, 4 },      { ZF_FLOAT, 8 }, { ZF_UINT, 2 }, { ZF_INT, 2 },
	{ ZF_FLOAT, 2 },      { ZF_UINT, 1 },  { ZF_INT, 1 },
};

static void read_convolution(ZfPcoDelta *delta, ZfBits *bits)
{
	delta->quantization = zf_bits_read(bits, 5);
	delta->bias = (int64_t)(zf_bits_read(bits, 64) ^ UINT64_C(1) << 63);
	delta->state_count = zf_bits_read(bits, 5) + 1;
	for (size_t i = 0; i < delta->state_count; i++)
		delta->weights[i] = (int64_t)zf_bits_read(bits, 32) + INT32_MIN;
}

/* Before format 3, there is only the order of consecutive differences. */
static bool read_delta(Chunk *chunk, ZfBits *bits, unsigned format)
{
	ZfPcoDelta delta = { .kind = format < 3 ? ZF_PCO_CONSECUTIVE : zf_bits_read(bits, 4) };
	bool is_for_both = false;

	if (delta.kind == ZF_PCO_CONSECUTIVE) {
		delta.state_count = zf_bits_read(bits, 3);
		if (delta.state_count == 0)
			return format < 3;
		is_for_both = format >= 3 && zf_bits_read(bits, 1);
	} else if (delta.kind == ZF_PCO_LOOKBACK) {
		delta.window = UINT64_C(2) << zf_bits_read(bits, 5);
		delta.state_count = UINT64_C(1) << zf_bits_read(bits, 4);
		is_for_both = zf_bits_read(bits, 1);
		chunk->latents[LOOKBACKS] =
		        (ZfPcoLatent){ .width = 32, .delta.state_count = delta.state_count };
	} else if (delta.kind == ZF_PCO_CONVOLUTION && chunk->latents[PRIMARY].width <= 32) {
		read_convolution(&delta, bits);
	} else {
		return delta.kind == ZF_PCO_NO_DELTA;
	}
	chunk->latents[PRIMARY].delta = delta;
	if (is_for_both)
		chunk->latents[SECONDARY].delta = delta;
	return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define EACH_LATENT(latent, chunk)                                                        \
	for (ZfPcoLatent *latent = (chunk)->latents; latent < (chunk)->latents + LATENTS; \
	     latent++)                                                                    \
		if (latent->width > 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In format 0, the multiples of an integer were another thing, which pcodec itself has dropped. */
static bool read_metadata(Chunk *chunk, ZfBits *bits, unsigned format)
{
	const ZfPcoMode *mode = &chunk->mode;
	unsigned width = 8 * mode->type.size;

	if (!zf_pco_read_mode(&chunk->mode, bits) || (format == 0 && mode->kind == ZF_PCO_INT_MULT))
		return false;
	chunk->latents[PRIMARY].width = mode->kind == ZF_PCO_DICT ? 32 : width;
	chunk->latents[SECONDARY].width =
	        mode->kind == ZF_PCO_CLASSIC || mode->kind == ZF_PCO_DICT ? 0 : width;
	if (!read_delta(chunk, bits, format))
		return false;
	EACH_LATENT (latent, chunk)
		if (!zf_pco_read_bins(latent, bits))
			return false;
	return zf_bits_align(bits);
}

static bool read_page(Chunk *chunk, ZfBits *bits, uint64_t count, char *out)
{
	EACH_LATENT (latent, chunk)
		if (!zf_pco_start_page(latent, bits, count))
			return false;
	if (!zf_bits_align(bits))
		return false;
	for (uint64_t done = 0; done < count; done += ZF_PCO_BATCH) {
		EACH_LATENT (latent, chunk)
			if (!zf_pco_read_batch(latent, bits, count - done,
			                       chunk->latents[LOOKBACKS].batch))
				return false;
		if (!zf_pco_join(&chunk->mode, chunk->latents[PRIMARY].batch,
		                 chunk->latents[SECONDARY].batch, MIN(count - done, ZF_PCO_BATCH),
		                 out + done * chunk->mode.type.size))
			return false;
	}
	return zf_bits_align(bits);
}

static bool read_chunk(ZfBits *bits, unsigned format, ZfType type, uint64_t count, char *out)
{
	Chunk chunk = { .mode.type = type };
	bool ok = read_metadata(&chunk, bits, format) && read_page(&chunk, bits, count, out);

	EACH_LATENT (latent, &chunk)
		zf_pco_latent_clear(latent);
	return ok;
}

/* The first two standalone versions are those of the format, and have no header of their own. */
static bool read_header(ZfBits *bits, unsigned *format, GError **error)
{
	if (zf_bits_read(bits, 32) != zf_load_le(MAGIC, strlen(MAGIC)))
		return zf_fail_corrupt(error);

	unsigned standalone = *format = zf_bits_read(bits, 8);

	if (standalone >= 2) {
		zf_bits_read(bits, standalone >= 3 ? 8 : 0);   /* the type of all chunks, */
		zf_bits_read(bits, zf_bits_read(bits, 6) + 1); /* and a hint of the count */
		zf_bits_align(bits);
		*format = zf_bits_read(bits, 8);
	}
	zf_bits_read(bits, *format >= 4 ? 8 : 0); /* a minor version, which only adds */
	return (standalone <= LATEST_STANDALONE && *format <= LATEST_FORMAT) ||
	       zf_fail(error, UNSUPPORTED, "the data is corrupt, or in a format after %d",
	               LATEST_FORMAT);
}

static bool suits(const ZfForm *form, ZfType type)
{
	return !zf_type_is_number(form->type) || form->type.size == 1 ||
	       (form->type.kind == type.kind && form->type.size == type.size);
}

static bool expand(const ZfCodec *codec, const char *in, size_t in_size, char *out, size_t *size,
                   GError **error)
{
	g_autofree uint8_t *padded = g_malloc(in_size + ZF_PCO_PADDING);
	ZfBits bits = { .data = padded, .end = 8 * in_size };
	size_t done = 0;
	unsigned format = 0;

	memset(mempcpy(padded, in, in_size), 0, ZF_PCO_PADDING);
	if (!read_header(&bits, &format, error))
		return false;
	for (uint64_t name; (name = zf_bits_read(&bits, 8)) != 0;) {
		uint64_t count = zf_bits_read(&bits, 24) + 1;

		if (name >= G_N_ELEMENTS(types) || !suits(&codec->decoded, types[name]))
			return zf_fail(error, INVALID, "the numbers are not of the array's type");
		if (count * types[name].size > *size - done ||
		    !read_chunk(&bits, format, types[name], count, out + done))
			return zf_fail_corrupt(error);
		done += count * types[name].size;
	}
	*size = done;
	return zf_bits_are_left(&bits) || zf_fail_corrupt(error);
}

static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	return form->type.big_endian && form->type.size > 1
	               ? zf_fail(error, UNSUPPORTED, "it is not defined for big-endian numbers")
	               : zf_setup_compressor(codec, settings, form, error);
}

const ZfCodecKind zf_pcodec[] = {
	{ "pcodec", setup, expand },
	{ NULL },
};
