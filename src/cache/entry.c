#include "zarrfs/cache/entry.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "zarrfs/base/error.h"

#define MAGIC "zarrfs" ZF_ENTRY_FORMAT "\n"

/* It follows the bytes and the version, so that the bytes are aligned and a cut entry has none. */
typedef struct {
	char name[ZF_ENTRY_NAME_LENGTH];
	char magic[8];
	uint32_t version_length;
	uint32_t checksum; /* of all before it */
} Trailer;

G_STATIC_ASSERT(sizeof(Trailer) == 80 && sizeof MAGIC == 9);

char *zf_entry_name(const char *store_identity, const ZfFetch *fetch, const char *state)
{
	g_autofree char *range =
	        fetch->extent == ZF_WHOLE ? g_strdup("")
	        : fetch->extent == ZF_TAIL
	                ? g_strdup_printf("-%" PRIu64, fetch->length)
	                : g_strdup_printf("%" PRIu64 "+%" PRIu64, fetch->offset, fetch->length);
	const char *fields[] = { ZF_ENTRY_FORMAT, store_identity,
		                 fetch->key,      fetch->version ? fetch->version : "",
		                 range,           state };
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		g_checksum_update(checksum, (const guchar *)fields[i],
		                  (gssize)strlen(fields[i]) + 1);
	return g_strdup(g_checksum_get_string(checksum));
}

GBytes *zf_entry_pack(const char *name, const ZfFetched *fetched, ZfMemory *memory, GError **error)
{
	Trailer trailer = { .version_length = strlen(fetched->version) };
	size_t length = g_bytes_get_size(fetched->bytes),
	       size = length + trailer.version_length + sizeof trailer;

	if (size - length > ZF_ENTRY_OVERHEAD)
		return zf_fail_null(error, UNSUPPORTED, "an object's version is too long to keep");

	char *entry = zf_buffer_new(memory, size, error), *end = entry;

	if (!entry)
		return NULL;
	memcpy(trailer.name, name, sizeof trailer.name);
	memcpy(trailer.magic, MAGIC, sizeof trailer.magic);
	end = mempcpy(end, g_bytes_get_data(fetched->bytes, NULL), length);
	end = mempcpy(end, fetched->version, trailer.version_length);
	end = mempcpy(end, &trailer, offsetof(Trailer, checksum));
	trailer.checksum = libdeflate_crc32(0, entry, end - entry);
	memcpy(end, &trailer.checksum, sizeof trailer.checksum);
	return zf_buffer_seal(entry, size);
}

bool zf_entry_unpack(const char *name, GBytes *entry, ZfFetched *fetched)
{
	size_t size;
	const char *data = g_bytes_get_data(entry, &size);
	Trailer trailer;

	if (size < sizeof trailer)
		return false;
	memcpy(&trailer, data + size - sizeof trailer, sizeof trailer);
	if (memcmp(trailer.magic, MAGIC, sizeof trailer.magic) != 0 ||
	    memcmp(trailer.name, name, sizeof trailer.name) != 0 ||
	    trailer.version_length > size - sizeof trailer ||
	    trailer.checksum != libdeflate_crc32(0, data, size - sizeof trailer.checksum))
		return false;
	size -= sizeof trailer + trailer.version_length;
	*fetched = (ZfFetched){ g_bytes_new_from_bytes(entry, 0, size),
		                g_strndup(data + size, trailer.version_length) };
	return true;
}
