/*
 * The one read path of every view and every store: the cache, the spill file, the queue of loads,
 * the decoders and the prefetcher. Any thread may call in, and only zf_engine_read_now() waits on
 * the network.
 */
#pragma once

#include "zarrfs/engine/read.h"

typedef struct {
	bool no_prefetch, is_immutable;
	bool shares_connections; /* among datasets, so that no store may take them all */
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

/* The whole of an array, row-major and encoded, to be freed with g_free(). Blocks. */
void *zf_engine_read_now(ZfEngine *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error);

/* zf_engine_read_now(), for the layers that know of no engine. */
ZfValues zf_engine_values(ZfEngine *engine);

/* Starts to load a whole array that is about to be read, so that several such share the wait. */
void zf_engine_prefetch_array(ZfEngine *engine, const ZfArray *array);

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

/* The bytes that reads and loads have reserved. */
uint64_t zf_engine_reserved(const ZfEngine *engine);

ZfLoader *zf_engine_loader(ZfEngine *engine);
