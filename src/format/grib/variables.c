#include "zarrfs/format/grib/variables.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_VARIABLES 10000
#define MOST_TWINS 64

typedef struct {
	ZfGribVariables *found;
	GHashTable *heads;
	GHashTable *by_kind;
	GHashTable
	        *by_name; /* by quantity, grid and name; also without a name that all levels have */
} Sorter;

static void free_series(void *data)
{
	ZfGribSeries *series = data;

	cJSON_Delete(series->names);
	g_array_unref(series->levels);
	g_ptr_array_unref(series->variables);
	g_free(series);
}

static char *key_of(const ZfGribField *field, const char *name)
{
	return g_strdup_printf("%lx %lx %s", field->quantity, field->grid, name);
}

/* Takes the names. */
static ZfGribSeries *add_series(const Sorter *sorter, const ZfGribField *field, cJSON *names)
{
	ZfGribSeries *series = g_new(ZfGribSeries, 1);

	*series = (ZfGribSeries){ .quantity = field->quantity,
		                  .grid = field->grid,
		                  .names = names,
		                  .levels = g_array_new(false, false, sizeof field->levels),
		                  .has_members = field->member != ZF_NO_MEMBER,
		                  .variables = g_ptr_array_new() };
	g_ptr_array_add(sorter->found->series, series);
	g_hash_table_insert(sorter->by_name,
	                    key_of(field, zf_json_get(names, "is_named_alike")
	                                          ? ""
	                                          : zf_json_get_string(names, "name")),
	                    series);
	return series;
}

/* A name may depend on the level, as t2m does. */
static ZfGribSeries *name_series(const Sorter *sorter, const ZfGribField *field, GBytes *head,
                                 GError **error)
{
	g_autofree char *unnamed = key_of(field, "");
	ZfGribSeries *series = g_hash_table_lookup(sorter->by_name, unnamed);
	g_autoptr(cJSON) names = series ? NULL : zf_head_describe(head, ZF_GRIB_NAMES, error);

	if (!names)
		return series;

	g_autofree char *key = key_of(field, zf_json_get_string(names, "name"));

	return g_hash_table_lookup(sorter->by_name, key)
	               ?: add_series(sorter, field, g_steal_pointer(&names));
}

static ZfGribSeries *find_series(const Sorter *sorter, const ZfGribField *field, GError **error)
{
	g_autoptr(GBytes) kind = zf_field_kind(field);
	ZfGribSeries *series = g_hash_table_lookup(sorter->by_kind, kind);

	if (series)
		return series;

	GBytes *head = g_hash_table_lookup(sorter->heads, kind);

	series = head ? name_series(sorter, field, head, error)
	              : zf_fail_null(error, FAILED, "the kept copy of a file's scan is damaged");
	if (series) {
		g_array_append_val(series->levels, field->levels);
		g_hash_table_insert(sorter->by_kind, g_steal_pointer(&kind), series);
	}
	return series;
}

static bool note_twins(ZfGribSeries *series, ZfGribEntries twins)
{
	size_t intervals = 0;

	for (const ZfGribEntry *entry = twins.at; entry < twins.end; entry++) {
		const ZfGribField *field = &entry->field;

		series->is_wide |= entry->is_wide;
		series->has_periods |= field->start != field->lead;
		intervals += field->start != 0;
		if (field->start != 0)
			series->longest_interval =
			        MAX(series->longest_interval, field->lead - field->start);
	}
	if (twins.end - twins.at > MOST_TWINS)
		return false;
	series->has_twins |= twins.end - twins.at > 1;
	series->mixes_totals_and_intervals |= intervals > 0 && twins.at + intervals < twins.end;
	series->has_several_intervals |= intervals > 1;
	return true;
}

static void add_variable(const Sorter *sorter, ZfGribSeries *series, ZfGribPeriod period)
{
	ZfGribVariable *variable = g_memdup2(&(ZfGribVariable){ series, period }, sizeof *variable);

	g_ptr_array_add(series->variables, variable);
	g_ptr_array_add(sorter->found->variables, variable);
}

const ZfGribEntry *zf_choose_twin(const ZfGribVariable *variable, ZfGribEntries twins)
{
	const ZfGribPeriod *period = &variable->period;
	const ZfGribEntry *first = twins.at, *end;

	if (twins.at == twins.end || period->kind == ZF_ONLY_PERIOD)
		return twins.at < twins.end ? twins.at : NULL;

	int64_t lead = first->field.lead;
	int64_t start = period->kind == ZF_LATEST_INTERVAL ? twins.end[-1].field.start
	                : period->kind == ZF_SINCE_START   ? 0
	                                                   : lead - period->length;

	while (first < twins.end && first->field.start != start)
		first++;
	for (end = first; end < twins.end && end->field.start == start;)
		end++;
	if (first + period->copy >= end)
		return NULL;

	/* A run's first interval begins at its start too. GFS then has it twice, the total last. */
	if (period->kind == ZF_LATEST_INTERVAL && start == 0 && end - first == 1 &&
	    lead > variable->series->longest_interval)
		return NULL;
	return period->kind == ZF_SINCE_START ? end - 1 - period->copy : first + period->copy;
}

