/* What the CF conventions say of each array: which axis is time, and whether it is a coordinate. */
#pragma once

#include "zarrfs/array/dataset.h"

#define ZF_NO_AXIS SIZE_MAX

typedef struct {
	size_t time;            /* or ZF_NO_AXIS */
	bool is_coordinate;     /* of a dimension, auxiliary, or the bounds of either */
	bool holds_periods;     /* as ZF_PERIOD_BOUNDS names it */
	const ZfArray *bounded; /* the coordinate that this array gives the bounds of, or NULL */
	const ZfArray *bounds;  /* the other way round */
} ZfRole;

/* Ours. It names the bounds of time of one variable, where others have other periods. */
#define ZF_PERIOD_BOUNDS "period_bounds"

/* An attribute of a variable for which the coordinates of runs and leads do not hold. */
#define ZF_OWN_RUNS "forecast_comment"

/* The attributes that name other arrays. The list ends with an empty row. */
typedef struct {
	const char *attribute;
	bool has_terms; /* a word that ends in a colon names no array: "area: cell_area" */
	bool is_needed; /* to make sense of the values */
} ZfNamingAttribute;

extern const ZfNamingAttribute zf_naming_attributes[];

/* Whether an attribute that is a list with spaces has this word. */
bool zf_array_lists(const ZfArray *array, const char *attribute, const char *word);

/* Maps each ZfArray to its ZfRole. `time_dimension` may be NULL. */
GHashTable *zf_roles_new(const ZfDataset *dataset, const char *time_dimension);

/* By CF's attributes, or by the usual names. A dimension need not have a coordinate. */
bool zf_is_longitude(const ZfArray *coordinate);
bool zf_is_latitude(const ZfArray *coordinate);
bool zf_holds_times(const ZfArray *coordinate);
bool zf_is_time(const char *dimension, const ZfArray *coordinate);
bool zf_is_vertical(const ZfArray *coordinate);

/* 'X', 'Y', or 0 for a dimension that is not known to be horizontal. */
char zf_horizontal_axis(const char *dimension, const ZfArray *coordinate);

/* Those that CF allows no gaps. An axis stays one when a selection has made it a scalar. */
bool zf_is_axis_or_bounds(const ZfArray *array, const ZfRole *role);

/* The names of the dimensions, each once. */
GPtrArray *zf_dimension_names(const ZfDataset *dataset);

/* The name of a dimension of some array; otherwise a usage error that suggests one. */
bool zf_check_dimension(const ZfDataset *dataset, const char *name, GError **error);

/* The last two dimensions other than time, the last first. Returns how many there are. */
size_t zf_find_grid(const ZfArray *array, const ZfRole *role, size_t axes[2]);

/*
 * Bounds that name no dimension get those of their coordinate, so that they are cut and joined with
 * it. GDAL writes no names unless each dimension has an axis, and that of the vertices has none.
 */
void zf_name_dimensions_of_bounds(ZfDataset *dataset);

/* As time_bnds is for time. Writers lose the attribute that says so more often than the bounds. */
bool zf_is_named_as_bounds(const ZfArray *array, const ZfArray *coordinate);
