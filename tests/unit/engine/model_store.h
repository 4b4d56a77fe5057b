/*
 * A store in memory that answers late and at random, and whose objects are rewritten. An object has
 * only a few versions, so they come back.
 *
 * A value says which store, element and version of its object it belongs to.
 */
#pragma once

#include "zarrfs/locate/references.h"
#include "zarrfs/store/backend.h"

#define MODEL_ROWS 32 /* each of which is a chunk */
#define MODEL_COLUMNS 4096
#define MODEL_ROWS_IN_SHARD 8
#define MODEL_VERSIONS 3

/* The store has an array of integers in each. */
typedef enum {
	MODEL_PLAIN,
	MODEL_SHARDED,
	MODEL_REVISED, /* as in Icechunk: a manifest names files that never change */
	MODEL_LAYOUTS,
} ModelLayout;

typedef struct {
	ZfStore store;
	ZfWorkers *workers;
	uint32_t number;

	GMutex lock;
	GRand *random;
	uint8_t versions[MODEL_LAYOUTS][MODEL_ROWS]; /* by object */
	double failing;                              /* the share of fetches that are */
} ModelStore;

ModelStore *model_store_new(ZfIo *io, uint32_t number, uint32_t seed);

/* The same store, for one generation. It notes which versions that has been told of. */
typedef struct {
	ZfStore store;
	atomic_bool was_told[MODEL_ROWS][MODEL_VERSIONS];
} ModelClient;

ModelClient *model_client_new(ModelStore *store);

/* A snapshot of the revised array, in which the rows have these versions. */
ZfReferences *model_revision_new(ModelStore *store, const uint8_t versions[MODEL_ROWS]);

/* `metadata` is for the caller to delete after the array. */
ZfArray *model_array_new(ModelLayout layout, cJSON **metadata);

int32_t model_value(const ModelStore *store, uint64_t element, uint32_t version);
uint32_t model_version_of(int32_t value);
