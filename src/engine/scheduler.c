#include "zarrfs/engine/scheduler.h"

#include "zarrfs/engine/merge.h"

#define NARROW_WINDOW (32 * ZF_MIB) /* which prefetch may fill */
#define LEAST_REQUESTS 2            /* on a link, whatever its window */

/* What somebody has under way. */
typedef struct {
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
typedef struct ZfLane {
	const ZfStore *store;
	Usage usage;
	bool has_answered;
} Lane;

struct ZfScheduler {
	ZfBudget *budget;
	ZfPaceOf *pace_of;
	void *context;
	GHashTable *users, *flows, *lanes;
	GQueue waiting;       /* flows */
	GSequence *mergeable; /* the queued tickets that are, by where they lie */
	uint64_t requests, tickets;
	bool shares_connections;
	const ZfTicket *blocked; /* a ticket whose request waits for memory, */
	uint64_t blocked_cost;   /* of which it needs this much */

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
		                    .lanes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                    .mergeable = g_sequence_new(NULL),
		                    .idle_decoders = decoders };
	return scheduler;
}

void zf_scheduler_free(ZfScheduler *scheduler)
{
	g_sequence_free(scheduler->mergeable);
	g_hash_table_destroy(scheduler->lanes);
	g_hash_table_destroy(scheduler->flows);
	g_hash_table_destroy(scheduler->users);
	g_free(scheduler);
}

void zf_scheduler_share_connections(ZfScheduler *scheduler)
{
	scheduler->shares_connections = true;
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

static ZfTicket *head_of(Flow *flow)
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

void zf_scheduler_add_fetch(ZfScheduler *scheduler, ZfTicket *ticket)
{
	Flow *flow = flow_of(scheduler, ticket->user, ticket->reader);

	ticket->queued = ZF_QUEUED_TO_FETCH;
	ticket->number = scheduler->tickets++;
	ticket->link = (GList){ .data = ticket };
	g_queue_push_tail_link(&flow->queues[ticket->urgent], &ticket->link);
	if (ticket->is_mergeable)
		ticket->place = g_sequence_insert_sorted(scheduler->mergeable, ticket,
		                                         zf_merge_compare, NULL);
	settle(scheduler, flow);
}

void zf_scheduler_add_decoding(ZfScheduler *scheduler, ZfTicket *ticket)
{
	ticket->queued = ZF_QUEUED_TO_DECODE;
	ticket->link = (GList){ .data = ticket };
	g_queue_push_tail_link(&scheduler->to_decode[ticket->urgent], &ticket->link);
}

static void unqueue(ZfScheduler *scheduler, ZfTicket *ticket)
{
	if (ticket->queued == ZF_QUEUED_TO_DECODE) {
		g_queue_unlink(&scheduler->to_decode[ticket->urgent], &ticket->link);
	} else if (ticket->queued == ZF_QUEUED_TO_FETCH) {
		Flow *flow = flow_of(scheduler, ticket->user, ticket->reader);

		g_queue_unlink(&flow->queues[ticket->urgent], &ticket->link);
		g_clear_pointer(&ticket->place, g_sequence_remove);
		settle(scheduler, flow);
	}
	if (scheduler->blocked == ticket)
		scheduler->blocked = NULL;
	ticket->queued = ZF_NOT_QUEUED;
}

static guint demand_of(const ZfScheduler *scheduler, uint64_t reader)
{
	const Flow *flow = g_hash_table_lookup(scheduler->flows, GSIZE_TO_POINTER(reader));

	return flow ? flow->queues[true].length : 0;
}

void zf_scheduler_promote(ZfScheduler *scheduler, ZfTicket *ticket, uid_t user, uint64_t reader)
{
	bool is_fetch = ticket->queued == ZF_QUEUED_TO_FETCH;
	bool moves =
	        ticket->queued != ZF_NOT_QUEUED &&
	        (!ticket->urgent || (is_fetch && demand_of(scheduler, reader) + 1 <
	                                                 demand_of(scheduler, ticket->reader)));

	if (moves) {
		unqueue(scheduler, ticket);
		ticket->user = user;
		ticket->reader = reader;
	}
	ticket->urgent = true;
	if (moves)
		(is_fetch ? zf_scheduler_add_fetch : zf_scheduler_add_decoding)(scheduler, ticket);
}

/*
 * Of the connections that the others leave, it gets a quarter until it has answered, and then three
 * quarters; but never more than half of all.
 */
static bool has_its_share(const ZfScheduler *scheduler, const Lane *lane, const ZfPace *pace)
{
	uint64_t others = scheduler->requests - lane->usage.requests;
	uint64_t left = pace->connections - MIN(others, pace->connections);

	return lane->usage.requests >=
	       (lane->has_answered ? MIN(left - left / 4, zf_div_up(pace->connections, 2))
	                           : left / 4);
}

/*
 * A reader with nothing under way does not wait for the window. Prefetch leaves demand some
 * connections, and on a link that has proved fast, half of the window.
 */
static bool has_room_on_link(const ZfScheduler *scheduler, const Flow *flow, const ZfTicket *ticket,
                             const ZfPace *pace)
{
	const Lane *lane = g_hash_table_lookup(scheduler->lanes, ticket->carrier);
	Usage usage = lane ? lane->usage : (Usage){ 0 };

	if (lane && scheduler->shares_connections && has_its_share(scheduler, lane, pace))
		return false;
	if (ticket->urgent)
		return scheduler->requests < 2 * pace->connections &&
		       (usage.requests < LEAST_REQUESTS || usage.bytes < pace->window ||
		        flow->usage.requests == 0);
	return scheduler->requests < pace->connections - pace->connections / 8 &&
	       usage.requests < pace->useful_connections &&
	       (usage.requests < LEAST_REQUESTS ||
	        usage.bytes < MAX(pace->window / 2, MIN(pace->window, NARROW_WINDOW)));
}

static bool goes_before(Flow *one, Flow *other)
{
	const ZfTicket *first = head_of(one), *second = head_of(other);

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
		const ZfTicket *ticket = head_of(flow);

		if (first && !goes_before(flow, first))
			continue;
		if (!link->prev || ticket->carrier != store) {
			store = ticket->carrier;
			pace = scheduler->pace_of(store, scheduler->context);
		}
		if (has_room_on_link(scheduler, flow, ticket, &pace)) {
			first = flow;
			*chosen = pace;
		}
	}
	return first;
}

