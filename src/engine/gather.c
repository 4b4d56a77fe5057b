#include "zarrfs/engine/gather.h"

#include "zarrfs/base/error.h"
#include "zarrfs/engine/section.h"

typedef struct {
	ZfWaiter waiter; /* first, for its callback */
	ZfGathering *gathering;
	ZfPiece piece;
	ZfNeed need; /* holds its table */
} Wait;

void zf_gathering_fail(ZfGathering *gathering, GError *error)
{
	if (error && !atomic_compare_exchange_strong(&gathering->error, &(GError *){ NULL }, error))
		g_error_free(error);
}

void zf_gather(void *gathering, const ZfPiece *piece, const ZfNeed *need)
{
	if (!((ZfGathering *)gathering)->error &&
	    !(need->table ? zf_gather_from_section(gathering, piece, need)
	                  : zf_gather_from_chunk(gathering, piece)) &&
	    zf_gathering_may_load(gathering, need))
		zf_gather_later(gathering, piece, need);
}

static void follow_table(ZfGathering *gathering, const ZfPiece *piece, ZfBlock *table)
{
	zf_visit_needs_by_table(piece, table, zf_gather, gathering);
}

/* False for a stored form that turns out to be damaged. */
static bool copy(ZfGathering *gathering, const ZfPiece *piece, ZfBlock *block)
{
	const ZfReadPath *path = gathering->path;
	GError *error = NULL;
	bool is_copied = true;

	if (!piece->gathered)
		return true;
	if (block->id.form == ZF_STORED)
		is_copied = zf_piece_copy_from_stored(piece, block, path->cache, &path->services,
		                                      gathering->set->reader.id, &error);
	else
		zf_piece_copy(piece, block, path->cache, &error);
	zf_gathering_fail(gathering, error);
	return is_copied;
}

static bool copy_from_spill(ZfGathering *gathering, const ZfPiece *piece, ZfBlockId id,
                            uint64_t offset)
{
	const ZfReadPath *path = gathering->path;
	GError *error = NULL;
	bool is_found = piece->gathered ? zf_piece_copy_from_spill(piece, id, offset, path->spill,
	                                                           path->services.memory, &error)
	                                : zf_spill_has(path->spill, id);

	zf_gathering_fail(gathering, error);
	return is_found || error;
}

/* The first use of a chunk is left to the loader, which counts it. */
static ZfBlock *find_stored(const ZfReadPath *path, const ZfPiece *piece, ZfBlockId id)
{
	g_autoptr(ZfBlock) stored =
	        piece->tiling->takes_little_of_chunks && zf_section_layout(piece->source)
	                ? zf_cache_lookup(path->cache, zf_block_id_in_form(id, ZF_STORED),
	                                  ZF_NO_READER)
	                : NULL;

	return stored && stored->was_decoded &&
	                       zf_table_of_stored(piece->source, stored, path->services.memory)
	               ? g_steal_pointer(&stored)
	               : NULL;
}

bool zf_gather_from_chunk(ZfGathering *gathering, const ZfPiece *piece)
{
	const ZfReadPath *path = gathering->path;
	ZfBlockId id = zf_chunk_id(piece->source, piece->chunk);
	g_autoptr(ZfBlock) block = zf_cache_lookup(path->cache, id, gathering->set->reader.id);

	block = block ? block : find_stored(path, piece, id);
	if (!block || !copy(gathering, piece, block))
		return copy_from_spill(gathering, piece, id, 0);
	zf_stats_add(path->services.stats, ZF_CACHE_HITS, 1);
	return true;
}

bool zf_gather_from_section(ZfGathering *gathering, const ZfPiece *piece, const ZfNeed *need)
{
	const ZfReadPath *path = gathering->path;
	const ZfSectionTable *table = g_bytes_get_data(need->table->bytes, NULL);
	g_autoptr(ZfBlock) block =
	        zf_cache_lookup(path->cache, need->id, gathering->set->reader.id);

	if (!block && !zf_spill_has(path->spill, need->id))
		return false;
	if (!zf_table_use(need->table)) {
		zf_loader_plug(path->loader);
		follow_table(gathering, piece, need->table);
		zf_loader_unplug(path->loader);
		return true;
	}
	if (!block)
		return copy_from_spill(gathering, piece, need->id,
		                       (need->id.section - 1) * table->size);
	zf_stats_add(path->services.stats, ZF_CACHE_HITS, 1);
	return copy(gathering, piece, block);
}

