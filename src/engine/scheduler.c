#include "zarrfs/engine/scheduler.h"

#include "zarrfs/engine/merge.h"

#define LEAST_REQUESTS 2 /* on a link, whatever its window */

/* What somebody has under way. */
typedef struct ZfUsage {
	uint64_t requests, bytes;
} Usage;

typedef struct {
	Usage usage;
	unsigned flows;
} User;

/* The fetches of one reader. It exists while there are any, queued or under way. */
typedef struct ZfFlow {
	uint64_t reader;
	uid_t user_id;
	User *user;
	Usage usage;
	GQueue queues[2]; /* by urgency */
	GList link;       /* `data` is set while it has something queued */
} Flow;

/* The link to one store. It exists while it has something under way. */
typedef struct ZfLinkUsage {
	const ZfStore *store;
	Usage usage;
} LinkUsage;

struct ZfScheduler {
	ZfBudget *budget;
	ZfPaceOf *pace_of;
	void *context;
	GHashTable *users, *flows, *links, *hosts;
	GQueue waiting;       /* flows */
	GSequence *mergeable; /* the queued entries that are, by where they lie */
	uint64_t entries;
	const ZfQueueEntry *blocked; /* an entry whose request waits for memory, */
	uint64_t blocked_cost;       /* of which it needs this much */

	GQueue to_decode[2]; /* by urgency */
	unsigned idle_decoders;
};

ZfScheduler *zf_scheduler_new(ZfBudget *budget, unsigned decoders, ZfPaceOf *pace_of, void *context)
{
	ZfScheduler *scheduler = g_new(ZfScheduler, 1);

	*scheduler = (ZfScheduler){ .budget = budget,
		                    .pace_of = pace_of,
		                    .context = context,
		                    .users = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                    .flows = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                    .links = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                    .hosts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                    .mergeable = g_sequence_new(NULL),
		                    .idle_decoders = decoders };
	return scheduler;
}

void zf_scheduler_free(ZfScheduler *scheduler)
{
	g_sequence_free(scheduler->mergeable);
	g_hash_table_destroy(scheduler->hosts);
	g_hash_table_destroy(scheduler->links);
	g_hash_table_destroy(scheduler->flows);
	g_hash_table_destroy(scheduler->users);
	g_free(scheduler);
}

/* What is not there starts as zeros. */
static void *find_or_add(GHashTable *table, const void *key, size_t size)
{
	void *value = g_hash_table_lookup(table, key);

	if (!value) {
		value = g_malloc0(size);
		g_hash_table_insert(table, (void *)key, value);
	}
	return value;
}

static Flow *flow_of(ZfScheduler *scheduler, uid_t user, uint64_t reader)
{
	Flow *flow = find_or_add(scheduler->flows, GSIZE_TO_POINTER(reader), sizeof *flow);

	if (!flow->user) {
		flow->reader = reader;
		flow->user_id = user;
		flow->user = find_or_add(scheduler->users, GUINT_TO_POINTER(user), sizeof(User));
		flow->user->flows++;
	}
	return flow;
}

static ZfQueueEntry *head_of(Flow *flow)
{
	return g_queue_peek_head(&flow->queues[flow->queues[true].length > 0]);
}

/* After any change to a flow, which this may free. */
static void settle(ZfScheduler *scheduler, Flow *flow)
{
	bool is_waiting = head_of(flow) != NULL;

	if (is_waiting && !flow->link.data)
		g_queue_push_tail_link(&scheduler->waiting, &flow->link);
	else if (!is_waiting && flow->link.data)
		g_queue_unlink(&scheduler->waiting, &flow->link);
	flow->link.data = is_waiting ? flow : NULL;
	if (is_waiting || flow->usage.requests > 0)
		return;
	if (--flow->user->flows == 0)
		g_hash_table_remove(scheduler->users, GUINT_TO_POINTER(flow->user_id));
	g_hash_table_remove(scheduler->flows, GSIZE_TO_POINTER(flow->reader));
}

void zf_scheduler_add_fetch(ZfScheduler *scheduler, ZfQueueEntry *entry)
{
	Flow *flow = flow_of(scheduler, entry->user, entry->reader);

	entry->queued = ZF_QUEUED_TO_FETCH;
	entry->number = scheduler->entries++;
	entry->link = (GList){ .data = entry };
	g_queue_push_tail_link(&flow->queues[entry->urgent], &entry->link);
	if (entry->is_mergeable)
		entry->place = g_sequence_insert_sorted(scheduler->mergeable, entry,
		                                        zf_merge_compare, NULL);
	settle(scheduler, flow);
}

