#include "zarrfs/engine/scheduler.h"

#include "zarrfs/base/util.h"

#define WANTED_PER_WASTED 8 /* bytes, when a request bridges the gaps between chunks */

typedef struct {
	GQueue queues[2]; /* by urgency */
	uint64_t reserved;
} User;

struct ZfScheduler {
	uint64_t memory;
	ZfPace pace;
	GHashTable *users;    /* those who have tickets */
	GSequence *in_shards; /* the queued tickets that can merge, by where they lie */
	uint64_t requests, requested_bytes, reserved;
	const ZfTicket *blocked; /* a ticket whose request waits for memory, */
	uint64_t blocked_cost;   /* of which it needs this much */
};

/* A request as it grows. */
typedef struct {
	GSequenceIter *first, *last;
	uint64_t start, end, wanted, cost, most_cost;
} Span;

ZfScheduler *zf_scheduler_new(uint64_t memory)
{
	ZfScheduler *scheduler = g_new(ZfScheduler, 1);

	*scheduler =
	        (ZfScheduler){ memory, .users = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		               .in_shards = g_sequence_new(NULL) };
	return scheduler;
}

void zf_scheduler_free(ZfScheduler *scheduler)
{
	g_sequence_free(scheduler->in_shards);
	g_hash_table_destroy(scheduler->users);
	g_free(scheduler);
}

static int compare_places(const void *a, const void *b, void *unused)
{
	const ZfTicket *one = a, *other = b;

	if (one->array != other->array)
		return (uintptr_t)one->array < (uintptr_t)other->array ? -1 : 1;
	if (one->shard != other->shard)
		return one->shard < other->shard ? -1 : 1;
	return (one->offset > other->offset) - (one->offset < other->offset);
}

static User *user_of(ZfScheduler *scheduler, uid_t id)
{
	User *user = g_hash_table_lookup(scheduler->users, GUINT_TO_POINTER(id));

	if (!user) {
		user = g_new0(User, 1);
		g_hash_table_insert(scheduler->users, GUINT_TO_POINTER(id), user);
	}
	return user;
}

static GQueue *queue_of(ZfScheduler *scheduler, const ZfTicket *ticket)
{
	return &user_of(scheduler, ticket->user)->queues[ticket->urgent];
}

void zf_scheduler_add(ZfScheduler *scheduler, ZfTicket *ticket)
{
	ticket->link = (GList){ .data = ticket };
	g_queue_push_tail_link(queue_of(scheduler, ticket), &ticket->link);
	ticket->place = ticket->length ? g_sequence_insert_sorted(scheduler->in_shards, ticket,
	                                                          compare_places, NULL)
	                               : NULL;
}

void zf_scheduler_promote(ZfScheduler *scheduler, ZfTicket *ticket, uid_t user)
{
	GQueue *from = queue_of(scheduler, ticket), *to = &user_of(scheduler, user)->queues[true];

	if (ticket->link.data && (!ticket->urgent || to->length < from->length)) {
		g_queue_unlink(from, &ticket->link);
		g_queue_push_tail_link(to, &ticket->link);
		ticket->user = user;
	}
	ticket->urgent = true;
}

/* Also forgets the users who have nothing left. */
static ZfTicket *first_in_line(ZfScheduler *scheduler)
{
	ZfTicket *first = NULL;
	uint64_t least = 0;
	GHashTableIter each;
	void *value;

	for (g_hash_table_iter_init(&each, scheduler->users);
	     g_hash_table_iter_next(&each, NULL, &value);) {
		User *user = value;
		ZfTicket *ticket = g_queue_peek_head(&user->queues[user->queues[true].length > 0]);

		if (ticket && (!first || (ticket->urgent == first->urgent ? user->reserved < least
		                                                          : ticket->urgent))) {
			first = ticket;
			least = user->reserved;
		} else if (!ticket && user->reserved == 0) {
			g_hash_table_iter_remove(&each);
		}
	}
	return first;
}

/* Loads get half of the memory. Prefetch gets half of that, or else a single larger request. */
static uint64_t memory_for(const ZfScheduler *scheduler, bool urgent)
{
	uint64_t share = scheduler->memory / (urgent ? 2 : 4);

	return share - MIN(share, scheduler->reserved);
}

static bool fits(const ZfScheduler *scheduler, const ZfTicket *seed, uint64_t cost)
{
	return scheduler->reserved == 0 || cost <= memory_for(scheduler, seed->urgent);
}

/* Prefetch leaves demand some connections. */
static bool may_start(const ZfScheduler *scheduler, const ZfTicket *ticket)
{
	uint64_t connections = scheduler->pace.connections;
	uint64_t most = ticket->urgent
	                        ? 2 * connections
	                        : MIN(connections - connections / 8, scheduler->pace.concurrency);

	if (!ticket->urgent && scheduler->pace.most_bytes &&
	    scheduler->requested_bytes >= scheduler->pace.most_bytes)
		return false;
	return scheduler->requests < most &&
	       fits(scheduler, ticket,
	            ticket == scheduler->blocked ? scheduler->blocked_cost : ticket->cost);
}

