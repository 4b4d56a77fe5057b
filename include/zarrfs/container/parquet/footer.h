/* The footer of a Parquet file with flat columns: where the pages of each column lie. */
#pragma once

#include <glib.h>

#include "zarrfs/container/parquet/thrift.h"

#define ZF_MAX_PARQUET_ROWS 10000000

enum { ZF_PARQUET_INT32 = 1, ZF_PARQUET_INT64, ZF_PARQUET_DOUBLE = 5, ZF_PARQUET_BYTES };

/* One column of one row group. */
typedef struct {
	int64_t codec, rows;
	ZfByteReader pages; /* within the file */
} ZfParquetPart;

typedef struct {
	char *name;
	int64_t type, rows;
	bool is_nullable;
	GArray *parts; /* in the order of their rows */
} ZfParquetColumn;

/* Starts as zeros. */
typedef struct {
	int64_t rows;
	GPtrArray *columns;
} ZfParquetFooter;

/* Borrows the file. */
bool zf_parquet_footer_parse(ZfParquetFooter *footer, GBytes *file, GError **error);
void zf_parquet_footer_clear(ZfParquetFooter *footer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfParquetFooter, zf_parquet_footer_clear)

const ZfParquetColumn *zf_parquet_find_column(const ZfParquetFooter *footer, const char *name);
