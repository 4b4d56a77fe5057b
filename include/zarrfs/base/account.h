/*
 * What a mount holds beside chunks and views: metadata, tables of references, zip directories and
 * searched coordinates. Any thread may call in.
 *
 * Opening a dataset and searching it are work, which reserves its bytes before it allocates them.
 * The work under way and what is idle have one share of the budget. When that is full, work waits
 * for the sweeper to drop what is idle, and one piece at a time goes past the share. What is in use
 * is counted, but holds up nobody, since no wait would free it.
 *
 * The piece that is past the share never waits for another, nor for longer than a moment for the
 * sweeper. So the only thing that work must not hold while it reserves is a lock that other work
 * takes.
 */
#pragma once

#include "zarrfs/base/memory.h"

typedef struct ZfAccount ZfAccount;

ZfAccount *zf_account_new(ZfMemory *memory);
void zf_account_free(ZfAccount *account);

/* For the sweeper: how much may stay although it is idle, and whether work waits for the rest. */
size_t zf_account_idle_room(const ZfAccount *account);
bool zf_account_is_awaited(ZfAccount *account);

/* Between these two, the sweeper drops what it can, and adds up the `idle` bytes that are left. */
void zf_account_begin_sweep(ZfAccount *account);
void zf_account_end_sweep(ZfAccount *account, size_t idle);

/* How long what does not fit stays unused before it is dropped: `usual`, unless work waits. */
gint64 zf_account_idle_time(ZfAccount *account, gint64 usual);

/* What one piece of work, which threads may share, has on the account. Only it writes to this. */
typedef struct {
	ZfAccount *account;
	GThread *thread;
	size_t reserved, held;
	gint64 waited;
	bool is_past_share;
} ZfCharge;

/* Work that a thread begins inside other work of its own counts as the same piece. */
ZfCharge zf_charge_begin(ZfAccount *account);

/* Both block, unless the work is small: the first for other work, the second for the sweeper. */
void zf_charge_add(ZfCharge *charge, size_t bytes);
void zf_charge_await_room(ZfCharge *charge);

/*
 * Both of those, for bytes that are needed for a while, or that the work leaves behind. The second
 * counts them in the memory. With a NULL charge they do nothing.
 */
void zf_charge_reserve(ZfCharge *charge, size_t bytes);
void zf_charge_hold(ZfCharge *charge, size_t bytes);

/* Lets other work in. What it has left behind is counted until the charge is cleared. */
void zf_charge_end(ZfCharge *charge);

/* Ends it too. It may be all zeros. */
void zf_charge_clear(ZfCharge *charge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfCharge, zf_charge_clear)
