/* Codecs that add 32 bits of checksum. Every one is verified. */
#include "zarrfs/zarr/codecs/kind.h"

#include <libdeflate.h>

#include "zarrfs/base/checksum.h"

#define CHECKSUM_SIZE 4

typedef struct {
	uint32_t (*compute)(const void *data, size_t size);
	bool leads; /* the data, unless the settings say otherwise */
} Checksum;

static uint32_t crc32(const void *data, size_t size)
{
	return libdeflate_crc32(0, data, size);
}

static uint32_t adler32(const void *data, size_t size)
{
	return libdeflate_adler32(1, data, size);
}

static bool setup(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	const char *location = zf_json_get_string(settings, "location");
	Checksum *checksum = codec->state = g_memdup2(codec->kind->variant, sizeof *checksum);
	uint64_t seed = 0;

	if (location)
		checksum->leads = zf_is(location, "start");
	form->type = ZF_TYPE(UINT, 1);
	form->size += CHECKSUM_SIZE;
	zf_json_to_uint(zf_json_get(settings, "initval"), &seed);
	return (!seed && !zf_json_get(settings, "prefix")) ||
	       zf_fail(error, UNSUPPORTED, "a seeded checksum is not supported");
}

static GBytes *verify(const ZfCodec *codec, GBytes *in, ZfMemory *memory, GError **error)
{
	const Checksum *checksum = codec->state;
	size_t size;
	const char *data = g_bytes_get_data(in, &size);

	if (size < CHECKSUM_SIZE)
		return zf_fail_null(error, INVALID, "the data is truncated");
	size -= CHECKSUM_SIZE;

	size_t start = checksum->leads ? CHECKSUM_SIZE : 0;
	uint32_t stated = zf_load_le(checksum->leads ? data : data + size, CHECKSUM_SIZE);

	if (checksum->compute(data + start, size) != stated)
		return zf_fail_null(error, INVALID,
		                    "the checksum does not match: the data is corrupt");
	return g_bytes_new_from_bytes(in, start, size);
}

const ZfCodecKind zf_checksums[] = {
	{ "crc32c", setup, .decode = verify, .variant = &(const Checksum){ zf_crc32c } },
	{ "crc32", setup, .decode = verify, .variant = &(const Checksum){ crc32, .leads = true } },
	{ "adler32", setup, .decode = verify,
	  .variant = &(const Checksum){ adler32, .leads = true } },
	{ "fletcher32", setup, .decode = verify, .variant = &(const Checksum){ zf_fletcher32 } },
	{ "jenkins_lookup3", setup, .decode = verify, .variant = &(const Checksum){ zf_lookup3 } },
	{ NULL },
};
