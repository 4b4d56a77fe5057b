#include "../unit.h"

#include "zarrfs/base/workers.h"

typedef struct {
	ZfThreadPool *pool;
	GAsyncQueue *returned;
} Waiter;

static void *await_calls(void *context)
{
	Waiter *waiter = context;

	zf_thread_pool_await_calls(waiter->pool);
	g_async_queue_push(waiter->returned, waiter);
	return NULL;
}

static void cancelling_the_last_call_ends_the_wait_for_it(void **state)
{
	g_autoptr(GAsyncQueue) returned = g_async_queue_new();
	Waiter waiter = { .pool = zf_thread_pool_new(4, NULL), .returned = returned };
	ZfWorkers *calls = zf_workers_for_calls(waiter.pool, "calls", "server");
	ZfTask task = { 0 };

	zf_workers_schedule(calls, &task, g_get_monotonic_time() + G_TIME_SPAN_DAY);

	GThread *thread = g_thread_new("waiter", await_calls, &waiter);

	assert_null(g_async_queue_timeout_pop(returned, 100 * G_TIME_SPAN_MILLISECOND));
	zf_workers_cancel(calls, &task);
	assert_non_null(g_async_queue_timeout_pop(returned, 10 * G_TIME_SPAN_SECOND));
	g_thread_join(thread);
	zf_thread_pool_free(waiter.pool);
}

int run_workers_tests(void)
{
	const struct CMUnitTest workers[] = {
		cmocka_unit_test(cancelling_the_last_call_ends_the_wait_for_it),
	};

	return cmocka_run_group_tests(workers, NULL, NULL);
}
