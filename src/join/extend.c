#include "zarrfs/join/extend.h"

#include <inttypes.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/base/error.h"
#include "zarrfs/join/attributes.h"
#include "zarrfs/join/compare.h"
#include "zarrfs/join/timetable.h"
#include "zarrfs/store/naming.h"

#define MOST_LENGTHS 4 /* of periods, as many as months have */
#define MOST_STEPS (16 * ZF_MIB)
#define MOST_COLUMNS 2 /* of a variable of dates: those of bounds */

typedef struct {
	const ZfExtension *extension;
	ZfDataset *dataset;
	GHashTable *roles;
	ZfUnopened *unopened;
	ZfInstant *named; /* for each store */
	uint64_t *starts; /* of each store of the sample in its join, and then of their end */
	ZfTimeCells cells;
} Extender;

static const ZfMatchedAddress *store_at(const GPtrArray *stores, size_t n)
{
	return stores->pdata[n];
}

static int compare_sizes(const void *a, const void *b)
{
	return ZF_ORDER(*(const size_t *)a, *(const size_t *)b);
}

/* The calendar is not known yet, but no other has lengths that this one lacks. */
GArray *zf_choose_sample(const GPtrArray *stores)
{
	size_t count = stores->len, usual[] = { 0, count / 2, count - 1 }, known = 0;
	GArray *chosen = g_array_append_vals(g_array_new(false, false, sizeof(size_t)), usual, 3);
	g_autofree ZfInstant *named = g_new(ZfInstant, count);
	ZfInstant lengths[MOST_LENGTHS];

	for (size_t n = 0; n < count; n++)
		zf_named_instant(&store_at(stores, n)->date, ZF_GREGORIAN, &named[n]);

	int months = zf_months_apart(named, count, ZF_GREGORIAN);

	for (size_t n = 1; n + 1 < count && known < MOST_LENGTHS; n++) {
		size_t seen = 0;

		lengths[known] =
		        (months ? zf_months_later(named[n], months, ZF_GREGORIAN) : named[n + 1]) -
		        named[n];
		while (lengths[seen] != lengths[known])
			seen++;
		if (seen == known) {
			g_array_append_val(chosen, n);
			known++;
		}
	}
	return zf_sort_distinct(chosen, compare_sizes);
}

static size_t sampled_at(const Extender *extender, size_t i)
{
	return g_array_index(extender->extension->sampled, size_t, i);
}

/* The sample's dates of one variable. */
typedef struct {
	ZfInstant *values;
	size_t columns;
	ZfTimeUnits units;
} Dates;

/* Leaves `values` NULL unless it has a date or two for each step, and no gap. */
static bool load_dates(const Extender *extender, ZfArray *array, Dates *dates, GError **error)
{
	ZfJoinInput input = { .array = array, .role = g_hash_table_lookup(extender->roles, array) };
	ZfEncoding encoding;

	zf_input_encoding(&input, &encoding);
	*dates = (Dates){ .columns = zf_array_size(array) / array->shape[0],
		          .units = encoding.from_units };
	if (!encoding.from_units.has_dates || array->member_axis != 0 || dates->columns == 0 ||
	    dates->columns > MOST_COLUMNS)
		return true;

	g_autoptr(ZfContents) contents =
	        zf_contents_load(&input, array, extender->extension->values, error);
	g_autofree ZfInstant *values = g_new(ZfInstant, zf_array_size(array));

	for (uint64_t i = 0; contents && i < contents->count; i++)
		if (!zf_contents_date(contents, i, &values[i]))
			return true;
	dates->values = contents ? g_steal_pointer(&values) : NULL;
	return contents != NULL;
}

/* The first and the last store may be cut short, so they show as they are and prove nothing. */
static ZfTimetable *list_inner(const Extender *extender, const Dates *dates, size_t column)
{
	size_t count = extender->extension->sampled->len;
	ZfTimetable *samples = g_new(ZfTimetable, count);

	for (size_t i = 1; i + 1 < count; i++)
		samples[i - 1] = (ZfTimetable){
			.named = extender->named[sampled_at(extender, i)],
			.dates = dates->values + extender->starts[i] * dates->columns + column,
			.count = extender->starts[i + 1] - extender->starts[i],
			.stride = dates->columns,
		};
	return samples;
}

/* False unless the sample's stores lie end to end, each whole, in the order of their names. */
static bool find_starts(Extender *extender, const ZfArray *axis, const GPtrArray *order)
{
	uint64_t at = 0;

	for (guint i = 0; i < order->len; i++) {
		const ZfMember *member =
		        at < axis->shape[0] ? zf_array_member_at(axis, 0, at) : NULL;

		if (!member || !member->array || member->count != zf_array_size(member->array) ||
		    ((const ZfJoinedStore *)order->pdata[i])->given != i)
			return false;
		extender->starts[i] = at;
		at += member->count;
	}
	extender->starts[order->len] = at;
	return at == axis->shape[0];
}

