/*
 * One store's copy of a variable that may be in several, and whether two such mean the same. A list
 * of the copies of one variable is a GPtrArray, in the order of the stores.
 */
#pragma once

#include "zarrfs/cf/values/values.h"
#include "zarrfs/join/encodings.h"
#include "zarrfs/join/options.h"

/* A store that is to be joined with others. */
typedef struct {
	const char *name, *label;
	ZfDataset *dataset;

	/* The join's own. */
	GHashTable *roles;
	size_t given;   /* its number in the order of the addresses */
	uint64_t place; /* where it begins along the joined dimension */
} ZfJoinedStore;

/* What each step of a join works with. */
typedef struct {
	GPtrArray *stores;
	const ZfJoinOptions *options;
	const ZfValues *values;
	ZfDataset *dataset; /* the new one, which keeps what its arrays point to, and the notes */
} ZfJoiner;

typedef struct {
	ZfJoinedStore *store;
	ZfGroup *group;
	ZfArray *array;
	const ZfRole *role;
	ZfFillChoice fill;
} ZfVariableCopy;

static inline const ZfVariableCopy *zf_first_copy(const GPtrArray *copies)
{
	return copies->pdata[0];
}

static inline bool zf_copy_encoding(const ZfVariableCopy *copy, ZfEncoding *encoding)
{
	return zf_stored_encoding(encoding, copy->array, copy->role, copy->fill);
}

/* Fails with "ONE and OTHER cannot be joined: ", and the cause. */
bool zf_fail_to_join(const ZfJoinedStore *one, const ZfJoinedStore *other, GError **error,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Which of an array's dimensions has this name, or ZF_NO_AXIS. The name may be NULL. */
size_t zf_find_dimension(const ZfArray *array, const char *name);

/*
 * The units, the calendar and the dimensions. The dimension `joined`, which may be NULL, may have
 * any length or be absent.
 */
bool zf_check_alike(const ZfVariableCopy *one, const ZfVariableCopy *other, const char *joined,
                    GError **error);
bool zf_check_all_alike(const GPtrArray *copies, const char *joined, GError **error);
