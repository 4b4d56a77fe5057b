#include "zarrfs/engine/cached_fetch.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cache/tier.h"

#define FIRST_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
#define LAST_PAUSE (250 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND) /* for nodes that live and do not deliver */
#define SHORTEST_EXPIRY (ZF_CLAIM_SECONDS * G_TIME_SPAN_SECOND / 2)

/* Before the version of an entry that only those who check nothing may use. */
#define UNCHECKABLE "?"

typedef struct {
	ZfLoad *load;
	ZfFetch fetch;
	char *name;
	char *stale; /* a version that the store no longer has */
	gint64 waiting_since;
	enum { OPEN, CLAIMED, UNCLAIMED, DONE } state;
} Item;

static ZfBlockId checked_id(const ZfLoad *load)
{
	return (ZfBlockId){ load->id.owner, load->id.number, ZF_CHECKED };
}

/* A chunk of a shard has its version in its name, and that comes from an index that was checked. */
static bool needs_check(const ZfRelay *relay, const Item *item)
{
	return !relay->is_immutable && !item->fetch.version;
}

static void note_checked(const ZfRelay *relay, const Item *item)
{
	g_autoptr(ZfBlock) note =
	        zf_block_new(checked_id(item->load), NULL, item->load->fetched.version, 0);

	if (needs_check(relay, item))
		zf_cache_insert(relay->cache, note, ZF_REUSED);
}

/* Asks for one byte of that version. If the store cannot say, its error becomes the load's. */
static bool is_stale(const ZfRelay *relay, Item *item)
{
	ZfFetched *fetched = &item->load->fetched;
	g_autoptr(ZfBlock) note =
	        zf_cache_lookup(relay->cache, checked_id(item->load), ZF_NO_READER);
	ZfFetch fetch = { item->fetch.key, .extent = ZF_SPAN, .length = 1,
		          .version = fetched->version, .urgent = item->fetch.urgent };
	g_auto(ZfFetched) answer = { 0 };

	if (g_str_has_prefix(fetched->version, UNCHECKABLE)) {
		if (relay->is_immutable)
			memmove(fetched->version, fetched->version + 1, strlen(fetched->version));
		return !relay->is_immutable;
	}
	if (!needs_check(relay, item) || (note && zf_is(note->version, fetched->version)))
		return false;
	zf_store_fetch_all(relay->services->store, &fetch, 1, &answer);
	if (answer.bytes)
		note_checked(relay, item);
	if (!zf_error_is(answer.error, FAILED))
		return !answer.bytes;
	zf_fetched_clear(fetched);
	fetched->error = g_steal_pointer(&answer.error);
	return false;
}

static bool find(const ZfRelay *relay, Item *item)
{
	const ZfServices *services = relay->services;
	ZfFetched *fetched = &item->load->fetched;

	if (!zf_tiers_get(services->tiers, item->name, item->fetch.length, item->stale, fetched))
		return false;
	if (is_stale(relay, item)) {
		zf_stats_add(services->stats, ZF_TIER_STALE, 1);
		g_free(item->stale);
		item->stale = g_steal_pointer(&fetched->version);
		zf_fetched_clear(fetched);
		return false;
	}
	item->load->origin = fetched->bytes ? ZF_FROM_TIER : ZF_FROM_STORE;
	zf_stats_add(services->stats, ZF_TIER_HITS, fetched->bytes != NULL);
	zf_stats_add(services->stats, ZF_TIER_READ_BYTES,
	             fetched->bytes ? g_bytes_get_size(fetched->bytes) : 0);
	if (fetched->bytes)
		zf_tiers_note_use(services->tiers, item->name, g_bytes_get_size(fetched->bytes));
	item->state = DONE;
	return true;
}

/*
 * The entry may come between the miss and the claim. A claim that ends soon and leaves none was for
 * an absent chunk, or one that cannot be kept; then the others need not take turns.
 */
