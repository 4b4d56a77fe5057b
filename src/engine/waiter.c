#include "zarrfs/engine/waiter.h"

void zf_waiter_attach(ZfWaiter *waiter, ZfLoad *load)
{
	waiter->load = load;
	waiter->in_load = waiter->in_set = (GList){ .data = waiter };
	g_queue_push_tail_link(&load->waiters, &waiter->in_load);
	g_queue_push_tail_link(&waiter->set->waiters, &waiter->in_set);
}

void zf_waiter_detach(ZfWaiter *waiter, GQueue *detached)
{
	g_queue_unlink(&waiter->load->waiters, &waiter->in_load);
	g_queue_unlink(&waiter->set->waiters, &waiter->in_set);
	g_queue_push_tail_link(detached, &waiter->in_load);
}

void zf_waiters_detach_all(ZfLoad *load, GQueue *detached)
{
	while (load->waiters.head)
		zf_waiter_detach(load->waiters.head->data, detached);
}

void zf_waiters_deliver(GQueue *detached, ZfBlock *block, const GError *error)
{
	while (detached->head) {
		ZfWaiter *waiter = g_queue_pop_head_link(detached)->data;

		waiter->deliver(waiter, block, error);
	}
}
