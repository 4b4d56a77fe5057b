/* A call to a dead file server never returns, so each tier has threads of its own to lose. */
#include "zarrfs/cache/tiers.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cache/quota.h"
#include "zarrfs/cache/tier.h"

#define THREADS 8
#define PATIENCE (5 * G_TIME_SPAN_SECOND)
#define MOST_OVERDUE 3 /* calls; with so many, the tier is left alone until one returns */
#define RENEWAL (ZF_CLAIM_SECONDS * G_TIME_SPAN_SECOND / 5)

typedef struct {
	ZfTier *tier;
	GThreadPool *threads;

	GMutex lock;
	unsigned overdue;
	gint64 warned_at;
} Level;

/* Counted, since its caller may give up on it. The level's lock covers its state. */
typedef struct {
	ZfTierCall call;
	ZfVerb verb;
	GError *error;
	enum { WAITING, DONE, ABANDONED } state;
	GCond ended;
} TierCall;

struct ZfTiers {
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	Level levels[2];
	size_t count;
	GThread *renewer;
	ZfTally used;

	GMutex lock;
	GCond stopping;
	bool is_stopping;
	GHashTable *claims; /* to whether the renewer has seen each before */
};

static void clear_errand(void *data)
{
	TierCall *tier_call = data;

	g_free((char *)tier_call->call.name);
	g_clear_pointer(&tier_call->call.entry, g_bytes_unref);
	g_clear_error(&tier_call->error);
	g_cond_clear(&tier_call->ended);
}

static void run_errand(void *data, void *context)
{
	TierCall *tier_call = data;
	Level *level = context;

	level->tier->kind->verbs[tier_call->verb](level->tier, &tier_call->call, &tier_call->error);
	g_mutex_lock(&level->lock);
	level->overdue -= tier_call->state == ABANDONED;
	tier_call->state = DONE;
	g_cond_signal(&tier_call->ended);
	g_mutex_unlock(&level->lock);
	g_atomic_rc_box_release_full(tier_call, clear_errand);
}

