#include "zarrfs/dataset/late_stores.h"

#include "zarrfs/dataset/dating.h"
#include "zarrfs/join/admit.h"
#include "zarrfs/join/extend.h"

/* The kernel repeats a failed read at once, and should not wait out the timeout twice. */
#define FAILURE_MEMORY G_TIME_SPAN_SECOND

typedef struct {
	ZfOpened *done;
	void *context;
} Waiter;

/* A store that has been asked for. */
typedef struct {
	size_t number;
	enum { QUEUED, OPENING, OPEN, FAILED } stage;
	GList link;      /* in one of the two queues */
	GArray *waiters; /* none, if it is only opened ahead */
	GError *error;
	gint64 failed_at;
	GArray *members;
} Entry;

struct ZfLateStores {
	ZfOpener opener; /* first, for its callback */
	const GPtrArray *stores;
	ZfStoreSetup setup;
	ZfUnopened unopened;
	ZfExpectation *expectation;
	GPtrArray *sample; /* the states of its stores, which it borrows */

	GMutex lock;
	GHashTable *entries; /* by number */
	GQueue queues[2];    /* by whether anyone waits */
	size_t tasks;        /* each opens the first that is queued */
	GPtrArray *states;   /* that the engine may know */
	size_t held;         /* by those, in the memory's count */
	bool is_closed;
};

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfLateStores *late;
} Task;

static ZfMemory *memory_of(const ZfLateStores *late)
{
	return late->setup.spec->roots->io->context.memory;
}

static GArray *admit(ZfLateStores *late, ZfStoreState *state, size_t number, GError **error)
{
	if (!zf_store_state_open(state, &late->setup, error) ||
	    !zf_store_state_read(state, &late->setup, error) ||
	    !zf_date_store(state, &late->setup, error))
		return NULL;

	ZfJoinedStore store = { .name = zf_store_name(state->origin->store),
		                .label = state->label,
		                .dataset = state->dataset };

	return zf_admit(late->expectation, &store, &late->unopened.members[number],
	                late->setup.values, error);
}

/* No charge waits for room here, since whoever has that room may be waiting for this store. */
static GArray *open_store(ZfLateStores *late, size_t number, GError **error)
{
	ZfStoreState *state = zf_store_state_new(late->stores->pdata[number], NULL, NULL);

	ZF_EACH (ZfStoreState, sampled, late->sample)
		if (zf_is(sampled->address, state->address))
			state->container.twin = &sampled->container;

	GArray *members = admit(late, state, number, error);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();

	for (guint i = 0; members && i < members->len; i++)
		if (g_array_index(members, ZfLateMember, i).member.array)
			g_ptr_array_add(
			        shown,
			        (void *)g_array_index(members, ZfLateMember, i).member.array);
	if (zf_store_state_keep_only(state, shown, late->setup.engine) && !members) {
		zf_store_state_free(state);
		return NULL;
	}

	size_t size = zf_store_state_footprint(state) + shown->len * sizeof(ZfEncoding);

	zf_memory_hold(memory_of(late), (ssize_t)size);

	ZF_LOCK_SCOPE(&late->lock);

	g_ptr_array_add(late->states, state);
	late->held += size;
	return members;
}

static bool is_ending(const ZfLateStores *late)
{
	return late->is_closed || late->setup.spec->roots->io->context.is_stopped;
}

/* With an error if it is not to be opened after all. */
static Entry *take_next(ZfLateStores *late, GError **error)
{
	ZF_LOCK_SCOPE(&late->lock);
	Entry *entry = g_queue_pop_head_link(&late->queues[late->queues[true].length > 0])->data;

	entry->stage = OPENING;
	if (is_ending(late))
		zf_fail_stopped(error);
	return entry;
}

/* Returns its waiters. */
static GArray *conclude(ZfLateStores *late, Entry *entry, GArray *members, const GError *error)
{
	for (guint i = 0; members && i < members->len; i++) {
		ZfLateMember *each = &g_array_index(members, ZfLateMember, i);

		zf_late_set_member(each->late, &each->member);
	}

	ZF_LOCK_SCOPE(&late->lock);

	entry->stage = members ? OPEN : FAILED;
	entry->members = members;
	entry->error = error ? g_error_copy(error) : NULL;
	entry->failed_at = g_get_monotonic_time();
	return g_steal_pointer(&entry->waiters);
}

static void run_task(ZfTask *data)
{
	g_autofree Task *task = (Task *)data;
	ZfLateStores *late = task->late;
	g_autoptr(GError) error = NULL;
	Entry *entry = take_next(late, &error);
	GArray *members = error ? NULL : open_store(late, entry->number, &error);
	g_autoptr(GArray) waiters = conclude(late, entry, members, error);

	for (guint i = 0; waiters && i < waiters->len; i++)
		g_array_index(waiters, Waiter, i)
		        .done(g_array_index(waiters, Waiter, i).context, error);

	ZF_LOCK_SCOPE(&late->lock);

	late->tasks--;
}

