/*
 * The values of an array as people name them: unpacked numbers, dates or text, in row-major order.
 *
 * A *rank* counts them in ascending order, without the missing ones. Counted, and immutable to its
 * users, so any thread may call in.
 */
#pragma once

#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/cf/values/values.h"

/* An element, or what a user wrote for one. Which field counts depends on the coordinate. */
typedef struct {
	ZfNumber number; /* NaN for a missing value of any kind */
	ZfPeriod period;
	const char *text;
	const ZfTimeUnit *unit; /* that it was written in */
} ZfLabel;

/* How the numbers of a latitude or longitude become degrees. All zeros for other coordinates. */
typedef struct {
	char axis; /* 'X' or 'Y' */
	bool is_in_radians;
	double limit; /* in degrees, either way; a value beyond it is missing */
} ZfAngle;

/* What the options and the survey add to a coordinate's own attributes. May be all zeros. */
typedef struct {
	ZfValidRange valid;
	ZfInstant epoch;              /* of its times in netCDF */
	const ZfTimeUnit *shown_unit; /* likewise, or NULL */
	ZfAngle angle;
	ZfFillChoice fill;
	bool counts_months; /* of the calendar */
	bool is_rounded;    /* to whole units since that epoch */
	bool is_data;       /* so that its gaps are not those of a coordinate */
} ZfInterpretation;

typedef struct {
	uint64_t length;
	size_t rank;
	ZfTimeUnits time;
	ZfInterpretation interpretation;
	bool is_derived;
	GPtrArray *texts; /* NULL for numbers and dates */

	/* An array of several dimensions counts as unsorted. */
	uint64_t sorted_to; /* the first index that is missing or out of order, or the length */
	bool descends;
	ZfInstant grain; /* the greatest common divisor of its dates */
	double drift;    /* how far arithmetic may have moved its values from round ones */

	ZfType type; /* of `elements` */
	char *elements;
	ZfPacking packing;
	ZfRescaling months; /* into days, if it counts those */
	ZfMarks marks;

	gatomicrefcount references;
	GMutex lock;
	GArray *by_rank; /* the indices, once an unsorted coordinate has been asked for a rank */
} ZfCoordinate;

/* Blocks. With all zeros, it goes by the attributes alone, and takes angles for numbers. */
ZfCoordinate *zf_coordinate_load(const ZfArray *array, const ZfInterpretation *interpretation,
                                 const ZfValues *values, GError **error);

/* The same with no limit, for a caller that has cut the array to size. */
ZfCoordinate *zf_coordinate_read(const ZfArray *array, const ZfInterpretation *interpretation,
                                 const ZfValues *values, GError **error);

ZfCoordinate *zf_coordinate_ref(ZfCoordinate *coordinate);
void zf_coordinate_unref(ZfCoordinate *coordinate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfCoordinate, zf_coordinate_unref)

/* Whether zf_coordinate_load() takes an array of its size. */
bool zf_coordinate_fits(const ZfArray *array);

/* Whether nobody else has a reference. */
bool zf_coordinate_is_unshared(ZfCoordinate *coordinate);

/* What loading it takes, and what it takes at present. The second needs it to be unshared. */
size_t zf_coordinate_likely_footprint(const ZfArray *array);
size_t zf_coordinate_footprint(const ZfCoordinate *coordinate);

ZfLabel zf_coordinate_at(const ZfCoordinate *coordinate, uint64_t index);

/* The relative precision of its values; 0 for integers. */
double zf_coordinate_precision(const ZfCoordinate *coordinate);

static inline bool zf_coordinate_is_longitude(const ZfCoordinate *coordinate)
{
	return coordinate->interpretation.angle.axis == 'X';
}

static inline bool zf_coordinate_is_in_radians(const ZfCoordinate *coordinate)
{
	return coordinate->interpretation.angle.is_in_radians;
}

/* Whether its values come from our own arithmetic, so that no user can write them exactly. */
bool zf_coordinate_is_converted(const ZfCoordinate *coordinate);

/* How far a value may lie from a number that a user wrote, and still be meant by it. */
ZfNumber zf_coordinate_slack(const ZfCoordinate *coordinate, ZfNumber written);

/* Refuses a duration without a unit if the netCDF files count in another one than the store. */
bool zf_coordinate_check_bare(const ZfCoordinate *coordinate, ZfNumber number, GError **error);

/* The label borrows the text. */
bool zf_coordinate_parse(const ZfCoordinate *coordinate, const char *text, ZfLabel *label,
                         GError **error);

/* With the fewest digits that find the value again. */
char *zf_coordinate_format(const ZfCoordinate *coordinate, uint64_t index);

/* -1, 0 or 1, for two that are not missing. Periods that overlap are equal. */
int zf_coordinate_compare(const ZfCoordinate *coordinate, const ZfLabel *a, const ZfLabel *b);

/* A number, or a date in nanoseconds, for measuring distances. */
ZfNumber zf_coordinate_measure(const ZfCoordinate *coordinate, const ZfLabel *label);

static inline bool zf_coordinate_is_sorted(const ZfCoordinate *coordinate)
{
	return coordinate->sorted_to == coordinate->length;
}

bool zf_coordinate_check_sorted(const ZfCoordinate *coordinate, GError **error);

/* How many values lie below the label, or `including` it. A NULL label is below or above all. */
uint64_t zf_coordinate_count_below(ZfCoordinate *coordinate, const ZfLabel *label, bool including);

uint64_t zf_coordinate_index_of_rank(ZfCoordinate *coordinate, uint64_t rank);

/* Sets the error for a selection of nothing, with the value that is nearest to `wanted`. */
bool zf_coordinate_fail_absent(const ZfCoordinate *coordinate, const ZfLabel *wanted,
                               GError **error);
