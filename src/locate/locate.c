#include "zarrfs/locate/locate.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/store/targets.h"

void zf_location_clear(ZfLocation *location)
{
	if (location->reference)
		zf_reference_clear(location->reference);
	g_free(location->reference);
	g_free(location->content);
	g_bytes_unref(location->bytes);
	zf_fetch_clear(&location->fetch);
	*location = (ZfLocation){ 0 };
}

ZfBlockId zf_shard_index_id(const ZfArray *array, const ZfLocation *location)
{
	ZfBlockId id = zf_chunk_id(array, location->object);

	id.is_index = true;
	return id;
}

/* Sets the range within the object. */
static ZfLocated locate_in_object(const ZfArray *array, ZfBlockId id, const ZfBlock *index,
                                  ZfLocation *location, GError **error)
{
	ZfFetch *fetch = &location->fetch;
	ZfObjectCodecs codecs;
	uint64_t shard, entry;

	if (!zf_array_object_codecs(array, location->object, &codecs, error))
		return ZF_BAD_INDEX;

	const ZfSharding *sharding = codecs.sharding;

	if (!sharding) {
		fetch->length = zf_chain_stored(codecs.chain)->size;
		fetch->likely_size = array->chunk_bytes;
		return ZF_LOCATED;
	}
	fetch->extent = id.is_index && !sharding->index_leads ? ZF_TAIL : ZF_SPAN;
	fetch->length = sharding->index_size;
	if (id.is_index)
		return ZF_LOCATED;
	location->index = zf_shard_index_id(array, location);
	if (!index)
		return ZF_NEEDS_INDEX;
	if (!index->bytes)
		return ZF_KNOWN_ABSENT;
	zf_array_find_shard(array, id.number, &shard, &entry);
	if (!zf_shard_locate(sharding, index->bytes, entry, &fetch->offset, &fetch->length, error))
		return ZF_BAD_INDEX;
	return fetch->length > 0 ? ZF_LOCATED : ZF_KNOWN_ABSENT;
}

static ZfLocated locate_by_key(const ZfArray *array, ZfBlockId id, const ZfBlock *index,
                               ZfLocation *location, GError **error)
{
	ZfLocated answer = locate_in_object(array, id, index, location, error);

	location->store = array->locator->store;
	location->fetch.key = zf_array_key(array, location->object, location->separator);
	location->fetch.version = index ? g_strdup(index->version) : NULL;
	location->fetch.is_optional = id.is_index || !zf_array_sharding(array);
	return answer;
}

/* Turns a range of the object into one of what holds the object. */
static bool shift_range(ZfFetch *fetch, uint64_t offset, uint64_t length, GError **error)
{
	if (length == ZF_WHOLE_FILE)
		return true;
	if (length == 0 || length > INT64_MAX || offset > INT64_MAX - length)
		return zf_fail(error, INVALID,
		               "the reference is to %" PRIu64 " bytes at offset %" PRIu64, length,
		               offset);
	if (!zf_fetch_resolve(fetch, length, &fetch->offset, &fetch->length, error))
		return false;
	fetch->extent = ZF_SPAN;
	fetch->offset += offset;
	return true;
}

