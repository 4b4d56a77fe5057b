#include "zarrfs/export/columns.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/text_file.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/georeference.h"

static void free_column(void *column)
{
	g_free(((ZfColumn *)column)->heading);
	g_clear_pointer(&((ZfColumn *)column)->own, zf_array_free);
	g_free(column);
}

/* Classic netCDF keeps names as characters, along a dimension that no numbers have. */
static size_t rank_of(const ZfArray *array, const GPtrArray *arrays)
{
	if (array->rank == 0 || !zf_type_equal(array->type, ZF_TYPE(BYTES, 1)))
		return array->rank;

	g_autofree char *last = zf_array_dimension(array, array->rank - 1);

	ZF_EACH (ZfArray, other, arrays)
		if (!zf_type_is_text(other->type) &&
		    zf_array_find_dimension(other, last) != ZF_NO_AXIS)
			return array->rank;
	return array->rank - 1;
}

static const ZfRole *role_of(const ZfSubset *subset, const ZfArray *array)
{
	return g_hash_table_lookup(subset->roles, array);
}

static bool is_shown(const ZfSubset *subset, const ZfArray *array)
{
	return !role_of(subset, array)->bounded && !(array->rank == 0 && zf_is_grid_mapping(array));
}

/* Data goes before coordinates. */
static const ZfArray *find_widest(const ZfSubset *subset, const GPtrArray *arrays)
{
	const ZfArray *widest = NULL;
	size_t most = 0;

	ZF_EACH (ZfArray, array, arrays) {
		size_t width = 1 + rank_of(array, arrays) +
		               (role_of(subset, array)->is_coordinate ? 0 : ZF_MAX_RANK);

		if (is_shown(subset, array) && width > most) {
			widest = array;
			most = width;
		}
	}
	return widest;
}

static bool find_axes(ZfColumn *column, const ZfArray *widest, size_t rank)
{
	uint32_t taken = 0;

	for (size_t d = 0; d < column->rank; d++) {
		g_autofree char *name = zf_array_dimension(column->array, d);
		size_t axis = column->axes[d] = zf_array_find_dimension(widest, name);

		if (axis >= rank || taken >> axis & 1 ||
		    widest->shape[axis] != column->array->shape[d])
			return false;
		taken |= 1U << axis;
	}
	return true;
}

/* The dimensions' own first, then the other coordinates, and then the data. */
static size_t order_of(const ZfColumn *column)
{
	if (!column->array || zf_array_is_axis(column->array))
		return column->axes[0];
	return ZF_MAX_RANK + column->interpretation.is_data;
}

static int compare_columns(const void *a, const void *b)
{
	return ZF_ORDER(order_of(*(ZfColumn *const *)a), order_of(*(ZfColumn *const *)b));
}

static void add_indices(GPtrArray *columns, const ZfArray *widest, size_t rank)
{
	for (size_t d = 0; d < rank; d++) {
		bool is_labelled = false;

		ZF_EACH (ZfColumn, column, columns)
			is_labelled |= column->rank == 1 && column->axes[0] == d &&
			               !column->interpretation.is_data;
		if (!is_labelled)
			g_ptr_array_add(
			        columns,
			        g_memdup2(&(ZfColumn){ .heading = zf_array_dimension(widest, d),
			                               .rank = 1,
			                               .axes = { d } },
			                  sizeof(ZfColumn)));
	}
}

/* Without them, sums over different periods would look like one series. */
static bool add_periods(GPtrArray *columns, const ZfArray *periods, const ZfArray *widest,
                        size_t rank, const ZfSearch *search, GError **error)
{
	for (size_t end = 0; periods->rank > 0 && periods->shape[periods->rank - 1] == 2 && end < 2;
	     end++) {
		ZfArray *part = zf_part_new(periods);
		ZfColumn *column = g_memdup2(
		        &(ZfColumn){ .heading = g_strconcat(periods->name, end ? "_end" : "_start",
		                                            NULL),
		                     .array = part,
		                     .own = part,
		                     .rank = part->rank - 1 },
		        sizeof *column);

		g_ptr_array_add(columns, column);
		zf_part_narrow(part, column->rank, end, 1);
		zf_part_drop_dimension(part, column->rank);
		if (!zf_search_interpret(search, part, &(ZfRole){ .is_coordinate = true },
		                         &column->interpretation, error))
			return false;
		if (!find_axes(column, widest, rank))
			g_ptr_array_remove(columns, column);
	}
	return true;
}

static bool has_own_runs(const GPtrArray *arrays)
{
	ZF_EACH (ZfArray, array, arrays)
		if (zf_array_text(array, ZF_OWN_RUNS))
			return true;
	return false;
}

/* A row has one run and one lead, so they have to hold for all of it. */
static bool would_mislead(const ZfArray *array, const GPtrArray *arrays)
{
	return array->stored->rank == 1 &&
	       zf_matches("^forecast_(reference_time|period)$",
	                  zf_array_text(array, "standard_name")) &&
	       has_own_runs(arrays);
}

