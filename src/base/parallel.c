#include "zarrfs/base/parallel.h"

#include <stdatomic.h>

typedef struct {
	ZfWorkers *workers;
	GPtrArray *items;
	ZfEachCall *call;
	void *context;
	GError **errors; /* one for each item, so that the first is reported whatever the timing */
	atomic_uint next;
} Calls;

typedef struct {
	ZfTask task; /* first, for its callback */
	Calls *calls;
} Helper;

/* False if none was left. */
static bool make_next_call(Calls *calls)
{
	guint i = calls->next++;

	if (i >= calls->items->len)
		return false;
	if (!calls->call(calls->items->pdata[i], calls->context, &calls->errors[i]))
		calls->next = calls->items->len;
	return true;
}

/* One call at a time, so that the other tasks of the queue get their turns. */
static void help(ZfTask *task)
{
	Calls *calls = ((Helper *)task)->calls;

	if (make_next_call(calls))
		zf_workers_schedule(calls->workers, task, g_get_monotonic_time());
}

bool zf_call_for_each(ZfThreadPool *pool, GPtrArray *items, ZfEachCall *call, void *context,
                      GError **error)
{
	g_autofree GError **errors = g_new0(GError *, items->len);
	guint count = MIN(items->len, ZF_MOST_CALLS);
	Calls calls = { .workers = count > 1 ? zf_workers_of_caller(pool) : NULL,
		        .items = items,
		        .call = call,
		        .context = context,
		        .errors = errors };
	Helper helpers[ZF_MOST_CALLS];
	bool ok = true;

	for (guint i = 1; i < count; i++) {
		helpers[i] = (Helper){ .task.run = help, .calls = &calls };
		zf_workers_schedule(calls.workers, &helpers[i].task, g_get_monotonic_time());
	}
	while (make_next_call(&calls))
		;
	for (guint i = 1; i < count; i++)
		zf_workers_cancel(calls.workers, &helpers[i].task);
	for (guint i = 0; i < items->len; i++) {
		if (errors[i])
			g_propagate_error(ok ? error : NULL, errors[i]);
		ok &= !errors[i];
	}
	return ok;
}
