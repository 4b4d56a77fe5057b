#include "zarrfs/engine/admission.h"

#include "zarrfs/base/util.h"

static void start_locked(ZfAdmission *admission, ZfReservation *reservation)
{
	g_queue_unlink(&admission->queues[reservation->share], &reservation->link);
	reservation->link.data = NULL;
	if (reservation->is_cancelled)
		reservation->bytes = 1; /* so that it is waited for at the end */
	admission->budget->reserved[reservation->share] += reservation->bytes;
	reservation->is_reserved = true;
	zf_workers_schedule(admission->workers, &reservation->restart, 0);
}

static void admit_locked(ZfAdmission *admission, ZfShare share)
{
	ZfReservation *first;

	while ((first = g_queue_peek_head(&admission->queues[share])) &&
	       zf_budget_has_room(admission->budget, share, first->bytes))
		start_locked(admission, first);
}

static void release_locked(ZfAdmission *admission, ZfReservation *reservation)
{
	if (!reservation->is_reserved)
		return;
	admission->budget->reserved[reservation->share] -= reservation->bytes;
	reservation->is_reserved = false;
	admit_locked(admission, reservation->share);
	g_cond_signal(&admission->drained);
}

bool zf_admission_reserve(ZfAdmission *admission, ZfReservation *reservation, ZfShare share,
                          uint64_t bytes)
{
	ZF_LOCK_SCOPE(&admission->lock);
	bool is_held = reservation->is_reserved &&
	               (reservation->share == share || reservation->share == ZF_READS_FROM_STORE);
	uint64_t held = is_held ? reservation->bytes : 0;

	share = is_held ? reservation->share : share;
	if (bytes <= held)
		return true;
	if (admission->budget->reserved[share] > held &&
	    !zf_budget_has_room(admission->budget, share, bytes - held))
		return false;
	if (!is_held)
		release_locked(admission, reservation);
	admission->budget->reserved[share] += bytes - held;
	reservation->share = share;
	reservation->bytes = bytes;
	reservation->is_reserved = true;
	return true;
}

void zf_admission_queue(ZfAdmission *admission, ZfReservation *reservation, ZfShare share,
                        uint64_t bytes)
{
	ZF_LOCK_SCOPE(&admission->lock);

	release_locked(admission, reservation);
	reservation->share = share;
	reservation->bytes = bytes;
	reservation->link = (GList){ .data = reservation };
	g_queue_push_tail_link(&admission->queues[share], &reservation->link);
	if (reservation->is_cancelled)
		start_locked(admission, reservation);
	admit_locked(admission, share);
}

void zf_admission_cancel(ZfAdmission *admission, ZfReservation *reservation)
{
	ZF_LOCK_SCOPE(&admission->lock);

	reservation->is_cancelled = true;
	if (reservation->link.data)
		start_locked(admission, reservation);
}

void zf_admission_release(ZfAdmission *admission, ZfReservation *reservation)
{
	ZF_LOCK_SCOPE(&admission->lock);

	release_locked(admission, reservation);
}

/* Whatever is queued waits for something that is reserved. */
void zf_admission_drain(ZfAdmission *admission)
{
	ZF_LOCK_SCOPE(&admission->lock);

	while (admission->budget->reserved[ZF_READS_FROM_STORE] > 0 ||
	       admission->budget->reserved[ZF_READS_FROM_CACHE] > 0)
		g_cond_wait(&admission->drained, &admission->lock);
}
