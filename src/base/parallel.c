#include "zarrfs/base/parallel.h"

#include <stdatomic.h>

#define MOST_THREADS 64

typedef struct {
	GPtrArray *items;
	ZfEachCall *call;
	void *context;
	GError **errors; /* one for each item, so that the first is reported whatever the timing */
	atomic_uint next;
} Calls;

static void *make_calls(void *data)
{
	Calls *calls = data;

	for (guint i; (i = calls->next++) < calls->items->len;)
		if (!calls->call(calls->items->pdata[i], calls->context, &calls->errors[i]))
			calls->next = calls->items->len;
	return NULL;
}

bool zf_call_for_each(GPtrArray *items, ZfEachCall *call, void *context, GError **error)
{
	g_autofree GError **errors = g_new0(GError *, items->len);
	Calls calls = { .items = items, .call = call, .context = context, .errors = errors };
	GThread *threads[MOST_THREADS];
	guint count = MIN(items->len, MOST_THREADS);
	bool ok = true;

	for (guint i = 1; i < count; i++)
		threads[i] = g_thread_new("zarrfs-calls", make_calls, &calls);
	make_calls(&calls);
	for (guint i = 1; i < count; i++)
		g_thread_join(threads[i]);
	for (guint i = 0; i < items->len; i++) {
		if (errors[i])
			g_propagate_error(ok ? error : NULL, errors[i]);
		ok &= !errors[i];
	}
	return ok;
}
