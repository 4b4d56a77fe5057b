/*
 * Keeps a cache folder within its size, however many daemons write to it, with no shared state.
 *
 * Names are hashes, so each of a few sections has an equal share of the size. A daemon trims a
 * section each time that it has written a small part of that share there, starting at a random
 * point; together they then trim as often as one would. Any thread may call in.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_TOP_FOLDERS 256
#define ZF_TRIMMED_TO 0.8 /* of the size */

typedef struct {
	unsigned sections;
	uint64_t share;
	_Atomic uint64_t written[ZF_TOP_FOLDERS];
} ZfQuota;

void zf_quota_init(ZfQuota *quota, uint64_t size);

/* Whether an entry is small enough to be kept at all. */
bool zf_quota_admits(const ZfQuota *quota, uint64_t size);

/* Counts an entry that is about to be written below `root`, and may first remove the oldest. */
void zf_quota_make_room(ZfQuota *quota, int root, const char *name, uint64_t size);
