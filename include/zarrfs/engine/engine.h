/*
 * The one read path of every view and every store: the cache, the spill file, the queue of loads,
 * the decoders and the prefetcher. Any thread may call in, and only the loading of values waits on
 * the network.
 */
#pragma once

#include "zarrfs/engine/read.h"

typedef struct {
	bool no_prefetch, is_immutable;
	char *spill_folder;
	uint64_t spill_size;
} ZfEngineOptions;

typedef struct ZfEngine ZfEngine;

ZfEngine *zf_engine_new(const ZfServices *services, const ZfEngineOptions *options);

/* Waits for the reads under way, which is quick once their stores have been stopped. */
void zf_engine_free(ZfEngine *engine);

/*
 * Makes the stored arrays of one generation readable. Of other generations' chunks, they use
 * those that the store is found still to have. `references` and `stats` may be NULL.
 */
void zf_engine_attach(ZfEngine *engine, ZfStore *store, ZfReferences *references,
                      ZfDatasetStats *stats, GPtrArray *arrays);

/* As zf_read_start(). */
ZfRead *zf_engine_read(ZfEngine *engine, const ZfReadSpec *spec);

/* Whether reading the run would start a download. */
bool zf_engine_would_download(ZfEngine *engine, const ZfRun *run);

/* Whole arrays, whose downloads this user pays for. It lasts as long as the engine. */
const ZfValues *zf_engine_values(ZfEngine *engine, uid_t user);

/* For each opening of a file. Soon after a reader's last is closed, its prefetch is withdrawn. */
void zf_engine_open(ZfEngine *engine, const ZfReader *reader);
void zf_engine_close(ZfEngine *engine, const ZfReader *reader);

/* Does that. Call several times a second. */
void zf_engine_sweep(ZfEngine *engine);

/*
 * Lets go of these stored arrays, of which no read may be under way or to come, so that they can be
 * freed. False while chunks of them are being loaded. The chunks stay, for later generations.
 */
bool zf_engine_forget(ZfEngine *engine, GPtrArray *arrays);

/* The same for the tilings of these arrays or parts. */
void zf_engine_forget_tilings(ZfEngine *engine, GPtrArray *arrays);

/* For a ZfOpener's tasks, which may block on values. Add none once the I/O has stopped. */
ZfWorkers *zf_engine_openers(ZfEngine *engine);

/* Whether what the tiers have is trusted without a check. */
bool zf_engine_is_immutable(const ZfEngine *engine);

/* The bytes that reads and loads have reserved. */
uint64_t zf_engine_reserved(const ZfEngine *engine);

/* For those who want chunks, and no file's bytes. */
const ZfReadPath *zf_engine_path(ZfEngine *engine);
