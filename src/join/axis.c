#include "zarrfs/join/axis.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/join/compare.h"

#define GAP 1.5L                /* times the steps around it */
#define MOST_INTERLEAVED 500000 /* dates, since each may be a member of every variable */

/* One input's values, with their `least` and `most`. */
typedef ZfContents Run;

static Run *load_run(const ZfJoinInput *input, const ZfValues *values, GError **error)
{
	if (input->array->type.kind == ZF_COMPLEX)
		return zf_fail_null(error, UNSUPPORTED, "%s: %s is complex, and so has no order",
		                    input->store->name, input->array->name);

	Run *run = zf_contents_load(input, input->array, values, error);

	for (uint64_t i = 0; run && !run->texts && i < run->count; i++) {
		ZfNumber number = zf_contents_number(run, i);

		run->least = fminl(run->least, number);
		run->most = fmaxl(run->most, number);
	}
	return run;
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
	uint64_t begun;    /* where the run before begins */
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

	if (one->texts || other->texts) {
		g_autofree char *first = zf_contents_format(one, 0),
		                *second = zf_contents_format(other, 0);

		return strverscmp(first, second);
	}
	return ZF_ORDER(begin_of(one, *(ZfNumber *)sign), begin_of(other, *(ZfNumber *)sign));
}

static const Value *value_at(const Union *all, uint64_t i)
{
	return &g_array_index(all->values, Value, i);
}

/* Where a run's first value is in the union, which may be its end; or UINT64_MAX. */
static uint64_t find_start(const Union *all, const Run *run)
{
	if (run->texts) {
		g_autofree char *word = zf_contents_format(run, 0);
		size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(all->words, word));

		return found ? found - 1 : all->values->len;
	}
	if (!all->last || all->last->texts ||
	    (begin_of(run, all->sign) > end_of(all->last, all->sign) &&
	     !zf_contents_match(all->last, all->last->count - 1, run, 0)))
		return all->values->len;
	for (uint64_t i = all->begun; i < all->values->len; i++)
		if (zf_contents_match(value_at(all, i)->run, value_at(all, i)->index, run, 0))
			return i;
	return UINT64_MAX;
}

static bool fail_to_line_up(const Run *one, const Run *other, GError **error)
{
	g_autofree char *a = zf_contents_format(one, 0),
	                *b = zf_contents_format(one, one->count - 1),
	                *c = zf_contents_format(other, 0),
	                *d = zf_contents_format(other, other->count - 1);

	return zf_fail_to_join(
	        one->input->store, other->input->store, error,
	        "the coordinate %s differs, and its values overlap without lining up: %s..%s and %s..%s",
	        one->input->array->name, a, b, c, d);
}

static bool add_run(Union *all, const Run *run, GError **error)
{
	uint64_t start = find_start(all, run);

	if (start == UINT64_MAX || (all->last && !run->texts != !all->last->texts))
		return fail_to_line_up(all->last ? all->last : run, run, error);
	all->begun = start;
	for (uint64_t i = 0; i < run->count; i++) {
		const Value *there = start + i < all->values->len ? value_at(all, start + i) : NULL;

		if (there && !zf_contents_match(there->run, there->index, run, i))
			return fail_to_line_up(there->run, run, error);
		if (there)
			continue;

		g_autofree char *word = run->texts ? zf_contents_format(run, i) : NULL;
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

	return value ? fabsl(zf_contents_number(value->run, value->index) -
	                     zf_contents_number(value[-1].run, value[-1].index))
	             : NAN;
}

static void note_gaps(const Union *all, GPtrArray *notes)
{
	for (uint64_t i = 1; i < all->values->len; i++) {
		const Value *after = value_at(all, i), *before = after - 1;

		if (before->run == after->run)
			continue;

		ZfNumber around = fmaxl(fminl(step_to(all, i - 1), step_to(all, i - 2)),
		                        fminl(step_to(all, i + 1), step_to(all, i + 2)));

		if (!(step_to(all, i) > GAP * around))
			continue;

		g_autofree char *from = zf_contents_format(before->run, before->index),
		                *to = zf_contents_format(after->run, after->index);

		zf_add_printf(notes, "%s: there is a gap between %s in %s and %s in %s",
		              after->run->input->array->name, from, before->run->input->store->name,
		              to, after->run->input->store->name);
	}
}

/* Without the empty ones. */
static GPtrArray *load_runs(const GPtrArray *inputs, const ZfValues *values, ZfNumber *sign,
                            GError **error)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(zf_contents_free);
	const Run *directed = NULL;

	for (guint n = 0; n < inputs->len; n++) {
		const ZfJoinInput *input = inputs->pdata[n];

		zf_prefetch_beyond(inputs, n, values);
		if (zf_array_size(input->array) == 0)
			continue;

		Run *run = load_run(input, values, error);

		if (!run)
			return NULL;
		g_ptr_array_add(runs, run);
		if (!zf_contents_check_calendars(runs->pdata[0], run, error))
			return NULL;
		if (!run->texts && isnan(run->least))
			return zf_fail_null(error, FAILED, "%s: %s has only missing values",
			                    input->store->name, input->array->name);

		ZfNumber change = run->texts ? 0
		                             : zf_contents_number(run, run->count - 1) -
		                                       zf_contents_number(run, 0);

		if (directed && change * *sign < 0 &&
		    !zf_fail_to_join(directed->input->store, input->store, error,
		                     "the coordinate %s ascends in one and descends in the other",
		                     input->array->name))
			return NULL;
		if (fabsl(change) > 0) {
			directed = run;
			*sign = copysignl(1, change);
		}
	}
	return g_steal_pointer(&runs);
}

