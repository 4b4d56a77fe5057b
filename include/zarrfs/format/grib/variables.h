/* Sorts fields into variables, so that each field is in one and none takes another's place. */
#pragma once

#include "zarrfs/base/json.h"
#include "zarrfs/format/grib/entries.h"

/* The fields of one quantity, grid and name. */
typedef struct {
	uint64_t quantity, grid;
	cJSON *names;   /* see grib/identity.h */
	GArray *levels; /* pairs of doubles, ascending */
	bool has_members, is_wide, has_periods;

	/* Of its twins. */
	bool has_twins, mixes_totals_and_intervals, has_several_intervals;
	int64_t longest_interval;
	GPtrArray *variables; /* borrowed */
} ZfGribSeries;

/* Which of two twins a variable has. GFS has rain since the run's start, and of some hours. */
typedef struct {
	enum { ZF_ONLY_PERIOD, ZF_LATEST_INTERVAL, ZF_SINCE_START, ZF_OF_LENGTH } kind;
	int64_t length;
	unsigned copy; /* among those of the very same period */
} ZfGribPeriod;

typedef struct {
	const ZfGribSeries *series;
	ZfGribPeriod period;
	char *name;
} ZfGribVariable;

typedef struct {
	GPtrArray *series, *variables;
	GArray *grids; /* their digests, in the order of their first variables */
} ZfGribVariables;

/* Blocks for ecCodes. `heads` has one for each kind of field. It is to be cleared in any case. */
bool zf_grib_variables_find(ZfGribVariables *found, const GPtrArray *inventories, GHashTable *heads,
                            GError **error);
void zf_grib_variables_clear(ZfGribVariables *found);

/* NULL if it has none of them. */
const ZfGribEntry *zf_choose_twin(const ZfGribVariable *variable, ZfGribEntries twins);

/* Gives each a name that `taken` lacks, and adds those to it. */
void zf_name_grib_variables(const ZfGribVariables *found, GHashTable *taken);

/* Adds the name, or the first of NAME_2 and so on that it lacks. The table owns the result. */
const char *zf_take_free_name(GHashTable *taken, const char *name);
