#include "zarrfs/zarr/codecs/kind.h"

#include <inttypes.h>

#define MAX_CODECS 32
#define TABLE(table) table,

struct ZfChain {
	GPtrArray *codecs;
	ZfForm stored;
	ZfChunkLayout layout;
	bool has_layout;
};

static const ZfCodecKind *find_kind(const char *name)
{
	static const ZfCodecKind *const tables[] = { ZF_CODEC_TABLES(TABLE) };

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const ZfCodecKind *kind = tables[i]; kind->name; kind++)
			if (zf_is(name, kind->name))
				return kind;
	return g_str_has_prefix(name, "numcodecs.") ? find_kind(name + strlen("numcodecs.")) : NULL;
}

static void free_codec(void *data)
{
	ZfCodec *codec = data;

	if (codec->state)
		(codec->kind->free_state ? codec->kind->free_state : g_free)(codec->state);
	g_free(codec);
}

ZfChain *zf_chain_new(int format, ZfType type, size_t rank, const uint64_t *shape, const void *fill,
                      GError **error)
{
	ZfForm form = { .type = type, .rank = rank, .fill = fill, .exact = true, .format = format };

	memcpy(form.shape, shape, rank * sizeof *shape);
	if (!zf_product(shape, rank, type.size, &form.size) || form.size > ZF_MAX_CHUNK_BYTES)
		return zf_fail_null(error, UNSUPPORTED,
		                    "a decoded chunk is past the limit of 2 GiB");

	ZfChain *chain = g_new(ZfChain, 1);

	*chain = (ZfChain){ g_ptr_array_new_with_free_func(free_codec), form };
	chain->has_layout = form.exact && type.kind != ZF_STRING;
	chain->layout = (ZfChunkLayout){ .rank = rank,
		                         .element_size = type.size,
		                         .chunk_bytes = form.size };
	memcpy(chain->layout.shape, form.shape, sizeof form.shape);
	zf_strides(rank, shape, type.size, chain->layout.strides);
	return chain;
}

void zf_chain_free(ZfChain *chain)
{
	g_ptr_array_unref(chain->codecs);
	g_free(chain);
}

/* For the codec that has just been added. */
static void follow_layout(ZfChain *chain)
{
	const GPtrArray *codecs = chain->codecs;
	const ZfCodec *codec = codecs->pdata[codecs->len - 1];
	const ZfCodec *before = codecs->len > 1 ? codecs->pdata[codecs->len - 2] : NULL;
	ZfChunkLayout *layout = &chain->layout;

	chain->has_layout &= codec->kind->on_sections >
	                     (before ? before->kind->on_sections : ZF_NEEDS_WHOLE_CHUNK);
	layout->is_blosc |= codec->kind->on_sections == ZF_IS_BLOSC;
	if (codec->kind->on_sections == ZF_SWAPS_BYTES)
		layout->swapped_word = zf_type_word_size(codec->decoded.type);
	if (codec->kind->on_sections == ZF_TRANSPOSES) {
		layout->is_transposed = true;
		memcpy(layout->strides, ((const ZfCopy *)codec->state)->from_strides,
		       sizeof layout->strides);
	}
}

bool zf_chain_add(ZfChain *chain, const char *name, const cJSON *settings, GError **error)
{
	const ZfCodecKind *kind = name ? find_kind(name) : NULL;

	if (!name)
		return zf_fail(error, INVALID, "a codec has no name");
	if (!kind)
		return zf_fail(error, UNSUPPORTED, "codec \"%s\" is not supported", name);
	if (chain->codecs->len == MAX_CODECS)
		return zf_fail(error, UNSUPPORTED, "more codecs than the limit of %d", MAX_CODECS);

	ZfCodec *codec = g_new(ZfCodec, 1);

	*codec = (ZfCodec){ kind, chain->stored };
	g_ptr_array_add(chain->codecs, codec);
	if (!kind->setup(codec, settings, &chain->stored, error)) {
		g_prefix_error(error, "%s: ", name);
		return false;
	}
	/* Strings are pointers until their own codec; stored bytes must never pass for those. */
	if (codec->decoded.type.kind == ZF_STRING && chain->stored.type.kind != ZF_STRING &&
	    !kind->stores_strings)
		return zf_fail(error, UNSUPPORTED, "codec \"%s\" cannot store objects", name);
	if (codec->idle)
		g_ptr_array_remove_index(chain->codecs, chain->codecs->len - 1);
	else
		follow_layout(chain);
	return true;
}

bool zf_chain_add_v3(ZfChain *chain, const cJSON *codecs, GError **error)
{
	const cJSON *codec;

	if (!cJSON_IsArray(codecs))
		return zf_fail(error, INVALID, "there is no list of codecs");
	cJSON_ArrayForEach (codec, codecs)
		if (!zf_chain_add(chain, zf_extension_name(codec),
		                  zf_json_get(codec, "configuration"), error))
			return false;
	return zf_chain_finish(chain, error);
}

bool zf_chain_finish(const ZfChain *chain, GError **error)
{
	return chain->stored.type.kind != ZF_STRING ||
	       zf_fail(error, UNSUPPORTED,
	               "objects are supported only as strings, with the vlen-utf8 or json2 codec");
}

const ZfForm *zf_chain_stored(const ZfChain *chain)
{
	return &chain->stored;
}

/* The output of a codec whose size is not known is tried in ever larger buffers. */
static GBytes *expand(const ZfCodec *codec, GBytes *in, ZfMemory *memory, GError **error)
{
	size_t in_size, limit = codec->decoded.size;
	const char *data = g_bytes_get_data(in, &in_size);

	for (size_t room = codec->decoded.exact ? limit : MIN(16 * in_size + ZF_KIB, limit);;
	     room = MIN(8 * room, limit)) {
		char *out = zf_buffer_new(memory, room, error);
		size_t size = room;

		if (!out)
			return NULL;
		if (codec->kind->expand(codec, data, in_size, out, &size,
		                        room == limit ? error : NULL))
			return zf_buffer_seal(out, size);
		zf_buffer_free(out);
		if (room == limit)
			return NULL;
	}
}

static bool check_size(GBytes *bytes, const ZfForm *form, GError **error)
{
	size_t size = g_bytes_get_size(bytes);

	if (size == 0)
		return zf_fail(error, INVALID, "the data is empty");
	return (form->exact ? size == form->size : size <= form->size) ||
	       zf_fail(error, INVALID, "%zu bytes where the metadata calls for %s%" PRIu64, size,
	               form->exact ? "" : "at most ", form->size);
}

GBytes *zf_chain_decode(const ZfChain *chain, GBytes *stored, ZfMemory *memory, GError **error)
{
	g_autoptr(GBytes) bytes = g_bytes_ref(stored);

	if (!check_size(bytes, &chain->stored, error))
		return NULL;
	for (size_t i = chain->codecs->len; i-- > 0;) {
		const ZfCodec *codec = chain->codecs->pdata[i];
		g_autoptr(GBytes) in = g_steal_pointer(&bytes);

		bytes = (codec->kind->decode ? codec->kind->decode : expand)(codec, in, memory,
		                                                             error);
		if (!bytes || !check_size(bytes, &codec->decoded, error)) {
			g_prefix_error(error, "%s: ", codec->kind->name);
			return NULL;
		}
	}
	return g_steal_pointer(&bytes);
}

const ZfChunkLayout *zf_chain_layout(const ZfChain *chain)
{
	return chain->has_layout ? &chain->layout : NULL;
}
