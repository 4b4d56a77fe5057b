/*
 * Long work that gives its output step by step, so that a command can run it itself, or have a
 * mount run it. For one thread at a time.
 */
#pragma once

#include "zarrfs/tree/tree.h"

#define ZF_LONGEST_STEP (200 * G_TIME_SPAN_MILLISECOND)

typedef struct {
	uint64_t done, total;  /* the total is known from the start */
	uint64_t offset, size; /* of the last step's output, which may be none */
	uint64_t has_ended;
} ZfProgress;

typedef struct ZfOperation {
	/* Waits for output, but not much past ZF_LONGEST_STEP. No step may follow a failure. */
	bool (*step)(struct ZfOperation *operation, GError **error);

	/* Cancels what is under way. */
	void (*free)(struct ZfOperation *operation);

	ZfProgress progress;
	const char *output; /* until the next step */
} ZfOperation;

static inline void zf_operation_free(ZfOperation *operation)
{
	operation->free(operation);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfOperation, zf_operation_free)
