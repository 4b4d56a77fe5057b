#include "zarrfs/select/valid_times.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"

typedef enum { UNTOLD, STARTS, VALID } Meaning;

/* How another array of dates lies to the dimension's, at all lead times where it has a value. */
typedef struct {
	bool is_later, is_earlier; /* by the lead time */
	bool is_same;
	bool tells; /* since it has a value at a lead time other than 0 */
} Relation;

static Meaning meaning_of_words(const char *text)
{
	static const char *const patterns[] = {
		[STARTS] =
		        "(^|[^a-z])(init|ref(erence)?[ _]?(time|date)|run([^a-z]|$)|issue|base[ _]?time|start[ _](date|time|of))",
		[VALID] = "(^|[^a-z])(valid(ity)?[ _]?(time|date|$)|verif|target)",
	};

	for (Meaning meaning = STARTS; meaning <= VALID; meaning++)
		if (zf_matches(patterns[meaning], text))
			return meaning;
	return UNTOLD;
}

/* CF's "time" is the valid time, but writers give that standard name to any dates. */
static Meaning meaning_of(const ZfArray *dates)
{
	const char *standard_name = zf_array_text(dates, "standard_name");
	Meaning meaning = meaning_of_words(dates->name);

	if (meaning == UNTOLD && zf_is(standard_name, ZF_RUN_NAME))
		meaning = STARTS;
	if (meaning == UNTOLD)
		meaning = meaning_of_words(zf_array_text(dates, "long_name"));
	return meaning == UNTOLD && zf_is(standard_name, "time") ? VALID : meaning;
}

ZfNumber zf_seconds_of_date(const ZfCoordinate *dates, uint64_t index)
{
	ZfLabel date = zf_coordinate_at(dates, index);
	ZfInstant epoch = zf_midnight_of((ZfDate){ .year = ZF_VALID_EPOCH, .month = 1, .day = 1 },
	                                 dates->time.calendar);

	return isnan(date.number)
	               ? NAN
	               : (ZfNumber)(date.period.first - epoch) / ZF_NANOSECONDS_PER_SECOND;
}

ZfNumber zf_seconds_of_duration(const ZfCoordinate *durations, const ZfTimeUnits *units,
                                uint64_t index)
{
	ZfInstant elapsed;

	return zf_time_units_read(units, zf_coordinate_at(durations, index).number,
	                          zf_coordinate_precision(durations), &elapsed)
	               ? (ZfNumber)(elapsed - units->epoch) / ZF_NANOSECONDS_PER_SECOND
	               : NAN;
}

ZfCoordinate *zf_load_uncut_times(const ZfSearch *search, const ZfArray *part, GError **error)
{
	g_autoptr(ZfArray) whole = zf_part_new_whole(part);

	return zf_search_load(search, whole, error);
}

/* The part may show a derived array by now. */
static bool is_origin_of(const ZfArray *stored, const ZfArray *part)
{
	return stored && zf_is(stored->path, part->stored->path) &&
	       zf_is(stored->name, part->stored->name);
}

static bool lies_along(const ZfArray *stored, size_t d, const ZfArray *axis)
{
	return zf_is(stored->dimensions[d], axis->stored->name) &&
	       stored->shape[d] == axis->stored->shape[0];
}

/* Dates that have no dimensions but those two, or any if their name says what they are. */
static bool is_witness(const ZfRun *run, const ZfArray *stored, const ZfRole *role)
{
	bool has_others = false;
	ZfTimeUnits units;

	if (is_origin_of(stored, run->runs) || role->bounded || zf_array_size(stored) == 0 ||
	    !zf_type_is_quantity(stored->type) ||
	    !zf_time_units_of(stored, NULL, &units, NULL, NULL) || !units.has_dates)
		return false;
	for (size_t d = 0; d < stored->rank; d++)
		has_others |=
		        !lies_along(stored, d, run->runs) && !lies_along(stored, d, run->leads);
	return !has_others || (role->is_coordinate && !zf_array_is_axis(stored) &&
	                       meaning_of_words(stored->name) != UNTOLD);
}

/* Its dates for the run: one for each stored lead time, or one for all. */
static ZfCoordinate *load_for_run(const ZfRun *run, const ZfArray *stored, const ZfValues *values,
                                  GError **error)
{
	g_autoptr(ZfArray) part = zf_part_new(stored);
	bool has_leads = false;

	for (size_t d = 0; d < stored->rank; d++) {
		uint64_t index = lies_along(stored, d, run->runs)
		                         ? zf_indices_at(run->runs->indices[0], run->index)
		                         : 0;

		if (!has_leads && lies_along(stored, d, run->leads))
			has_leads = true;
		else
			zf_part_narrow(part, d, index, 1);
	}
	return zf_coordinate_load(part, &(ZfInterpretation){ 0 }, values, error);
}

