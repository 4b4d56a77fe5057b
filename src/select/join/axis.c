#include "zarrfs/select/join/axis.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/coordinate.h"

#define MOST_VALUES (16 * ZF_MIB)
#define FLOAT_ERROR 0x1p-22L                         /* of values that have once been floats */
#define GAP 1.5L                                     /* times the steps around it */
#define REFORM (-152384.0L * ZF_NANOSECONDS_PER_DAY) /* 1582-10-15, as dates are counted here */

/* One copy's values, as zf_conversion_read() gives them, or as text. */
typedef struct {
	const ZfVariableCopy *copy;
	ZfConversion conversion;
	uint64_t count, start;
	ZfNumber *numbers;
	ZfCoordinate *words;
	ZfNumber least, most, tolerance;
} Run;

static void free_run(Run *run)
{
	g_clear_pointer(&run->words, zf_coordinate_unref);
	g_free(run->numbers);
	g_free(run);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, free_run)

static void take_numbers(Run *run, const char *elements)
{
	const ZfArray *array = run->copy->array;

	run->numbers = g_new(ZfNumber, run->count);
	for (uint64_t i = 0; i < run->count; i++) {
		run->numbers[i] =
		        zf_conversion_read(&run->conversion, elements + i * array->type.size);
		run->least = fminl(run->least, run->numbers[i]);
		run->most = fmaxl(run->most, run->numbers[i]);
	}
	if (run->conversion.time.unit == 0 &&
	    (array->type.kind == ZF_FLOAT || run->conversion.scale != 1))
		run->tolerance = FLOAT_ERROR * fmaxl(fabsl(run->least), fabsl(run->most));
	if (array->rank == 1 && run->count > 1)
		run->tolerance = fminl(run->tolerance,
		                       (run->most - run->least) / (ZfNumber)run->count / 100);
}

static Run *load_run(const ZfVariableCopy *copy, const ZfValues *values, GError **error)
{
	const ZfArray *array = copy->array;
	g_autoptr(Run) run = g_new(Run, 1);
	g_autofree char *elements = NULL;

	*run = (Run){ .copy = copy, .count = zf_array_size(array), .least = NAN, .most = NAN };
	zf_copy_conversion(copy, &run->conversion);
	if (run->count > MOST_VALUES)
		zf_set_error(error, UNSUPPORTED,
		             "%s is too long to be compared: the limit is %u values", array->name,
		             (unsigned)MOST_VALUES);
	else if (run->count > 0 && (zf_type_is_number(array->type) || zf_type_is_time(array->type)))
		elements = values->load(values->context, array,
		                        &(ZfEncoding){ .from = array->type, .to = array->type },
		                        error);
	else if (run->count > 0)
		run->words = zf_coordinate_load(array, values, error);
	if (elements)
		take_numbers(run, elements);
	return *error ? NULL : g_steal_pointer(&run);
}

static char *format_value(const Run *run, uint64_t i)
{
	if (run->words)
		return zf_coordinate_format(run->words, i);
	return run->conversion.time.has_dates && !isnan(run->numbers[i])
	               ? zf_conversion_format_date(&run->conversion, run->numbers[i])
	               : g_strdup_printf("%.9Lg",
	                                 run->numbers[i] / MAX(run->conversion.time.unit, 1));
}

static bool are_same(const Run *one, uint64_t i, const Run *other, uint64_t j)
{
	if (one->words || other->words) {
		g_autofree char *first = format_value(one, i), *second = format_value(other, j);

		return zf_is(first, second);
	}

	ZfNumber a = one->numbers[i], b = other->numbers[j];

	return a == b || fabsl(a - b) <= fmaxl(one->tolerance, other->tolerance) ||
	       (isnan(a) && isnan(b));
}

