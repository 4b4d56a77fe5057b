#include "zarrfs/format/hdf5/filters.h"

#include <inttypes.h>

#define MOST_FILTERS 32
#define LZF 32000
#define FIRST_NAMED 256 /* below that, a newer message gives no name */

static const struct {
	uint64_t id;
	const char *codec;
	const char *settings[5]; /* that its numbers are, in their order */
} known[] = {
	{ 1, "zlib" },
	{ 2, "shuffle", { "elementsize" } },
	{ 3, "fletcher32" },
	{ 4,
	  "imagecodecs_szip",
	  { "options_mask", "pixels_per_block", "bits_per_pixel", "pixels_per_scanline" } },
	{ 5, "HDF5's n-bit filter" },
	{ 6, "HDF5's scale-offset filter" },
	{ 307, "bz2" },
	{ LZF, "imagecodecs_lzf" },
	{ 32001, "blosc" },
	{ 32004, "imagecodecs_lz4h5" },
	{ 32015, "zstd" },
};

static cJSON *new_codec(uint64_t id, ZfSlice numbers)
{
	g_autofree char *unknown = g_strdup_printf("HDF5's filter %" PRIu64, id);
	cJSON *codec = cJSON_CreateObject();
	size_t row = 0;

	while (row < G_N_ELEMENTS(known) && known[row].id != id)
		row++;
	cJSON_AddStringToObject(codec, "id",
	                        row < G_N_ELEMENTS(known) ? known[row].codec : unknown);
	for (size_t i = 0; row < G_N_ELEMENTS(known) && known[row].settings[i] && numbers.left; i++)
		zf_json_set(codec, known[row].settings[i],
		            zf_json_new_uint(zf_take_le(&numbers, 4)));
	if (id == LZF)
		cJSON_AddFalseToObject(codec, "header");
	return codec;
}

cJSON *zf_filters_parse(ZfSlice message)
{
	cJSON *codecs = cJSON_CreateArray();
	bool is_old = message.at && zf_take_le(&message, 1) == 1;
	uint64_t count = message.at ? zf_take_le(&message, 1) : 0;

	if (is_old)
		zf_take(&message, 6);
	if (count > MOST_FILTERS)
		zf_image_damaged(message.image, "a dataset has more than 32 filters");
	for (uint64_t i = 0; i < MIN(count, MOST_FILTERS); i++) {
		uint64_t id = zf_take_le(&message, 2);
		uint64_t name_size = is_old || id >= FIRST_NAMED ? zf_take_le(&message, 2) : 0;

		zf_take(&message, 2);

		uint64_t numbers = zf_take_le(&message, 2);

		zf_take(&message, name_size);
		cJSON_AddItemToArray(codecs, new_codec(id, zf_take(&message, 4 * numbers)));
		zf_take(&message, is_old ? 4 * (numbers % 2) : 0);
	}
	return codecs;
}