static bool name_dates(Extender *extender, ZfCalendar calendar, GError **error)
{
	const GPtrArray *stores = extender->extension->stores;

	for (size_t n = 0; n < stores->len; n++) {
		if (!zf_named_instant(&store_at(stores, n)->date, calendar, &extender->named[n])) {
			g_autofree char *name = zf_name_found(store_at(stores, n)->address);

			return zf_fail(error, FAILED, "%s: the calendar %s has no such date", name,
			               zf_calendar_name(calendar));
		}
	}
	extender->cells =
	        (ZfTimeCells){ .calendar = calendar,
		               .period = zf_months_apart(extender->named, stores->len, calendar) };
	return true;
}

static bool lay_out(Extender *extender, GError **error)
{
	const ZfExtension *extension = extender->extension;
	size_t count = extension->stores->len;
	const uint64_t *end = extender->starts + extension->sampled->len;
	uint64_t at = 0;

	*extender->unopened = (ZfUnopened){ g_new(ZfMember, count), count };
	for (size_t n = 0; n < count; n++) {
		ZfMember *member = &extender->unopened->members[n];

		*member = zf_unopened_member(extension->opener, n,
		                             store_at(extension->stores, n)->address);
		member->start = at;
		member->count = n == 0 ? extender->starts[1]
		                : n == count - 1
		                        ? end[0] - end[-1]
		                        : zf_count_cells(&extender->cells, extender->named[n]);
		at += member->count;
		if (member->count == 0)
			return false;
		if (at > MOST_STEPS)
			return zf_fail(error, UNSUPPORTED,
			               "the stores have more steps than the limit of %" PRIu64,
			               MOST_STEPS);
	}
	return true;
}

static ZfInstant foretell(const Extender *extender, const Dates *dates, const ZfPosition *positions,
                          const ZfMember *member, uint64_t item)
{
	size_t last = extender->extension->sampled->len - 1;

	if (member->store == 0)
		return dates->values[item];
	if (member->store == sampled_at(extender, last))
		return dates->values[extender->starts[last] * dates->columns + item];
	return zf_date_in_cell(&extender->cells, positions[item % dates->columns],
	                       extender->named[member->store], item / dates->columns);
}

/* NULL if they follow no rule, or an axis would not ascend. */
static double *foretell_all(const Extender *extender, const Dates *dates, bool is_axis)
{
	const ZfUnopened *unopened = extender->unopened;
	const ZfMember *end = unopened->members + unopened->count;
	ZfPosition positions[MOST_COLUMNS];

	for (size_t column = 0; column < dates->columns; column++) {
		g_autofree ZfTimetable *samples = list_inner(extender, dates, column);

		if (!zf_fit_position(&extender->cells, samples,
		                     extender->extension->sampled->len - 2, &positions[column]))
			return NULL;
	}

	g_autofree double *numbers =
	        g_new(double, (end[-1].start + end[-1].count) * dates->columns);
	double *next = numbers;

	for (const ZfMember *member = unopened->members; member < end; member++) {
		for (uint64_t item = 0; item < member->count * dates->columns; item++, next++) {
			ZfInstant date = foretell(extender, dates, positions, member, item);

			*next = (double)((long double)(date - dates->units.epoch) /
			                 dates->units.unit);
			if (is_axis && next > numbers && *next <= next[-1])
				return NULL;
		}
	}
	return g_steal_pointer(&numbers);
}

/* A double cannot count nanoseconds for long, and NumPy's times have no attribute to keep. */
static void choose_units(const ZfArray *sample, Dates *dates, ZfEncoding *shown)
{
	*shown = (ZfEncoding){ .from = sample->type, .to = ZF_TYPE(FLOAT, 8) };
	if (!zf_type_is_time(sample->type) && dates->units.unit >= ZF_NANOSECONDS_PER_SECOND)
		return;
	dates->units.unit = ZF_NANOSECONDS_PER_SECOND;
	dates->units.name = "seconds";
	dates->units.epoch = zf_midnight_of(zf_date_of(*dates->values, dates->units.calendar),
	                                    dates->units.calendar);
	shown->to_units = dates->units;
}

static ZfArray *new_foretold(const Extender *extender, const ZfArray *sample, Dates *dates)
{
	const ZfMember *last = &extender->unopened->members[extender->unopened->count - 1];
	ZfEncoding shown;

	choose_units(sample, dates, &shown);

	double *numbers = foretell_all(extender, dates, zf_array_is_axis(sample));

	if (!numbers)
		return NULL;

	cJSON *attributes = cJSON_Duplicate(sample->node.attributes, true);
	ZfArray like = { .name = sample->name,
		         .path = sample->path,
		         .node.attributes = attributes,
		         .type = shown.to,
		         .rank = sample->rank };

	g_ptr_array_add(extender->dataset->documents, attributes);
	zf_encode_attributes(&shown, attributes);
	if (shown.to_units.unit > 0)
		zf_json_set(attributes, "actual_range", NULL);
	memcpy(like.shape, sample->shape, sizeof like.shape);
	memcpy(like.dimensions, sample->dimensions, sizeof like.dimensions);
	like.shape[0] = last->start + last->count;
	return zf_in_memory_new(&like, numbers);
}

