#include "zarrfs/cache/block_table.h"

#include "zarrfs/base/util.h"

static gboolean equal_but_for_generation(const void *a, const void *b)
{
	ZfBlockId one = *(const ZfBlockId *)a;

	one.generation = ((const ZfBlockId *)b)->generation;
	return zf_block_id_equal(&one, b);
}

/* It holds the first row of each block. */
GHashTable *zf_block_table_new(void)
{
	return g_hash_table_new(zf_block_id_hash, equal_but_for_generation);
}

void zf_block_table_add(GHashTable *table, ZfBlockRow *row)
{
	row->next = g_hash_table_lookup(table, &row->id);
	g_hash_table_add(table, row);
}

void zf_block_table_remove(GHashTable *table, ZfBlockRow *row)
{
	ZfBlockRow *first = g_hash_table_lookup(table, &row->id), **link = &first;

	while (*link && *link != row)
		link = &(*link)->next;
	if (*link)
		*link = row->next;
	if (first)
		g_hash_table_add(table, first);
	else
		g_hash_table_remove(table, &row->id);
}

static bool serves(const ZfBlockRow *row, uint32_t generation)
{
	bool is_found = row->id.generation == generation;

	for (size_t i = 0; i < ZF_MOST_ADOPTERS && !is_found; i++)
		is_found = row->adopters[i] == generation;
	return is_found;
}

ZfBlockRow *zf_block_table_find(GHashTable *table, ZfBlockId id)
{
	ZfBlockRow *row = g_hash_table_lookup(table, &id);

	while (row && !serves(row, id.generation))
		row = row->next;
	return row;
}

ZfBlockRow *zf_block_table_find_version(GHashTable *table, ZfBlockId id, const char *version)
{
	ZfBlockRow *row = g_hash_table_lookup(table, &id);

	while (row && (!row->version || (version && !zf_is(row->version, version))))
		row = row->next;
	return row;
}

void zf_block_row_adopt(ZfBlockRow *row, uint32_t generation)
{
	if (serves(row, generation))
		return;
	memmove(row->adopters + 1, row->adopters, sizeof row->adopters - sizeof *row->adopters);
	row->adopters[0] = generation;
}
