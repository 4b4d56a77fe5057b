/* The bytes that each user has read, and has caused to be downloaded. Any thread may call in. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum { ZF_USER_READ, ZF_USER_DOWNLOADED, ZF_USER_COUNTERS } ZfUserCounter;

typedef struct ZfLedger ZfLedger;

ZfLedger *zf_ledger_new(void);
void zf_ledger_free(ZfLedger *ledger);

void zf_ledger_add(ZfLedger *ledger, uid_t user, ZfUserCounter counter, uint64_t bytes);

/* As zf_stats_to_metrics(). */
void zf_ledger_to_metrics(ZfLedger *ledger, const char *labels, GString *out);