static void queue_locked(ZfLateStores *late, Entry *entry)
{
	Task task = { .task.run = run_task, .late = late };

	g_clear_error(&entry->error);
	entry->stage = QUEUED;
	g_queue_push_tail_link(&late->queues[false], &entry->link);
	late->tasks++;
	zf_workers_schedule(zf_engine_openers(late->setup.engine), g_memdup2(&task, sizeof task),
	                    g_get_monotonic_time());
}

static void add_waiter_locked(ZfLateStores *late, Entry *entry, Waiter waiter)
{
	if (!entry->waiters && entry->stage == QUEUED) {
		g_queue_unlink(&late->queues[false], &entry->link);
		g_queue_push_tail_link(&late->queues[true], &entry->link);
	}
	entry->waiters = entry->waiters ?: g_array_new(false, false, sizeof waiter);
	g_array_append_val(entry->waiters, waiter);
}

/* True if the waiter has its answer. A store that has failed is tried again only for one. */
static bool ask(ZfLateStores *late, size_t number, Waiter waiter, GError **error)
{
	ZF_LOCK_SCOPE(&late->lock);
	Entry *entry = g_hash_table_lookup(late->entries, GSIZE_TO_POINTER(number));

	if (is_ending(late))
		return !zf_fail_stopped(error);
	if (!entry) {
		entry = g_new(Entry, 1);
		*entry = (Entry){ .number = number, .link.data = entry };
		g_hash_table_insert(late->entries, GSIZE_TO_POINTER(number), entry);
		queue_locked(late, entry);
	} else if (entry->stage == FAILED && waiter.done &&
	           g_get_monotonic_time() > entry->failed_at + FAILURE_MEMORY) {
		queue_locked(late, entry);
	}
	if (entry->error)
		*error = g_error_copy(entry->error);
	if (entry->stage < OPEN && waiter.done)
		add_waiter_locked(late, entry, waiter);
	return entry->stage >= OPEN;
}

static void open_late(ZfOpener *opener, size_t store, ZfOpened *done, void *context)
{
	g_autoptr(GError) error = NULL;

	if (ask((ZfLateStores *)opener, store, (Waiter){ done, context }, &error) && done)
		done(context, error);
}

static void free_entry(void *data)
{
	Entry *entry = data;

	g_clear_pointer(&entry->members, g_array_unref);
	g_clear_error(&entry->error);
	g_free(entry);
}

ZfLateStores *zf_late_stores_new(const GPtrArray *stores, const ZfStoreSetup *setup)
{
	ZfLateStores *late = g_new(ZfLateStores, 1);

	*late = (ZfLateStores){ .opener.open = open_late,
		                .stores = stores,
		                .setup = *setup,
		                .sample = g_ptr_array_new(),
		                .entries = g_hash_table_new_full(NULL, NULL, NULL, free_entry),
		                .states = g_ptr_array_new_with_free_func(zf_store_state_free) };
	g_mutex_init(&late->lock);
	return late;
}

void zf_late_stores_add_sampled(ZfLateStores *late, ZfStoreState *state)
{
	g_ptr_array_add(late->sample, state);
}

bool zf_late_stores_extend(ZfLateStores *late, ZfDataset *dataset, const GArray *sampled,
                           const GPtrArray *order, const ZfJoinOptions *options, GError **error)
{
	ZfExtension extension = { .stores = late->stores,
		                  .sampled = sampled,
		                  .order = order,
		                  .opener = &late->opener,
		                  .values = late->setup.values };

	if (!zf_extend_join(dataset, &extension, &late->unopened, error))
		return false;
	late->expectation = zf_expectation_new(dataset, options);
	late->setup.values = zf_engine_values(late->setup.engine, ZF_DAEMON);
	return true;
}

bool zf_late_stores_close(ZfLateStores *late, GPtrArray *arrays)
{
	ZF_LOCK_SCOPE(&late->lock);

	late->is_closed = true;
	ZF_EACH (ZfStoreState, state, late->states)
		zf_add_known_arrays(arrays, state->dataset);
	return late->tasks == 0;
}

void zf_late_stores_free(ZfLateStores *late)
{
	zf_memory_hold(memory_of(late), -(ssize_t)late->held);
	g_clear_pointer(&late->expectation, zf_expectation_free);
	g_hash_table_destroy(late->entries);
	g_ptr_array_unref(late->states);
	g_ptr_array_unref(late->sample);
	g_free(late->unopened.members);
	g_mutex_clear(&late->lock);
	g_free(late);
}
