#include "zarrfs/engine/section.h"

#include "zarrfs/locate/locator.h"

typedef struct {
	ZfCache *cache;
	const ZfServices *services;
	ZfBlock *stored;
	const ZfSectionTable *table;
	uint64_t reader;
	GError **error;
	bool has_failed;
} Copying;

const ZfSectionTable *zf_table_of_stored(const ZfArray *array, ZfBlock *stored, ZfMemory *memory)
{
	const ZfChunkLayout *layout = zf_section_layout(array);

	if (layout && !stored->table) {
		GBytes *table = zf_section_table_parse(layout, stored->bytes,
		                                       g_bytes_get_size(stored->bytes),
		                                       stored->version, memory, NULL);

		if (!atomic_compare_exchange_strong(&stored->table, &(GBytes *){ NULL }, table))
			g_bytes_unref(table);
	}
	return stored->table ? g_bytes_get_data(stored->table, NULL) : NULL;
}

/* The first use of a section may be its only one, so it is soon dropped unless it gets another. */
static ZfBlock *decode(const Copying *copying, const ZfArray *array, ZfBlockId id)
{
	const ZfChunkLayout *layout = zf_section_layout(array);
	uint64_t section = id.section - 1;
	ZfSpan range = copying->table->stored[section],
	       span = zf_section_span(layout, copying->table, section);
	g_autoptr(GBytes) stored =
	        g_bytes_new_from_bytes(copying->stored->bytes, range.offset, range.size);
	GBytes *bytes = zf_section_decode(layout, copying->table, section, stored,
	                                  copying->services->memory, NULL);

	if (!bytes)
		return NULL;

	/* It is never worth spilling, since it can be decoded again. */
	ZfBlock *block = zf_block_new(id, bytes, copying->stored->version, (int64_t)span.size);

	block->offset = span.offset;
	zf_stats_add(copying->services->stats, ZF_CHUNKS_DECODED, 1);
	zf_cache_insert(copying->cache, block,
	                copying->stored->sections_loaded++ == 0 ? ZF_CONSUMED : ZF_USED);
	return block;
}

static void copy_section(void *context, const ZfPiece *piece, uint64_t section)
{
	Copying *copying = context;
	ZfBlockId id = zf_section_id(piece->source, piece->chunk, copying->table, section);

	if (copying->has_failed || *copying->error)
		return;

	g_autoptr(ZfBlock) block = zf_cache_lookup(copying->cache, id, copying->reader);

	block = block ? block : decode(copying, piece->source, id);
	if (block)
		zf_piece_copy(piece, block, copying->cache, copying->error);
	copying->has_failed = !block;
}

bool zf_piece_copy_from_stored(const ZfPiece *piece, ZfBlock *stored, ZfCache *cache,
                               const ZfServices *services, uint64_t reader, GError **error)
{
	Copying copying = { .cache = cache,
		            .services = services,
		            .stored = stored,
		            .table = g_bytes_get_data(stored->table, NULL),
		            .reader = reader,
		            .error = error };

	zf_piece_split(piece, copying.table->size, copy_section, &copying);
	return !copying.has_failed;
}