/* The standard and the proleptic calendar give the same dates only since the reform. */
static bool check_calendars(const Run *one, const Run *other, GError **error)
{
	return one->conversion.time.calendar == other->conversion.time.calendar ||
	       !(fminl(one->least, other->least) < REFORM) ||
	       zf_fail_to_join(
	               one->copy->store, other->copy->store, error,
	               "%s has dates before 1582, in the calendars standard and proleptic_gregorian",
	               one->copy->array->name);
}

bool zf_find_differing(const GPtrArray *copies, const ZfValues *values,
                       const ZfVariableCopy **other, GError **error)
{
	g_autoptr(Run) first = load_run(copies->pdata[0], values, error);

	*other = NULL;
	for (guint n = 1; first && !*other && n < copies->len; n++) {
		g_autoptr(Run) run = load_run(copies->pdata[n], values, error);

		if (!run || !check_calendars(first, run, error))
			return false;

		bool is_same = run->count == first->count;

		for (uint64_t i = 0; is_same && i < run->count; i++)
			is_same = are_same(first, i, run, i);
		*other = is_same ? NULL : run->copy;
	}
	return first != NULL;
}

/* An element of the union. */
typedef struct {
	const Run *run;
	uint64_t index;
} Value;

typedef struct {
	GArray *values;
	GHashTable *words; /* to their index in `values`, plus one */
	ZfNumber sign;     /* -1 if the coordinate descends */
	const Run *last;   /* that reaches furthest */
} Union;

static ZfNumber begin_of(const Run *run, ZfNumber sign)
{
	return sign > 0 ? run->least : -run->most;
}

static ZfNumber end_of(const Run *run, ZfNumber sign)
{
	return sign > 0 ? run->most : -run->least;
}

static int compare_runs(const void *a, const void *b, void *sign)
{
	const Run *one = *(Run *const *)a, *other = *(Run *const *)b;

	if (one->words || other->words) {
		g_autofree char *first = format_value(one, 0), *second = format_value(other, 0);

		return strverscmp(first, second);
	}

	ZfNumber distance = begin_of(one, *(ZfNumber *)sign) - begin_of(other, *(ZfNumber *)sign);

	return (distance > 0) - (distance < 0);
}

static const Value *value_at(const Union *all, uint64_t i)
{
	return &g_array_index(all->values, Value, i);
}

/* Where a run's first value is in the union, which may be its end; or UINT64_MAX. */
static uint64_t find_start(const Union *all, const Run *run)
{
	if (run->words) {
		g_autofree char *word = format_value(run, 0);
		size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(all->words, word));

		return found ? found - 1 : all->values->len;
	}
	if (!all->last ||
	    begin_of(run, all->sign) >
	            end_of(all->last, all->sign) + fmaxl(run->tolerance, all->last->tolerance))
		return all->values->len;
	for (uint64_t i = all->last->start; i < all->values->len; i++)
		if (are_same(value_at(all, i)->run, value_at(all, i)->index, run, 0))
			return i;
	return UINT64_MAX;
}

static bool fail_to_line_up(const Run *one, const Run *other, GError **error)
{
	g_autofree char *a = format_value(one, 0), *b = format_value(one, one->count - 1),
	                *c = format_value(other, 0), *d = format_value(other, other->count - 1);

	return zf_fail_to_join(
	        one->copy->store, other->copy->store, error,
	        "the coordinate %s differs, and its values overlap: %s..%s and %s..%s",
	        one->copy->array->name, a, b, c, d);
}

static bool add_run(Union *all, Run *run, GError **error)
{
	run->start = find_start(all, run);
	if (run->start == UINT64_MAX || (all->last && !run->words != !all->last->words))
		return fail_to_line_up(all->last ? all->last : run, run, error);
	for (uint64_t i = 0; i < run->count; i++) {
		const Value *there =
		        run->start + i < all->values->len ? value_at(all, run->start + i) : NULL;

		if (there && !are_same(there->run, there->index, run, i))
			return fail_to_line_up(there->run, run, error);
		if (there)
			continue;

		g_autofree char *word = run->words ? format_value(run, i) : NULL;
		size_t twin = word ? GPOINTER_TO_SIZE(g_hash_table_lookup(all->words, word)) : 0;

		if (twin && value_at(all, twin - 1)->run != run)
			return fail_to_line_up(value_at(all, twin - 1)->run, run, error);
		g_array_append_vals(all->values, &(Value){ .run = run, .index = i }, 1);
		if (word)
			g_hash_table_insert(all->words, g_steal_pointer(&word),
			                    GSIZE_TO_POINTER(all->values->len));
		all->last = run;
	}
	return true;
}

