#include "zarrfs/export/warm.h"

#include <unistd.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/array/joined.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"

#define BATCH 2048 /* chunks that are queued together, while as many are under way */
#define REPORT_PERIOD (200 * G_TIME_SPAN_MILLISECOND)

typedef struct {
	ZfLoader *loader;
	ZfProgress *progress;
	void *context;
	ZfWaitSet set;
	uint64_t total, queued;

	GMutex lock;
	GCond changed;
	uint64_t done;
	GError *error;
} Warmer;

typedef struct {
	ZfWaiter waiter;
	Warmer *warmer;
} Wait;

static void deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	g_autofree Wait *wait = (Wait *)waiter;
	Warmer *warmer = wait->warmer;
	ZF_LOCK_SCOPE(&warmer->lock);

	if (error && !warmer->error)
		warmer->error = g_error_copy(error);
	warmer->done++;
	g_cond_signal(&warmer->changed);
}

/* False once anything has failed. */
static bool drain_to(Warmer *warmer, uint64_t under_way)
{
	ZF_LOCK_SCOPE(&warmer->lock);

	do {
		gint64 deadline = g_get_monotonic_time() + REPORT_PERIOD;

		while (warmer->queued - warmer->done > under_way &&
		       g_cond_wait_until(&warmer->changed, &warmer->lock, deadline) &&
		       g_get_monotonic_time() < deadline)
			;
		warmer->progress(warmer->done, warmer->total, warmer->context);
	} while (warmer->queued - warmer->done > under_way);
	return !warmer->error;
}

static bool queue(Warmer *warmer, const ZfArray *array, uint64_t chunk)
{
	Wait *wait = g_memdup2(
	        &(Wait){ { .deliver = deliver, .set = &warmer->set, .goal = ZF_DECODE }, warmer },
	        sizeof *wait);
	g_autoptr(GError) error = NULL;

	if (zf_loader_want(warmer->loader, array, chunk, &wait->waiter, &error) == ZF_NO_WAIT)
		deliver(&wait->waiter, NULL, error);
	if (++warmer->queued % BATCH != 0)
		return true;
	zf_loader_unplug(warmer->loader);

	bool ok = drain_to(warmer, BATCH);

	zf_loader_plug(warmer->loader);
	return ok;
}

/* Has `shard` be the set's chunks from `low` on that share a shard, in one dimension. */
static void enter_shard(ZfBox *shard, const ZfChunkSet *chunks, size_t axis, uint64_t low)
{
	const ZfSharding *sharding = zf_array_sharding(chunks->stored);
	uint64_t high = sharding ? low + 1 : chunks->shape[axis];

	while (high < chunks->shape[axis] &&
	       zf_chunk_set_index(chunks, axis, high) / sharding->grid[axis] ==
	               zf_chunk_set_index(chunks, axis, low) / sharding->grid[axis])
		high++;
	shard->low[axis] = low;
	shard->high[axis] = high;
}

static bool next_shard(ZfBox *shard, const ZfChunkSet *chunks)
{
	for (size_t axis = shard->rank; axis-- > 0;) {
		bool goes_on = shard->high[axis] < chunks->shape[axis];

		enter_shard(shard, chunks, axis, goes_on ? shard->high[axis] : 0);
		if (goes_on)
			return true;
	}
	return false;
}

/* Shard by shard, so that neighbours share requests. */
static bool queue_array(Warmer *warmer, const ZfArray *array)
{
	g_auto(ZfChunkSet) chunks = zf_chunk_set_of(array, NULL);
	ZfBox shard = { .rank = array->stored->rank };

	for (size_t axis = 0; axis < shard.rank; axis++)
		enter_shard(&shard, &chunks, axis, 0);
	do {
		ZfBox at = shard;

		do {
			uint64_t n = zf_ravel(shard.rank, at.low, chunks.shape);

			if (!queue(warmer, array->stored, zf_chunk_set_nth(&chunks, n)))
				return false;
		} while (zf_box_step(&shard, at.low));
	} while (next_shard(&shard, &chunks));
	return true;
}

bool zf_warm(ZfLoader *loader, GPtrArray *arrays, ZfProgress *progress, void *context,
             GError **error)
{
	Warmer warmer = { .loader = loader,
		          .progress = progress,
		          .context = context,
		          .set.reader.user = getuid() };
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	bool ok = true;

	g_mutex_init(&warmer.lock);
	g_cond_init(&warmer.changed);
	ZF_EACH (ZfArray, array, arrays)
		g_ptr_array_extend_and_steal(parts, zf_stored_parts(array));
	ZF_EACH (ZfArray, part, parts)
		warmer.total += zf_count_chunks(part, NULL);
	zf_loader_plug(loader);
	ZF_EACH (ZfArray, part, parts)
		ok = ok && queue_array(&warmer, part);
	zf_loader_unplug(loader);
	ok = drain_to(&warmer, 0);
	if (!ok)
		g_propagate_error(error, warmer.error);
	g_cond_clear(&warmer.changed);
	g_mutex_clear(&warmer.lock);
	return ok;
}
