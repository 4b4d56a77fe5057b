/* Where the arrays of a subset have a dimension, and cuts there that keep attributes true. */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/select/search.h"

/* Groups may each have their own coordinate for a dimension. */
typedef struct {
	const ZfGroup *group;
	ZfArray *array;
	size_t d;
	const ZfArray *coordinate; /* or NULL */
} ZfUse;

/* A GArray of ZfUse, in which an array's later dimensions come first; an error if there is none. */
GArray *zf_find_uses(const ZfDataset *dataset, const char *dimension, GError **error);

/* Those of one array's dimension. Fails unless they all have its length and its coordinate. */
GArray *zf_find_uses_like(const ZfDataset *dataset, const ZfArray *array, size_t d, GError **error);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define ZF_EACH_USE(use, uses)                         \
	for (const ZfUse *use = (ZfUse *)(uses)->data; \
	     use && use < (ZfUse *)(uses)->data + (uses)->len; use++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Refuses a dimension whose indices tie other values of the subset to their places. */
bool zf_check_cut(const ZfDataset *subset, const GArray *uses, GError **error);

/* A list may repeat indices, but the sizes of an array have been checked only as it is stored. */
bool zf_check_length(const GArray *segments, const ZfArray *array, size_t d, GError **error);

/* Arrays that showed the same indices go on sharing them. */
void zf_uses_cut(const ZfUse *uses, size_t count, const ZfCut *cut);

/* Names a coordinate in the array's `coordinates`, as CF asks for all but a dimension's own. */
void zf_use_name_coordinate(const ZfUse *use, const ZfArray *coordinate);

/* Says that no transform places the array any more, if the dimension is one of a raster. */
void zf_use_leave_grid(const ZfUse *use);

/* Has a part show a derived array, less the attributes that were about the stored numbers. */
void zf_show_derived(ZfArray *part, const ZfArray *derived);

/* The same for the coordinate of these uses, by which no transform then places them. */
void zf_show_derived_along(const GArray *uses, ZfArray *coordinate, const ZfArray *derived);

/* Removes the attributes that say what its values reach. */
void zf_forget_value_extents(ZfArray *part);

/* Makes two dimensions of one length into one, and borrows its name. The second may be NULL. */
void zf_tie_dimensions(ZfDataset *subset, const char *one, const char *other, const char *name);
