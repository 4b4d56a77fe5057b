/* Holds a store that is opened late against what its dataset shows. Any thread may call in. */
#pragma once

#include "zarrfs/array/member.h"
#include "zarrfs/join/input.h"

/* What a dataset from extend.h expects of its stores. It borrows the arrays that it has now. */
typedef struct ZfExpectation ZfExpectation;

ZfExpectation *zf_expectation_new(const ZfDataset *dataset, const ZfJoinOptions *options);
void zf_expectation_free(ZfExpectation *expectation);

typedef struct {
	ZfArray *late;
	ZfMember member; /* owns its encoding */
} ZfLateMember;

/*
 * Blocks. If the store is as expected in the place of `unopened`, gives a GArray with a
 * ZfLateMember for each late array. Those show the store's own arrays, which it may have
 * reoriented.
 */
GArray *zf_admit(const ZfExpectation *expectation, ZfJoinedStore *store, const ZfMember *unopened,
                 const ZfValues *values, GError **error);