/* The distance to the value before, or NaN. */
static ZfNumber step_to(const Union *all, uint64_t i)
{
	const Value *value = i > 0 && i < all->values->len ? value_at(all, i) : NULL;

	return value ? fabsl(value->run->numbers[value->index] -
	                     value[-1].run->numbers[value[-1].index])
	             : NAN;
}

static void note_gaps(const Union *all, GPtrArray *notes)
{
	for (uint64_t i = 1; i < all->values->len; i++) {
		const Value *after = value_at(all, i), *before = after - 1;
		ZfNumber around = fmaxl(fminl(step_to(all, i - 1), step_to(all, i - 2)),
		                        fminl(step_to(all, i + 1), step_to(all, i + 2)));

		if (before->run == after->run || !(step_to(all, i) > GAP * around))
			continue;

		g_autofree char *from = format_value(before->run, before->index),
		                *to = format_value(after->run, after->index);

		zf_add_printf(notes, "%s: there is a gap between %s in %s and %s in %s",
		              after->run->copy->array->name, from, before->run->copy->store->name,
		              to, after->run->copy->store->name);
	}
}

/* Without the empty ones. */
static GPtrArray *load_runs(const GPtrArray *copies, const ZfValues *values, ZfNumber *sign,
                            GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)free_run);
	const Run *directed = NULL;

	ZF_EACH (ZfVariableCopy, copy, copies) {
		if (zf_array_size(copy->array) == 0)
			continue;

		Run *run = load_run(copy, values, error);

		if (!run)
			return NULL;
		g_ptr_array_add(runs, run);
		if (!check_calendars(runs->pdata[0], run, error))
			return NULL;
		if (run->numbers && isnan(run->least))
			return zf_fail_null(error, FAILED, "%s: %s has only missing values",
			                    copy->store->name, copy->array->name);

		ZfNumber change = run->numbers ? run->numbers[run->count - 1] - run->numbers[0] : 0;

		if (directed && change * *sign < 0 &&
		    !zf_fail_to_join(directed->copy->store, copy->store, error,
		                     "the coordinate %s ascends in one and descends in the other",
		                     copy->array->name))
			return NULL;
		if (fabsl(change) > 0) {
			directed = run;
			*sign = copysignl(1, change);
		}
	}
	return g_steal_pointer(&runs);
}

ZfJoinedAxis *zf_joined_axis_new(const GPtrArray *copies, const ZfValues *values, GPtrArray *notes,
                                 GError **error)
{
	g_autoptr(GArray) elements = g_array_new(false, false, sizeof(Value));
	g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Union all = { .values = elements, .words = words, .sign = 1 };
	g_autoptr(GPtrArray) runs = load_runs(copies, values, &all.sign, error);

	if (!runs)
		return NULL;
	g_ptr_array_sort_with_data(runs, compare_runs, &all.sign);
	ZF_EACH (Run, run, runs)
		if (!add_run(&all, run, error))
			return NULL;
	if (all.last && all.last->conversion.time.has_dates)
		note_gaps(&all, notes);

	ZfJoinedAxis axis = { .length = elements->len, .starts = g_hash_table_new(NULL, NULL) };

	ZF_EACH (Run, run, runs)
		g_hash_table_insert(axis.starts, run->copy->array, GSIZE_TO_POINTER(run->start));
	return g_memdup2(&axis, sizeof axis);
}

void zf_joined_axis_free(void *axis)
{
	g_hash_table_destroy(((ZfJoinedAxis *)axis)->starts);
	g_free(axis);
}