GPtrArray *zf_columns_new(const ZfSubset *subset, const ZfSearch *search, const ZfArray **widest,
                          size_t *rank, GError **error)
{
	g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(free_column),
	                     arrays = zf_dataset_arrays(subset->dataset);

	if (arrays->len > subset->dataset->root->arrays->len)
		return zf_fail_null(error, USAGE, "a table has no groups; choose one with --group");
	*widest = find_widest(subset, arrays);
	if (!*widest)
		return zf_fail_null(error, USAGE, "there is no variable to make a table of");
	*rank = rank_of(*widest, arrays);
	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = role_of(subset, array);
		ZfColumn column = { .array = array, .rank = rank_of(array, arrays) };
		bool does_fit = find_axes(&column, *widest, *rank);

		if (role->holds_periods) {
			if (!add_periods(columns, array, *widest, *rank, search, error))
				return NULL;
			continue;
		}
		if (!is_shown(subset, array) || would_mislead(array, arrays) ||
		    (!does_fit && role->is_coordinate))
			continue;
		if (!does_fit || array->type.kind == ZF_COMPLEX)
			return zf_fail_null(
			        error, USAGE,
			        "%s does not fit in a table of %s, by its dimensions or its type; choose variables with --vars",
			        array->name, (*widest)->name);
		if (!zf_search_interpret(search, array, role, &column.interpretation, error))
			return NULL;
		column.heading = g_strdup(array->name);
		g_ptr_array_add(columns, g_memdup2(&column, sizeof column));
	}
	add_indices(columns, *widest, *rank);
	g_ptr_array_sort(columns, compare_columns);
	return g_steal_pointer(&columns);
}

ZfArray *zf_column_part(const ZfColumn *column, const ZfBox *box)
{
	ZfArray *part = column->array ? zf_part_new(column->array) : NULL;

	for (size_t d = 0; part && d < column->rank; d++)
		zf_part_narrow(part, d, box->low[column->axes[d]],
		               box->high[column->axes[d]] - box->low[column->axes[d]]);
	return part;
}

/* With the fewest digits that give the same real. Unpacking is good for fifteen. */
static void append_real(GString *cell, double number, bool is_single, bool is_unpacked)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, number);
		if (is_unpacked || (is_single ? strtof(text, NULL) : strtod(text, NULL)) == number)
			break;
	}
	g_string_append(cell, text);
}

/* Durations count in the unit that the netCDF files have. */
static void append_value(GString *cell, const ZfArray *part, const ZfCoordinate *all,
                         uint64_t index)
{
	ZfLabel label = zf_coordinate_at(all, index);
	const ZfTimeUnit *shown = all->interpretation.shown_unit;
	bool is_packed = all->packing.scale != 1 || all->packing.offset != 0;

	if (isnan(label.number))
		return;
	if (all->time.has_dates) {
		g_autofree char *date = zf_format_instant(label.period.first, all->time.calendar);

		g_string_append(cell, date);
	} else if (shown && all->time.unit > 0) {
		append_real(cell,
		            (double)(label.number * all->time.unit / zf_unit_nanoseconds(shown)),
		            false, true);
	} else if (all->type.kind != ZF_FLOAT && !is_packed) {
		g_string_append_printf(cell, "%.0Lf", label.number);
	} else {
		append_real(cell, (double)label.number,
		            !is_packed && all->type.size <= sizeof(float),
		            is_packed || (part->conversion && part->conversion->unpacks &&
		                          all->type.size > sizeof(float)));
	}
}

static bool add_texts(GPtrArray *cells, const ZfColumn *column, const ZfArray *part,
                      const ZfValues *values, GStringChunk *texts, GError **error)
{
	g_autoptr(GPtrArray) pieces = zf_load_texts(values, part, error);
	g_autoptr(GString) text = g_string_new(NULL), cell = g_string_new(NULL);
	uint64_t each = part->rank > column->rank ? part->shape[column->rank] : 1;

	for (guint i = 0; pieces && i < pieces->len; i++) {
		g_string_append(text, pieces->pdata[i]);
		if ((i + 1) % each != 0)
			continue;

		g_autofree char *valid = g_utf8_make_valid(text->str, -1);

		zf_csv_append_text(g_string_truncate(cell, 0), valid);
		g_ptr_array_add(cells, g_string_chunk_insert(texts, cell->str));
		g_string_truncate(text, 0);
	}
	return pieces &&
	       (each > 0 || zf_fail(error, USAGE, "%s has texts of no length", part->name));
}

GPtrArray *zf_column_cells(const ZfColumn *column, const ZfBox *box, const ZfValues *values,
                           GStringChunk *texts, GError **error)
{
	g_autoptr(ZfArray) part = zf_column_part(column, box);
	g_autoptr(GPtrArray) cells = g_ptr_array_new();
	g_autoptr(GString) cell = g_string_new(NULL);

	for (uint64_t i = box->low[column->axes[0]]; !part && i < box->high[column->axes[0]]; i++) {
		g_string_printf(cell, "%" PRIu64, i);
		g_ptr_array_add(cells, g_string_chunk_insert(texts, cell->str));
	}
	if (!part || zf_type_is_text(part->type))
		return !part || add_texts(cells, column, part, values, texts, error)
		               ? g_steal_pointer(&cells)
		               : NULL;

	g_autoptr(ZfCoordinate) all =
	        zf_coordinate_read(part, &column->interpretation, values, error);

	for (uint64_t i = 0; all && i < all->length; i++) {
		append_value(g_string_truncate(cell, 0), part, all, i);
		g_ptr_array_add(cells, g_string_chunk_insert(texts, cell->str));
	}
	return all ? g_steal_pointer(&cells) : NULL;
}
