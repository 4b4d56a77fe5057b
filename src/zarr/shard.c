#include "zarrfs/zarr/shard.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define ENTRY_SIZE 16
#define MAX_CHUNKS (16 * ZF_MIB)

static bool parse_grid(ZfSharding *sharding, const cJSON *settings, const ZfForm *shard,
                       GError **error)
{
	size_t rank;

	if (!zf_json_get_shape(settings, "chunk_shape", &rank, sharding->chunk, error))
		return false;
	if (rank != shard->rank)
		return zf_fail(error, INVALID, "a shard and its chunks differ in rank");
	for (size_t d = 0; d < rank; d++) {
		if (sharding->chunk[d] == 0 || shard->shape[d] % sharding->chunk[d])
			return zf_fail(error, INVALID, "the chunks do not divide the shard evenly");
		sharding->grid[d] = shard->shape[d] / sharding->chunk[d];
	}
	return (zf_product(sharding->grid, rank, 1, &sharding->count) &&
	        sharding->count <= MAX_CHUNKS) ||
	       zf_fail(error, UNSUPPORTED, "a shard has more chunks than the limit of %" PRIu64,
	               MAX_CHUNKS);
}

static bool parse_index(ZfSharding *sharding, const cJSON *settings, size_t rank, GError **error)
{
	const char *location = zf_json_get_string(settings, "index_location");
	uint64_t shape[ZF_MAX_RANK];

	if (rank == ZF_MAX_RANK)
		return zf_fail(error, UNSUPPORTED, "the index has more dimensions than the limit");
	memcpy(shape, sharding->grid, sizeof shape);
	shape[rank] = 2;
	sharding->index_codecs = zf_chain_new(3, ZF_TYPE(UINT, 8), rank + 1, shape, NULL, error);
	if (!sharding->index_codecs ||
	    !zf_chain_add_v3(sharding->index_codecs, zf_json_get(settings, "index_codecs"), error))
		return false;
	sharding->index_size = zf_chain_stored(sharding->index_codecs)->size;
	sharding->index_leads = zf_is(location, "start");
	if (location && !sharding->index_leads && !zf_is(location, "end"))
		return zf_fail(error, INVALID, "\"%s\" is no index location", location);
	return zf_chain_stored(sharding->index_codecs)->exact ||
	       zf_fail(error, INVALID, "the shard index has no fixed size");
}

ZfSharding *zf_sharding_new(const cJSON *settings, const ZfForm *shard, GError **error)
{
	g_autoptr(ZfSharding) sharding = g_new0(ZfSharding, 1);

	if (!parse_grid(sharding, settings, shard, error) ||
	    !parse_index(sharding, settings, shard->rank, error))
		return NULL;
	sharding->chunk_codecs =
	        zf_chain_new(3, shard->type, shard->rank, sharding->chunk, shard->fill, error);
	if (!sharding->chunk_codecs ||
	    !zf_chain_add_v3(sharding->chunk_codecs, zf_json_get(settings, "codecs"), error))
		return NULL;
	return g_steal_pointer(&sharding);
}

void zf_sharding_free(ZfSharding *sharding)
{
	g_clear_pointer(&sharding->chunk_codecs, zf_chain_free);
	g_clear_pointer(&sharding->index_codecs, zf_chain_free);
	g_free(sharding);
}

uint64_t zf_shard_most_bytes(const ZfSharding *sharding)
{
	return MIN(sharding->count * zf_chain_stored(sharding->chunk_codecs)->size, 4 * ZF_GIB) +
	       sharding->index_size;
}

bool zf_shard_locate(const ZfSharding *sharding, GBytes *index, uint64_t number, uint64_t *offset,
                     uint64_t *length, GError **error)
{
	const char *entry = (const char *)g_bytes_get_data(index, NULL) + number * ENTRY_SIZE;

	*offset = zf_load_le(entry, 8);
	*length = zf_load_le(entry + 8, 8);
	if (*offset == UINT64_MAX && *length == UINT64_MAX) {
		*length = 0;
		return true;
	}
	return (*length > 0 && *length <= zf_chain_stored(sharding->chunk_codecs)->size &&
	        *offset <= INT64_MAX - *length &&
	        (!sharding->index_leads || *offset >= sharding->index_size)) ||
	       zf_fail(error, INVALID, "the shard index is corrupt at entry %" PRIu64, number);
}

static bool place_chunk(const ZfSharding *sharding, const ZfForm *shard, GBytes *stored,
                        GBytes *index, uint64_t number, char *out, ZfMemory *memory, GError **error)
{
	ZfCopy copy = { shard->rank, shard->type.size };
	uint64_t offset, length, at[ZF_MAX_RANK];
	g_autoptr(GBytes) chunk = NULL;

	if (!zf_shard_locate(sharding, index, number, &offset, &length, error))
		return false;
	if (length > 0) {
		if (offset + length > g_bytes_get_size(stored))
			return zf_fail(error, INVALID, "the shard is truncated");

		g_autoptr(GBytes) encoded = g_bytes_new_from_bytes(stored, offset, length);

		chunk = zf_chain_decode(sharding->chunk_codecs, encoded, memory, error);
		if (!chunk)
			return false;
		zf_strides(shard->rank, sharding->chunk, shard->type.size, copy.from_strides);
	}
	memcpy(copy.count, sharding->chunk, sizeof copy.count);
	zf_strides(shard->rank, shard->shape, shard->type.size, copy.to_strides);
	zf_unravel(shard->rank, number, sharding->grid, at);
	for (size_t d = 0; d < shard->rank; d++)
		out += at[d] * sharding->chunk[d] * copy.to_strides[d];
	zf_copy(&copy, out, chunk ? g_bytes_get_data(chunk, NULL) : shard->fill);
	return true;
}

GBytes *zf_shard_decode(const ZfSharding *sharding, const ZfForm *shard, GBytes *stored,
                        ZfMemory *memory, GError **error)
{
	size_t size = g_bytes_get_size(stored);

	if (size < sharding->index_size)
		return zf_fail_null(error, INVALID, "the shard is truncated");

	g_autoptr(GBytes) stored_index = g_bytes_new_from_bytes(
	        stored, sharding->index_leads ? 0 : size - sharding->index_size,
	        sharding->index_size);
	g_autoptr(GBytes) index =
	        zf_chain_decode(sharding->index_codecs, stored_index, memory, error);
	char *out = index ? zf_buffer_new(memory, shard->size, error) : NULL;

	if (!out)
		return NULL;

	g_autoptr(GBytes) decoded = zf_buffer_seal(out, shard->size);

	for (uint64_t number = 0; number < sharding->count; number++)
		if (!place_chunk(sharding, shard, stored, index, number, out, memory, error))
			return NULL;
	return g_steal_pointer(&decoded);
}
