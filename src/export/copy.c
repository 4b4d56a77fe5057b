/* All that will be read is known, so it is asked for early, and the prefetcher has no part. */
#include "zarrfs/export/copy.h"

#include <blosc.h>

#include "zarrfs/base/budget.h"
#include "zarrfs/base/deflate.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/file.h"

#define BATCH_SIZE (2 * ZF_MIB)
#define MOST_TILES 1024 /* in a batch, since each is an output in memory */
#define MOST_BATCHES 64
#define MOST_UNDER_WAY (128 * ZF_MIB)

typedef struct {
	ZfOperation operation; /* first, for its callbacks; it counts the view's bytes */
	ZfTree *tree;
	const ZfView *view;
	ZfDeflation *deflation;
	uid_t user;
	GQueue batches;   /* under way, in the order of the file */
	uint64_t started; /* bytes of the view */
	guint region;     /* that `started` is in */

	GMutex lock;
	GCond changed;
} Copier;

/* Adjacent bytes of the view: whole tiles, if they are to be compressed. */
typedef struct {
	ZfTask task; /* first, for its callback */
	Copier *copier;
	uint64_t offset, size;
	const ZfTiling *deflated; /* or NULL */
	ZfRead *read;

	char *bytes;
	GArray *sizes; /* of the compressed tiles, which `bytes` then holds */
	GError *error;
	bool is_done; /* under the copier's lock */
} Batch;

static void mark_done(Batch *batch)
{
	ZF_LOCK_SCOPE(&batch->copier->lock);

	batch->is_done = true;
	g_cond_signal(&batch->copier->changed);
}

static void deflate_tiles(Batch *batch, char *packed)
{
	ZfType type = batch->deflated->encoding.to;
	uint64_t each = batch->deflated->tile_bytes;
	char *scratch = zf_buffer_new(batch->copier->tree->services.memory, each, &batch->error);
	ZfDeflater *deflater = zf_deflater_new(batch->copier->deflation->level);

	for (uint64_t done = 0; scratch && done < batch->size; done += each) {
		uint64_t size = zf_deflate(deflater, packed, scratch, batch->bytes + done, each,
		                           type.kind == ZF_BYTES ? 1 : type.size);

		g_array_append_val(batch->sizes, size);
		packed += size;
	}
	zf_deflater_free(deflater);
	zf_buffer_free(scratch);
}

static void pack_with_blosc(Batch *batch, char *packed)
{
	const ZfDeflation *deflation = batch->copier->deflation;
	uint64_t each = batch->deflated->tile_bytes;

	for (uint64_t done = 0; !batch->error && done < batch->size; done += each) {
		int size = blosc_compress_ctx(
		        zf_blosc_level(deflation), BLOSC_SHUFFLE, batch->deflated->encoding.to.size,
		        each, batch->bytes + done, packed, each + BLOSC_MAX_OVERHEAD,
		        zf_blosc_codec(deflation), 0, 1);

		if (size <= 0)
			zf_set_error(&batch->error, FAILED, "Blosc has failed with the code %d",
			             size);
		g_array_append_vals(batch->sizes, &(uint64_t){ MAX(size, 0) }, 1);
		packed += MAX(size, 0);
	}
}

static void compress(ZfTask *task)
{
	Batch *batch = (Batch *)task;
	bool is_for_zarr = batch->copier->deflation->is_for_zarr;
	uint64_t each = batch->deflated->tile_bytes,
	         most = is_for_zarr ? each + BLOSC_MAX_OVERHEAD : zf_deflate_bound(each);
	char *packed = zf_buffer_new(batch->copier->tree->services.memory,
	                             batch->size / each * most, &batch->error);

	if (packed)
		(is_for_zarr ? pack_with_blosc : deflate_tiles)(batch, packed);
	zf_buffer_free(batch->bytes);
	batch->bytes = packed;
	mark_done(batch);
}

static void plan_read(void *context, char *out, GArray *outputs)
{
	const Batch *batch = context;
	const ZfView *view = batch->copier->view;

	view->kind->read(view, 0, batch->offset, batch->size, out, outputs);
}

static void end_read(void *context, const char *bytes, const GError *error)
{
	Batch *batch = context;

	batch->error = error ? g_error_copy(error) : NULL;
	if (batch->deflated && !error)
		zf_workers_schedule(batch->copier->tree->services.compressors, &batch->task,
		                    g_get_monotonic_time());
	else
		mark_done(batch);
}

static Batch next_batch(Copier *copier)
{
	const GArray *regions = ((const ZfFile *)copier->view)->regions;
	const ZfRegion *region = &g_array_index(regions, ZfRegion, copier->region);

	if (copier->started == region->start + region->size)
		region = &g_array_index(regions, ZfRegion, ++copier->region);

	const ZfTiling *tiling = region->stride ? region->source : NULL;
	bool is_deflated = tiling && copier->deflation &&
	                   (copier->deflation->is_for_zarr || zf_is_deflated(tiling));
	uint64_t size = BATCH_SIZE;

	if (tiling && (is_deflated || tiling->tile_bytes < BATCH_SIZE))
		size = tiling->tile_bytes * CLAMP(BATCH_SIZE / tiling->tile_bytes, 1, MOST_TILES);
	return (Batch){ .task.run = compress,
		        .copier = copier,
		        .offset = copier->started,
		        .size = MIN(size, region->start + region->size - copier->started),
		        .deflated = is_deflated ? tiling : NULL };
}

