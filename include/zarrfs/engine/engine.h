/*
 * Fills runs from source chunks: the one read path of every view.
 *
 * A read copies from each chunk as it arrives and lets it go, so it may touch more chunks than
 * memory holds. Any thread may call in, and only zf_engine_read_now() waits on the network.
 */
#pragma once

#include "zarrfs/engine/loader.h"
#include "zarrfs/shape/tiling.h"

typedef struct {
	bool no_prefetch, is_immutable;
	char *spill_folder;
	uint64_t spill_size;
} ZfEngineOptions;

/* Runs once, perhaps before zf_engine_read() returns. The error, if any, is borrowed. */
typedef void ZfReadDone(const GError *error, void *context);

typedef struct {
	uint64_t id; /* tells one opening of a file from another; or ZF_NO_READER */
	uid_t user;
} ZfReader;

typedef struct ZfEngine ZfEngine;

ZfEngine *zf_engine_new(const ZfServices *services, const ZfEngineOptions *options);

/* Waits for the reads under way, which is quick once the store has been stopped. */
void zf_engine_free(ZfEngine *engine);

/* Takes `targets`, a GArray of ZfTarget. Tilings must last until they are forgotten. */
void zf_engine_read(ZfEngine *engine, GArray *targets, ZfReader reader, ZfReadDone *done,
                    void *context);

/* The whole of an array, row-major and encoded, to be freed with g_free(). Blocks. */
void *zf_engine_read_now(ZfEngine *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error);

ZfLoader *zf_engine_loader(ZfEngine *engine);

/* zf_engine_read_now(), for the layers that know of no engine. */
ZfValues zf_engine_values(ZfEngine *engine);

/*
 * Drops all that is kept of these stored arrays, of which no read may be under way or to come, so
 * that they can be freed. False while chunks of them are being loaded.
 */
bool zf_engine_forget(ZfEngine *engine, GPtrArray *arrays);

/* The same for the tilings of these arrays or parts. Their chunks stay. */
void zf_engine_forget_tilings(ZfEngine *engine, GPtrArray *arrays);

/* Starts to load a whole array that is about to be read, so that several such share the wait. */
void zf_engine_prefetch_array(ZfEngine *engine, const ZfArray *array);
