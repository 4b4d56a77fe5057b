/* A call to a dead file server never returns, so each tier has a queue of its own. */
#include "zarrfs/cache/tiers.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cache/tier.h"
#include "zarrfs/cache/trim.h"

#define PATIENCE (5 * G_TIME_SPAN_SECOND)
#define MOST_OVERDUE 3 /* calls; with so many, the tier is left alone until one returns */
#define THREADS (ZF_TIER_CALLERS + 1 + MOST_OVERDUE) /* the one is for renewing claims */
#define RENEWAL (ZF_CLAIM_SECONDS * G_TIME_SPAN_SECOND / 5)

typedef struct {
	ZfTier *tier;
	ZfWorkers *threads;

	GMutex lock;
	unsigned overdue;
	gint64 warned_at;
} Level;

/* One verb for some names. Counted, since its caller may give up on it. */
typedef struct {
	ZfTask task; /* first, for its callback */
	Level *level;
	ZfVerb verb;
	ZfTierCall *calls;
	size_t count;
	GError *error; /* the first */

	/* Under the level's lock. */
	enum { WAITING, DONE, ABANDONED } state;
	gint64 call_began_at; /* or 0, while it is queued */
	GCond ended;
} Batch;

struct ZfTiers {
	ZfTask renewal; /* first, for its callback */
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	Level levels[2];
	size_t count;
	ZfWorkers *renewer;
	ZfTally used;

	GMutex lock;
	GHashTable *claims; /* to whether the renewer has seen each before */
};

static void clear_batch(void *data)
{
	Batch *batch = data;

	for (ZfTierCall *call = batch->calls; call < batch->calls + batch->count; call++) {
		g_free((char *)call->name);
		g_clear_pointer(&call->entry, g_bytes_unref);
	}
	g_free(batch->calls);
	g_clear_error(&batch->error);
	g_cond_clear(&batch->ended);
}

static bool begin_call(Batch *batch)
{
	ZF_LOCK_SCOPE(&batch->level->lock);

	batch->call_began_at = g_get_monotonic_time();
	return batch->state == WAITING;
}

/* Whoever has claimed one entry is likely to want the next ones too. */
static void run_batch(ZfTask *task)
{
	Batch *batch = (Batch *)task;
	Level *level = batch->level;

	for (size_t i = 0; i < batch->count && begin_call(batch); i++) {
		level->tier->kind->run(level->tier, batch->verb, &batch->calls[i],
		                       batch->error ? NULL : &batch->error);
		if (batch->verb == ZF_CLAIM && batch->calls[i].is_refused)
			break;
	}
	g_mutex_lock(&level->lock);
	level->overdue -= batch->state == ABANDONED;
	batch->state = DONE;
	g_cond_signal(&batch->ended);
	g_mutex_unlock(&level->lock);
	g_atomic_rc_box_release_full(batch, clear_batch);
}

/* Each call has its whole time from when it begins, unless it is queued behind one that hangs. */
static bool await_batch(Level *level, Batch *batch)
{
	ZF_LOCK_SCOPE(&level->lock);

	if (level->overdue >= MOST_OVERDUE)
		return false;
	zf_workers_schedule(level->threads, &g_atomic_rc_box_acquire(batch)->task, 0);
	for (gint64 queued_at = g_get_monotonic_time(); batch->state == WAITING;) {
		gint64 now = g_get_monotonic_time();
		gint64 since = level->overdue > 0 ? queued_at : now;
		gint64 deadline = (batch->call_began_at ? batch->call_began_at : since) + PATIENCE;

		if (now >= deadline) {
			batch->state = ABANDONED;
			level->overdue++;
			return false;
		}
		g_cond_wait_until(&batch->ended, &level->lock, deadline);
	}
	return true;
}

static void warn(ZfTiers *tiers, Level *level, const char *cause)
{
	ZF_LOCK_SCOPE(&level->lock);
	gint64 now = g_get_monotonic_time();

	zf_stats_add(tiers->stats, ZF_TIER_ERRORS, 1);
	if (level->warned_at && now < level->warned_at + G_TIME_SPAN_MINUTE)
		return;
	level->warned_at = now;
	zf_log(tiers->log, ZF_LOG_WARNING, "%s: %s; going on without it", level->tier->kind->option,
	       cause);
}

