/*
 * GRIB files as one dataset. A variable's dimensions are the run, the lead, the label, the member,
 * the level and those of its grid, and each of its chunks is one field. With one run or one lead,
 * the first two are a single axis of valid times.
 */
#pragma once

#include "zarrfs/format/grib/variables.h"

/* The owner sets all but the last two, and clears them. */
typedef struct {
	GArray *runs, *leads,
	        *members; /* of int64_t, ascending; no members if labels stand for them */
	bool has_both_axes;
	const char *label_name; /* or NULL */
	GPtrArray *labels;      /* at least one */
	ZfGribVariables found;

	GHashTable *contents; /* by the path of each array, a ZfGribContents */
	GBytes *header;       /* as in format/header.h, without maps */
} ZfGribLayout;

typedef struct {
	enum {
		ZF_AT_HAND,   /* one chunk, which is `bytes` */
		ZF_LATITUDES, /* of the cells of the head that is `bytes` */
		ZF_LONGITUDES,
		ZF_FIELDS,
		ZF_PERIODS,   /* their bounds, as dates; a chunk for each run, lead and label */
		ZF_INVENTORY, /* see ZfArray; likewise */
	} kind;
	GBytes *bytes;
	const ZfGribVariable *variable;
} ZfGribContents;

/* An attribute of an inventory, which names its variable. */
#define ZF_INVENTORY_OF "zarrfs_inventory_of"

/* Blocks for ecCodes. Names the variables, and sets the last two. `note` may be NULL. */
bool zf_grib_lay_out(ZfGribLayout *layout, GHashTable *heads, const char *note, GError **error);

static inline uint64_t zf_count_members(const ZfGribLayout *layout, const ZfGribVariable *variable)
{
	return variable->series->has_members && layout->members->len > 1 ? layout->members->len : 1;
}