static void start_batch(Copier *copier)
{
	Batch next = next_batch(copier), *batch = g_memdup2(&next, sizeof next);

	copier->started += batch->size;
	g_queue_push_tail(&copier->batches, batch);
	batch->sizes = g_array_new(false, false, sizeof(uint64_t));
	batch->bytes = zf_buffer_new(copier->tree->services.memory, batch->size, &batch->error);
	batch->is_done = !batch->bytes;
	if (batch->bytes)
		batch->read = zf_engine_read(
		        copier->tree->engine,
		        &(ZfReadSpec){ .size = batch->size,
		                       .out = batch->bytes,
		                       .reader = { ZF_NO_READER, ZF_NO_READER, copier->user },
		                       .plan = plan_read,
		                       .done = end_read,
		                       .context = batch });
}

static bool has_room(const Copier *copier)
{
	const ZfTree *tree = copier->tree;
	uint64_t share = zf_share_of(zf_memory_limit(tree->services.memory), ZF_READS_FROM_STORE);

	return copier->batches.length < MOST_BATCHES &&
	       copier->started - copier->operation.progress.done <=
	               MIN(share / tree->exports, MOST_UNDER_WAY);
}

static bool await_batch(Copier *copier, const Batch *batch)
{
	ZF_LOCK_SCOPE(&copier->lock);
	gint64 deadline = g_get_monotonic_time() + ZF_LONGEST_STEP;

	while (!batch->is_done && g_cond_wait_until(&copier->changed, &copier->lock, deadline))
		continue;
	return batch->is_done;
}

static void free_batch(Batch *batch)
{
	while (!await_batch(batch->copier, batch))
		continue;
	zf_workers_cancel(batch->copier->tree->services.compressors, &batch->task);
	g_clear_pointer(&batch->read, zf_read_unref);
	g_clear_error(&batch->error);
	g_array_unref(batch->sizes);
	zf_buffer_free(batch->bytes);
	g_free(batch);
}

/* Returns the bytes of all its tiles. */
static uint64_t note_ends(GHashTable *by_array, const Batch *batch)
{
	GArray *ends = g_hash_table_lookup(by_array, batch->deflated->array);

	if (!ends) {
		ends = g_array_new(false, false, sizeof(uint64_t));
		g_hash_table_insert(by_array, (void *)batch->deflated->array, ends);
	}

	uint64_t start = ends->len ? g_array_index(ends, uint64_t, ends->len - 1) : 0, end = start;

	for (guint i = 0; i < batch->sizes->len; i++) {
		end += g_array_index(batch->sizes, uint64_t, i);
		g_array_append_val(ends, end);
	}
	return end - start;
}

static bool step(ZfOperation *operation, GError **error)
{
	Copier *copier = (Copier *)operation;
	ZfProgress *progress = &operation->progress;

	if (progress->size > 0)
		free_batch(g_queue_pop_head(&copier->batches));
	progress->offset += progress->size;
	progress->size = 0;
	while (copier->started < progress->total && has_room(copier))
		start_batch(copier);

	Batch *batch = g_queue_peek_head(&copier->batches);

	if (!await_batch(copier, batch))
		return true;
	if (batch->error) {
		g_propagate_error(error, g_steal_pointer(&batch->error));
		return false;
	}
	operation->output = batch->bytes;
	progress->size = batch->deflated ? note_ends(copier->deflation->ends, batch) : batch->size;
	progress->done += batch->size;
	progress->has_ended = progress->done == progress->total;
	return true;
}

static void free_copier(ZfOperation *operation)
{
	g_autofree Copier *copier = (Copier *)operation;

	for (const GList *link = copier->batches.head; link; link = link->next)
		if (((Batch *)link->data)->read)
			zf_read_cancel(((Batch *)link->data)->read);
	g_queue_clear_full(&copier->batches, (GDestroyNotify)free_batch);
	g_cond_clear(&copier->changed);
	g_mutex_clear(&copier->lock);
	copier->tree->exports--;
}

ZfOperation *zf_copy_start(ZfTree *tree, const ZfView *view, ZfDeflation *deflation, uid_t user)
{
	Copier *copier = g_new(Copier, 1);

	*copier = (Copier){ .operation = { .step = step,
		                           .free = free_copier,
		                           .progress.total = view->kind->stat(view, 0).size },
		            .tree = tree,
		            .view = view,
		            .deflation = deflation,
		            .user = user };
	g_mutex_init(&copier->lock);
	g_cond_init(&copier->changed);
	tree->exports++;
	return &copier->operation;
}
