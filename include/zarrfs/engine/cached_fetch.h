/*
 * Fetches by way of the disk cache and the pool, so that nodes which miss together download once.
 *
 * A load is found in a tier and checked against the store; or it is claimed, downloaded and kept;
 * or it waits for whoever has the claim. Any thread may call in.
 */
#pragma once

#include "zarrfs/engine/load.h"

typedef struct {
	const ZfServices *services;
	ZfCache *cache;    /* remembers what has been checked */
	bool is_immutable; /* so that nothing is checked */
} ZfRelay;

/* Blocks until each of the loads, which are those of one request, has its `fetched`. */
void zf_relay_fetch(const ZfRelay *relay, ZfLoad *const *loads, size_t count);
