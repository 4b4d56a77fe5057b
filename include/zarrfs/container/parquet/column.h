/* Decodes the pages of a Parquet column of integers or byte strings. */
#pragma once

#include "zarrfs/base/util.h"
#include "zarrfs/container/parquet/footer.h"

#define ZF_PARQUET_NULL UINT64_MAX

/* A byte string's value is where it lies in the heap: a 32-bit length, and then the bytes. */
static inline const char *zf_parquet_string(const char *heap, uint64_t value, size_t *size)
{
	*size = zf_load_le(heap + value, sizeof(uint32_t));
	return heap + value + sizeof(uint32_t);
}

/* Writes a value for each row, which is not negative, or ZF_PARQUET_NULL. Adds to the heap. */
bool zf_parquet_read_column(const ZfParquetColumn *column, uint64_t *values, GByteArray *heap,
                            GError **error);
