/*
 * The memory of reads that wait. A read that finds its share taken gives up its buffer, and starts
 * again when it is its turn. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/budget.h"
#include "zarrfs/base/workers.h"

/* The part of a read. It starts as zeros, but for the task that starts the read again. */
typedef struct {
	ZfTask restart;
	ZfShare share;
	uint64_t bytes; /* reserved; or wanted, while it is queued */
	bool is_reserved, is_cancelled;
	GList link;
} ZfReservation;

/* The owner sets the first two. The others start as zeros. */
typedef struct {
	ZfBudget *budget;
	ZfWorkers *workers;

	GMutex lock;
	GCond drained;
	GQueue queues[ZF_READS_FROM_CACHE + 1];
} ZfAdmission;

/*
 * Has the reservation hold at least `bytes`. One for the store also serves to wait for decoding. A
 * failure leaves it as it was.
 */
bool zf_admission_reserve(ZfAdmission *admission, ZfReservation *reservation, ZfShare share,
                          uint64_t bytes);

/* Gives back what it holds, and runs its task once it holds this, or has been cancelled. */
void zf_admission_queue(ZfAdmission *admission, ZfReservation *reservation, ZfShare share,
                        uint64_t bytes);

void zf_admission_cancel(ZfAdmission *admission, ZfReservation *reservation);
void zf_admission_release(ZfAdmission *admission, ZfReservation *reservation);

/* Waits until nothing is reserved or queued. */
void zf_admission_drain(ZfAdmission *admission);
