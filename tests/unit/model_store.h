/*
 * A store in memory that answers late and at random, and whose objects are rewritten.
 *
 * It has two arrays of integers: "plain/" with a chunk in each object, and "sharded/". A value says
 * which store, element and version of its object it belongs to.
 */
#pragma once

#include "zarrfs/store/backend.h"
#include "zarrfs/zarr/array.h"

#define MODEL_ROWS 32 /* each of which is a chunk */
#define MODEL_COLUMNS 4096
#define MODEL_ROWS_IN_SHARD 8

typedef struct {
	ZfStore store;
	ZfWorkers *workers;
	uint32_t number;

	GMutex lock;
	GRand *random;
	uint32_t versions[2][MODEL_ROWS]; /* by whether it is sharded, and by object */
	double failing;                   /* the share of fetches that are */
} ModelStore;

ModelStore *model_store_new(ZfIo *io, uint32_t number, uint32_t seed);

/* `metadata` is for the caller to delete after the array. */
ZfArray *model_array_new(bool is_sharded, cJSON **metadata);

int32_t model_value(const ModelStore *store, uint64_t element, uint32_t version);
uint32_t model_version_of(int32_t value);
