/* What commands print: aligned tables for people, in colour only on a terminal, or JSON. */
#pragma once

#include "zarrfs/base/json.h"

typedef struct ZfTable ZfTable;

/* Each heading starts with < or >, for the side that its column keeps to. */
ZfTable *zf_table_new(const char *heading, ...) G_GNUC_NULL_TERMINATED;
void zf_table_free(ZfTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfTable, zf_table_free)

/* Cells fill the rows from left to right. Text from a store is safe in them. */
void zf_table_take(ZfTable *table, char *cell);
#define zf_table_add(table, ...) zf_table_take(table, g_strdup_printf(__VA_ARGS__))

/* Makes the latest row stand out. */
void zf_table_mark(ZfTable *table);

void zf_table_print(const ZfTable *table);

/* A line in which text from a store is safe. */
void zf_print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

void zf_print_json(const cJSON *json);

bool zf_output_is_terminal(void);

/* The numbers or texts of a list. */
char *zf_join_json(const cJSON *list, const char *separator);

char *zf_format_amount(uint64_t amount, bool is_size);
