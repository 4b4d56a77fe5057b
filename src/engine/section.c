#include "zarrfs/engine/section.h"

#include "zarrfs/base/util.h"

#define LEAST_CHUNK (2 * ZF_MIB) /* a smaller one is only a few sections */
#define LEAST_SECTION (64 * ZF_KIB)
#define MOST_PASSES 2 /* over a chunk's sections, after which it is cheaper to keep it whole */

typedef struct {
	ZfCache *cache;
	ZfMemory *memory;
	const ZfArray *array;
	ZfBlock *stored;
	uint64_t size; /* of a section */
	uint64_t reader;
} Sections;

bool zf_has_sections(const ZfArray *array)
{
	return array->chunk_bytes >= LEAST_CHUNK && !array->storage->rectilinear &&
	       zf_chain_decodes_sections(zf_array_codecs(array));
}

static ZfBlock *get_section(const Sections *sections, uint64_t offset)
{
	const ZfArray *array = sections->array;
	ZfBlockId id = sections->stored->id;

	id.form = ZF_SECTION;
	id.section = offset / sections->size;

	ZfBlock *block = zf_cache_lookup(sections->cache, id, sections->reader);
	ZfSpan span = { .offset = id.section * sections->size };

	if (block && g_strcmp0(block->version, sections->stored->version) == 0)
		return block;
	g_clear_pointer(&block, zf_block_unref);
	span.size = MIN(sections->size, array->chunk_bytes - span.offset);
	if (atomic_fetch_add(&sections->stored->decoded_in_sections, span.size) >=
	    MOST_PASSES * array->chunk_bytes)
		return NULL;

	GBytes *bytes = zf_chain_decode_section(zf_array_codecs(array), sections->stored->bytes,
	                                        span, sections->memory);

	if (!bytes)
		return NULL;
	block = zf_block_new(id, bytes, sections->stored->version, (int64_t)span.size);
	block->offset = span.offset;
	zf_cache_insert(sections->cache, block, ZF_USED);
	return block;
}

/* For a span that crosses from one section into the next. */
static ZfBlock *join_sections(const Sections *sections, ZfSpan span)
{
	char *joined = zf_buffer_new(sections->memory, span.size, NULL);
	g_autoptr(GBytes) bytes = joined ? zf_buffer_seal(joined, span.size) : NULL;

	if (!joined)
		return NULL;
	for (uint64_t done = 0, size; done < span.size; done += size) {
		g_autoptr(ZfBlock) section = get_section(sections, span.offset + done);
		uint64_t within = (span.offset + done) % sections->size;

		if (!section)
			return NULL;
		size = MIN(span.size - done, sections->size - within);
		memcpy(joined + done, (const char *)g_bytes_get_data(section->bytes, NULL) + within,
		       size);
		zf_cache_note_read(sections->cache, section, span.offset + done, size);
	}

	ZfBlock *block =
	        zf_block_new(sections->stored->id, g_steal_pointer(&bytes), NULL, INT64_MAX);

	block->offset = span.offset;
	return block;
}

/* The first use of a chunk may be its only one, so that is left to the loader, which keeps none. */
ZfBlock *zf_section_lookup(ZfCache *cache, ZfMemory *memory, const ZfArray *array, ZfBlockId id,
                           ZfSpan span, uint64_t reader)
{
	id.form = ZF_STORED;

	g_autoptr(ZfBlock) stored =
	        zf_has_sections(array) ? zf_cache_lookup(cache, id, ZF_NO_READER) : NULL;
	uint64_t unit = stored && stored->was_decoded
	                        ? zf_chain_section_size(zf_array_codecs(array), stored->bytes)
	                        : 0;

	if (unit == 0)
		return NULL;

	Sections sections = {
		cache, memory, array, stored, zf_round_up(LEAST_SECTION, unit), reader
	};

	if (sections.size > array->chunk_bytes / 4 || span.size > sections.size)
		return NULL;
	return span.offset % sections.size + span.size <= sections.size
	               ? get_section(&sections, span.offset)
	               : join_sections(&sections, span);
}
