/* What becomes of a variable that several stores may have. docs/many-stores.md gives the rules. */
#pragma once

#include "zarrfs/join/layout.h"

typedef enum {
	ZF_TO_BE_COMPARED, /* its metadata does not settle it */
	ZF_KEPT,           /* one input stands for all */
	ZF_JOINED,
	ZF_OMITTED,
} ZfOutcome;

typedef struct ZfJoinedVariable {
	GPtrArray *inputs;
	ZfJoinLayout layout;
	const struct ZfJoinedVariable *bounded; /* if it holds bounds, that coordinate */

	ZfOutcome outcome;
	const ZfJoinInput *kept; /* with ZF_KEPT */
} ZfJoinedVariable;

/* Settles what the metadata does, and starts to load the values that the rest takes. */
bool zf_begin_to_decide(const ZfJoiner *joiner, ZfJoinedVariable *variable, GError **error);

/* Blocks, and settles the rest. For bounds, their coordinate must have been through it. */
bool zf_decide(const ZfJoiner *joiner, ZfJoinedVariable *variable, GError **error);