/* Borrows the calls' entries, or gives them some to drop. False if any has failed. */
static bool perform(ZfTiers *tiers, Level *level, ZfVerb verb, ZfTierCall *calls, size_t count)
{
	if (count == 0)
		return true;

	Batch *batch = g_atomic_rc_box_new(Batch);

	*batch = (Batch){ { .run = run_batch }, level, verb, g_new(ZfTierCall, count), count };
	for (size_t i = 0; i < count; i++)
		batch->calls[i] =
		        (ZfTierCall){ .name = g_strdup(calls[i].name),
			              .most = calls[i].most,
			              .entry =
			                      calls[i].entry ? g_bytes_ref(calls[i].entry) : NULL };
	g_cond_init(&batch->ended);

	bool has_ended = await_batch(level, batch), ok = has_ended && !batch->error;

	if (!ok)
		warn(tiers, level, has_ended ? batch->error->message : "it does not answer");
	for (size_t i = 0; i < count && has_ended; i++) {
		calls[i].is_refused = batch->calls[i].is_refused;
		if (verb == ZF_GET)
			calls[i].entry = g_steal_pointer(&batch->calls[i].entry);
	}
	g_atomic_rc_box_release_full(batch, clear_batch);
	return ok;
}

static bool put_above(ZfTiers *tiers, size_t count, const char *name, GBytes *entry)
{
	bool is_kept = true;

	for (size_t i = 0; i < count; i++) {
		ZfTierCall call = { name, .entry = entry };

		is_kept &= perform(tiers, &tiers->levels[i], ZF_PUT, &call, 1) && !call.is_refused;
	}
	return is_kept;
}

static void get_from(ZfTiers *tiers, size_t level, ZfTierLookup *lookups, size_t count)
{
	g_autofree ZfTierCall *calls = g_new(ZfTierCall, count);
	ZfTierCall *call = calls;

	for (const ZfTierLookup *lookup = lookups; lookup < lookups + count; lookup++)
		if (!lookup->found.bytes)
			*call++ = (ZfTierCall){ lookup->name, lookup->most + ZF_ENTRY_OVERHEAD };
	perform(tiers, &tiers->levels[level], ZF_GET, calls, call - calls);
	call = calls;
	for (ZfTierLookup *lookup = lookups; lookup < lookups + count; lookup++) {
		if (lookup->found.bytes)
			continue;

		g_autoptr(GBytes) entry = call->entry;

		lookup->is_too_large |= (call++)->is_refused;
		if (!entry || !zf_entry_unpack(lookup->name, entry, &lookup->found))
			continue;
		if (zf_is(lookup->stale, lookup->found.version))
			zf_fetched_clear(&lookup->found);
		else
			put_above(tiers, level, lookup->name, entry);
	}
}

void zf_tiers_get(ZfTiers *tiers, ZfTierLookup *lookups, size_t count)
{
	for (size_t level = 0; level < tiers->count; level++)
		get_from(tiers, level, lookups, count);
}

bool zf_tiers_put(ZfTiers *tiers, const char *name, const ZfFetched *fetched)
{
	g_autoptr(GBytes) entry = zf_entry_pack(name, fetched, tiers->memory, NULL);

	return entry && put_above(tiers, tiers->count, name, entry);
}

void zf_tiers_remove(ZfTiers *tiers, const char *name)
{
	for (size_t i = 0; i < tiers->count; i++)
		perform(tiers, &tiers->levels[i], ZF_REMOVE, &(ZfTierCall){ name }, 1);
}

void zf_tiers_note_use(ZfTiers *tiers, const char *name, uint64_t size)
{
	zf_tally_add(&tiers->used, name, size);
}

void zf_tiers_tally(ZfTiers *tiers, ZfTally *tally)
{
	for (size_t top = 0; top < ZF_TOP_FOLDERS; top++)
		tally->bytes[top] = tiers->used.bytes[top];
}

uint64_t zf_tiers_size_needed(ZfTiers *tiers, const ZfTally *before)
{
	uint64_t size = tiers->levels[0].tier->size, needed = size;
	ZfTally since;

	for (size_t top = 0; top < ZF_TOP_FOLDERS; top++)
		since.bytes[top] = tiers->used.bytes[top] - before->bytes[top];
	while (size > 0 && !zf_tally_fits(&since, needed))
		needed += needed / 8;
	return needed > size ? needed + needed / 8 : 0;
}

