#include "zarrfs/engine/engine.h"

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/needs.h"
#include "zarrfs/engine/prefetch/prediction.h"

#define MOST_PREFETCHED 4096 /* chunks */

struct ZfEngine {
	ZfReadPath path;
	ZfBudget budget;
	ZfWorkers *decoders, *openers;
	bool is_immutable;
	_Atomic uint32_t generations;

	GMutex lock;
	GHashTable *payers; /* by user */
};

/* The context of one user's values. */
typedef struct {
	ZfValues values;
	ZfEngine *engine;
	ZfReader reader;
} Payer;

ZfEngine *zf_engine_new(const ZfServices *services, const ZfEngineOptions *options)
{
	ZfEngine *engine = g_new0(ZfEngine, 1);
	ZfReadPath *path = &engine->path;
	uint64_t memory = zf_memory_limit(services->memory);
	unsigned decoders = MAX(services->cores, 2);

	g_mutex_init(&engine->lock);
	engine->payers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	engine->budget.memory = memory;
	engine->is_immutable = options->is_immutable;
	engine->decoders = zf_workers_new(services->threads, "zarrfs-decoder", decoders);
	engine->openers = zf_workers_new(services->threads, "zarrfs-opener", ZF_MOST_CALLS);
	path->services = *services;
	path->admission = (ZfAdmission){ .budget = &engine->budget, .workers = engine->decoders };
	path->spill = zf_spill_new(options->spill_folder, options->spill_size,
	                           zf_share_of(memory, ZF_SPILLING), services->threads,
	                           services->stats, services->log);
	path->cache = zf_cache_new(services->memory, path->spill, services->stats);
	path->loader = zf_loader_new(&(ZfLoaderSetup){ .services = &path->services,
	                                               .budget = &engine->budget,
	                                               .decoders = engine->decoders,
	                                               .decoder_count = decoders,
	                                               .cache = path->cache,
	                                               .spill = path->spill,
	                                               .is_immutable = options->is_immutable });

	ZfPrefetchRoom room = { memory, zf_spill_capacity(path->spill), services->cores };

	if (!options->no_prefetch)
		path->prefetcher = zf_prefetcher_new(&room, zf_read_prefetch);
	return engine;
}

void zf_engine_free(ZfEngine *engine)
{
	ZfReadPath *path = &engine->path;

	zf_admission_drain(&path->admission);
	zf_workers_free(engine->openers);
	zf_admission_drain(&path->admission); /* of the reads that waited for those */
	zf_loader_free(path->loader);
	zf_workers_free(engine->decoders);
	g_clear_pointer(&path->prefetcher, zf_prefetcher_free);
	zf_cache_free(path->cache);
	zf_spill_free(path->spill);
	g_hash_table_destroy(engine->payers);
	g_mutex_clear(&engine->lock);
	g_free(engine);
}

void zf_engine_attach(ZfEngine *engine, ZfStore *store, ZfReferences *references,
                      ZfDatasetStats *stats, GPtrArray *arrays)
{
	uint32_t generation = ++engine->generations;

	ZF_EACH (ZfArray, array, arrays)
		zf_locator_attach(array, store, references, stats, generation);
}

ZfRead *zf_engine_read(ZfEngine *engine, const ZfReadSpec *spec)
{
	return zf_read_start(&engine->path, spec);
}

typedef struct {
	ZfLoader *loader;
	bool lacks_any;
} Lacking;

static void note_lack(void *context, const ZfPiece *piece, const ZfNeed *need)
{
	Lacking *lacking = context;

	lacking->lacks_any |= zf_loader_lacks(lacking->loader, need->id);
}

bool zf_engine_would_download(ZfEngine *engine, const ZfRun *run)
{
	Lacking lacking = { engine->path.loader, zf_run_unopened(run, 1, NULL, NULL) > 0 };
	ZfCursor cursor;
	ZfPiece piece;

	for (zf_cursor_start(&cursor, run); !lacking.lacks_any && zf_cursor_next_chunk(&cursor);) {
		zf_piece_describe(&piece, &cursor, run, NULL);
		zf_visit_needs(&engine->path, &cursor, &piece, note_lack, &lacking);
	}
	return lacking.lacks_any;
}

void zf_engine_open(ZfEngine *engine, const ZfReader *reader)
{
	if (engine->path.prefetcher)
		zf_credits_open(zf_prefetcher_credits(engine->path.prefetcher), reader->id,
		                reader->id != reader->file);
}

void zf_engine_close(ZfEngine *engine, const ZfReader *reader)
{
	if (engine->path.prefetcher)
		zf_credits_close(zf_prefetcher_credits(engine->path.prefetcher), reader->id);
}

