/* The attributes of a joined array or group: those that hold for all of its stores. */
#pragma once

#include "zarrfs/join/input.h"

typedef struct {
	const ZfJoinedStore *store;
	const cJSON *attributes; /* may be NULL */
} ZfStatedAttributes;

typedef struct {
	const char *subject;
	bool is_extended;      /* along the joined dimension, so that its ranges grow */
	bool has_stale_ranges; /* it has other units than some store, or hides some of its values */
	bool is_axis_or_bounds, is_time, is_grid_mapping;
	bool is_mosaic; /* the stores are tiles of one map */
} ZfMergeOptions;

/*
 * `stated` is a GArray of ZfStatedAttributes. The first gives those that say how values are
 * stored. Units and georeferencing are compared elsewhere, by their meaning. The dataset owns the
 * result. Fails if the stores differ in what their values stand for.
 */
cJSON *zf_merge_attributes(ZfDataset *dataset, const GArray *stated, const ZfMergeOptions *options,
                           GError **error);

/* Has the attributes of the arrays, which come from that, name no array that is left out. */
void zf_forget_omitted(ZfDataset *dataset);
