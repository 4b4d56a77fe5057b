#include "zarrfs/engine/prefetch/credit.h"

#include "zarrfs/base/util.h"

#define SHORT_GRACE (500 * G_TIME_SPAN_MILLISECOND)
#define LONG_GRACE (10 * G_TIME_SPAN_SECOND)
#define MOST_DEBTS 65536 /* tiles; beyond that, they are written off */

typedef struct {
	const ZfTiling *tiling; /* only compared */
	uint64_t tile, bytes, reader;
} Debt;

typedef struct {
	int64_t balance;
	unsigned open_files;
	gint64 closed_at, grace;
} Account;

struct ZfCredits {
	GMutex lock;
	GHashTable *accounts, *debts;
};

/*
 * These and the earnings leave a margin under what docs/semantics.md promises, since the sizes of
 * the chunks ahead are only estimated. In a contiguous file, the kernel has read ahead by itself.
 */
static int64_t first_credit_for(const ZfTiling *tiling)
{
	return (int64_t)((!tiling->is_for_extracts ? 56 : tiling->is_contiguous ? 6 : 12) * ZF_MIB);
}

static int64_t earnings_from(const ZfTiling *tiling, uint64_t bytes)
{
	return (int64_t)(tiling->is_for_extracts ? bytes * 2 / 5 : bytes * 7 / 4);
}

static guint hash_debt(const void *data)
{
	const Debt *debt = data;

	return zf_hash_mix((uintptr_t)debt->tiling + debt->tile);
}

static gboolean are_same_debt(const void *a, const void *b)
{
	const Debt *one = a, *other = b;

	return one->tiling == other->tiling && one->tile == other->tile;
}

ZfCredits *zf_credits_new(void)
{
	ZfCredits *credits = g_new(ZfCredits, 1);

	g_mutex_init(&credits->lock);
	credits->accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	credits->debts = g_hash_table_new_full(hash_debt, are_same_debt, g_free, NULL);
	return credits;
}

void zf_credits_free(ZfCredits *credits)
{
	g_hash_table_destroy(credits->debts);
	g_hash_table_destroy(credits->accounts);
	g_mutex_clear(&credits->lock);
	g_free(credits);
}

static Account *account_locked(ZfCredits *credits, uint64_t reader)
{
	Account *account = g_hash_table_lookup(credits->accounts, GSIZE_TO_POINTER(reader));

	if (!account) {
		account = g_new0(Account, 1);
		g_hash_table_insert(credits->accounts, GSIZE_TO_POINTER(reader), account);
	}
	return account;
}

void zf_credits_open(ZfCredits *credits, uint64_t reader, bool has_many_files)
{
	ZF_LOCK_SCOPE(&credits->lock);
	Account *account = account_locked(credits, reader);

	account->open_files++;
	account->grace = has_many_files ? LONG_GRACE : SHORT_GRACE;
}

void zf_credits_close(ZfCredits *credits, uint64_t reader)
{
	ZF_LOCK_SCOPE(&credits->lock);
	Account *account = account_locked(credits, reader);

	account->open_files--;
	account->closed_at = g_get_monotonic_time();
}

static void set_grace(ZfCredits *credits, uint64_t reader, gint64 grace)
{
	ZF_LOCK_SCOPE(&credits->lock);
	Account *account = g_hash_table_lookup(credits->accounts, GSIZE_TO_POINTER(reader));

	if (account)
		account->grace = grace;
}

void zf_credits_note_cancelled(ZfCredits *credits, uint64_t reader)
{
	set_grace(credits, reader, 0);
}

void zf_credits_note_followed(ZfCredits *credits, uint64_t reader)
{
	set_grace(credits, reader, LONG_GRACE);
}

static gboolean is_owed_by(void *debt, void *unused, void *readers)
{
	return g_hash_table_contains(readers, GSIZE_TO_POINTER(((const Debt *)debt)->reader));
}

GHashTable *zf_credits_take_gone(ZfCredits *credits)
{
	ZF_LOCK_SCOPE(&credits->lock);
	GHashTable *gone = g_hash_table_new(NULL, NULL);
	gint64 now = g_get_monotonic_time();
	GHashTableIter each;
	void *reader, *value;

	for (g_hash_table_iter_init(&each, credits->accounts);
	     g_hash_table_iter_next(&each, &reader, &value);) {
		const Account *account = value;

		if (account->open_files == 0 && now >= account->closed_at + account->grace) {
			g_hash_table_add(gone, reader);
			g_hash_table_iter_remove(&each);
		}
	}
	if (g_hash_table_size(gone) > 0)
		g_hash_table_foreach_remove(credits->debts, is_owed_by, gone);
	return gone;
}

uint64_t zf_credits_left(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling)
{
	ZF_LOCK_SCOPE(&credits->lock);
	int64_t left = first_credit_for(tiling) + account_locked(credits, reader)->balance;

	return MAX(left, 0);
}

void zf_credits_spend(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling, uint64_t tile,
                      uint64_t bytes)
{
	ZF_LOCK_SCOPE(&credits->lock);
	Debt wanted = { .tiling = tiling, .tile = tile, .reader = reader };

	if (g_hash_table_size(credits->debts) == MOST_DEBTS)
		g_hash_table_remove_all(credits->debts);

	Debt *debt = g_hash_table_lookup(credits->debts, &wanted);

	if (!debt) {
		debt = g_memdup2(&wanted, sizeof wanted);
		g_hash_table_add(credits->debts, debt);
	}
	if (debt->reader != reader) { /* who takes the tile over */
		account_locked(credits, debt->reader)->balance += (int64_t)debt->bytes;
		account_locked(credits, reader)->balance -= (int64_t)debt->bytes;
		debt->reader = reader;
	}
	debt->bytes += bytes;
	account_locked(credits, reader)->balance -= (int64_t)bytes;
}

void zf_credits_note_visit(ZfCredits *credits, const ZfTiling *tiling, uint64_t tile)
{
	ZF_LOCK_SCOPE(&credits->lock);
	const Debt *debt =
	        g_hash_table_lookup(credits->debts, &(Debt){ .tiling = tiling, .tile = tile });

	if (debt) {
		account_locked(credits, debt->reader)->balance +=
		        (int64_t)debt->bytes + earnings_from(tiling, debt->bytes);
		g_hash_table_remove(credits->debts, debt);
	}
}

void zf_credits_earn(ZfCredits *credits, uint64_t reader, const ZfTiling *tiling, uint64_t bytes)
{
	ZF_LOCK_SCOPE(&credits->lock);

	account_locked(credits, reader)->balance += earnings_from(tiling, bytes);
}
