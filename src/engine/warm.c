#include "zarrfs/engine/warm.h"

#include <unistd.h>

#include "zarrfs/base/util.h"

#define BATCH 2048 /* chunks that are queued together, while as many are under way */
#define REPORT_PERIOD (200 * G_TIME_SPAN_MILLISECOND)

typedef struct {
	ZfLoader *loader;
	ZfWarmProgress *progress;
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

static bool queue(Warmer *warmer, const ZfArray *array, const uint64_t *index)
{
	Wait *wait = g_memdup2(
	        &(Wait){ { .deliver = deliver, .set = &warmer->set, .goal = ZF_DECODE }, warmer },
	        sizeof *wait);
	g_autoptr(GError) error = NULL;

	if (zf_loader_want(warmer->loader, array, zf_ravel(array->rank, index, array->grid),
	                   &wait->waiter, &error) == ZF_NO_WAIT)
		deliver(&wait->waiter, NULL, error);
	if (++warmer->queued % BATCH != 0)
		return true;
	zf_loader_unplug(warmer->loader);

	bool ok = drain_to(warmer, BATCH);

	zf_loader_plug(warmer->loader);
	return ok;
}

/* Shard by shard, so that neighbours share requests. */
static bool queue_array(Warmer *warmer, const ZfArray *array)
{
	const ZfArray *stored = array->stored;
	ZfBox chunks = zf_array_chunks(array);
	const uint64_t *per_shard = stored->sharding ? stored->sharding->grid : stored->grid;

	if (zf_array_size(array) == 0)
		return true;

	ZfBox shards = zf_box_cells(&chunks, per_shard), shard = shards;

	do {
		ZfBox inside = zf_box_of_cell(stored->rank, shard.low, per_shard);

		zf_box_intersect(&inside, &chunks);

		ZfBox at = inside;

		do {
			if (!queue(warmer, stored, at.low))
				return false;
		} while (zf_box_step(&inside, at.low));
	} while (zf_box_step(&shards, shard.low));
	return true;
}

bool zf_warm(ZfLoader *loader, GPtrArray *arrays, ZfWarmProgress *progress, void *context,
             GError **error)
{
	Warmer warmer = { .loader = loader,
		          .progress = progress,
		          .context = context,
		          .set.reader.user = getuid() };
	bool ok = true;

	g_mutex_init(&warmer.lock);
	g_cond_init(&warmer.changed);
	ZF_EACH (ZfArray, array, arrays) {
		ZfBox chunks = zf_array_chunks(array);

		warmer.total += zf_box_volume(&chunks);
	}
	zf_loader_plug(loader);
	ZF_EACH (ZfArray, array, arrays)
		ok = ok && queue_array(&warmer, array);
	zf_loader_unplug(loader);
	ok = drain_to(&warmer, 0);
	if (!ok)
		g_propagate_error(error, warmer.error);
	g_cond_clear(&warmer.changed);
	g_mutex_clear(&warmer.lock);
	return ok;
}
