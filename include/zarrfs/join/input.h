/*
 * An *input* is one store's array of a variable that may be in several. Two may mean the same. A
 * list of the inputs of one variable is a GPtrArray, in the order of the stores.
 */
#pragma once

#include "zarrfs/cf/values/values.h"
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
	bool is_mosaic;     /* the stores are tiles of one map */
} ZfJoiner;

typedef struct {
	ZfJoinedStore *store;
	ZfGroup *group;
	ZfArray *array;
	const char *label; /* as zf_array_label() gives it */
	const ZfRole *role;
	ZfFillChoice fill;
} ZfJoinInput;

static inline const ZfJoinInput *zf_first_input(const GPtrArray *inputs)
{
	return inputs->pdata[0];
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
bool zf_check_alike(const ZfJoinInput *one, const ZfJoinInput *other, const char *joined,
                    GError **error);
bool zf_check_all_alike(const GPtrArray *inputs, const char *joined, GError **error);