/* Tools read all of an axis and its bounds, so those have to be foretold. */
static ZfArray *extend_array(const Extender *extender, ZfArray *sample, GError **error)
{
	Dates dates = { 0 };

	if (!load_dates(extender, sample, &dates, error))
		return NULL;

	g_autofree ZfInstant *values = dates.values;
	ZfArray *foretold = values ? new_foretold(extender, sample, &dates) : NULL;
	const ZfRole *role = g_hash_table_lookup(extender->roles, sample);

	if (foretold || zf_array_is_axis(sample) ||
	    (role->bounded && zf_array_is_axis(role->bounded)))
		return foretold;
	return zf_late_new(sample, extender->unopened, error);
}

static bool extend_group(const Extender *extender, ZfGroup *group, GError **error)
{
	ZfDataset *dataset = extender->dataset;

	for (guint i = group->arrays->len; i-- > 0;) {
		ZfArray *sample = group->arrays->pdata[i];
		size_t axis = zf_find_dimension(sample, dataset->joined_along);

		if (axis == ZF_NO_AXIS)
			continue;
		if (zf_array_has_own_chunks(sample) || axis != sample->member_axis ||
		    sample->shape[axis] != extender->starts[extender->extension->sampled->len])
			return false;
		if (sample->strings) {
			g_autoptr(GError) cause = g_error_new(
			        ZF_ERROR, ZF_ERROR_UNSUPPORTED,
			        "its strings would have every store opened; write * in place of {time} to show it");

			zf_dataset_omit(dataset, group, sample, cause);
			continue;
		}

		ZfArray *whole = extend_array(extender, sample, error);

		if (!whole)
			return false;
		g_ptr_array_add(dataset->retired, sample);
		group->arrays->pdata[i] = whole;
	}
	return true;
}

static ZfArray *find_axis(const ZfDataset *dataset)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_array_is_axis(array) && zf_is(dataset->joined_along, array->name) &&
		    array->shape[0] > 0)
			return array;
	return NULL;
}

static bool find_cells(Extender *extender, ZfArray *axis, GError **error)
{
	Dates dates = { 0 };

	if (!load_dates(extender, axis, &dates, error))
		return false;

	g_autofree ZfInstant *values = dates.values;
	g_autofree ZfTimetable *samples =
	        values && name_dates(extender, dates.units.calendar, error)
	                ? list_inner(extender, &dates, 0)
	                : NULL;

	return samples &&
	       zf_fit_cells(&extender->cells, samples, extender->extension->sampled->len - 2);
}

/* As the join of all would note them, but only the first. */
static void note_gaps(const Extender *extender)
{
	const ZfInstant *named = extender->named;
	size_t count = extender->unopened->count, gaps = 0, first = 0;
	ZfInstant least = named[1] - named[0];

	for (size_t n = 1; n < count; n++)
		least = MIN(least, named[n] - named[n - 1]);
	for (size_t n = count; n-- > 1;) {
		gaps += 2 * (named[n] - named[n - 1]) > 3 * least;
		first = 2 * (named[n] - named[n - 1]) > 3 * least ? n : first;
	}

	g_autofree char *date = zf_format_instant(named[first], extender->cells.calendar);

	zf_add_printf(
	        extender->dataset->notes,
	        "%s: is foretold from the names of %zu stores, by a sample of %u; each store is checked when it is first read",
	        extender->dataset->joined_along, count, extender->extension->sampled->len);
	if (gaps > 0)
		zf_add_printf(extender->dataset->notes,
		              "%s: has gaps in %zu places, first before %s",
		              extender->dataset->joined_along, gaps, date);
}

bool zf_extend_join(ZfDataset *dataset, const ZfExtension *extension, ZfUnopened *unopened,
                    GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, NULL);
	g_autofree ZfInstant *named = g_new(ZfInstant, extension->stores->len);
	g_autofree uint64_t *starts = g_new0(uint64_t, extension->sampled->len + 1);
	Extender extender = { extension, dataset, roles, unopened, named, starts };
	ZfArray *axis = find_axis(dataset);

	if (!axis || !find_starts(&extender, axis, extension->order) ||
	    !find_cells(&extender, axis, error) || !lay_out(&extender, error))
		return false;
	ZF_EACH (ZfGroup, group, dataset->groups)
		if (!extend_group(&extender, group, error))
			return false;
	zf_forget_omitted(dataset);
	note_gaps(&extender);
	return true;
}
