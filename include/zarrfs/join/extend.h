/*
 * Extends the join of a few dated stores, the *sample*, to all of them. Their steps are foretold
 * from their names, and their values are left to be found when they are opened (admit.h).
 */
#pragma once

#include "zarrfs/array/late.h"
#include "zarrfs/join/input.h"
#include "zarrfs/store/pattern.h"

/*
 * Of ZfMatchedAddress in the order of their dates, the numbers of those to sample, as size_t: the
 * ends, the middle, and one of each length that their periods seem to have.
 */
GArray *zf_choose_sample(const GPtrArray *stores);

typedef struct {
	const GPtrArray *stores;
	const GArray *sampled;
	const GPtrArray *order; /* their ZfJoinedStores, as the join has left them */
	ZfOpener *opener;
	const ZfValues *values;
} ZfExtension;

/*
 * Blocks. The dataset is the sample's join. On success `unopened` has a member for each store,
 * which the caller frees after the dataset. False with no error if the sample shows no regular
 * steps.
 */
bool zf_extend_join(ZfDataset *dataset, const ZfExtension *extension, ZfUnopened *unopened,
                    GError **error);