static bool await_errand(Level *level, TierCall *tier_call)
{
	ZF_LOCK_SCOPE(&level->lock);
	gint64 deadline = g_get_monotonic_time() + PATIENCE;

	if (level->overdue >= MOST_OVERDUE)
		return false;
	g_thread_pool_push(level->threads, g_atomic_rc_box_acquire(tier_call), NULL);
	while (tier_call->state == WAITING &&
	       g_cond_wait_until(&tier_call->ended, &level->lock, deadline))
		;
	if (tier_call->state == DONE)
		return true;
	tier_call->state = ABANDONED;
	level->overdue++;
	return false;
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

/* Borrows the call's entry, or gives it one to drop. */
static bool perform(ZfTiers *tiers, Level *level, ZfVerb verb, ZfTierCall *call)
{
	TierCall *tier_call = g_atomic_rc_box_new(TierCall);

	*tier_call = (TierCall){ { g_strdup(call->name), call->most,
		                   call->entry ? g_bytes_ref(call->entry) : NULL },
		                 verb };
	g_cond_init(&tier_call->ended);

	bool has_ended = await_errand(level, tier_call), ok = has_ended && !tier_call->error;

	if (!ok)
		warn(tiers, level, has_ended ? tier_call->error->message : "it does not answer");
	call->is_refused = ok && tier_call->call.is_refused;
	if (ok && verb == ZF_GET)
		call->entry = g_steal_pointer(&tier_call->call.entry);
	g_atomic_rc_box_release_full(tier_call, clear_errand);
	return ok;
}

static bool put_above(ZfTiers *tiers, size_t count, const char *name, GBytes *entry)
{
	bool is_kept = true;

	for (size_t i = 0; i < count; i++) {
		ZfTierCall call = { name, .entry = entry };

		is_kept &= perform(tiers, &tiers->levels[i], ZF_PUT, &call) && !call.is_refused;
	}
	return is_kept;
}

bool zf_tiers_get(ZfTiers *tiers, const char *name, uint64_t most, const char *stale,
                  ZfFetched *fetched)
{
	for (size_t i = 0; i < tiers->count; i++) {
		ZfTierCall call = { name, most + ZF_ENTRY_OVERHEAD };

		perform(tiers, &tiers->levels[i], ZF_GET, &call);

		g_autoptr(GBytes) entry = call.entry;

		if (!entry || !zf_entry_unpack(name, entry, fetched))
			continue;
		if (!zf_is(stale, fetched->version)) {
			put_above(tiers, i, name, entry);
			return true;
		}
		zf_fetched_clear(fetched);
	}
	return false;
}

bool zf_tiers_put(ZfTiers *tiers, const char *name, const ZfFetched *fetched)
{
	g_autoptr(GBytes) entry = zf_entry_pack(name, fetched, tiers->memory, NULL);

	return entry && put_above(tiers, tiers->count, name, entry);
}

void zf_tiers_remove(ZfTiers *tiers, const char *name)
{
	for (size_t i = 0; i < tiers->count; i++)
		perform(tiers, &tiers->levels[i], ZF_REMOVE, &(ZfTierCall){ name });
}

void zf_tiers_note_use(ZfTiers *tiers, const char *name, uint64_t size)
{
	zf_tally_add(&tiers->used, name, size);
}

uint64_t zf_tiers_size_needed(ZfTiers *tiers)
{
	uint64_t size = tiers->levels[0].tier->size, needed = size;

	while (size > 0 && !zf_tally_fits(&tiers->used, needed))
		needed += needed / 8;
	return needed > size ? needed + needed / 8 : 0;
}

static bool about_claim(ZfTiers *tiers, ZfVerb verb, const char *name)
{
	ZfTierCall call = { name };

	perform(tiers, &tiers->levels[tiers->count - 1], verb, &call);
	return !call.is_refused;
}

bool zf_tiers_claim(ZfTiers *tiers, const char *name)
{
	if (!about_claim(tiers, ZF_CLAIM, name))
		return false;

	ZF_LOCK_SCOPE(&tiers->lock);

	g_hash_table_insert(tiers->claims, g_strdup(name), NULL);
	return true;
}

void zf_tiers_release(ZfTiers *tiers, const char *name)
{
	g_mutex_lock(&tiers->lock);
	g_hash_table_remove(tiers->claims, name);
	g_mutex_unlock(&tiers->lock);
	about_claim(tiers, ZF_RELEASE, name);
}

/* Waits for a round, and returns the claims that were held in the last one too; NULL at the end. */
static GPtrArray *await_old_claims(ZfTiers *tiers)
{
	ZF_LOCK_SCOPE(&tiers->lock);
	gint64 deadline = g_get_monotonic_time() + RENEWAL;
	GHashTableIter each;
	void *name, *was_seen;

	while (!tiers->is_stopping && g_cond_wait_until(&tiers->stopping, &tiers->lock, deadline))
		;
	if (tiers->is_stopping)
		return NULL;

	GPtrArray *old = g_ptr_array_new_with_free_func(g_free);

	for (g_hash_table_iter_init(&each, tiers->claims);
	     g_hash_table_iter_next(&each, &name, &was_seen);) {
		if (was_seen)
			g_ptr_array_add(old, g_strdup(name));
		g_hash_table_iter_replace(&each, tiers);
	}
	return old;
}

static void *renew_claims(void *tiers)
{
	for (GPtrArray *old; (old = await_old_claims(tiers)); g_ptr_array_unref(old))
		ZF_EACH (char, name, old)
			about_claim(tiers, ZF_RENEW, name);
	return NULL;
}

static void add_level(ZfTiers *tiers, ZfTier *tier)
{
	Level *level = &tiers->levels[tiers->count++];

	level->tier = tier;
	g_mutex_init(&level->lock);
	level->threads = g_thread_pool_new(run_errand, level, THREADS, true, NULL);
}

ZfTiers *zf_tiers_new(const ZfTierOptions *options, ZfMemory *memory, ZfStats *stats, ZfLog *log,
                      GError **error)
{
	ZfTier *pool = options->servers ? zf_memcached_new(options->servers, memory, error) : NULL;

	if (options->servers && !pool)
		return NULL;

	ZfTiers *tiers = g_new(ZfTiers, 1);

	*tiers =
	        (ZfTiers){ memory, stats, log,
		           .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	if (options->folder)
		add_level(tiers,
		          zf_disk_new(options->folder, options->size, options->is_shared, memory));
	if (pool)
		add_level(tiers, pool);
	g_mutex_init(&tiers->lock);
	g_cond_init(&tiers->stopping);
	tiers->renewer = g_thread_new("zarrfs-claims", renew_claims, tiers);
	return tiers;
}

void zf_tiers_free(ZfTiers *tiers)
{
	g_mutex_lock(&tiers->lock);
	tiers->is_stopping = true;
	g_cond_signal(&tiers->stopping);
	g_mutex_unlock(&tiers->lock);
	g_thread_join(tiers->renewer);
	for (Level *level = tiers->levels; level < tiers->levels + tiers->count; level++) {
		g_thread_pool_free(level->threads, false, true);
		level->tier->kind->free(level->tier);
		g_mutex_clear(&level->lock);
	}
	g_hash_table_destroy(tiers->claims);
	g_cond_clear(&tiers->stopping);
	g_mutex_clear(&tiers->lock);
	g_free(tiers);
}