void zf_scheduler_add_decoding(ZfScheduler *scheduler, ZfQueueEntry *entry)
{
	entry->queued = ZF_QUEUED_TO_DECODE;
	entry->link = (GList){ .data = entry };
	g_queue_push_tail_link(&scheduler->to_decode[entry->urgent], &entry->link);
}

static void unqueue(ZfScheduler *scheduler, ZfQueueEntry *entry)
{
	if (entry->queued == ZF_QUEUED_TO_DECODE) {
		g_queue_unlink(&scheduler->to_decode[entry->urgent], &entry->link);
	} else if (entry->queued == ZF_QUEUED_TO_FETCH) {
		Flow *flow = flow_of(scheduler, entry->user, entry->reader);

		g_queue_unlink(&flow->queues[entry->urgent], &entry->link);
		g_clear_pointer(&entry->place, g_sequence_remove);
		settle(scheduler, flow);
	}
	if (scheduler->blocked == entry)
		scheduler->blocked = NULL;
	entry->queued = ZF_NOT_QUEUED;
}

static guint demand_of(const ZfScheduler *scheduler, uint64_t reader)
{
	const Flow *flow = g_hash_table_lookup(scheduler->flows, GSIZE_TO_POINTER(reader));

	return flow ? flow->queues[true].length : 0;
}

void zf_scheduler_promote(ZfScheduler *scheduler, ZfQueueEntry *entry, uid_t user, uint64_t reader)
{
	bool is_fetch = entry->queued == ZF_QUEUED_TO_FETCH;
	bool moves = entry->queued != ZF_NOT_QUEUED &&
	             (!entry->urgent || (is_fetch && demand_of(scheduler, reader) + 1 <
	                                                     demand_of(scheduler, entry->reader)));

	if (moves) {
		unqueue(scheduler, entry);
		entry->user = user;
		entry->reader = reader;
	}
	entry->urgent = true;
	if (moves)
		(is_fetch ? zf_scheduler_add_fetch : zf_scheduler_add_decoding)(scheduler, entry);
}

/* A host that falls silent must leave memory for the others. */
static bool has_room_on_host(const ZfScheduler *scheduler, bool is_urgent, const ZfPace *pace)
{
	const Usage *host = g_hash_table_lookup(scheduler->hosts, pace->host);
	uint64_t most =
	        is_urgent ? 2 * pace->connections : pace->connections - pace->connections / 8;

	return !host || host->requests == 0 ||
	       (host->requests < most &&
	        (!pace->host ||
	         host->bytes < zf_share_of(scheduler->budget->memory, ZF_FETCHING) / 2));
}

/* A reader with nothing under way does not wait for the window. */
static bool has_room_on_link(const ZfScheduler *scheduler, const Flow *flow,
                             const ZfQueueEntry *entry, const ZfPace *pace)
{
	const LinkUsage *link = g_hash_table_lookup(scheduler->links, entry->carrier);
	Usage usage = link ? link->usage : (Usage){ 0 };

	if (!has_room_on_host(scheduler, entry->urgent, pace))
		return false;
	if (!entry->urgent &&
	    (double)usage.requests >= zf_useful_connections(pace, flow->queues[false].length))
		return false;
	return usage.requests < LEAST_REQUESTS || usage.bytes < pace->window ||
	       (entry->urgent && flow->usage.requests == 0);
}

static bool goes_before(Flow *one, Flow *other)
{
	const ZfQueueEntry *first = head_of(one), *second = head_of(other);

	if (first->urgent != second->urgent)
		return first->urgent;
	if (one->user->usage.bytes != other->user->usage.bytes)
		return one->user->usage.bytes < other->user->usage.bytes;
	if (one->usage.bytes != other->usage.bytes)
		return one->usage.bytes < other->usage.bytes;
	return first->number < second->number;
}

/* A full link holds up only those who wait for it. */
static Flow *first_in_line(const ZfScheduler *scheduler, ZfPace *chosen)
{
	const ZfStore *store = NULL;
	ZfPace pace = { 0 };
	Flow *first = NULL;

	for (const GList *link = scheduler->waiting.head; link; link = link->next) {
		Flow *flow = link->data;
		const ZfQueueEntry *entry = head_of(flow);

		if (first && !goes_before(flow, first))
			continue;
		if (!link->prev || entry->carrier != store) {
			store = entry->carrier;
			pace = scheduler->pace_of(store, scheduler->context);
		}
		if (has_room_on_link(scheduler, flow, entry, &pace)) {
			first = flow;
			*chosen = pace;
		}
	}
	return first;
}

