#include "zarrfs/engine/cached_fetch.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cache/tier.h"

#define FIRST_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
#define LAST_PAUSE (250 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND) /* for nodes that live and do not deliver */
#define SHORTEST_EXPIRY (ZF_CLAIM_SECONDS * G_TIME_SPAN_SECOND / 2)

/* Before the version of an entry that only those who check nothing may use. */
#define UNCHECKABLE "?"

struct ZfCachedFetcher {
	const ZfServices *services;
	ZfCache *cache;
	bool is_immutable;
	ZfWorkers *workers;
};

typedef enum { OPEN, TO_CHECK, TO_DOWNLOAD, DONE } State;

typedef struct {
	struct Job *job;
	ZfLoad *load;
	char *name;
	char *stale; /* a version that the store no longer has */
	gint64 waiting_since;
	bool is_claimed;
	State state;
} Item;

/* The loads of one request. It goes in rounds, between which it waits for the store or pauses. */
typedef struct Job {
	ZfTask round; /* first, for its callback */
	ZfCachedFetcher *fetcher;
	ZfLoad *const *loads;
	const atomic_bool *is_unwanted;
	GDestroyNotify done;
	void *context;
	char *checked;   /* a version. One check serves all, since they are of one object. */
	ZfFetched check; /* the store's answer about it */
	gint64 pause, waited;
	atomic_size_t pending; /* fetches, and one more while they are being started */
	size_t count;
	Item items[];
} Job;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define EACH_ITEM(item, job) \
	for (Item *item = (job)->items; item < (job)->items + (job)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

static const ZfLocation *location_of(const Item *item)
{
	return &item->load->entry.location;
}

/* A chunk of a shard has its version in its name, and that comes from an index that was checked. */
static bool is_checked_by_itself(const Item *item)
{
	const ZfLocation *location = location_of(item);

	return !item->job->fetcher->is_immutable && !location->fetch.version && !location->content;
}

/* References remember their files' versions themselves. */
static void note_checked(const Item *item)
{
	g_autoptr(ZfBlock) note = zf_load_block(item->load, ZF_CHECKED, NULL, 0);

	if (is_checked_by_itself(item) && !location_of(item)->reference)
		zf_cache_insert(item->job->fetcher->cache, note, ZF_REUSED);
}

static bool needs_check(const Item *item)
{
	const ZfLoad *load = item->load;
	const ZfReference *reference = location_of(item)->reference;

	if (!is_checked_by_itself(item))
		return false;
	if (reference)
		return !zf_references_have_verified(load->array->locator->references, reference,
		                                    load->fetched.version);

	g_autoptr(ZfBlock) note = zf_cache_lookup(
	        item->job->fetcher->cache, zf_block_id_in_form(load->id, ZF_CHECKED), ZF_NO_READER);

	return !(note && zf_is(note->version, load->fetched.version));
}

static void count_hit(Item *item)
{
	const ZfServices *services = item->job->fetcher->services;
	size_t size = g_bytes_get_size(item->load->fetched.bytes);

	zf_stats_add(services->stats, ZF_TIER_HITS, 1);
	zf_stats_add(services->stats, ZF_TIER_READ_BYTES, size);
	zf_tiers_note_use(services->tiers, item->name, size);
	item->load->origin = ZF_FROM_TIER;
	item->state = DONE;
}

static void reject(Item *item)
{
	zf_stats_add(item->job->fetcher->services->stats, ZF_TIER_STALE, 1);
	g_free(item->stale);
	item->stale = g_steal_pointer(&item->load->fetched.version);
	zf_fetched_clear(&item->load->fetched);
	item->state = OPEN;
}

static void take_entry(Item *item, const ZfFetched *found)
{
	ZfFetched *fetched = &item->load->fetched;

	*fetched = *found;
	fetched->is_checkable = !g_str_has_prefix(fetched->version, UNCHECKABLE);
	if (!fetched->is_checkable && !item->job->fetcher->is_immutable) {
		reject(item);
		return;
	}
	if (!fetched->is_checkable)
		memmove(fetched->version, fetched->version + 1, strlen(fetched->version));
	if (needs_check(item))
		item->state = TO_CHECK;
	else
		count_hit(item);
}

static void look_up(Job *job, const GPtrArray *items)
{
	g_autofree ZfTierLookup *lookups = g_new(ZfTierLookup, items->len);
	ZfTierLookup *lookup = lookups;

	ZF_EACH (Item, item, items)
		*lookup++ = (ZfTierLookup){ .name = item->name,
			                    .most = location_of(item)->fetch.length,
			                    .stale = item->stale };
	zf_tiers_get(job->fetcher->services->tiers, lookups, items->len);
	for (size_t i = 0; i < items->len; i++)
		if (lookups[i].found.bytes)
			take_entry(items->pdata[i], &lookups[i].found);
}

static bool has_whole_chunk(const Item *item)
{
	const ZfLocation *location = location_of(item);
	g_autofree char *state = zf_location_state(item->load->array, location);
	ZfFetch whole = location->whole;

	whole.key = location->fetch.key;
	whole.version = location->fetch.version;

	g_autofree char *name = zf_entry_name(zf_store_identity(location->store), &whole, state);
	ZfTierLookup lookup = { .name = name };

	zf_tiers_get(item->job->fetcher->services->tiers, &lookup, 1);

	g_auto(ZfFetched) found = lookup.found;

	return lookup.is_too_large || found.bytes;
}

/* A chunk stays in the form in which a tier first got it, so no byte is downloaded twice. */
static void decline_tables(Job *job)
{
	EACH_ITEM (item, job) {
		if (item->state == OPEN && item->load->id.section == ZF_TABLE &&
		    (item->load->only_if_kept || has_whole_chunk(item))) {
			item->load->origin = ZF_DECLINED;
			item->state = DONE;
		}
	}
}

static GPtrArray *open_items(Job *job)
{
	GPtrArray *items = g_ptr_array_new();

	EACH_ITEM (item, job)
		if (item->state == OPEN)
			g_ptr_array_add(items, item);
	return items;
}

/* Those that are being downloaded keep theirs. */
static void release_claims(Job *job)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	EACH_ITEM (item, job) {
		if (item->is_claimed && item->state != TO_DOWNLOAD) {
			g_ptr_array_add(names, item->name);
			item->is_claimed = false;
		}
	}
	zf_tiers_release(job->fetcher->services->tiers, names);
}

