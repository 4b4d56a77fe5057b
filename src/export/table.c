/* A CSV table, written a box of rows at a time while the next is downloaded. */
#include "zarrfs/export/formats.h"

#include "zarrfs/base/text_file.h"
#include "zarrfs/base/util.h"
#include "zarrfs/export/columns.h"

#define MOST_CELLS (256 * 1024) /* in one step */

typedef struct {
	ZfOperation operation; /* first, for its callbacks */
	ZfSubset *subset;
	const ZfValues *values;
	GPtrArray *columns;
	size_t rank;
	uint64_t shape[ZF_MAX_RANK];
	uint64_t lengths[ZF_MAX_RANK], grid[ZF_MAX_RANK]; /* of the boxes, and how many there are */
	uint64_t next;
	GString *output;
} Table;

static ZfBox box_at(const Table *table, uint64_t number)
{
	ZfBox box = { .rank = table->rank };

	zf_unravel(table->rank, number, table->grid, box.low);
	for (size_t d = 0; d < table->rank; d++) {
		box.low[d] *= table->lengths[d];
		box.high[d] = MIN(box.low[d] + table->lengths[d], table->shape[d]);
	}
	return box;
}

static void prefetch(const Table *table, uint64_t number)
{
	ZfBox box = box_at(table, number);

	ZF_EACH (ZfColumn, column, table->columns) {
		g_autoptr(ZfArray) part = zf_column_part(column, &box);

		if (part)
			table->values->prefetch(table->values->context, part);
	}
}

static void append_row(const Table *table, const GPtrArray *cells, const ZfBox *box,
                       const uint64_t *at)
{
	for (guint i = 0; i < table->columns->len; i++) {
		const ZfColumn *column = table->columns->pdata[i];
		uint64_t index = 0;

		for (const size_t *d = column->axes; d < column->axes + column->rank; d++)
			index = index * (box->high[*d] - box->low[*d]) + at[*d] - box->low[*d];
		g_string_append(table->output, ((const GPtrArray *)cells->pdata[i])->pdata[index]);
		g_string_append_c(table->output, i + 1 < table->columns->len ? ',' : '\n');
	}
}

static bool append_box(Table *table, GError **error)
{
	ZfProgress *progress = &table->operation.progress;
	ZfBox box = box_at(table, table->next);
	g_autoptr(GStringChunk) texts = g_string_chunk_new(64 * ZF_KIB);
	g_autoptr(GPtrArray) cells =
	        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	uint64_t at[ZF_MAX_RANK];

	if (table->next++ == 0)
		prefetch(table, 0);
	if (progress->done + zf_box_volume(&box) < progress->total)
		prefetch(table, table->next);
	ZF_EACH (ZfColumn, column, table->columns) {
		GPtrArray *own = zf_column_cells(column, &box, table->values, texts, error);

		if (!own)
			return false;
		g_ptr_array_add(cells, own);
	}
	memcpy(at, box.low, sizeof at);
	do
		append_row(table, cells, &box, at);
	while (zf_box_step(&box, at));
	progress->done += zf_box_volume(&box);
	return true;
}

static bool step(ZfOperation *operation, GError **error)
{
	Table *table = (Table *)operation;
	ZfProgress *progress = &operation->progress;

	progress->offset += progress->size;
	if (progress->size > 0)
		g_string_truncate(table->output, 0);
	if (progress->total > 0 && !append_box(table, error))
		return false;
	operation->output = table->output->str;
	progress->size = table->output->len;
	progress->has_ended = progress->done == progress->total;
	return true;
}

static void free_table(ZfOperation *operation)
{
	g_autofree Table *table = (Table *)operation;

	g_clear_pointer(&table->columns, g_ptr_array_unref);
	zf_subset_free(table->subset);
	g_string_free(table->output, true);
}

static void lay_out(Table *table, const ZfArray *widest)
{
	uint64_t room = MAX(MOST_CELLS / table->columns->len, 1);

	for (size_t d = table->rank; d-- > 0;) {
		table->shape[d] = widest->shape[d];
		table->lengths[d] = CLAMP(widest->shape[d], 1, room);
		table->grid[d] = zf_div_up(table->shape[d], table->lengths[d]);
		room /= table->lengths[d];
	}
	zf_product(table->shape, table->rank, 1, &table->operation.progress.total);
	for (guint i = 0; i < table->columns->len; i++) {
		zf_csv_append_text(table->output,
		                   ((const ZfColumn *)table->columns->pdata[i])->heading);
		g_string_append_c(table->output, i + 1 < table->columns->len ? ',' : '\n');
	}
}

ZfOperation *zf_export_table(const ZfQuestion *question, ZfSubset *subset, GError **error)
{
	Table *table = g_new(Table, 1);
	g_autoptr(ZfOperation) operation = &table->operation;
	const ZfArray *widest;

	*table = (Table){ .operation = { .step = step, .free = free_table },
		          .subset = subset,
		          .values = zf_engine_values(question->tree->engine, question->user),
		          .output = g_string_new(NULL) };

	ZfSearch search = zf_view_dir_search(question->dir, subset->dataset, table->values);

	table->columns = zf_columns_new(subset, &search, &widest, &table->rank, error);
	if (!table->columns)
		return NULL;
	lay_out(table, widest);
	return g_steal_pointer(&operation);
}
