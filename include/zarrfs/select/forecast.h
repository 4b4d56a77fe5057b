/* What the selections of a forecast archive have in common. */
#pragma once

#include "zarrfs/select/selection.h"
#include "zarrfs/select/valid_times.h"
#include "zarrfs/select/written.h"

/* The coordinate of a dimension, or the scalar that a selection has left of one. */
typedef struct {
	ZfGroup *group;
	ZfArray *array;
	ZfTimeUnits units;
	GArray *uses; /* NULL for a scalar */
} ZfForecastAxis;

/* Starts as zeros. */
typedef struct {
	ZfForecastAxis runs, leads;
} ZfForecast;

bool zf_forecast_find(ZfForecast *forecast, const ZfDataset *dataset, GError **error);
void zf_forecast_clear(ZfForecast *forecast);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfForecast, zf_forecast_clear)

/* Those that are a pair of durations for each lead time, or NULL. */
const ZfArray *zf_bounds_of_leads(const ZfForecastAxis *lead);

/* Renames whatever is called "time", and then calls this dimension so, unless it is NULL. */
bool zf_make_way_for_time(ZfDataset *subset, const ZfForecast *forecast, const char *dimension,
                          GError **error);

/* Gives a part of derived valid times its attributes. */
void zf_describe_valid_times(ZfArray *time, const ZfForecast *forecast);

/* Many runs along valid time: at a lead such as "24h", or with NULL at the shortest. */
bool zf_select_across_runs(ZfDataset *subset, ZfSearch *search, const ZfForecast *forecast,
                           const char *lead, GError **error);
