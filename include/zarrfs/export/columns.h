/* The columns of a table that has a row for each element of a subset's variables. */
#pragma once

#include "zarrfs/dataset/subset.h"

typedef struct {
	char *heading;
	const ZfArray *array;     /* or NULL, for the index along `axes[0]` */
	size_t rank;              /* without the dimension of a text's characters */
	size_t axes[ZF_MAX_RANK]; /* the table's dimension for each of its own */
	ZfInterpretation interpretation;
	ZfArray *own; /* `array`, if it was made for the column */
} ZfColumn;

/* The table has the dimensions of `widest`. Blocks. */
GPtrArray *zf_columns_new(const ZfSubset *subset, const ZfSearch *search, const ZfArray **widest,
                          size_t *rank, GError **error);

/* The part of its array for a box of the table, or NULL for an index. */
ZfArray *zf_column_part(const ZfColumn *column, const ZfBox *box);

/* Blocks. The cells of that part as CSV, in row-major order. They lie in `texts`. */
GPtrArray *zf_column_cells(const ZfColumn *column, const ZfBox *box, const ZfValues *values,
                           GStringChunk *texts, GError **error);
