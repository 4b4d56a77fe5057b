#include "zarrfs/engine/prefetch/prediction.h"

#include "zarrfs/base/util.h"
#include "zarrfs/engine/needs.h"

#define LEAST_COST (8 * ZF_KIB) /* keeps a depth of tiny chunks to thousands */
#define LONGEST_STEP \
	(32 * ZF_KIB) /* in a chunk; more may be several sections, and no walk through them */

typedef struct {
	const ZfReadPath *path;
	ZfPrediction prediction;
	ZfQueuing *queuing;
	uint64_t most_run; /* bytes of one chunk that a walk may ask for beyond the piece */
} Predictor;

/* A prediction that waits for its chunk's table. */
typedef struct {
	ZfSequel sequel; /* first, for its callback */
	Predictor predictor;
	ZfPiece piece; /* of which the tiling may have gone */
} Deferred;

bool zf_may_prefetch(const ZfReadPath *path, uid_t user, const ZfNeed *need)
{
	ZfQuota *quota = zf_users_quota(path->services.users, user);

	return !quota || !zf_loader_lacks(path->loader, need->id) ||
	       zf_quota_expect(quota, need->id.section == ZF_TABLE ? 0 : need->stored_size,
	                       g_get_monotonic_time());
}

static uint64_t prefetch(const Predictor *predictor, const ZfNeed *need)
{
	const ZfPrediction *prediction = &predictor->prediction;

	return zf_may_prefetch(predictor->path, prediction->reader.user, need)
	               ? zf_loader_prefetch(predictor->path->loader, need, prediction)
	               : 0;
}

static bool lacks(const Predictor *predictor, const ZfNeed *need, uint64_t section)
{
	return zf_loader_lacks(predictor->path->loader,
	                       zf_need_section(need->array, need->table, section).id);
}

/*
 * A walk that has come to a section from its neighbour goes on through the chunk. It asks for as
 * many as it has had, so its requests grow, and it wastes no more than it has read.
 */
static void lengthen_run(const Predictor *predictor, const ZfNeed *need, uint64_t had)
{
	const ZfSectionTable *table = g_bytes_get_data(need->table->bytes, NULL);
	uint64_t section = need->id.section - 1, bytes = need->stored_size;
	bool is_forward = section > 0 && !lacks(predictor, need, section - 1);
	bool is_backward = section + 1 < table->count && !lacks(predictor, need, section + 1);

	for (uint64_t n = 1; n < had && is_forward != is_backward; n++) {
		section += is_forward ? 1 : -1;
		if (section >= table->count ||
		    (bytes += table->stored[section].size) > predictor->most_run)
			return;

		ZfNeed next = zf_need_section(need->array, need->table, section);

		prefetch(predictor, &next);
	}
}

static void take_need(void *context, const ZfPiece *piece, const ZfNeed *need);

/* It has been paid for by an estimate. */
static void resume(ZfSequel *sequel, ZfBlock *table)
{
	Deferred *deferred = (Deferred *)sequel;

	deferred->predictor.queuing = &(ZfQueuing){ .budget = UINT64_MAX };
	deferred->predictor.most_run = 0;
	zf_visit_needs_by_table(&deferred->piece, table, take_need, &deferred->predictor);
}

static void defer(const Predictor *predictor, const ZfPiece *piece, ZfBlockId id)
{
	Deferred deferred = { .sequel.run = resume, .predictor = *predictor, .piece = *piece };

	if (zf_loader_add_sequel(predictor->path->loader, id,
	                         g_memdup2(&deferred, sizeof deferred)))
		return;

	g_autoptr(ZfBlock) table = zf_cache_lookup(predictor->path->cache, id, ZF_NO_READER);

	if (table)
		resume(&deferred.sequel, table);
}

static void take_need(void *context, const ZfPiece *piece, const ZfNeed *need)
{
	const Predictor *predictor = context;
	ZfQueuing *queuing = predictor->queuing;
	uint64_t had = need->table ? need->table->sections_loaded : 0;
	uint64_t likely =
	        predictor->prediction.goal == ZF_FETCH ? need->stored_size : need->decoded_size;

	queuing->is_cut_short |= queuing->bytes + likely > queuing->budget;
	if (queuing->is_cut_short)
		return;

	uint64_t bytes = prefetch(predictor, need);

	if (need->id.section == ZF_TABLE)
		defer(predictor, piece, need->id);
	if (bytes == 0)
		return;
	queuing->bytes += MAX(bytes, LEAST_COST);
	if (need->table && predictor->most_run > 0)
		lengthen_run(predictor, need, had);
}

void zf_predict(const ZfReadPath *path, const ZfReader *reader, const ZfCursor *cursor,
                ZfQueuing *queuing)
{
	const ZfTiling *tiling = queuing->run->tiling;
	Predictor predictor = {
		.path = path,
		.prediction = { .goal = queuing->goal,
		                .is_revisited = tiling->shares_chunks,
		                .reader = *reader },
		.queuing = queuing,
	};
	ZfPiece piece = { .tiling = tiling, .source = cursor->source, .chunk = cursor->chunk };

	if (zf_section_layout(cursor->source)) {
		zf_piece_describe(&piece, cursor, queuing->run, NULL);
		if (piece.span.size <= LONGEST_STEP)
			predictor.most_run = (uint64_t)((double)queuing->room / tiling->slab);
	}
	zf_visit_needs(path, cursor, &piece, take_need, &predictor);
}
