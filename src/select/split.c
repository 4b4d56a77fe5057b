#include "zarrfs/select/split.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/term_subject.h"

#define MOST_PIECES 10000000
#define LONGEST_PREFIX 200

typedef struct {
	ZfDate date;        /* 0 in the fields that do not count */
	uint32_t low, high; /* a coordinate is never longer */
} Dated;

static const char *const periods[] = { "year", "month", "day" };

/* Returns what is left of the text. */
static char *take_prefix(ZfSplit *split, const char *text)
{
	g_autoptr(GRegex) term = g_regex_new("^\\s*prefix\\s*=([^,]*),|,\\s*prefix\\s*=([^,]*)$",
	                                     G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	split->prefix = g_strstrip(g_regex_match(term, text, 0, &match)
	                                   ? g_match_info_expand_references(match, "\\1\\2", NULL)
	                                   : g_strdup(""));
	return g_regex_replace_literal(term, text, -1, 0, "", 0, NULL);
}

static bool parse(ZfSplit *split, const ZfDataset *dataset, const char *text, GError **error)
{
	g_autofree char *rest = take_prefix(split, text);
	g_auto(GStrv) sides = g_strsplit(rest, "=", 2);
	g_autofree char *name = zf_trimmed(sides[0]),
	                *size = sides[0] ? zf_trimmed(sides[1]) : NULL;

	if (strchr(split->prefix, '/') || strlen(split->prefix) > LONGEST_PREFIX)
		return zf_fail(error, USAGE, "a prefix has up to %d bytes, and no slash",
		               LONGEST_PREFIX);
	split->dimension = name ? zf_dimension_meant(dataset, name) : NULL;
	for (int i = 0; size && i < 3; i++)
		split->fields = g_ascii_strcasecmp(size, periods[i]) == 0 ? i + 1 : split->fields;
	return (split->dimension && size &&
	        (split->fields ||
	         g_ascii_string_to_unsigned(size, 10, 1, INT64_MAX, &split->steps, NULL))) ||
	       zf_fail(error, USAGE,
	               "\"%s\" is not DIMENSION=year, month, day or a number of steps", text);
}

static int compare_dates(const void *a, const void *b)
{
	const ZfDate *one = a, *other = b;

	return ZF_ORDER(one->year, other->year)
	               ?: 32 * (one->month - other->month) + one->day - other->day;
}

static bool split_by_date(ZfSplit *split, const ZfArray *array, ZfSearch *search, GError **error)
{
	if (!array)
		return zf_fail(error, USAGE,
		               "the dimension has no coordinate; give a number of steps");

	g_autoptr(ZfCoordinate) coordinate = zf_search_load(search, array, error);
	Dated *last = NULL;

	if (coordinate && !coordinate->time.has_dates)
		return zf_fail(error, USAGE,
		               "the coordinate holds no dates; give a number of steps");
	if (!coordinate || !zf_coordinate_check_sorted(coordinate, error))
		return false;
	for (uint32_t i = 0; i < split->length; i++) {
		ZfDate date = zf_date_of(zf_coordinate_at(coordinate, i).period.first,
		                         coordinate->time.calendar);
		Dated file = { { date.year, split->fields > 1 ? date.month : 0,
			         split->fields > 2 ? date.day : 0 },
			       i };

		if (!last || compare_dates(last, &file) != 0)
			g_array_append_val(split->dated, file);
		last = &g_array_index(split->dated, Dated, split->dated->len - 1);
		last->high = i + 1;
	}
	g_array_sort(split->dated, compare_dates);
	return true;
}

ZfSplit *zf_split_new(const ZfDataset *dataset, const char *text, ZfSearch *search, GError **error)
{
	g_autoptr(ZfSplit) split = g_new0(ZfSplit, 1);

	split->dated = g_array_new(false, false, sizeof(Dated));

	g_autoptr(GArray) uses = parse(split, dataset, text, error)
	                                 ? zf_find_uses(dataset, split->dimension, error)
	                                 : NULL;

	if (!uses || !zf_check_cut(dataset, uses, error))
		return NULL;

	const ZfUse *first = &g_array_index(uses, ZfUse, 0);

	split->length = first->array->shape[first->d];
	ZF_EACH_USE (use, uses) {
		if (use->array->shape[use->d] != split->length ||
		    (split->fields && use->coordinate != first->coordinate))
			return zf_fail_null(
			        error, USAGE,
			        "the variables do not all have the same \"%s\"; choose a group or variables first",
			        split->dimension);
		split->sizes_vary |= use->array->strings != NULL;
	}
	if (split->fields && split->length > 0 &&
	    !split_by_date(split, first->coordinate, search, error))
		return NULL;
	split->count = split->steps ? zf_div_up(split->length, split->steps) : split->dated->len;
	split->footprint = 2 * sizeof(Dated) * split->dated->len;
	if (split->count > MOST_PIECES)
		return zf_fail_null(error, USAGE, "this makes more files than the limit of %d",
		                    MOST_PIECES);
	return g_steal_pointer(&split);
}

void zf_split_free(ZfSplit *split)
{
	g_array_unref(split->dated);
	g_free(split->dimension);
	g_free(split->prefix);
	g_free(split);
}

ZfSegment zf_split_steps(const ZfSplit *split, uint64_t file)
{
	if (split->steps)
		return (ZfSegment){ .start = file * split->steps,
			            .step = 1,
			            .count = MIN(split->steps,
			                         split->length - file * split->steps) };

	const Dated *dated = &g_array_index(split->dated, Dated, file);

	return (ZfSegment){ .start = dated->low, .step = 1, .count = dated->high - dated->low };
}

GPtrArray *zf_list_splits(const ZfDataset *dataset, ZfSearch *search, GError **error)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfArray, array, dataset->root->arrays) {
		ZfTimeUnits units = { 0 };

		if (zf_array_is_axis(array) && zf_time_units_of(array, NULL, &units, NULL, NULL))
			for (size_t i = 0; units.has_dates && i < G_N_ELEMENTS(periods); i++)
				zf_add_printf(names, "%s=%s", array->name, periods[i]);
	}
	return names;
}

