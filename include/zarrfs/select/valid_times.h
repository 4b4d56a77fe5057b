/*
 * The valid times of a forecast are the start of its run plus its lead times. Some archives lie
 * along valid times already, and adding to those would give each value a wrong date.
 */
#pragma once

#include "zarrfs/select/search.h"

#define ZF_VALID_TIME "time" /* the name of their dimension */
#define ZF_VALID_BOUNDS "time_bnds"
#define ZF_VALID_EPOCH 1970 /* the year that all runs count from, so that files join */

/* CF's standard names. */
#define ZF_RUN_NAME "forecast_reference_time"
#define ZF_LEAD_NAME "forecast_period"

/* Both arrays are parts of a dimension's coordinate, and may have been cut to a scalar. */
typedef struct {
	const ZfArray *runs, *leads;
	const ZfCoordinate *starts; /* the values of `runs` */
	uint64_t index;             /* among those */
} ZfRun;

/* Refuses if names, or the store's other dates, speak against that sum. Blocks. */
bool zf_check_run(const ZfRun *run, const ZfSearch *search, GError **error);

/*
 * A derived array of seconds, with the shape that `elapsed` has in the store. That is the lead
 * times or their bounds. Fails as unsupported where one is missing. Blocks.
 */
ZfArray *zf_derive_valid_times(const ZfRun *run, const ZfArray *elapsed, const ZfSearch *search,
                               GError **error);

/* All that a part stores, in the units that earlier steps have given it. Blocks. */
ZfCoordinate *zf_load_uncut_times(const ZfSearch *search, const ZfArray *part, GError **error);

/* Seconds since the epoch of valid times, and of a duration in these units. NaN for a gap. */
ZfNumber zf_seconds_of_date(const ZfCoordinate *dates, uint64_t index);
ZfNumber zf_seconds_of_duration(const ZfCoordinate *durations, const ZfTimeUnits *units,
                                uint64_t index);
