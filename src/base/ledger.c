#include "zarrfs/base/ledger.h"

#include <inttypes.h>

#include "zarrfs/base/util.h"

struct ZfLedger {
	GMutex lock;
	GHashTable *users; /* to ZF_USER_COUNTERS sums */
};

ZfLedger *zf_ledger_new(void)
{
	ZfLedger *ledger = g_new(ZfLedger, 1);

	g_mutex_init(&ledger->lock);
	ledger->users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return ledger;
}

void zf_ledger_free(ZfLedger *ledger)
{
	g_hash_table_destroy(ledger->users);
	g_mutex_clear(&ledger->lock);
	g_free(ledger);
}

void zf_ledger_add(ZfLedger *ledger, uid_t user, ZfUserCounter counter, uint64_t bytes)
{
	ZF_LOCK_SCOPE(&ledger->lock);
	uint64_t *sums = g_hash_table_lookup(ledger->users, GUINT_TO_POINTER(user));

	if (!sums) {
		sums = g_new0(uint64_t, ZF_USER_COUNTERS);
		g_hash_table_insert(ledger->users, GUINT_TO_POINTER(user), sums);
	}
	sums[counter] += bytes;
}

void zf_ledger_to_metrics(ZfLedger *ledger, const char *labels, GString *out)
{
	static const char *const names[ZF_USER_COUNTERS] = { "zarrfs_user_read_bytes_total",
		                                             "zarrfs_user_downloaded_bytes_total" };
	ZF_LOCK_SCOPE(&ledger->lock);
	GHashTableIter each;
	void *user, *sums;

	for (size_t i = 0; i < ZF_USER_COUNTERS; i++) {
		g_string_append_printf(out, "# TYPE %s counter\n", names[i]);
		for (g_hash_table_iter_init(&each, ledger->users);
		     g_hash_table_iter_next(&each, &user, &sums);)
			g_string_append_printf(out, "%s{%s,uid=\"%u\"} %" PRIu64 "\n", names[i],
			                       labels, GPOINTER_TO_UINT(user),
			                       ((uint64_t *)sums)[i]);
	}
}
