/* Has parts show other numbers than they store. All block, in the search's first pass. */
#pragma once

#include "zarrfs/select/uses.h"

/* Unpacked reals, with `change` applied to them. They are converted as they are read. */
bool zf_convert_data(ZfArray *part, ZfPacking change, ZfSearch *search, GError **error);

/* The same for any array of the subset. A coordinate is converted at once, for later steps. */
bool zf_convert(ZfDataset *subset, ZfArray *part, const ZfRole *role, ZfPacking change,
                ZfSearch *search, GError **error);

/* How dates or durations are to be counted. */
typedef struct {
	const char *units;
	bool skips_leap_days; /* and so in the calendar noleap */
} ZfCounting;

/* Whether it holds dates, or is of a type of time, and if so in which units. */
bool zf_find_time_units(const ZfArray *array, ZfTimeUnits *units);

/* Bounds take the units and the calendar of their axis first, unless they state their own. */
ZfCoordinate *zf_load_times(ZfArray *part, const ZfArray *axis, const ZfSearch *search,
                            GError **error);

bool zf_is_leap_day(ZfInstant instant, ZfCalendar calendar);

/* For such an array, and any bounds that it has. */
bool zf_count_anew(ZfArray *part, ZfArray *bounds, ZfCounting counting, ZfSearch *search,
                   GError **error);
