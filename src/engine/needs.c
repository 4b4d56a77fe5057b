#include "zarrfs/engine/needs.h"

#include "zarrfs/base/util.h"

#define MOST_SHARE 0.5 /* of a chunk; a reader who takes more may well go on to the rest */
#define REQUEST_COST (256 * ZF_KIB) /* bytes that take as much CPU time as a request does */

typedef struct {
	ZfBlock *table;
	ZfVisitNeed *visit;
	void *context;
} Visitor;

static bool turn_table(ZfBlock *table, ZfTableUse use)
{
	ZfTableUse found = table->use;

	return (found == ZF_TABLE_UNUSED &&
	        atomic_compare_exchange_strong(&table->use, &found, use)) ||
	       found == use;
}

bool zf_table_use(ZfBlock *table)
{
	return turn_table(table, ZF_TABLE_USED);
}

bool zf_table_give_up(ZfBlock *table)
{
	return turn_table(table, ZF_TABLE_OBSOLETE);
}

static void visit_section(void *context, const ZfPiece *piece, uint64_t section)
{
	const Visitor *visitor = context;
	ZfNeed need = zf_need_section(piece->source, visitor->table, section);

	visitor->visit(visitor->context, piece, &need);
}

void zf_visit_needs_by_table(const ZfPiece *piece, ZfBlock *table, ZfVisitNeed *visit,
                             void *context)
{
	if (table && table->bytes && table->use != ZF_TABLE_OBSOLETE) {
		const ZfSectionTable *sections = g_bytes_get_data(table->bytes, NULL);

		zf_piece_split(piece, sections->size, visit_section,
		               &(Visitor){ .table = table, .visit = visit, .context = context });
		return;
	}

	ZfNeed whole = zf_need_chunk(piece->source, piece->chunk);

	visit(context, piece, &whole);
}

/*
 * The chunks of a slab share the round trip, as far as they fill the link. Whole ones that did not
 * fit in memory would be spilled, or downloaded for each step.
 */
bool zf_sections_pay(const ZfTiling *tiling, double share, double stored_size, const ZfPace *pace,
                     uint64_t memory)
{
	double together = CLAMP(tiling->slab, 1, (double)pace->connections);
	double round_trip = pace->latency * MIN(pace->stream_rate, pace->rate / together);

	return share <= MOST_SHARE &&
	       ((1 - share) * stored_size >= MAX(round_trip, REQUEST_COST) ||
	        tiling->slab * stored_size > (double)zf_share_of(memory, ZF_READ_AHEAD));
}

/* Of the cursor's chunk. Readers take whole tiles, and a scan all that is selected. */
static double share_wanted(const ZfCursor *cursor, bool takes_all)
{
	uint64_t counts[ZF_MAX_RANK], steps[ZF_MAX_RANK], own_counts[ZF_MAX_RANK],
	        own_steps[ZF_MAX_RANK];

	for (size_t axis = 0; axis < cursor->array->rank; axis++) {
		counts[axis] = takes_all ? cursor->all.high[axis] : cursor->shape[axis];
		counts[axis] = cursor->tied >> axis & 1 ? 1 : counts[axis];
		steps[axis] = cursor->piece[axis].step;
	}
	zf_member_reorder(cursor->array, cursor->member, counts, own_counts);
	zf_member_reorder(cursor->array, cursor->member, steps, own_steps);
	return zf_section_share(zf_section_layout(cursor->source), own_counts, own_steps);
}

/* An earlier generation's copy serves too, if it has not changed. */
static bool has_whole(const ZfReadPath *path, ZfBlockId id)
{
	if (!zf_loader_lacks(path->loader, id))
		return true;

	g_autofree char *kept = zf_cache_kept_version(path->cache, id);

	return kept != NULL;
}

static ZfNeed choose(const ZfReadPath *path, const ZfCursor *cursor, const ZfPiece *piece)
{
	const ZfArray *array = piece->source;
	ZfNeed need = zf_need_chunk(array, piece->chunk);
	ZfBlockId table = zf_table_id(array, piece->chunk);

	if (array->locator->loads_whole || has_whole(path, need.id))
		return need;

	uint64_t memory = zf_memory_limit(path->services.memory);
	bool can_keep_slab = piece->tiling->slab * (double)need.decoded_size <=
	                     (double)(memory + zf_spill_capacity(path->spill));
	double share = share_wanted(cursor, piece->takes_all && can_keep_slab);
	ZfPace pace = zf_store_pace(array->locator->carrier);
	bool pays = zf_sections_pay(piece->tiling, share, (double)need.stored_size, &pace, memory);

	if (!pays && !path->services.tiers && zf_loader_lacks(path->loader, table))
		return need;
	need.id = table;
	need.only_if_kept = !pays && path->services.tiers;
	need.stored_size = (uint64_t)((pays ? share : 1) * (double)need.stored_size);
	need.decoded_size = (uint64_t)((pays ? share : 1) * (double)need.decoded_size);
	return need;
}

void zf_visit_needs(const ZfReadPath *path, const ZfCursor *cursor, const ZfPiece *piece,
                    ZfVisitNeed *visit, void *context)
{
	const ZfArray *array = piece->source;
	bool has_sections = zf_section_layout(array) != NULL;
	g_autoptr(ZfBlock) table =
	        has_sections ? zf_cache_lookup(path->cache, zf_table_id(array, piece->chunk),
	                                       ZF_NO_READER)
	                     : NULL;

	if (table || !has_sections) {
		zf_visit_needs_by_table(piece, table, visit, context);
		return;
	}

	ZfNeed need = choose(path, cursor, piece);

	visit(context, piece, &need);
}