static Relation relate(const ZfRun *run, const ZfCoordinate *leads, const ZfCoordinate *dates)
{
	Relation relation = { .is_later = true, .is_earlier = true, .is_same = true };
	ZfNumber start = zf_seconds_of_date(run->starts, run->index);

	for (uint64_t i = 0; i < leads->length; i++) {
		uint64_t index = MIN(i, dates->length - 1);
		ZfNumber lead = zf_seconds_of_duration(leads, &leads->time, i),
		         away = zf_seconds_of_date(dates, index) - start;
		ZfNumber rounding = zf_coordinate_precision(dates) * dates->time.unit *
		                    fabsl(zf_coordinate_at(dates, index).number);
		ZfNumber slack = 1 + rounding / ZF_NANOSECONDS_PER_SECOND;

		if (isnan(lead + away))
			continue;
		relation.is_later &= fabsl(away - lead) <= slack;
		relation.is_earlier &= fabsl(away + lead) <= slack;
		relation.is_same &= fabsl(away) <= slack;
		relation.tells |= fabsl(lead) > slack;
	}
	return relation;
}

static bool fail_as_valid(const ZfRun *run, const ZfArray *witness, GError **error)
{
	return zf_fail(error, USAGE,
	               "%s holds valid times, as %s shows, and not the starts of runs; use sel",
	               run->runs->name, witness->name);
}

/* Sets `is_confirmed` if the witness shows that the dimension's dates are the starts of runs. */
static bool hear(const ZfRun *run, const ZfArray *witness, Relation relation, bool *is_confirmed,
                 GError **error)
{
	Meaning meaning = meaning_of(witness);

	if (relation.is_later || (meaning == STARTS && relation.is_same)) {
		*is_confirmed |= relation.tells;
		return true;
	}
	if (relation.is_earlier || (meaning == VALID && relation.is_same))
		return fail_as_valid(run, witness, error);
	if (meaning == VALID && witness->rank > 0)
		return zf_fail(
		        error, USAGE,
		        "the stored %s is not %s plus %s, so the valid times are in doubt; use sel",
		        witness->name, run->runs->name, run->leads->name);
	return !zf_is(zf_array_text(witness, "standard_name"), ZF_RUN_NAME) ||
	       meaning_of(run->runs) == STARTS || fail_as_valid(run, witness, error);
}

static bool hear_all(const ZfRun *run, const ZfCoordinate *leads, const ZfSearch *search,
                     bool *is_confirmed, GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(search->dataset->stored, NULL);

	ZF_EACH (ZfGroup, group, search->dataset->stored->groups) {
		if (!is_origin_of(zf_group_find_in_scope(group, run->runs->stored->name),
		                  run->runs))
			continue;
		ZF_EACH (ZfArray, array, group->arrays) {
			if (!is_witness(run, array, g_hash_table_lookup(roles, array)))
				continue;

			g_autoptr(ZfCoordinate) dates =
			        load_for_run(run, array, search->values, error);

			if (!dates ||
			    !hear(run, array, relate(run, leads, dates), is_confirmed, error))
				return false;
		}
	}
	return true;
}

bool zf_check_run(const ZfRun *run, const ZfSearch *search, GError **error)
{
	g_autoptr(ZfCoordinate) leads = zf_load_uncut_times(search, run->leads, error);
	bool is_confirmed = false;

	return leads && hear_all(run, leads, search, &is_confirmed, error) &&
	       (is_confirmed || meaning_of(run->runs) != VALID ||
	        zf_fail(error, USAGE,
	                "%s is marked as valid times, to which no lead time can be added; use sel, or if they are the starts of runs, first rename %s=init_time",
	                run->runs->name, run->runs->name));
}

/* In seconds, which a double holds exactly. Bounds may leave their units to the lead times. */
ZfArray *zf_derive_valid_times(const ZfRun *run, const ZfArray *elapsed, const ZfSearch *search,
                               GError **error)
{
	g_autoptr(ZfCoordinate) leads = zf_load_uncut_times(search, run->leads, error);
	g_autoptr(ZfCoordinate) durations =
	        leads ? zf_load_uncut_times(search, elapsed, error) : NULL;

	if (!durations)
		return NULL;

	const ZfTimeUnits *units = durations->time.unit > 0 ? &durations->time : &leads->time;
	const char *dimensions[] = { ZF_VALID_TIME, elapsed->stored->dimensions[1] };
	g_autofree double *times = g_new(double, durations->length);
	ZfNumber start = zf_seconds_of_date(run->starts, run->index);

	for (uint64_t i = 0; i < durations->length; i++) {
		ZfNumber seconds = start + zf_seconds_of_duration(durations, units, i);

		if (isnan(seconds))
			return zf_fail_null(error, UNSUPPORTED, "%s has a missing value",
			                    isnan(start) ? run->runs->name : elapsed->name);
		times[i] = (double)seconds;
	}
	return zf_derived_new(elapsed->stored,
	                      elapsed == run->leads ? ZF_VALID_TIME : ZF_VALID_BOUNDS, dimensions,
	                      ZF_TYPE(FLOAT, 8), g_steal_pointer(&times));
}