void zf_engine_sweep(ZfEngine *engine)
{
	ZfPrefetcher *prefetcher = engine->path.prefetcher;
	g_autoptr(GHashTable) gone =
	        prefetcher ? zf_credits_take_gone(zf_prefetcher_credits(prefetcher)) : NULL;

	if (gone && g_hash_table_size(gone) > 0 && zf_loader_withdraw(engine->path.loader, gone))
		zf_prefetcher_rewind(prefetcher);
}

static GHashTable *as_set(GPtrArray *arrays)
{
	GHashTable *set = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfArray, array, arrays)
		g_hash_table_add(set, array);
	return set;
}

bool zf_engine_forget(ZfEngine *engine, GPtrArray *arrays)
{
	g_autoptr(GHashTable) set = as_set(arrays);

	return zf_loader_forget(engine->path.loader, set);
}

void zf_engine_forget_tilings(ZfEngine *engine, GPtrArray *arrays)
{
	g_autoptr(GHashTable) set = as_set(arrays);

	if (engine->path.prefetcher)
		zf_prefetcher_forget(engine->path.prefetcher, set);
}

ZfWorkers *zf_engine_openers(ZfEngine *engine)
{
	return engine->openers;
}

bool zf_engine_is_immutable(const ZfEngine *engine)
{
	return engine->is_immutable;
}

uint64_t zf_engine_reserved(const ZfEngine *engine)
{
	uint64_t reserved = 0;

	for (ZfShare share = 0; share < ZF_KINDS_OF_WORK; share++)
		reserved += engine->budget.reserved[share];
	return reserved;
}

typedef struct {
	ZfTiling tiling;
	GAsyncQueue *outcome; /* gets an error, or itself */
} WholeRead;

static void plan_whole(void *context, char *out, GArray *outputs)
{
	const ZfTiling *tiling = &((WholeRead *)context)->tiling;

	g_array_append_vals(outputs, &(ZfRunOutput){ { tiling, 0, 0, tiling->tile_bytes }, out },
	                    tiling->count);
}

static void report(void *context, const char *bytes, const GError *error)
{
	g_autoptr(GAsyncQueue) outcome = ((WholeRead *)context)->outcome;

	g_async_queue_push(outcome, error ? (void *)g_error_copy(error) : outcome);
}

static void *load_values(void *context, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error)
{
	const Payer *payer = context;
	g_autoptr(GAsyncQueue) outcome = g_async_queue_new();
	WholeRead whole = { .tiling = zf_tiling_contiguous(array, encoding, UINT64_MAX) };
	g_autofree char *values = g_try_malloc(whole.tiling.tile_bytes);

	if (!values)
		return zf_fail_null(error, FAILED, "out of memory for the values of %s",
		                    array->name);
	whole.outcome = g_async_queue_ref(outcome);
	zf_read_unref(zf_engine_read(payer->engine, &(ZfReadSpec){ .size = whole.tiling.tile_bytes,
	                                                           .out = values,
	                                                           .reader = payer->reader,
	                                                           .plan = plan_whole,
	                                                           .done = report,
	                                                           .context = &whole }));

	void *result = g_async_queue_pop(outcome);

	if (result == outcome)
		return g_steal_pointer(&values);
	g_propagate_error(error, result);
	return NULL;
}

static void prefetch_values(void *context, const ZfArray *array)
{
	const Payer *payer = context;
	ZfReadPath *path = &payer->engine->path;
	g_autoptr(GPtrArray) parts = zf_stored_parts(array);
	ZfPrediction prediction = { .goal = ZF_DECODE, .reader = payer->reader };
	uint64_t left = MOST_PREFETCHED;

	zf_loader_plug(path->loader);
	ZF_EACH (ZfArray, part, parts) {
		g_auto(ZfChunkSet) chunks = zf_chunk_set_of(part, NULL);

		for (uint64_t n = 0; n < chunks.count && left > 0; n++, left--) {
			ZfNeed need = zf_need_chunk(part->stored, zf_chunk_set_nth(&chunks, n));

			if (zf_may_prefetch(path, payer->reader.user, &need))
				zf_loader_prefetch(path->loader, &need, &prediction);
		}
	}
	zf_loader_unplug(path->loader);
}

const ZfValues *zf_engine_values(ZfEngine *engine, uid_t user)
{
	ZF_LOCK_SCOPE(&engine->lock);
	Payer *payer = g_hash_table_lookup(engine->payers, GUINT_TO_POINTER(user));

	if (!payer) {
		payer = g_new(Payer, 1);
		*payer = (Payer){
			.values = { .load = load_values,
			            .prefetch = prefetch_values,
			            .context = payer },
			.engine = engine,
			.reader = { .id = ZF_NO_READER, .file = ZF_NO_READER, .user = user },
		};
		g_hash_table_insert(engine->payers, GUINT_TO_POINTER(user), payer);
	}
	return &payer->values;
}

const ZfReadPath *zf_engine_path(ZfEngine *engine)
{
	return &engine->path;
}
