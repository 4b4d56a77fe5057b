#include "zarrfs/engine/array_hints.h"

#include "zarrfs/base/util.h"

#define BEST_RATIO 8 /* since a chunk of fill says little about the next one */

typedef struct {
	char separator;
	uint64_t stored_size;
} Hint;

struct ZfArrayHints {
	GHashTable *by_array;
};

ZfArrayHints *zf_hints_new(void)
{
	ZfArrayHints *hints = g_new(ZfArrayHints, 1);

	hints->by_array = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return hints;
}

void zf_hints_free(ZfArrayHints *hints)
{
	g_hash_table_destroy(hints->by_array);
	g_free(hints);
}

void zf_hints_note_chunk(ZfArrayHints *hints, const ZfArray *array, char separator,
                         uint64_t stored_size)
{
	Hint *hint = g_hash_table_lookup(hints->by_array, array);

	if (hint)
		hint->stored_size = (7 * hint->stored_size + stored_size) / 8;
	else
		g_hash_table_insert(hints->by_array, (void *)array,
		                    g_memdup2(&(Hint){ separator, stored_size }, sizeof(Hint)));
}

char zf_hints_separator(ZfArrayHints *hints, const ZfArray *array)
{
	const Hint *hint = g_hash_table_lookup(hints->by_array, array);

	return (char)(hint ? hint->separator : 0);
}

uint64_t zf_likely_stored_size(const ZfArray *array, uint64_t mean)
{
	return MAX(mean, zf_div_up(array->chunk_bytes, BEST_RATIO));
}

uint64_t zf_hints_stored_size(ZfArrayHints *hints, const ZfArray *array)
{
	const Hint *hint = g_hash_table_lookup(hints->by_array, array);

	return hint ? zf_likely_stored_size(array, hint->stored_size) : array->chunk_bytes;
}

void zf_hints_forget(ZfArrayHints *hints, GHashTable *arrays)
{
	GHashTableIter each;
	void *array;

	for (g_hash_table_iter_init(&each, arrays); g_hash_table_iter_next(&each, &array, NULL);)
		g_hash_table_remove(hints->by_array, array);
}