/* Returns how many come before the first that is refused. */
static size_t about_claims(ZfTiers *tiers, ZfVerb verb, const GPtrArray *names)
{
	g_autofree ZfTierCall *calls = g_new(ZfTierCall, names->len);
	size_t granted = 0;

	for (size_t i = 0; i < names->len; i++)
		calls[i] = (ZfTierCall){ .name = names->pdata[i] };
	perform(tiers, &tiers->levels[tiers->count - 1], verb, calls, names->len);
	while (granted < names->len && !calls[granted].is_refused)
		granted++;
	return granted;
}

size_t zf_tiers_claim(ZfTiers *tiers, const GPtrArray *names)
{
	size_t granted = about_claims(tiers, ZF_CLAIM, names);
	ZF_LOCK_SCOPE(&tiers->lock);

	for (size_t i = 0; i < granted; i++)
		g_hash_table_insert(tiers->claims, g_strdup(names->pdata[i]), NULL);
	return granted;
}

void zf_tiers_release(ZfTiers *tiers, const GPtrArray *names)
{
	g_mutex_lock(&tiers->lock);
	ZF_EACH (char, name, names)
		g_hash_table_remove(tiers->claims, name);
	g_mutex_unlock(&tiers->lock);
	about_claims(tiers, ZF_RELEASE, names);
}

/* Those that were held in the last round too. */
static GPtrArray *find_old_claims(ZfTiers *tiers)
{
	ZF_LOCK_SCOPE(&tiers->lock);
	GHashTableIter each;
	void *name, *was_seen;
	GPtrArray *old = g_ptr_array_new_with_free_func(g_free);

	for (g_hash_table_iter_init(&each, tiers->claims);
	     g_hash_table_iter_next(&each, &name, &was_seen);) {
		if (was_seen)
			g_ptr_array_add(old, g_strdup(name));
		g_hash_table_iter_replace(&each, tiers);
	}
	return old;
}

static void renew_claims(ZfTask *renewal)
{
	ZfTiers *tiers = (ZfTiers *)renewal;
	g_autoptr(GPtrArray) old = find_old_claims(tiers);

	about_claims(tiers, ZF_RENEW, old);
	zf_workers_schedule(tiers->renewer, renewal, g_get_monotonic_time() + RENEWAL);
}

static void add_level(ZfTiers *tiers, ZfTier *tier, ZfThreadPool *threads)
{
	Level *level = &tiers->levels[tiers->count++];

	level->tier = tier;
	g_mutex_init(&level->lock);
	level->threads = zf_workers_new(threads, "zarrfs-tier", THREADS);
}

ZfTiers *zf_tiers_new(const ZfTierOptions *options, ZfThreadPool *threads, ZfMemory *memory,
                      ZfStats *stats, ZfLog *log, GError **error)
{
	ZfTier *pool = options->servers ? zf_memcached_new(options->servers, memory, error) : NULL;

	if (options->servers && !pool)
		return NULL;

	ZfTiers *tiers = g_new(ZfTiers, 1);

	*tiers =
	        (ZfTiers){ .renewal.run = renew_claims,
		           .memory = memory,
		           .stats = stats,
		           .log = log,
		           .renewer = zf_workers_new(threads, "zarrfs-claims", 1),
		           .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	if (options->folder)
		add_level(tiers,
		          zf_disk_new(options->folder, options->size, options->is_shared, threads,
		                      memory),
		          threads);
	if (pool)
		add_level(tiers, pool, threads);
	g_mutex_init(&tiers->lock);
	zf_workers_schedule(tiers->renewer, &tiers->renewal, g_get_monotonic_time() + RENEWAL);
	return tiers;
}

void zf_tiers_free(ZfTiers *tiers)
{
	zf_workers_cancel(tiers->renewer, &tiers->renewal);
	zf_workers_free(tiers->renewer);
	for (Level *level = tiers->levels; level < tiers->levels + tiers->count; level++) {
		zf_workers_free(level->threads);
		level->tier->kind->free(level->tier);
		g_mutex_clear(&level->lock);
	}
	g_hash_table_destroy(tiers->claims);
	g_mutex_clear(&tiers->lock);
	g_free(tiers);
}
