#include "zarrfs/base/account.h"

#include "zarrfs/base/budget.h"
#include "zarrfs/base/util.h"

/*
 * Small work never waits: other work may be waiting for a silent server, and a large dataset that
 * has paused is not worth closing for it.
 */
#define SMALL (256 * ZF_KIB)
#define SMALL_SHARE 64

#define PATIENCE (2 * G_TIME_SPAN_SECOND) /* with the sweeper: what is idle may be used again */
#define IDLE_IF_AWAITED (50 * G_TIME_SPAN_MILLISECOND)

struct ZfAccount {
	ZfMemory *memory;
	size_t share, small;

	GMutex lock;
	GCond changed;
	size_t reserved;
	size_t swept, unswept; /* idle at the last sweep, and left behind by work since it began */
	size_t being_swept;    /* the part of `unswept` that the sweep under way will see */
	bool has_sweeper;      /* a command has none */
	unsigned awaiting_sweeper;
	GThread *past_share; /* whose work is, in `depth` charges */
	unsigned depth;
};

ZfAccount *zf_account_new(ZfMemory *memory)
{
	ZfAccount *account = g_new0(ZfAccount, 1);

	account->memory = memory;
	account->share = zf_share_of(zf_memory_limit(memory), ZF_METADATA);
	account->small = MAX(SMALL, account->share / SMALL_SHARE);
	g_mutex_init(&account->lock);
	g_cond_init(&account->changed);
	return account;
}

void zf_account_free(ZfAccount *account)
{
	g_cond_clear(&account->changed);
	g_mutex_clear(&account->lock);
	g_free(account);
}

/* The other half is for work, so that little of it ever has to wait. */
size_t zf_account_idle_room(const ZfAccount *account)
{
	return account->share / 2;
}

bool zf_account_is_awaited(ZfAccount *account)
{
	ZF_LOCK_SCOPE(&account->lock);

	return account->awaiting_sweeper > 0;
}

gint64 zf_account_idle_time(ZfAccount *account, gint64 usual)
{
	return zf_account_is_awaited(account) ? IDLE_IF_AWAITED : usual;
}

void zf_account_begin_sweep(ZfAccount *account)
{
	ZF_LOCK_SCOPE(&account->lock);

	account->has_sweeper = true;
	account->being_swept = account->unswept;
}

void zf_account_end_sweep(ZfAccount *account, size_t idle)
{
	zf_memory_trim(account->memory);

	ZF_LOCK_SCOPE(&account->lock);

	account->swept = idle;
	account->unswept -= account->being_swept;
	g_cond_broadcast(&account->changed);
}

ZfCharge zf_charge_begin(ZfAccount *account)
{
	return (ZfCharge){ .account = account, .thread = g_thread_self() };
}

static size_t idle_locked(const ZfAccount *account)
{
	return account->has_sweeper ? account->swept + account->unswept : 0;
}

static bool lacks_room_locked(const ZfCharge *charge, size_t more)
{
	const ZfAccount *account = charge->account;

	return charge->reserved + more > account->small &&
	       account->reserved + idle_locked(account) + more > account->share;
}

void zf_charge_add(ZfCharge *charge, size_t bytes)
{
	ZfAccount *account = charge->account;
	ZF_LOCK_SCOPE(&account->lock);

	while (!charge->is_past_share && lacks_room_locked(charge, bytes)) {
		if (account->depth > 0 && account->past_share != charge->thread) {
			g_cond_wait(&account->changed, &account->lock);
			continue;
		}
		account->past_share = charge->thread;
		account->depth++;
		charge->is_past_share = true;
		g_cond_broadcast(&account->changed); /* to the threads that share it */
	}
	charge->reserved += bytes;
	account->reserved += bytes;
}

void zf_charge_await_room(ZfCharge *charge)
{
	ZfAccount *account = charge->account;
	ZF_LOCK_SCOPE(&account->lock);
	gint64 since = g_get_monotonic_time() - charge->waited;

	account->awaiting_sweeper++;
	while (lacks_room_locked(charge, 0) &&
	       idle_locked(account) > zf_account_idle_room(account) && charge->waited < PATIENCE) {
		g_cond_wait_until(&account->changed, &account->lock, since + PATIENCE);
		charge->waited = MAX(charge->waited, g_get_monotonic_time() - since);
	}
	account->awaiting_sweeper--;
}

void zf_charge_reserve(ZfCharge *charge, size_t bytes)
{
	if (!charge)
		return;
	zf_charge_add(charge, bytes);
	zf_charge_await_room(charge);
}

void zf_charge_hold(ZfCharge *charge, size_t bytes)
{
	if (!charge)
		return;
	zf_charge_reserve(charge, bytes);
	zf_memory_hold(charge->account->memory, (ssize_t)bytes);

	ZF_LOCK_SCOPE(&charge->account->lock);

	charge->held += bytes;
}

/* Until the sweeper has looked, all that the work has reserved is taken to be idle. */
void zf_charge_end(ZfCharge *charge)
{
	ZfAccount *account = charge->account;

	if (charge->reserved == 0)
		return;
	zf_memory_note_freed(account->memory, charge->reserved);

	ZF_LOCK_SCOPE(&account->lock);

	account->reserved -= charge->reserved;
	account->unswept += charge->reserved;
	account->depth -= charge->is_past_share;
	charge->reserved = 0;
	charge->is_past_share = false;
	g_cond_broadcast(&account->changed);
}

void zf_charge_clear(ZfCharge *charge)
{
	zf_charge_end(charge);
	if (charge->held > 0)
		zf_memory_hold(charge->account->memory, -(ssize_t)charge->held);
	charge->held = 0;
}