char *zf_split_name(const ZfSplit *split, uint64_t file)
{
	if (split->steps) {
		int width = g_snprintf(NULL, 0, "%" PRIu64, split->length - 1);
		ZfSegment own = zf_split_steps(split, file);

		return g_strdup_printf("%s%0*" PRIu64 "-%0*" PRIu64 ".nc", split->prefix, width,
		                       own.start, width, own.start + own.count - 1);
	}

	ZfDate date = g_array_index(split->dated, Dated, file).date;
	int latest = g_array_index(split->dated, Dated, split->count - 1).date.year;
	GString *name = g_string_new(split->prefix);

	g_string_append_printf(name, "%0*d", g_snprintf(NULL, 0, "%04d", latest), date.year);
	for (int field = 2; field <= split->fields; field++)
		g_string_append_printf(name, "-%02d", field == 2 ? date.month : date.day);
	return g_string_free(g_string_append(name, ".nc"), false);
}

/* Reads the name leniently, and accepts it only if that file is called exactly so. */
bool zf_split_find(const ZfSplit *split, const char *name, uint64_t *file)
{
	int64_t numbers[3] = { 0 };
	char *rest = (char *)name + MIN(strlen(split->prefix), strlen(name));
	guint found = G_MAXUINT;

	for (int i = 0; i < MAX(split->fields, 1); i++, rest += *rest == '-')
		numbers[i] = g_ascii_strtoll(rest, &rest, 10);
	g_array_binary_search(split->dated,
	                      &(ZfDate){ (int32_t)numbers[0], numbers[1], numbers[2] },
	                      compare_dates, &found);
	*file = split->steps ? (uint64_t)numbers[0] / split->steps : found;

	g_autofree char *canonical = *file < split->count ? zf_split_name(split, *file) : NULL;

	return zf_is(canonical, name);
}

void zf_split_apply(const ZfSplit *split, uint64_t file, ZfDataset *subset)
{
	g_autoptr(GArray) uses = zf_find_uses(subset, split->dimension, NULL);
	ZfSegment own = zf_split_steps(split, file);
	g_autoptr(ZfIndices) positions = zf_indices_range(own.start, own.start + own.count);

	zf_uses_cut((ZfUse *)uses->data, uses->len, &(ZfCut){ .positions = positions });
}
