#include "zarrfs/locate/locator.h"

#include "zarrfs/base/util.h"

#define BEST_RATIO 8 /* since a chunk of fill says little about the next one */

void zf_locator_attach(ZfArray *array, ZfStore *store, ZfReferences *references,
                       ZfDatasetStats *stats, uint32_t generation)
{
	array->locator = g_new(ZfLocator, 1);
	*array->locator = (ZfLocator){ .store = store,
		                       .carrier = store,
		                       .references = references,
		                       .stats = stats,
		                       .generation = generation,
		                       .mean_size = array->chunk_bytes };
}

static void add_text(GChecksum *checksum, const char *text)
{
	g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/*
 * The attributes and the first length are left out, so that an array which has grown keeps its
 * chunks. The other lengths decide how chunks are numbered. Decoded strings point into their own
 * generation's memory.
 */
static void find_identity(const ZfArray *array)
{
	ZfLocator *locator = array->locator;
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	const cJSON *field;
	uint64_t digest[4];

	add_text(checksum, zf_store_identity(locator->store));
	add_text(checksum, array->path);
	cJSON_ArrayForEach (field, array->node.metadata) {
		if (zf_is(field->string, "shape") || zf_is(field->string, "attributes"))
			continue;

		g_autofree char *value = zf_json_print(field);

		add_text(checksum, field->string);
		add_text(checksum, value);
	}
	for (size_t d = 1; d < array->rank; d++)
		g_checksum_update(checksum, (const guchar *)&array->grid[d], sizeof array->grid[d]);
	if (array->type.kind == ZF_STRING)
		g_checksum_update(checksum, (const guchar *)&locator->generation,
		                  sizeof locator->generation);
	g_checksum_get_digest(checksum, (guint8 *)digest, &(gsize){ sizeof digest });
	locator->identity[1] = digest[1];
	locator->identity[0] = digest[0] | 1;
}

ZfBlockId zf_chunk_id(const ZfArray *array, uint64_t chunk)
{
	const ZfLocator *locator = array->locator;

	if (locator->identity[0] == 0)
		find_identity(array);
	return (ZfBlockId){ .array = { { locator->identity[0], locator->identity[1] } },
		            .number = chunk,
		            .generation = locator->generation };
}

ZfBlockId zf_table_id(const ZfArray *array, uint64_t chunk)
{
	ZfBlockId id = zf_chunk_id(array, chunk);

	id.section = ZF_TABLE;
	return id;
}

ZfBlockId zf_section_id(const ZfArray *array, uint64_t chunk, const ZfSectionTable *table,
                        uint64_t section)
{
	ZfBlockId id = zf_chunk_id(array, chunk);

	id.array.words[1] += table->digest;
	id.section = section + 1;
	return id;
}

ZfBlockId zf_manifest_id(const ZfArray *array, const char *key)
{
	const ZfLocator *locator = array->locator;
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint64_t digest[4];

	add_text(checksum, zf_store_identity(locator->store));
	add_text(checksum, key);
	g_checksum_get_digest(checksum, (guint8 *)digest, &(gsize){ sizeof digest });
	return (ZfBlockId){ .array = { { digest[0], digest[1] } },
		            .generation = locator->generation,
		            .is_index = true,
		            .is_manifest = true };
}

void zf_locator_note_size(const ZfArray *array, uint64_t stored_size)
{
	ZfLocator *locator = array->locator;

	locator->mean_size = atomic_exchange(&locator->has_mean, true)
	                             ? (7 * locator->mean_size + stored_size) / 8
	                             : stored_size;
}

uint64_t zf_likely_stored_size(const ZfArray *array)
{
	uint64_t mean = array->locator->mean_size;

	return MAX(mean, zf_div_up(array->chunk_bytes, BEST_RATIO));
}