/* A claim that ended soon and left no entry was for an absent chunk, or one that cannot be kept. */
static bool need_not_take_turns(const Item *item, gint64 now)
{
	return item->waiting_since && now - item->waiting_since < SHORTEST_EXPIRY;
}

/* It stops at the first that another node has. An entry may come between the miss and the claim. */
static void claim(Job *job)
{
	const ZfServices *services = job->fetcher->services;
	g_autoptr(GPtrArray) items = open_items(job), names = g_ptr_array_new();
	gint64 now = g_get_monotonic_time();

	ZF_EACH (Item, item, items)
		g_ptr_array_add(names, item->name);

	size_t granted = zf_tiers_claim(services->tiers, names);
	Item *refused = granted < items->len ? items->pdata[granted] : NULL;

	if (refused && !refused->waiting_since) {
		zf_stats_add(services->stats, ZF_TIER_WAITS, 1);
		refused->waiting_since = now;
	}
	g_ptr_array_set_size(items, (int)granted);
	look_up(job, items);
	ZF_EACH (Item, item, items) {
		item->is_claimed = true;
		if (item->state == OPEN && !need_not_take_turns(item, now))
			item->state = TO_DOWNLOAD;
	}
	release_claims(job);
	ZF_EACH (Item, item, items)
		if (item->state == OPEN)
			item->state = TO_DOWNLOAD;
}

/* Mounts that check nothing would go on reading an entry that was found stale and not replaced. */
static bool is_outdated(const Item *item)
{
	const ZfFetched *fetched = &item->load->fetched;

	return item->stale && !fetched->error &&
	       !(g_str_has_prefix(item->stale, UNCHECKABLE) &&
	         zf_is(item->stale + strlen(UNCHECKABLE), fetched->version));
}

/* Where all chunks have one size, a coarse version tells only the second. */
static bool is_checkable(const ZfLoad *load)
{
	return load->fetched.is_checkable &&
	       !(load->fetched.is_coarse && zf_chain_stored(zf_array_codecs(load->array))->exact);
}

static void keep(Item *item)
{
	const ZfCachedFetcher *fetcher = item->job->fetcher;
	const ZfServices *services = fetcher->services;
	const ZfFetched *fetched = &item->load->fetched;
	size_t size = fetched->bytes ? g_bytes_get_size(fetched->bytes) : 0;
	g_autofree char *version =
	        g_strconcat(is_checkable(item->load) ? "" : UNCHECKABLE, fetched->version, NULL);

	if (size > 0 && (is_checkable(item->load) || fetcher->is_immutable) &&
	    zf_tiers_put(services->tiers, item->name, &(ZfFetched){ fetched->bytes, version })) {
		zf_stats_add(services->stats, ZF_TIER_WRITTEN_BYTES, size);
		zf_tiers_note_use(services->tiers, item->name, size);
		note_checked(item);
	} else {
		zf_stats_add(services->stats, ZF_TIER_UNKEPT, size > 0);
		if (is_outdated(item))
			zf_tiers_remove(services->tiers, item->name);
	}
	item->state = DONE;
}

/* A server that refuses the check may still give the whole object. A silent one fails the load. */
static void conclude_check(Item *item)
{
	const ZfFetched *check = &item->job->check;
	g_auto(ZfFetched) own = { .bytes = check->bytes ? g_bytes_ref(check->bytes) : NULL,
		                  .version = g_strdup(check->version),
		                  .modified = check->modified,
		                  .size = check->size };

	zf_location_verify(item->load->array, location_of(item), &own);
	if (own.bytes) {
		note_checked(item);
		count_hit(item);
	} else if (check->has_timed_out) {
		zf_fetched_clear(&item->load->fetched);
		item->load->fetched.error = g_error_copy(check->error);
		item->state = DONE;
	} else {
		reject(item);
	}
}

