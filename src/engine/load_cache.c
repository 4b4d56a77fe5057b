#include "zarrfs/engine/load_cache.h"

static void take_stored(ZfLoad *load, const ZfBlock *stored)
{
	load->fetched = (ZfFetched){ .bytes = g_bytes_ref(stored->bytes),
		                     .version = g_strdup(stored->version),
		                     .is_checkable = stored->is_checkable };
}

/*
 * One that was never decoded is a prefetch, which this load takes over. Any other is wanted for the
 * second time, or memory is short, so that it is worth keeping decoded.
 */
bool zf_load_find_compressed(ZfLoad *load, ZfCache *cache, ZfSpill *spill)
{
	ZfBlockId id = zf_block_id_in_form(load->id, ZF_STORED);
	g_autoptr(ZfBlock) compressed = zf_cache_lookup(cache, id, ZF_NO_READER);

	if (!compressed && !zf_spill_has(spill, id))
		return false;
	load->origin = compressed ? ZF_FROM_MEMORY : ZF_FROM_SPILL;
	if (compressed && !atomic_exchange(&compressed->was_decoded, true))
		load->is_prefetch = true;
	else
		load->goal = ZF_DECODE;
	if (load->table) /* a walk has asked for it, and takes more than one step in it */
		load->goal = ZF_DECODE;
	if (compressed) {
		take_stored(load, compressed);
		compressed->is_revisited |= load->is_revisited;
		compressed->unread = load->goal == ZF_DECODE_ONCE;
	}
	return true;
}

bool zf_load_read_spilled(ZfLoad *load, ZfSpill *spill, ZfMemory *memory)
{
	g_autoptr(ZfBlock) stored =
	        zf_spill_get(spill, zf_block_id_in_form(load->id, ZF_STORED), memory);

	if (stored)
		take_stored(load, stored);
	return stored != NULL;
}

ZfBlock *zf_load_compressed(const ZfLoad *load)
{
	GBytes *stored = load->fetched.bytes;

	if (!stored || load->origin == ZF_FROM_MEMORY || load->id.is_index ||
	    load->id.section == ZF_TABLE || load->array->type.kind == ZF_STRING ||
	    zf_location_is_odd(&load->entry.location) ||
	    g_bytes_get_size(stored) > zf_load_decoded_size(load) / 4 * 3)
		return NULL;
	return zf_load_block(load, ZF_STORED, g_bytes_ref(stored), 0);
}

void zf_load_keep_prefetched(ZfCache *cache, ZfBlock *compressed)
{
	compressed->unread = 1;
	zf_cache_insert(cache, compressed, ZF_PREFETCHED);
}

/* If the decoded block will not stay, it is the stored form that is unread, and spills. */
void zf_load_keep_decoded(const ZfLoad *load, ZfCache *cache, ZfStats *stats, ZfBlock *decoded,
                          ZfBlock *compressed)
{
	bool is_once = !decoded || (load->goal == ZF_DECODE_ONCE &&
	                            (compressed || load->origin == ZF_FROM_MEMORY));
	ZfLruClass usual = load->id.section == ZF_TABLE ? ZF_REUSED
	                   : load->is_prefetch          ? ZF_PREFETCHED
	                                                : ZF_USED;

	if (compressed) {
		compressed->was_decoded = true;
		compressed->unread = is_once;
		zf_cache_insert(cache, compressed, is_once ? ZF_USED : ZF_COMPRESSED);
	}
	zf_stats_add(stats, ZF_PREFETCH_USED, is_once && load->is_prefetch);
	if (decoded)
		zf_cache_insert(cache, decoded, is_once ? ZF_CONSUMED : usual);
}
