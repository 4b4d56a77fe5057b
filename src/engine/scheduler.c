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
	uint64_t requests, reserved;
};

/* A request as it grows. */
typedef struct {
	GSequenceIter *first, *last;
	uint64_t start, end, wanted, cost;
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

void zf_scheduler_hurry(ZfScheduler *scheduler, ZfTicket *ticket, uid_t user)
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

/* Prefetch leaves demand some connections, and half of the memory for loads. */
static uint64_t memory_for(const ZfScheduler *scheduler, bool urgent)
{
	uint64_t share = scheduler->memory / (urgent ? 2 : 4);

	return share - MIN(share, scheduler->reserved);
}

static bool may_start(const ZfScheduler *scheduler, const ZfTicket *ticket)
{
	uint64_t connections = scheduler->pace.connections;

	return scheduler->requests < (ticket->urgent ? 2 * connections
	                                             : MIN(connections - connections / 8,
	                                                   scheduler->pace.concurrency)) &&
	       (scheduler->reserved == 0 || ticket->cost <= memory_for(scheduler, ticket->urgent));
}

static bool try_to_extend(const ZfScheduler *scheduler, const ZfTicket *seed, Span *span,
                          GSequenceIter *place)
{
	const ZfTicket *ticket = g_sequence_iter_is_end(place) ? NULL : g_sequence_get(place);

	if (!ticket || ticket->array != seed->array || ticket->shard != seed->shard ||
	    !zf_is(ticket->version, seed->version))
		return false;

	Span grown = {
		span->first,
		span->last,
		MIN(span->start, ticket->offset),
		MAX(span->end, ticket->offset + ticket->length),
		span->wanted + ticket->length,
		span->cost + ticket->cost,
	};

	if (grown.end - grown.start > scheduler->pace.request_size ||
	    grown.end - grown.start > grown.wanted + grown.wanted / WANTED_PER_WASTED ||
	    grown.cost > memory_for(scheduler, seed->urgent))
		return false;
	*span = grown;
	return true;
}

static void gather_neighbours(const ZfScheduler *scheduler, const ZfTicket *seed,
                              GPtrArray *tickets)
{
	Span span = { seed->place,  seed->place, seed->offset, seed->offset + seed->length,
		      seed->length, seed->cost };

	while (try_to_extend(scheduler, seed, &span, g_sequence_iter_next(span.last)))
		span.last = g_sequence_iter_next(span.last);
	while (!g_sequence_iter_is_begin(span.first) &&
	       try_to_extend(scheduler, seed, &span, g_sequence_iter_prev(span.first)))
		span.first = g_sequence_iter_prev(span.first);
	for (GSequenceIter *place = span.first, *end = g_sequence_iter_next(span.last);
	     place != end; place = g_sequence_iter_next(place))
		g_ptr_array_add(tickets, g_sequence_get(place));
}

GPtrArray *zf_scheduler_next(ZfScheduler *scheduler, ZfPace pace)
{
	ZfTicket *seed = first_in_line(scheduler);

	scheduler->pace = pace;
	if (!seed || !may_start(scheduler, seed))
		return NULL;

	GPtrArray *tickets = g_ptr_array_new();

	if (seed->place)
		gather_neighbours(scheduler, seed, tickets);
	else
		g_ptr_array_add(tickets, seed);
	ZF_EACH (ZfTicket, ticket, tickets) {
		g_queue_unlink(queue_of(scheduler, ticket), &ticket->link);
		g_clear_pointer(&ticket->place, g_sequence_remove);
		ticket->link.data = NULL;
		scheduler->reserved += ticket->cost;
		user_of(scheduler, ticket->user)->reserved += ticket->cost;
	}
	scheduler->requests++;
	return tickets;
}

void zf_scheduler_end_request(ZfScheduler *scheduler)
{
	scheduler->requests--;
}

void zf_scheduler_end_ticket(ZfScheduler *scheduler, const ZfTicket *ticket)
{
	scheduler->reserved -= ticket->cost;
	user_of(scheduler, ticket->user)->reserved -= ticket->cost;
}