/* Prefetch leaves demand half of the share. */
static bool has_memory(const ZfScheduler *scheduler, const ZfQueueEntry *seed, uint64_t cost)
{
	uint64_t share = zf_share_of(scheduler->budget->memory, ZF_FETCHING);

	return zf_budget_has_room(scheduler->budget, ZF_FETCHING,
	                          cost + (seed->urgent ? 0 : share / 2));
}

static GPtrArray *entries_around(ZfScheduler *scheduler, ZfQueueEntry *seed, const ZfPace *pace)
{
	uint64_t share = zf_share_of(scheduler->budget->memory, ZF_FETCHING);
	g_autoptr(GPtrArray) entries = g_ptr_array_new();

	if (!has_memory(scheduler, seed,
	                seed == scheduler->blocked ? scheduler->blocked_cost : seed->cost))
		return NULL;
	if (!seed->place) {
		g_ptr_array_add(entries, seed);
		return g_steal_pointer(&entries);
	}

	ZfMerged merged = zf_merge_around(seed->place, pace, share - share / 3);

	if (!has_memory(scheduler, seed, merged.cost)) {
		scheduler->blocked = seed;
		scheduler->blocked_cost = merged.cost;
		return NULL;
	}
	for (GSequenceIter *place = merged.first, *end = g_sequence_iter_next(merged.last);
	     place != end; place = g_sequence_iter_next(place))
		g_ptr_array_add(entries, g_sequence_get(place));
	return g_steal_pointer(&entries);
}

/* Nothing is free, so that a reservation also shows that its work is under way. */
static void reserve(ZfScheduler *scheduler, ZfQueueEntry *entry, ZfShare share)
{
	entry->reserved[share] = MAX(entry->cost, 1);
	scheduler->budget->reserved[share] += entry->reserved[share];
}

static void count_usage(const ZfBatch *batch, int sign)
{
	Usage *usages[] = { &batch->flow->usage, &batch->flow->user->usage, &batch->link->usage,
		            batch->host };

	for (size_t i = 0; i < G_N_ELEMENTS(usages); i++) {
		usages[i]->requests += sign;
		usages[i]->bytes += sign * batch->bytes;
	}
}

bool zf_scheduler_next_fetch(ZfScheduler *scheduler, ZfBatch *batch)
{
	ZfPace pace;
	Flow *flow = first_in_line(scheduler, &pace);
	ZfQueueEntry *seed = flow ? head_of(flow) : NULL;
	GPtrArray *entries = seed ? entries_around(scheduler, seed, &pace) : NULL;

	if (!entries)
		return false;
	*batch = (ZfBatch){ .entries = entries,
		            .bytes = 1,
		            .flow = flow,
		            .link = find_or_add(scheduler->links, seed->carrier, sizeof(LinkUsage)),
		            .host = find_or_add(scheduler->hosts, pace.host, sizeof(Usage)) };
	batch->link->store = seed->carrier;
	ZF_EACH (ZfQueueEntry, entry, entries)
		batch->bytes += entry->mean_size ? *entry->mean_size : entry->location.fetch.length;
	count_usage(batch, 1);
	ZF_EACH (ZfQueueEntry, entry, entries) {
		unqueue(scheduler, entry);
		reserve(scheduler, entry, ZF_FETCHING);
	}
	return true;
}

void zf_scheduler_end_fetch(ZfScheduler *scheduler, const ZfBatch *batch)
{
	count_usage(batch, -1);
	settle(scheduler, batch->flow);
	if (batch->link->usage.requests == 0)
		g_hash_table_remove(scheduler->links, batch->link->store);
}

ZfQueueEntry *zf_scheduler_next_decoding(ZfScheduler *scheduler)
{
	GQueue *queue = &scheduler->to_decode[scheduler->to_decode[true].length > 0];
	ZfQueueEntry *entry = g_queue_peek_head(queue);

	if (!entry || scheduler->idle_decoders == 0 ||
	    !zf_budget_has_room(scheduler->budget, ZF_DECODING, entry->cost))
		return NULL;
	unqueue(scheduler, entry);
	reserve(scheduler, entry, ZF_DECODING);
	scheduler->idle_decoders--;
	return entry;
}

void zf_scheduler_release(ZfScheduler *scheduler, ZfQueueEntry *entry)
{
	unqueue(scheduler, entry);
	scheduler->idle_decoders += entry->reserved[ZF_DECODING] > 0;
	for (ZfShare share = ZF_FETCHING; share <= ZF_DECODING; share++) {
		scheduler->budget->reserved[share] -= entry->reserved[share];
		entry->reserved[share] = 0;
	}
}