static void end_fetch(void *context)
{
	Job *job = context;

	if (--job->pending == 0)
		zf_workers_schedule(job->fetcher->workers, &job->round, 0);
}

static void on_checked(ZfFetched *fetched, void *context)
{
	Job *job = context;

	job->check = *fetched;
	*fetched = (ZfFetched){ 0 };
	end_fetch(job);
}

static void start_check(Item *item)
{
	item->job->checked = g_strdup(item->load->fetched.version);

	ZfFetch fetch = zf_fetch_for_version(location_of(item)->fetch.key, item->job->checked);

	fetch.urgent = item->load->entry.urgent;
	fetch.wanted_at = item->load->wanted_at;
	zf_store_fetch(location_of(item)->store, &fetch, on_checked, item->job);
}

/* Neighbours that are both to be downloaded share a request. False if there is nothing to ask. */
static bool start_fetches(Job *job)
{
	bool has_started = false;

	job->pending = 1;
	for (size_t first = 0, end; first < job->count; first = end) {
		State state = job->items[first].state;

		for (end = first + 1;
		     state == TO_DOWNLOAD && end < job->count && job->items[end].state == state;)
			end++;
		if (state != TO_DOWNLOAD && (state != TO_CHECK || job->checked))
			continue;
		has_started = true;
		job->pending++;
		if (state == TO_CHECK)
			start_check(&job->items[first]);
		else
			zf_loads_fetch(job->loads + first, end - first, job->is_unwanted,
			               job->fetcher->services->users, end_fetch, job);
	}
	return has_started;
}

static bool should_bypass_tiers(const Item *item)
{
	const Job *job = item->job;

	return item->load->reuse == ZF_REUSE_NOTHING || job->waited >= LONGEST_WAIT ||
	       zf_store_is_stopped(location_of(item)->store);
}

/* Takes the store's answers to the last round. */
static void conclude_round(Job *job)
{
	EACH_ITEM (item, job) {
		if (item->state == TO_CHECK && zf_is(item->load->fetched.version, job->checked))
			conclude_check(item);
		else if (item->state == TO_DOWNLOAD)
			keep(item);
		if (item->state == OPEN && *job->is_unwanted) {
			zf_fail_cancelled(&item->load->fetched.error);
			item->state = DONE;
		}
	}
	g_clear_pointer(&job->checked, g_free);
	zf_fetched_clear(&job->check);
	release_claims(job);
}

static void finish(Job *job)
{
	EACH_ITEM (item, job) {
		g_free(item->name);
		g_free(item->stale);
	}
	job->done(job->context);
	g_free(job);
}

/* No claim is held across a pause, so nodes never wait for each other in a ring. */
static void run_round(ZfTask *round)
{
	Job *job = (Job *)round;

	conclude_round(job);
	EACH_ITEM (item, job)
		if (item->state == OPEN && should_bypass_tiers(item))
			item->state = TO_DOWNLOAD;

	g_autoptr(GPtrArray) items = open_items(job);

	look_up(job, items);
	decline_tables(job);
	claim(job);

	g_autoptr(GPtrArray) left = open_items(job);

	if (start_fetches(job)) {
		job->pause = FIRST_PAUSE;
		end_fetch(job);
	} else if (left->len > 0) {
		gint64 pause = job->pause;

		job->waited += pause;
		job->pause = MIN(pause + pause / 2, LAST_PAUSE);
		zf_workers_schedule(job->fetcher->workers, round, g_get_monotonic_time() + pause);
	} else {
		finish(job);
	}
}

void zf_cached_fetch(ZfCachedFetcher *fetcher, ZfLoad *const *loads, size_t count,
                     const atomic_bool *is_unwanted, GDestroyNotify done, void *context)
{
	Job *job = g_malloc(sizeof *job + count * sizeof(Item));

	*job = (Job){ .round.run = run_round,
		      .fetcher = fetcher,
		      .loads = loads,
		      .is_unwanted = is_unwanted,
		      .done = done,
		      .context = context,
		      .pause = FIRST_PAUSE,
		      .count = count };
	for (size_t i = 0; i < count; i++) {
		const ZfLocation *location = &loads[i]->entry.location;
		g_autofree char *state = zf_location_state(loads[i]->array, location);

		job->items[i] = (Item){ .job = job,
			                .load = loads[i],
			                .name = zf_entry_name(zf_store_identity(location->store),
			                                      &location->fetch, state) };
	}
	zf_workers_schedule(fetcher->workers, &job->round,
	                    loads[0]->entry.urgent ? 0 : g_get_monotonic_time());
}

ZfCachedFetcher *zf_cached_fetcher_new(const ZfServices *services, ZfCache *cache,
                                       bool is_immutable)
{
	ZfCachedFetcher fetcher = { .services = services,
		                    .cache = cache,
		                    .is_immutable = is_immutable,
		                    .workers = zf_workers_new(services->threads, "zarrfs-lookup",
		                                              ZF_TIER_CALLERS) };

	return g_memdup2(&fetcher, sizeof fetcher);
}

void zf_cached_fetcher_free(ZfCachedFetcher *fetcher)
{
	zf_workers_free(fetcher->workers);
	g_free(fetcher);
}
