#include "zarrfs/select/forecast.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/rename.h"

#define TIME ZF_VALID_TIME

/* Such as the period of a wave. */
static bool is_other_duration(const char *standard_name)
{
	return standard_name && !strstr(standard_name, "forecast") &&
	       !strstr(standard_name, "lead") && !strstr(standard_name, "time") &&
	       !strstr(standard_name, "step");
}

static bool find_axis(const ZfDataset *dataset, bool has_dates, ZfForecastAxis *axis,
                      GError **error)
{
	const char *kind = has_dates ? "dates" : "durations";
	size_t counts[2] = { 0 }; /* without and with the standard name */

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfForecastAxis found = { .group = group, .array = array };
			const char *name = zf_array_text(array, "standard_name");
			bool is_named = zf_is(name, has_dates ? ZF_RUN_NAME : ZF_LEAD_NAME);

			if (!zf_array_is_axis(array->stored) ||
			    (!has_dates && is_other_duration(name)) ||
			    !zf_type_is_quantity(array->type) ||
			    !zf_time_units_of(array, NULL, &found.units, NULL, NULL) ||
			    found.units.unit == 0 || found.units.has_dates != has_dates)
				continue;
			counts[is_named]++;
			*axis = is_named || counts[true] == 0 ? found : *axis;
		}
	}
	if (counts[false] + counts[true] == 0)
		return zf_fail(error, USAGE,
		               "this is no forecast archive, since no dimension holds %s", kind);
	return counts[counts[true] > 0] == 1 ||
	       zf_fail(error, USAGE,
	               "several dimensions hold %s; choose a group or variables first", kind);
}

static bool find_uses(const ZfDataset *dataset, ZfForecastAxis *axis, GError **error)
{
	axis->uses = axis->array->rank ? zf_find_uses_like(dataset, axis->array, 0, error) : NULL;
	return axis->uses || !axis->array->rank;
}

bool zf_forecast_find(ZfForecast *forecast, const ZfDataset *dataset, GError **error)
{
	ZfForecastAxis *runs = &forecast->runs, *leads = &forecast->leads;

	if (!find_axis(dataset, true, runs, error) || !find_axis(dataset, false, leads, error))
		return false;
	if (dataset->skips_leap_days)
		return zf_fail(
		        error, USAGE,
		        "the lead times count 29 February too; give calendar after forecast");
	if (runs->array->rank && leads->array->rank &&
	    zf_is(runs->array->dimensions[0], leads->array->dimensions[0]))
		return zf_fail(error, USAGE, "this lies along valid times already; use sel");
	return find_uses(dataset, runs, error) && find_uses(dataset, leads, error);
}

void zf_forecast_clear(ZfForecast *forecast)
{
	g_clear_pointer(&forecast->runs.uses, g_array_unref);
	g_clear_pointer(&forecast->leads.uses, g_array_unref);
}

const ZfArray *zf_bounds_of_leads(const ZfForecastAxis *lead)
{
	const char *name = zf_array_text(lead->array, "bounds");
	const ZfArray *bounds = name ? zf_group_follow(lead->group, name, NULL) : NULL;
	const ZfArray *stored = bounds ? bounds->stored : NULL;
	ZfTimeUnits units;

	return stored && stored->rank == 2 && bounds->rank == lead->array->rank + 1 &&
	                       zf_is(stored->dimensions[0], lead->array->stored->name) &&
	                       stored->shape[0] == lead->array->stored->shape[0] &&
	                       bounds->shape[bounds->rank - 1] == 2 &&
	                       zf_type_is_quantity(stored->type) &&
	                       zf_time_units_of(bounds, lead->array, &units, NULL, NULL) &&
	                       units.unit > 0 && !units.has_dates
	               ? bounds
	               : NULL;
}

/* Tools take an array called time_bnds for the bounds of time, so that moves too. */
bool zf_make_way_for_time(ZfDataset *subset, const ZfForecast *forecast, const char *dimension,
                          GError **error)
{
	const ZfForecastAxis *run = &forecast->runs, *lead = &forecast->leads;
	g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dimensions = g_hash_table_new(g_str_hash, g_str_equal);
	bool is_run = zf_is(run->array->name, TIME), is_lead = zf_is(lead->array->name, TIME);

	g_hash_table_insert(variables, TIME,
	                    is_run    ? "reference_time"
	                    : is_lead ? "lead_time"
	                              : "stored_time");
	g_hash_table_insert(variables, ZF_VALID_BOUNDS,
	                    is_run    ? "reference_time_bnds"
	                    : is_lead ? "lead_time_bnds"
	                              : "stored_time_bnds");
	if (dimension)
		g_hash_table_insert(dimensions, (void *)dimension, TIME);
	zf_part_set_attribute(run->array, "standard_name", ZF_RUN_NAME);
	zf_part_set_attribute(run->array, "axis", NULL);
	zf_part_set_attribute(lead->array, "axis", NULL);
	return zf_rename(subset, variables, dimensions, error) &&
	       (!zf_group_find_child(lead->group, TIME) ||
	        zf_fail(error, USAGE, "a group is called \"" TIME "\" already"));
}

/* The seconds leave out leap seconds, as every calendar but utc does. */
static const char *calendar_of(const ZfForecastAxis *run)
{
	const char *calendar = zf_array_text(run->array, "calendar");

	if (zf_type_is_time(run->array->type) || run->units.has_leap_seconds)
		return "proleptic_gregorian";
	return calendar && zf_is_name_of(run->units.calendar, calendar)
	               ? calendar
	               : zf_calendar_name(run->units.calendar);
}

void zf_describe_valid_times(ZfArray *time, const ZfForecast *forecast)
{
	zf_part_set_attribute(time, "standard_name", TIME);
	zf_part_set_attribute(time, "units", "seconds since " G_STRINGIFY(ZF_VALID_EPOCH) "-01-01");
	zf_part_set_attribute(time, "calendar", calendar_of(&forecast->runs));
}
