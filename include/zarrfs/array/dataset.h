/* A store's groups and arrays, as they were when it was opened. */
#pragma once

#include "zarrfs/array/array.h"

typedef struct ZfGroup {
	char *name;
	char *path; /* empty, or ending with a slash */
	ZfNode node;
	cJSON *own_attributes; /* those of the node, if a subset has changed them */
	const struct ZfGroup *parent;
	GPtrArray *arrays, *groups; /* each in name order */
} ZfGroup;

/* An array that is left out. */
typedef struct {
	char *label, *cause;
} ZfOmitted;

typedef struct ZfDataset {
	const struct ZfDataset *stored; /* itself, or the whole that it is a subset of */
	ZfGroup *root;
	GPtrArray *groups;    /* all of them, parents first */
	GPtrArray *retired;   /* arrays left out or replaced, which the cache may have seen */
	bool skips_leap_days; /* it is a subset whose dates have been counted anew without them */

	/* A subset has parts for arrays, and borrows these. */
	int format;                  /* as in ZfNode */
	int64_t modified;            /* in seconds since 1970 */
	const char *joined_along;    /* a dimension, or NULL */
	GPtrArray *omitted;          /* of ZfOmitted */
	GPtrArray *omissions;        /* the same, as a line each */
	GPtrArray *notes, *warnings; /* on how it was joined, a line each */
	GPtrArray *documents, *kept; /* cJSON, and blocks for g_free(), that its arrays point to */
} ZfDataset;

/* Has only a root, for the caller to fill and sort. */
ZfDataset *zf_dataset_new(int format, int64_t modified);

/* An empty subset, for the caller to fill and sort. It needs only the stored dataset to last. */
ZfDataset *zf_dataset_new_subset(const ZfDataset *of);
ZfGroup *zf_dataset_add_group(ZfDataset *dataset, ZfGroup *parent, const char *name);
void zf_dataset_sort(ZfDataset *dataset);
void zf_group_sort(ZfGroup *group);

void zf_dataset_free(ZfDataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfDataset, zf_dataset_free)

void zf_dataset_omit(ZfDataset *dataset, ZfGroup *group, ZfArray *array, const GError *cause);

/* Records why the dataset lacks an array, which `label` names as zf_array_label() does. */
void zf_dataset_note_omission(ZfDataset *dataset, const char *label, const char *cause);

/* Fails, with the first cause, if the store has arrays and all of them are left out. */
bool zf_dataset_check(const ZfDataset *dataset, GError **error);

/* Every array, in the order of the groups. */
GPtrArray *zf_dataset_arrays(const ZfDataset *dataset);

const ZfArray *zf_group_find(const ZfGroup *group, const char *name);
const ZfGroup *zf_group_find_child(const ZfGroup *group, const char *name);

/* The group itself or its nearest ancestor, whichever has an array of this name; or NULL. */
const ZfGroup *zf_group_holder(const ZfGroup *group, const char *name);
const ZfArray *zf_group_find_in_scope(const ZfGroup *group, const char *name);

/* Where a path such as "../a" or "/a/b" leads from the group, or NULL. */
const ZfGroup *zf_group_at(const ZfGroup *group, const char *path);

/* The array that a word of a CF attribute names, by path or in scope. `holder` may be NULL. */
const ZfArray *zf_group_follow(const ZfGroup *group, const char *word, const ZfGroup **holder);

/* Gives a subset's group its own copy of its attributes, which may be changed. */
cJSON *zf_group_own_attributes(ZfGroup *group);

/* The coordinate of one dimension of an array in the group, or NULL. */
const ZfArray *zf_group_find_axis(const ZfGroup *group, const ZfArray *array, size_t d);