/* Prefetch leaves demand half of the share. */
static bool has_memory(const ZfScheduler *scheduler, const ZfTicket *seed, uint64_t cost)
{
	uint64_t share = zf_share_of(scheduler->budget->memory, ZF_FETCHING);

	return zf_budget_has_room(scheduler->budget, ZF_FETCHING,
	                          cost + (seed->urgent ? 0 : share / 2));
}

static GPtrArray *tickets_around(ZfScheduler *scheduler, ZfTicket *seed, const ZfPace *pace)
{
	uint64_t share = zf_share_of(scheduler->budget->memory, ZF_FETCHING);
	g_autoptr(GPtrArray) tickets = g_ptr_array_new();

	if (!has_memory(scheduler, seed,
	                seed == scheduler->blocked ? scheduler->blocked_cost : seed->cost))
		return NULL;
	if (!seed->place) {
		g_ptr_array_add(tickets, seed);
		return g_steal_pointer(&tickets);
	}

	ZfMerged merged = zf_merge_around(seed->place, pace, share - share / 3);

	if (!has_memory(scheduler, seed, merged.cost)) {
		scheduler->blocked = seed;
		scheduler->blocked_cost = merged.cost;
		return NULL;
	}
	for (GSequenceIter *place = merged.first, *end = g_sequence_iter_next(merged.last);
	     place != end; place = g_sequence_iter_next(place))
		g_ptr_array_add(tickets, g_sequence_get(place));
	return g_steal_pointer(&tickets);
}

/* Nothing is free, so that a reservation also shows that its work is under way. */
static void reserve(ZfScheduler *scheduler, ZfTicket *ticket, ZfShare share)
{
	ticket->reserved[share] = MAX(ticket->cost, 1);
	scheduler->budget->reserved[share] += ticket->reserved[share];
}

static void count_usage(ZfScheduler *scheduler, const ZfBatch *batch, int sign)
{
	Usage *usages[] = { &batch->flow->usage, &batch->flow->user->usage, &batch->lane->usage };

	for (size_t i = 0; i < G_N_ELEMENTS(usages); i++) {
		usages[i]->requests += sign;
		usages[i]->bytes += sign * batch->bytes;
	}
	scheduler->requests += sign;
}

bool zf_scheduler_next_fetch(ZfScheduler *scheduler, ZfBatch *batch)
{
	ZfPace pace;
	Flow *flow = first_in_line(scheduler, &pace);
	ZfTicket *seed = flow ? head_of(flow) : NULL;
	GPtrArray *tickets = seed ? tickets_around(scheduler, seed, &pace) : NULL;

	if (!tickets)
		return false;
	*batch = (ZfBatch){ .tickets = tickets,
		            .bytes = 1,
		            .flow = flow,
		            .lane = find_or_add(scheduler->lanes, seed->carrier, sizeof(Lane)) };
	batch->lane->store = seed->carrier;
	ZF_EACH (ZfTicket, ticket, tickets)
		batch->bytes +=
		        ticket->mean_size ? *ticket->mean_size : ticket->location.fetch.length;
	count_usage(scheduler, batch, 1);
	ZF_EACH (ZfTicket, ticket, tickets) {
		unqueue(scheduler, ticket);
		reserve(scheduler, ticket, ZF_FETCHING);
	}
	return true;
}

void zf_scheduler_end_fetch(ZfScheduler *scheduler, const ZfBatch *batch)
{
	count_usage(scheduler, batch, -1);
	settle(scheduler, batch->flow);
	batch->lane->has_answered = true;
	if (batch->lane->usage.requests == 0)
		g_hash_table_remove(scheduler->lanes, batch->lane->store);
}

ZfTicket *zf_scheduler_next_decoding(ZfScheduler *scheduler)
{
	GQueue *queue = &scheduler->to_decode[scheduler->to_decode[true].length > 0];
	ZfTicket *ticket = g_queue_peek_head(queue);

	if (!ticket || scheduler->idle_decoders == 0 ||
	    !zf_budget_has_room(scheduler->budget, ZF_DECODING, ticket->cost))
		return NULL;
	unqueue(scheduler, ticket);
	reserve(scheduler, ticket, ZF_DECODING);
	scheduler->idle_decoders--;
	return ticket;
}

void zf_scheduler_release(ZfScheduler *scheduler, ZfTicket *ticket)
{
	unqueue(scheduler, ticket);
	scheduler->idle_decoders += ticket->reserved[ZF_DECODING] > 0;
	for (ZfShare share = ZF_FETCHING; share <= ZF_DECODING; share++) {
		scheduler->budget->reserved[share] -= ticket->reserved[share];
		ticket->reserved[share] = 0;
	}
}