static char *name_content(const ZfReference *reference, const ZfFetch *fetch)
{
	g_autofree char *text = g_strdup_printf("%s\n%s\n%s\n%d %" PRIu64 " %" PRIu64,
	                                        zf_store_identity(reference->store), reference->key,
	                                        reference->etag ?: reference->version ?: "",
	                                        fetch->extent, fetch->offset, fetch->length);

	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static ZfLocated follow_reference(ZfLocation *location, GError **error)
{
	const ZfReference *reference = location->reference;
	ZfFetch *fetch = &location->fetch;

	if (reference->bytes) {
		if (!shift_range(fetch, 0, g_bytes_get_size(reference->bytes), error))
			return ZF_BAD_INDEX;
		location->bytes =
		        g_bytes_new_from_bytes(reference->bytes, fetch->offset, fetch->length);
		return ZF_INLINE;
	}
	if (!shift_range(fetch, reference->offset, reference->length, error))
		return ZF_BAD_INDEX;
	location->store = reference->store;
	fetch->key = g_strdup(reference->key);
	fetch->is_optional = reference->is_optional;
	if (reference->is_immutable || reference->etag || reference->is_named_by_version)
		location->content = name_content(reference, fetch);
	return ZF_LOCATED;
}

static ZfLocated locate_manifest(const ZfArray *array, ZfLocation *location)
{
	ZfReferences *references = array->locator->references;

	references->kind->find_manifest(references, array, location->object, location->reference);
	location->fetch.length = ZF_MAX_MANIFEST_BYTES;
	location->fetch.likely_size = MIN(location->reference->likely_size, ZF_MAX_MANIFEST_BYTES);
	return follow_reference(location, NULL);
}

/* Whether the object has a manifest, which the location then names. */
static bool await_manifest(const ZfArray *array, ZfLocation *location)
{
	ZfReferences *references = array->locator->references;
	ZfReference manifest = { 0 };

	if (references->kind->find_manifest)
		references->kind->find_manifest(references, array, location->object, &manifest);
	if (!manifest.key)
		return false;
	location->index = zf_manifest_id(array, manifest.key);
	zf_reference_clear(&manifest);
	return true;
}

/* A shard's index is asked for only once the reference to the shard is known. */
static ZfLocated locate_by_reference(const ZfArray *array, ZfBlockId id, const ZfBlock *index,
                                     ZfLocation *location, GError **error)
{
	ZfReferences *references = array->locator->references;
	ZfReference *reference = location->reference;
	const ZfBlock *shard_index = index && !index->id.is_manifest ? index : NULL;

	if (!index && await_manifest(array, location))
		return ZF_NEEDS_INDEX;
	if (!shard_index && !references->kind->find(references, array, location->object,
	                                            index ? index->bytes : NULL, reference, error))
		return ZF_BAD_INDEX;
	if (!reference->bytes && !reference->key)
		return ZF_KNOWN_ABSENT;

	ZfLocated answer = locate_in_object(array, id, shard_index, location, error);

	if (reference->key && !reference->is_immutable && reference->length != ZF_WHOLE_FILE)
		array->locator->shares_files = true;
	return answer == ZF_LOCATED ? follow_reference(location, error) : answer;
}

ZfLocated zf_locate(const ZfArray *array, ZfBlockId id, const ZfBlock *index, ZfLocation *location,
                    GError **error)
{
	const ZfReferences *references = array->locator->references;
	char separator = array->locator->separator;
	ZfLocation fresh = { .object = id.is_manifest ? location->object : id.number,
		             .separator =
		                     (char)(separator ? separator : array->storage->separator) };
	uint64_t entry;

	if (zf_array_sharding(array) && !id.is_index)
		zf_array_find_shard(array, id.number, &fresh.object, &entry);
	if (references)
		fresh.reference = index && !index->id.is_manifest
		                          ? g_steal_pointer(&location->reference)
		                          : g_new0(ZfReference, 1);
	zf_location_clear(location);
	*location = fresh;
	if (!references)
		return locate_by_key(array, id, index, location, error);
	return id.is_manifest ? locate_manifest(array, location)
	                      : locate_by_reference(array, id, index, location, error);
}

/* A plain chunk has no table, but one byte gives its size and version, and tries the ranges. */
void zf_locate_table(const ZfArray *array, ZfLocation *location)
{
	ZfFetch *fetch = &location->fetch;
	uint64_t size = zf_section_head_size(zf_section_layout(array));

	location->whole = (ZfFetch){ .extent = fetch->extent,
		                     .offset = fetch->offset,
		                     .length = fetch->length };
	fetch->extent = ZF_SPAN;
	fetch->length = CLAMP(size, 1, fetch->length);
	fetch->likely_size = 0;
}

ZfLocated zf_locate_section(ZfBlockId id, const ZfBlock *table, ZfLocation *location,
                            GError **error)
{
	const ZfSectionTable *sections = g_bytes_get_data(table->bytes, NULL);
	ZfFetch *fetch = &location->fetch;
	const char *known = location->content ? location->content : fetch->version;

	if (known && !zf_is(known, table->version)) {
		zf_fail_changed(error);
		return ZF_BAD_INDEX;
	}
	if (!known)
		fetch->version = g_strdup(table->version);
	fetch->extent = ZF_SPAN;
	fetch->offset += sections->stored[id.section - 1].offset;
	fetch->length = sections->stored[id.section - 1].size;
	fetch->likely_size = 0;
	fetch->is_optional = false;
	return ZF_LOCATED;
}

bool zf_locate_again(const ZfArray *array, ZfLocation *location, bool was_found)
{
	if (location->reference)
		return false;
	if (was_found) {
		array->locator->separator = location->separator;
		array->locator->found_object = location->object + 1;
	}
	if (was_found || !array->storage->separator_is_assumed || location->separator == '/' ||
	    array->locator->separator == '.')
		return false;
	g_free((char *)location->fetch.key);
	location->separator = '/';
	location->fetch.key = zf_array_key(array, location->object, '/');
	return true;
}

void zf_location_verify(const ZfArray *array, const ZfLocation *location, ZfFetched *fetched)
{
	if (location->reference)
		zf_references_verify(array->locator->references, location->reference, fetched);
	if (location->content && fetched->bytes) {
		g_free(fetched->version);
		fetched->version = g_strdup(location->content);
		fetched->is_checkable = true;
		fetched->is_coarse = false;
	}
}

char *zf_location_name(const ZfArray *array, ZfBlockId id, const ZfLocation *location)
{
	const ZfReference *reference = location->reference;
	g_autofree char *key = zf_array_key(array, location->object, location->separator);
	g_autofree char *file =
	        !reference || !reference->key ? NULL
	        : reference->is_one_of_many   ? g_strdup(zf_store_name(reference->store))
	        : !reference->version         ? zf_target_name(reference->store, reference->key)
	                                      : NULL;

	/* The chunks that waited for an index add their own names. */
	if (id.is_index)
		return !id.is_manifest ? g_strdup("shard index")
		       : file          ? g_steal_pointer(&file)
		                       : g_strdup("chunk index");
	return array->locator->is_one_of_many
	               ? g_strjoin(": ", zf_store_name(array->locator->store), key, file, NULL)
	               : g_strjoin(": ", key, file, NULL);
}

char *zf_location_state(const ZfArray *array, const ZfLocation *location)
{
	if (!location->reference)
		return zf_array_edge(array, location->object);
	if (location->reference->layout_key)
		return g_strdup(location->reference->layout_version);
	if (location->reference->version && !location->content)
		return g_strdup(location->reference->version);
	return location->content ? g_strdup(location->content)
	                         : g_strdup_printf("%" PRId64, location->reference->not_after);
}

GBytes *zf_decode_located(const ZfArray *array, ZfBlockId id, const ZfLocation *location,
                          GBytes *stored, ZfMemory *memory, GError **error)
{
	ZfObjectCodecs codecs;

	if (id.is_manifest)
		return array->locator->references->kind->decode_manifest(location->fetch.key,
		                                                         stored, memory, error);
	if (zf_location_is_odd(location))
		return array->locator->references->kind->decode_odd(array, location->reference,
		                                                    stored, memory, error);
	if (!zf_array_object_codecs(array, location->object, &codecs, error))
		return NULL;
	return zf_chain_decode(id.is_index       ? codecs.sharding->index_codecs
	                       : codecs.sharding ? codecs.sharding->chunk_codecs
	                                         : codecs.chain,
	                       stored, memory, error);
}
