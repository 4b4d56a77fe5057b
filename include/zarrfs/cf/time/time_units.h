/* How the numbers of an array count time, as its type or its CF attributes say. */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/cf/values/encoding.h"

/*
 * Sets `encoding`, which may be NULL, to give the numbers that are so counted. If the array holds
 * the bounds of an `axis`, that supplies the attributes which it lacks.
 */
bool zf_time_units_of(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units,
                      ZfEncoding *encoding, GError **error);

/* For the months and years that that refuses: `rescaling` gives the days that are so counted. */
bool zf_time_units_in_months(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units,
                             ZfRescaling *rescaling);

/* By its name, or by the lengths of its months. */
bool zf_calendar_of(const ZfArray *array, const ZfArray *axis, ZfCalendar *calendar,
                    GError **error);

/* What follows "since", or a word for it, in a CF `units` attribute; or NULL. */
const char *zf_epoch_in(const char *text);