bool zf_gathering_may_load(ZfGathering *gathering, const ZfNeed *need)
{
	const ZfReadPath *path = gathering->path;
	ZfQuota *quota = zf_users_quota(path->services.users, gathering->set->reader.user);
	GError *error = NULL;

	if (quota && zf_loader_lacks(path->loader, need->id))
		zf_quota_check(quota, g_get_monotonic_time(), &error);
	zf_gathering_fail(gathering, error);
	return !error;
}

static bool take_at_hand(Wait *wait)
{
	ZfGathering *gathering = wait->gathering;

	if (wait->need.table)
		return zf_gather_from_section(gathering, &wait->piece, &wait->need);
	if (wait->need.id.section != ZF_TABLE)
		return zf_gather_from_chunk(gathering, &wait->piece);

	g_autoptr(ZfBlock) table =
	        zf_cache_lookup(gathering->path->cache, wait->need.id, ZF_NO_READER);

	if (table)
		follow_table(gathering, &wait->piece, table);
	return table != NULL;
}

/* Takes it. A chunk that has changed is read anew, unless that would mix it with its old self. */
static void take_error(Wait *wait, GError *error)
{
	ZfBlock *table = wait->need.table;

	if (!table || !zf_error_is(error, CHANGED)) {
		zf_gathering_fail(wait->gathering, error);
		return;
	}
	if (zf_table_give_up(table))
		follow_table(wait->gathering, &wait->piece, table);
	else
		zf_gathering_fail(
		        wait->gathering,
		        g_error_new(
		                ZF_ERROR, ZF_ERROR_FAILED,
		                "%s, and a part of the old one has been read; refresh the mount",
		                error->message));
	g_error_free(error);
}

/* Deals with the piece, or waits. A block may move on while it is looked for. */
static ZfWant pursue(Wait *wait)
{
	ZfGathering *gathering = wait->gathering;
	GError *error = NULL;
	ZfWant want;

	do
		want = zf_loader_want(gathering->path->loader, &wait->need, &wait->waiter, &error);
	while (want == ZF_NO_WAIT && !error && !take_at_hand(wait));
	if (error)
		take_error(wait, error);
	return want;
}

static void free_wait(Wait *wait)
{
	g_clear_pointer(&wait->need.table, zf_block_unref);
	g_free(wait);
}

/* False if the chunk is to be asked for again, and decoded whole. */
static bool take_block(Wait *wait, ZfBlock *block)
{
	ZfBlock *table = block->id.section == ZF_TABLE ? block : wait->need.table;

	if (table && (table == block || !zf_table_use(table))) {
		follow_table(wait->gathering, &wait->piece, table);
		return true;
	}
	wait->waiter.goal = ZF_DECODE;
	return copy(wait->gathering, &wait->piece, block);
}

static void deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	Wait *wait = (Wait *)waiter;
	ZfGathering *gathering = wait->gathering;

	if (error)
		take_error(wait, g_error_copy(error));
	else if (!(block && take_block(wait, block)) && pursue(wait) != ZF_NO_WAIT)
		return;
	free_wait(wait);
	if (--gathering->pending == 0)
		gathering->proceed(gathering);
}

ZfWant zf_gather_later(ZfGathering *gathering, const ZfPiece *piece, const ZfNeed *need)
{
	Wait *wait = g_new(Wait, 1);
	bool is_once = piece->tiling->takes_little_of_chunks && need->id.section != ZF_TABLE;

	*wait = (Wait){ .waiter = { .deliver = deliver,
		                    .set = gathering->set,
		                    .goal = is_once ? ZF_DECODE_ONCE : ZF_DECODE,
		                    .is_revisited = piece->tiling->shares_chunks },
		        .gathering = gathering,
		        .piece = *piece,
		        .need = *need };
	if (need->table)
		zf_block_ref(need->table);
	gathering->pending++;

	ZfWant want = pursue(wait);

	if (want == ZF_NO_WAIT) {
		gathering->pending--;
		free_wait(wait);
	}
	return want;
}
