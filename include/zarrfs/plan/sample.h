/* A look at a few of an array's objects: how large its chunks are, and how they decode. */
#pragma once

#include "zarrfs/engine/engine.h"

/* A whole file, or a range of one that a reference names. */
typedef struct {
	ZfStore *store;
	char *key;
	uint64_t offset, size;
} ZfObject;

typedef struct {
	const ZfArray *source; /* the stored array: of a joined one, the member that gives most */
	GPtrArray *objects;    /* of ZfObject: those that exist, the largest first; perhaps none */
	double stored_size;    /* the mean of a chunk, with absent ones as 0 */
	GBytes *index;         /* of one shard, if all have its shape; or NULL */
	uint64_t neighbours; /* references that follow each other in a file, up to some thousands */
	double latency;      /* in seconds */
	double decode_rate;  /* decoded bytes a second on one core, or 0 if no chunk was decoded */
} ZfSample;

/*
 * Blocks. Asks for a byte of some dozen objects, and then loads an index and a chunk within
 * `budget`. The user pays for what is downloaded.
 */
bool zf_sample_take(ZfSample *sample, ZfEngine *engine, const ZfArray *array, uint64_t budget,
                    uid_t user, GError **error);
void zf_sample_clear(ZfSample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfSample, zf_sample_clear)

/* Of a list from zf_stored_parts(); NULL if it is empty. */
const ZfArray *zf_largest_part(const GPtrArray *parts);
