/* What the user has said of a join. */
#pragma once

#include "zarrfs/cf/values/marks.h"

/* Which store is shown where two have the same steps, in the order in which they are given. */
typedef enum { ZF_OVERLAP_IS_REFUSED, ZF_FIRST_WINS, ZF_LAST_WINS } ZfOverlap;

typedef struct {
	const char *stack; /* the name of a new dimension, or NULL to join by coordinates */
	const char *time_dimension; /* or NULL */
	ZfOverlap overlap;
	ZfFillChoice fill;
	bool as_stored; /* so that a join which needs a conversion is refused */
	bool is_sample; /* more stores lie between these, and will be opened later */
	bool has_leads; /* the labels of the stack are lead times, in hours */
	bool is_nested; /* each store is a join itself, and they are stacked */
} ZfJoinOptions;
