/* One store's copy of a variable that may be in several, and whether two such mean the same. */
#pragma once

#include "zarrfs/cf/conversion.h"
#include "zarrfs/cf/values.h"

/* A store that is to be joined with others. */
typedef struct {
	const char *name, *label;
	ZfDataset *dataset;

	/* The join's own. */
	GHashTable *roles;
	uint64_t place; /* in the order of the stores */
} ZfJoinedStore;

typedef struct {
	ZfJoinedStore *store;
	ZfGroup *group;
	ZfArray *array;
	const ZfRole *role;
	ZfFillChoice fill;
} ZfVariableCopy;

static inline void zf_copy_conversion(const ZfVariableCopy *copy, ZfConversion *conversion)
{
	zf_conversion_init(conversion, copy->array, copy->role, copy->fill);
}

/* Fails with "ONE and OTHER cannot be joined: ", and the cause. */
bool zf_fail_to_join(const ZfJoinedStore *one, const ZfJoinedStore *other, GError **error,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Attributes that say where on the Earth the cells lie, or what the values stand for. */
bool zf_check_same_meaning(const ZfJoinedStore *one, const ZfNode *first,
                           const ZfJoinedStore *other, const ZfNode *second, const char *subject,
                           GError **error);

/* Those, the units, the calendar, and the dimensions with all lengths but that of `joined`. */
bool zf_check_all_alike(const GPtrArray *copies, size_t joined, GError **error);
