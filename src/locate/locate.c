#include "zarrfs/locate/locate.h"

void zf_location_clear(ZfLocation *location)
{
	zf_fetch_clear(&location->fetch);
	*location = (ZfLocation){ 0 };
}

static ZfLocated locate_in_shard(const ZfSharding *sharding, const ZfBlock *index, uint64_t entry,
                                 ZfFetch *fetch, GError **error)
{
	if (!index)
		return ZF_NEEDS_INDEX;
	if (!index->bytes)
		return ZF_KNOWN_ABSENT;
	if (!zf_shard_locate(sharding, index->bytes, entry, &fetch->offset, &fetch->length, error))
		return ZF_BAD_INDEX;
	fetch->extent = ZF_SPAN;
	fetch->version = g_strdup(index->version);
	return fetch->length > 0 ? ZF_LOCATED : ZF_KNOWN_ABSENT;
}

ZfLocated zf_locate(const ZfArray *array, ZfBlockId id, const ZfBlock *index, ZfLocation *location,
                    GError **error)
{
	const ZfSharding *sharding = array->sharding;
	char separator = array->locator->separator;
	ZfFetch *fetch = &location->fetch;
	uint64_t entry = 0;

	zf_location_clear(location);
	*location = (ZfLocation){ .store = array->locator->store,
		                  .object = id.number,
		                  .separator = (char)(separator ? separator : array->separator) };
	if (sharding && !id.is_index)
		zf_array_find_shard(array, id.number, &location->object, &entry);
	fetch->key = zf_array_key(array, location->object, location->separator);
	if (sharding && !id.is_index)
		return locate_in_shard(sharding, index, entry, fetch, error);
	fetch->is_optional = true;
	if (sharding) {
		fetch->extent = sharding->index_leads ? ZF_SPAN : ZF_TAIL;
		fetch->length = sharding->index_size;
	} else {
		fetch->extent = ZF_WHOLE;
		fetch->length = zf_chain_stored(array->codecs)->size;
		fetch->likely_size = array->chunk_bytes;
	}
	return ZF_LOCATED;
}

ZfBlockId zf_index_id(ZfBlockId chunk, const ZfLocation *location)
{
	chunk.is_index = true;
	chunk.number = location->object;
	return chunk;
}

bool zf_locate_again(const ZfArray *array, ZfLocation *location, bool was_found)
{
	if (was_found)
		array->locator->separator = location->separator;
	if (was_found || !array->separator_is_assumed || location->separator == '/' ||
	    array->locator->separator == '.')
		return false;
	g_free((char *)location->fetch.key);
	location->separator = '/';
	location->fetch.key = zf_array_key(array, location->object, '/');
	return true;
}

const ZfChain *zf_codecs_of(const ZfArray *array, ZfBlockId id)
{
	return id.is_index ? array->sharding->index_codecs : zf_array_codecs(array);
}