static bool line_up(ZfJoinedAxis *axis, GPtrArray *runs, ZfNumber sign, GPtrArray *notes,
                    GError **error)
{
	g_autoptr(GArray) elements = g_array_new(false, false, sizeof(Value));
	g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Union all = { .values = elements, .words = words, .sign = sign };

	ZF_EACH (Run, run, runs) {
		if (!add_run(&all, run, error))
			return false;
		g_hash_table_insert(axis->indices, run->input->array,
		                    zf_indices_range(all.begun, all.begun + run->count));
	}
	if (notes && all.last && all.last->encoding.from_units.has_dates)
		note_gaps(&all, notes);
	axis->length = elements->len;
	return true;
}

static int compare_numbers(const void *a, const void *b)
{
	return ZF_ORDER(*(const ZfNumber *)a, *(const ZfNumber *)b);
}

/* Times `sign`, so that they ascend. NULL unless each run has only dates, and those in order. */
static GArray *sorted_dates(const GPtrArray *runs, ZfNumber sign)
{
	g_autoptr(GArray) dates = g_array_new(false, false, sizeof(ZfNumber));

	ZF_EACH (Run, run, runs)
		for (uint64_t i = 0; i < run->count; i++) {
			if (!run->encoding.from_units.has_dates)
				return NULL;

			ZfNumber date = sign * zf_contents_number(run, i);

			if (!(date > (i > 0 ? sign * zf_contents_number(run, i - 1) : -INFINITY)))
				return NULL;
			g_array_append_val(dates, date);
		}
	return zf_sort_distinct(g_steal_pointer(&dates), compare_numbers);
}

/* As xarray merges six-hourly winds with daily rain. Otherwise the error stays as it is. */
static bool interleave(ZfJoinedAxis *axis, const GPtrArray *runs, ZfNumber sign, GError **error)
{
	g_autoptr(GArray) dates = sorted_dates(runs, sign);

	if (!dates)
		return false;
	if (dates->len > MOST_INTERLEAVED) {
		g_prefix_error(error, "past the limit of %d steps that alternate between stores: ",
		               MOST_INTERLEAVED);
		return false;
	}
	ZF_EACH (Run, run, runs) {
		g_autoptr(GArray) segments = zf_segments_new();

		for (uint64_t i = 0; i < run->count; i++) {
			const ZfNumber *found =
			        bsearch(&(ZfNumber){ sign * zf_contents_number(run, i) },
			                dates->data, dates->len, sizeof(ZfNumber), compare_numbers);

			zf_segments_add(segments, found - (ZfNumber *)dates->data, 1, 1);
		}
		g_hash_table_insert(axis->indices, run->input->array, zf_indices_new(segments));
	}
	axis->length = dates->len;
	axis->is_interleaved = true;
	g_clear_error(error);
	return true;
}

ZfJoinedAxis *zf_joined_axis_new(const GPtrArray *inputs, const ZfJoiner *joiner, GError **error)
{
	ZfNumber sign = 1;
	g_autoptr(GPtrArray) runs = load_runs(inputs, joiner->values, &sign, error);

	if (!runs)
		return NULL;

	ZfJoinedAxis *axis = g_new0(ZfJoinedAxis, 1);

	axis->indices = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)zf_indices_unref);
	g_ptr_array_sort_with_data(runs, compare_runs, &sign);
	if (!line_up(axis, runs, sign, joiner->options->is_sample ? NULL : joiner->dataset->notes,
	             error) &&
	    !interleave(axis, runs, sign, error))
		g_clear_pointer(&axis, zf_joined_axis_free);
	else if (axis->is_interleaved)
		zf_add_printf(
		        joiner->dataset->warnings,
		        "%s: the stores have different steps; it has them all, and each variable has gaps at those of the others",
		        zf_first_input(inputs)->array->name);
	return axis;
}

void zf_joined_axis_free(void *axis)
{
	g_hash_table_destroy(((ZfJoinedAxis *)axis)->indices);
	g_free(axis);
}