static bool decide(const ZfRelay *relay, Item *item, bool may_wait)
{
	const ZfServices *services = relay->services;
	gint64 now = g_get_monotonic_time(),
	       waited = item->waiting_since ? now - item->waiting_since : 0;

	if (item->load->must_download || zf_store_is_stopped(services->store)) {
		item->state = UNCLAIMED;
	} else if (find(relay, item)) {
		return true;
	} else if (!zf_tiers_claim(services->tiers, item->name)) {
		zf_stats_add(services->stats, ZF_TIER_WAITS, !item->waiting_since);
		item->waiting_since = now - waited;
		item->state = may_wait ? OPEN : UNCLAIMED;
	} else {
		if (!find(relay, item))
			item->state = item->waiting_since && waited < SHORTEST_EXPIRY ? UNCLAIMED
			                                                              : CLAIMED;
		if (item->state != CLAIMED)
			zf_tiers_release(services->tiers, item->name);
	}
	return item->state != OPEN;
}

/* Mounts that check nothing would go on reading an entry that was found stale and not replaced. */
static bool is_outdated(const Item *item)
{
	const ZfFetched *fetched = &item->load->fetched;

	return item->stale && !fetched->error &&
	       !(g_str_has_prefix(item->stale, UNCHECKABLE) &&
	         zf_is(item->stale + strlen(UNCHECKABLE), fetched->version));
}

static void keep(const ZfRelay *relay, Item *item)
{
	const ZfServices *services = relay->services;
	const ZfFetched *fetched = &item->load->fetched;
	size_t size = fetched->bytes ? g_bytes_get_size(fetched->bytes) : 0;
	g_autofree char *version =
	        g_strconcat(fetched->is_checkable ? "" : UNCHECKABLE, fetched->version, NULL);

	if (size > 0 && (fetched->is_checkable || relay->is_immutable) &&
	    zf_tiers_put(services->tiers, item->name, &(ZfFetched){ fetched->bytes, version })) {
		zf_stats_add(services->stats, ZF_TIER_WRITTEN_BYTES, size);
		zf_tiers_note_use(services->tiers, item->name, size);
		note_checked(relay, item);
	} else {
		zf_stats_add(services->stats, ZF_TIER_UNKEPT, size > 0);
		if (is_outdated(item))
			zf_tiers_remove(services->tiers, item->name);
	}
	if (item->state == CLAIMED)
		zf_tiers_release(services->tiers, item->name);
	item->state = DONE;
}

static bool is_ours(const Item *item)
{
	return item->state == CLAIMED || item->state == UNCLAIMED;
}

/* Neighbours that are both ours share a request. */
static void download(const ZfRelay *relay, Item *items, ZfLoad *const *loads, size_t count)
{
	for (size_t first = 0, end; first < count; first = end + 1) {
		for (end = first; end < count && is_ours(&items[end]);)
			end++;
		if (end > first)
			zf_loads_fetch_now(loads + first, end - first, relay->services);
		for (size_t i = first; i < end; i++)
			keep(relay, &items[i]);
	}
}

/*
 * A round stops at the first load that another node has claimed, which is likely to want the next
 * ones too. No claim is held across a pause, so nodes never wait for each other in a ring.
 */
void zf_relay_fetch(const ZfRelay *relay, ZfLoad *const *loads, size_t count)
{
	g_autofree Item *items = g_new(Item, count);
	gint64 pause = FIRST_PAUSE, waited = 0;

	for (size_t i = 0; i < count; i++) {
		g_autofree char *edge = zf_array_edge(loads[i]->array, loads[i]->object);

		items[i] = (Item){ loads[i], zf_loads_fetch(&loads[i], 1) };
		items[i].name = zf_entry_name(zf_store_identity(relay->services->store),
		                              &items[i].fetch, edge);
	}
	for (size_t done = 0, next; done < count; done = next) {
		for (next = done;
		     next < count && decide(relay, &items[next], waited < LONGEST_WAIT);)
			next++;
		download(relay, items + done, loads + done, next - done);
		if (next > done) {
			pause = FIRST_PAUSE;
			continue;
		}
		g_usleep(pause);
		waited += pause;
		pause = MIN(pause + pause / 2, LAST_PAUSE);
	}
	for (size_t i = 0; i < count; i++) {
		zf_fetch_clear(&items[i].fetch);
		g_free(items[i].name);
		g_free(items[i].stale);
	}
}