static uint64_t size_of(const Span *span)
{
	return span->end - span->start;
}

/* Takes in the next ticket on one side, if it lies near and the span stays within `most` bytes. */
static bool try_to_extend(Span *span, bool is_forward, uint64_t most)
{
	GSequenceIter *from = is_forward ? span->last : span->first;
	GSequenceIter *place = is_forward ? g_sequence_iter_next(from) : g_sequence_iter_prev(from);

	if (place == from || g_sequence_iter_is_end(place))
		return false;

	const ZfTicket *inner = g_sequence_get(from), *ticket = g_sequence_get(place);
	Span grown = { .first = is_forward ? span->first : place,
		       .last = is_forward ? place : span->last,
		       .start = MIN(span->start, ticket->offset),
		       .end = MAX(span->end, ticket->offset + ticket->length),
		       .wanted = span->wanted + ticket->length,
		       .cost = span->cost + ticket->cost,
		       .most_cost = span->most_cost };

	if (ticket->array != inner->array || ticket->shard != inner->shard ||
	    !zf_is(ticket->version, inner->version) || size_of(&grown) > most ||
	    size_of(&grown) > grown.wanted + grown.wanted / WANTED_PER_WASTED ||
	    grown.cost > span->most_cost)
		return false;
	*span = grown;
	return true;
}

/* Takes in the rest on one side, if that would be too small a request of its own. */
static void absorb_remainder(Span *span, bool is_forward, uint64_t least)
{
	Span grown = *span;

	grown.most_cost = UINT64_MAX;
	while (size_of(&grown) - size_of(span) < least &&
	       try_to_extend(&grown, is_forward, UINT64_MAX))
		continue;
	grown.most_cost = span->most_cost;
	if (size_of(&grown) - size_of(span) < least && grown.cost <= span->most_cost)
		*span = grown;
}

/* It does not depend on the memory that is free just now, which is rather waited for. */
static Span span_around(const ZfScheduler *scheduler, const ZfTicket *seed)
{
	const ZfPace *pace = &scheduler->pace;
	Span span = { .first = seed->place,
		      .last = seed->place,
		      .start = seed->offset,
		      .end = seed->offset + seed->length,
		      .wanted = seed->length,
		      .cost = seed->cost,
		      .most_cost = scheduler->memory / 3 };

	/* In little memory, room is left for the remainders. */
	uint64_t size = pace->least_request ? MIN(pace->request_size, span.most_cost / 3)
	                                    : pace->request_size;

	for (int is_forward = 1; is_forward >= 0; is_forward--)
		while (try_to_extend(&span, is_forward,
		                     size_of(&span) < pace->least_request ? UINT64_MAX : size))
			continue;
	absorb_remainder(&span, true, pace->least_request);
	absorb_remainder(&span, false, pace->least_request);
	return span;
}

static GPtrArray *tickets_around(ZfScheduler *scheduler, ZfTicket *seed)
{
	g_autoptr(GPtrArray) tickets = g_ptr_array_new();

	if (!seed->place) {
		g_ptr_array_add(tickets, seed);
		return g_steal_pointer(&tickets);
	}

	Span span = span_around(scheduler, seed);

	if (!fits(scheduler, seed, span.cost)) {
		scheduler->blocked = seed;
		scheduler->blocked_cost = span.cost;
		return NULL;
	}
	for (GSequenceIter *place = span.first, *end = g_sequence_iter_next(span.last);
	     place != end; place = g_sequence_iter_next(place))
		g_ptr_array_add(tickets, g_sequence_get(place));
	return g_steal_pointer(&tickets);
}

static uint64_t bytes_of(const GPtrArray *tickets)
{
	uint64_t bytes = 0;

	ZF_EACH (ZfTicket, ticket, tickets)
		bytes += ticket->length;
	return bytes;
}

GPtrArray *zf_scheduler_next(ZfScheduler *scheduler, ZfPace pace)
{
	scheduler->pace = pace;

	ZfTicket *seed = first_in_line(scheduler);
	GPtrArray *tickets =
	        seed && may_start(scheduler, seed) ? tickets_around(scheduler, seed) : NULL;

	if (!tickets)
		return NULL;
	scheduler->blocked = NULL;
	ZF_EACH (ZfTicket, ticket, tickets) {
		g_queue_unlink(queue_of(scheduler, ticket), &ticket->link);
		g_clear_pointer(&ticket->place, g_sequence_remove);
		ticket->link.data = NULL;
		scheduler->reserved += ticket->cost;
		user_of(scheduler, ticket->user)->reserved += ticket->cost;
	}
	scheduler->requests++;
	scheduler->requested_bytes += bytes_of(tickets);
	return tickets;
}

void zf_scheduler_end_request(ZfScheduler *scheduler, const GPtrArray *tickets)
{
	scheduler->requests--;
	scheduler->requested_bytes -= bytes_of(tickets);
}

void zf_scheduler_end_ticket(ZfScheduler *scheduler, const ZfTicket *ticket)
{
	scheduler->reserved -= ticket->cost;
	user_of(scheduler, ticket->user)->reserved -= ticket->cost;
}