static bool is_chosen(const ZfGribSeries *series, ZfGribEntries twins, const ZfGribEntry *entry)
{
	ZF_EACH (ZfGribVariable, variable, series->variables)
		if (zf_choose_twin(variable, twins) == entry)
			return true;
	return false;
}

/* Intervals go first, since a variable of those may have a field that starts with its run. */
static void show_the_rest(const Sorter *sorter, ZfGribSeries *series, ZfGribEntries twins,
                          bool takes_totals)
{
	for (const ZfGribEntry *entry = twins.at;
	     entry < twins.end && sorter->found->variables->len <= MOST_VARIABLES; entry++) {
		const ZfGribField *field = &entry->field;
		bool is_total = field->start == 0 && series->has_periods;
		ZfGribVariable variable = { series,
			                    { is_total ? ZF_SINCE_START : ZF_OF_LENGTH,
			                      is_total ? 0 : field->lead - field->start } };

		if (is_total != takes_totals || is_chosen(series, twins, entry))
			continue;
		while (zf_choose_twin(&variable, twins) != entry)
			variable.period.copy++;
		add_variable(sorter, series, variable.period);
	}
}

enum { NOTE, SHOW_INTERVALS, SHOW_TOTALS };

static bool visit_twins(const Sorter *sorter, const GPtrArray *inventories, int pass,
                        GError **error)
{
	ZF_EACH (GBytes, inventory, inventories) {
		for (ZfGribEntries rest = zf_inventory_all(inventory); rest.at < rest.end;) {
			ZfGribEntries twins = zf_take_twins(&rest);
			ZfGribSeries *series = find_series(sorter, &twins.at->field, error);

			if (!series)
				return false;
			if (pass == NOTE && !note_twins(series, twins))
				return zf_fail(error, UNSUPPORTED,
				               "a field is there more often than the limit of %d",
				               MOST_TWINS);
			if (pass != NOTE && series->has_twins)
				show_the_rest(sorter, series, twins, pass == SHOW_TOTALS);
			if (MAX(sorter->found->series->len, sorter->found->variables->len) >
			    MOST_VARIABLES)
				return zf_fail(
				        error, UNSUPPORTED,
				        "the fields make more variables than the limit of %d",
				        MOST_VARIABLES);
		}
	}
	return true;
}

static int compare_levels(const void *a, const void *b)
{
	const double *one = a, *other = b;

	return ZF_ORDER(one[0], other[0]) ?: ZF_ORDER(one[1], other[1]);
}

static int compare_names(const void *a, const void *b)
{
	const ZfGribSeries *one = *(ZfGribSeries *const *)a, *other = *(ZfGribSeries *const *)b;

	return strcmp(zf_json_get_string(one->names, "name"), zf_json_get_string(other->names, "name"))
	       ?: ZF_ORDER(one->grid, other->grid) ?: ZF_ORDER(one->quantity, other->quantity);
}

static void list_grids(const ZfGribVariables *found)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfGribSeries, series, found->series)
		if (g_hash_table_add(seen, GSIZE_TO_POINTER(series->grid)))
			g_array_append_val(found->grids, series->grid);
}

bool zf_grib_variables_find(ZfGribVariables *found, const GPtrArray *inventories, GHashTable *heads,
                            GError **error)
{
	g_autoptr(GHashTable) by_kind = zf_kind_table_new(NULL),
	                      by_name =
	                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Sorter sorter = { found, heads, by_kind, by_name };

	*found = (ZfGribVariables){ .series = g_ptr_array_new_with_free_func(free_series),
		                    .variables = g_ptr_array_new_with_free_func(g_free),
		                    .grids = g_array_new(false, false, sizeof(uint64_t)) };
	if (!visit_twins(&sorter, inventories, NOTE, error))
		return false;
	g_ptr_array_sort(found->series, compare_names);
	list_grids(found);
	ZF_EACH (ZfGribSeries, series, found->series) {
		g_array_sort(series->levels, compare_levels);
		if (!series->has_twins)
			add_variable(&sorter, series, (ZfGribPeriod){ ZF_ONLY_PERIOD });
		else if (series->mixes_totals_and_intervals && !series->has_several_intervals)
			add_variable(&sorter, series, (ZfGribPeriod){ ZF_LATEST_INTERVAL });
	}
	return visit_twins(&sorter, inventories, SHOW_INTERVALS, error) &&
	       visit_twins(&sorter, inventories, SHOW_TOTALS, error);
}

void zf_grib_variables_clear(ZfGribVariables *found)
{
	if (!found->series)
		return;
	ZF_EACH (ZfGribVariable, variable, found->variables)
		g_free(variable->name);
	g_ptr_array_unref(found->variables);
	g_ptr_array_unref(found->series);
	g_array_unref(found->grids);
}
