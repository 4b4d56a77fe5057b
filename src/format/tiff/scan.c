/* The first image of a TIFF as the variable "data". libtiff reads only its tags. */
#include "zarrfs/format/scanners.h"

#include <math.h>

#include "zarrfs/format/tiff/tags.h"

#define NODATA 42113
#define COST_OF_BLOCK 128
#define COST_OF_OVERVIEW (64 * ZF_KIB)

typedef struct {
	ZfImage *image;
	uint64_t at;
} Reader;

typedef struct {
	ZfImage *image;
	TIFF *tiff;
	uint32_t width, height, block_width, block_height;
	uint16_t bands, bits, format, planes, compression, predictor;
	uint64_t pixel_size; /* in a block */
} Image;

static tmsize_t read_bytes(thandle_t handle, void *out, tmsize_t size)
{
	Reader *reader = handle;
	ZfSlice bytes = zf_image_get(reader->image, reader->at, size);

	if (bytes.at)
		memcpy(out, bytes.at, bytes.left);
	reader->at += bytes.left;
	return (tmsize_t)bytes.left;
}

static toff_t size_of(thandle_t handle)
{
	return zf_image_size(((Reader *)handle)->image);
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
	Reader *reader = handle;

	return reader->at = offset + (whence == SEEK_SET   ? 0
	                              : whence == SEEK_CUR ? reader->at
	                                                   : size_of(handle));
}

static int close_nothing(thandle_t handle)
{
	return 0;
}

static void *silence_libtiff(void *unused)
{
	TIFFSetErrorHandler(NULL);
	TIFFSetWarningHandler(NULL);
	return NULL;
}

static uint16_t short_of(const Image *image, uint32_t tag, uint16_t otherwise)
{
	TIFFGetField(image->tiff, tag, &otherwise);
	return otherwise;
}

static uint32_t long_of(const Image *image, uint32_t tag, uint32_t otherwise)
{
	TIFFGetField(image->tiff, tag, &otherwise);
	return otherwise;
}

static const struct {
	uint16_t number;
	const char *codec; /* or NULL, and then: */
	const char *name;
} compressions[] = {
	{ COMPRESSION_NONE, "" },
	{ COMPRESSION_LZW, "imagecodecs_lzw" },
	{ COMPRESSION_ADOBE_DEFLATE, "zlib" },
	{ COMPRESSION_DEFLATE, "zlib" },
	{ COMPRESSION_PACKBITS, "imagecodecs_packbits" },
	{ COMPRESSION_LZMA, "imagecodecs_lzma" },
	{ COMPRESSION_ZSTD, "zstd" },
	{ COMPRESSION_JPEG, NULL, "JPEG" },
	{ COMPRESSION_OJPEG, NULL, "JPEG" },
	{ COMPRESSION_JP2000, NULL, "JPEG 2000" },
	{ COMPRESSION_CCITTFAX3, NULL, "CCITT" },
	{ COMPRESSION_CCITTFAX4, NULL, "CCITT" },
	{ COMPRESSION_LERC, NULL, "LERC" },
	{ COMPRESSION_WEBP, NULL, "WebP" },
	{ 50002, NULL, "JPEG XL" },
};

static const char *find_codec(const Image *image)
{
	g_autofree char *number = g_strdup_printf("number %u", image->compression);
	const char *name = number;

	for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++) {
		if (compressions[i].number == image->compression && compressions[i].codec)
			return compressions[i].codec;
		name = compressions[i].number == image->compression ? compressions[i].name : name;
	}
	zf_image_fail(
	        image->image, ZF_ERROR_UNSUPPORTED,
	        "TIFF's compression %s is not supported; gdal_translate -co COMPRESS=DEFLATE makes a copy that is",
	        name);
	return NULL;
}

static const char *find_lack(const Image *image)
{
	if (image->format < SAMPLEFORMAT_UINT || image->format > SAMPLEFORMAT_IEEEFP)
		return "complex or untyped samples";
	if ((image->bits != 8 || image->format == SAMPLEFORMAT_IEEEFP) && image->bits != 16 &&
	    image->bits != 32 && image->bits != 64)
		return "samples of other than 8, 16, 32 or 64 bits";
	if (short_of(image, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR)
		return "YCbCr colours";
	if (short_of(image, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
		return "bits in reverse order";
	if (long_of(image, TIFFTAG_IMAGEDEPTH, 1) != 1)
		return "volumes";
	return image->predictor > PREDICTOR_FLOATINGPOINT ? "an unknown predictor" : NULL;
}

/* Only these compressions have a predictor, and libtiff knows its tag only with them. */
static bool has_predictor(uint16_t compression)
{
	return compression != COMPRESSION_NONE && compression != COMPRESSION_PACKBITS;
}

static bool read_tags(Image *image)
{
	uint64_t size;

	image->compression = short_of(image, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
	if (!find_codec(image))
		return false;
	image->width = long_of(image, TIFFTAG_IMAGEWIDTH, 0);
	image->height = long_of(image, TIFFTAG_IMAGELENGTH, 0);
	image->block_width =
	        TIFFIsTiled(image->tiff) ? long_of(image, TIFFTAG_TILEWIDTH, 0) : image->width;
	image->block_height =
	        long_of(image, TIFFIsTiled(image->tiff) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
	                UINT32_MAX);
	image->block_height = TIFFIsTiled(image->tiff) ? image->block_height
	                                               : MIN(image->block_height, image->height);
	image->bands = short_of(image, TIFFTAG_SAMPLESPERPIXEL, 1);
	image->bits = short_of(image, TIFFTAG_BITSPERSAMPLE, 1);
	image->format = short_of(image, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
	image->planes =
	        short_of(image, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE
	                ? image->bands
	                : 1;
	image->predictor =
	        has_predictor(image->compression) && TIFFIsCODECConfigured(image->compression)
	                ? short_of(image, TIFFTAG_PREDICTOR, PREDICTOR_NONE)
	                : PREDICTOR_NONE;
	image->pixel_size = (uint64_t)image->bits / 8 * (image->planes == 1 ? image->bands : 1);

	const char *lack = TIFFIsCODECConfigured(image->compression)
	                           ? find_lack(image)
	                           : "a compression that this libtiff lacks";

	if (lack)
		zf_image_fail(image->image, ZF_ERROR_UNSUPPORTED, "a TIFF with %s is not supported",
		              lack);
	else if (!zf_product((uint64_t[]){ image->block_width, image->block_height }, 2,
	                     image->pixel_size, &size) ||
	         size == 0 || image->width == 0 || image->height == 0)
		zf_image_damaged(image->image, "its image or its tiles have no size");
	else
		return true;
	return false;
}

static cJSON *add_filter(cJSON *filters, const char *id)
{
	cJSON *filter = cJSON_CreateObject();

	cJSON_AddStringToObject(filter, "id", id);
	cJSON_AddItemToArray(filters, filter);
	return filter;
}

static uint64_t size_of_last_strip(const Image *image)
{
	return TIFFIsTiled(image->tiff) ? 0
	                                : (uint64_t)(image->height % image->block_height) *
	                                          image->width * image->pixel_size;
}

static cJSON *list_filters(const Image *image)
{
	cJSON *filters = cJSON_CreateArray();
	uint64_t shape[] = { image->block_height, image->block_width,
		             image->bands / image->planes };
	const char *codec = find_codec(image);

	if (shape[2] > 1)
		zf_json_set(add_filter(filters, "tiff_interleave"), "bands",
		            zf_json_new_uint(shape[2]));
	if (image->predictor > PREDICTOR_NONE) {
		cJSON *filter = add_filter(filters, image->predictor == PREDICTOR_HORIZONTAL
		                                            ? "imagecodecs_delta"
		                                            : "imagecodecs_floatpred");

		zf_json_set(filter, "shape", zf_json_new_uints(shape, G_N_ELEMENTS(shape)));
		zf_json_set(filter, "axis", zf_json_new_int(1));
	}
	if (size_of_last_strip(image) > 0)
		zf_json_set(add_filter(filters, "tiff_last_strip"), "size",
		            zf_json_new_uint(size_of_last_strip(image)));
	if (*codec)
		add_filter(filters, codec);
	return filters;
}

/* A block that has no bytes is sparse. One without compression may be given more than it needs. */
static cJSON *map_blocks(const Image *image)
{
	uint64_t rows = zf_div_up(image->height, image->block_height), count,
	         room = zf_image_size(image->image);
	uint64_t full = (uint64_t)image->block_width * image->block_height * image->pixel_size;
	GArray *places = g_array_new(false, false, sizeof(ZfChunkPlace));

	if (!zf_product((uint64_t[]){ rows, zf_div_up(image->width, image->block_width) }, 2,
	                image->planes, &count))
		count = INT64_MAX;
	for (uint64_t n = 0, is_affordable = zf_image_spend(image->image, count, COST_OF_BLOCK);
	     n < count && is_affordable; n++) {
		int lacks_offset, lacks_size;
		uint64_t offset = TIFFGetStrileOffsetWithErr(image->tiff, n, &lacks_offset);
		uint64_t size = TIFFGetStrileByteCountWithErr(image->tiff, n, &lacks_size);
		uint64_t needed = n % rows == rows - 1 ? size_of_last_strip(image) ?: full : full;

		if (lacks_offset || lacks_size || size > UINT32_MAX || offset > room ||
		    size > room - offset || (size > 0 && offset == 0) ||
		    (image->compression == COMPRESSION_NONE && size > 0 && size < needed)) {
			zf_image_fail(
			        image->image, ZF_ERROR_INVALID,
			        "the file is truncated or damaged: a tile or strip is not in it");
			break;
		}
		size = image->compression == COMPRESSION_NONE ? MIN(size, needed) : size;
		if (size > 0)
			g_array_append_vals(places, &(ZfChunkPlace){ n, offset, size }, 1);
	}

	g_autoptr(GBytes) list = zf_chunk_list_new(places);

	return zf_map_of_list(list, NULL);
}

/* As in GDAL, a number that the type does not have marks nothing. */
static void add_nodata(const Image *image, ZfType type, cJSON *attributes, uint64_t *fill)
{
	uint32_t length;
	const char *stored = zf_tiff_tag(image->tiff, NODATA, TIFF_ASCII, &length);
	g_autofree char *text =
	        stored ? g_strstrip(g_strdelimit(g_strndup(stored, length), ",", '.')) : NULL;
	char *end = text;
	ZfNumber number = text ? strtold(text, &end) : 0;

	if (type.kind == ZF_FLOAT && type.size == 4 && fabsl(number) > FLT_MAX &&
	    fabsl(number) < FLT_MAX * 1.00001L)
		number = copysignl(FLT_MAX, number);
	if (type.kind == ZF_FLOAT)
		number = type.size == 4 ? (float)number : (double)number;
	type.big_endian = false;
	if (end != text && zf_number_store(type, number, fill))
		zf_add_numbers(attributes, "_FillValue", type,
		               (ZfSlice){ image->image, (const char *)fill, type.size });
}

/* A mask may lie before the overviews or after them. The cells that it hides hold anything. */
static void check_other_images(const Image *image, ZfDraft *draft)
{
	uint32_t kind = FILETYPE_REDUCEDIMAGE;

	while (kind == FILETYPE_REDUCEDIMAGE && !TIFFLastDirectory(image->tiff)) {
		if (!zf_image_spend(image->image, 1, COST_OF_OVERVIEW) ||
		    !TIFFReadDirectory(image->tiff)) {
			zf_image_damaged(image->image,
			                 "libtiff cannot read the tags of its next image");
			return;
		}
		kind = long_of(image, TIFFTAG_SUBFILETYPE, 0) & ~FILETYPE_PAGE;
	}
	if (kind & FILETYPE_MASK)
		zf_image_fail(image->image, ZF_ERROR_UNSUPPORTED, "it has a mask, " ZF_MASK_CURE);
	else if (kind != FILETYPE_REDUCEDIMAGE)
		zf_draft_warn(draft, "data: is only the first of several images in its file");
}

static void add_image(const Image *image, ZfDraft *draft)
{
	static const ZfKind kinds[] = { [SAMPLEFORMAT_UINT] = ZF_UINT,
		                        [SAMPLEFORMAT_INT] = ZF_INT,
		                        [SAMPLEFORMAT_IEEEFP] = ZF_FLOAT };
	size_t y = image->bands > 1;
	uint64_t fill = 0;
	g_autoptr(cJSON) filters = list_filters(image);
	ZfScannedVariable data = {
		.label = "data",
		.type = { kinds[image->format], image->bits / 8,
		          TIFFIsBigEndian(image->tiff) && image->bits > 8 },
		.rank = y + 2,
		.shape = { image->bands },
		.chunk = { image->bands / image->planes },
		.dimensions = { "band" },
		.fill = &fill,
		.filters = filters,
	};
	cJSON *attributes = cJSON_CreateObject(), *of_group = cJSON_CreateObject();

	for (size_t d = y; d < data.rank; d++) {
		data.dimensions[d] = d == y ? "y" : "x";
		data.shape[d] = d == y ? image->height : image->width;
		data.chunk[d] = d == y ? image->block_height : image->block_width;
	}
	add_nodata(image, data.type, attributes, &fill);
	zf_tiff_add_metadata(image->tiff, draft, image->bands, attributes, of_group);
	zf_tiff_add_place(image->tiff, draft, attributes);
	zf_draft_add_group(draft, "", of_group);
	zf_draft_add_variable(draft, &data, attributes, map_blocks(image));
	check_other_images(image, draft);
}

/* They count from 1, as in GDAL. */
static void add_bands(const Image *image, ZfDraft *draft)
{
	g_autofree int32_t *numbers = g_new(int32_t, image->bands);
	ZfScannedVariable band = { .label = "band",
		                   .type = ZF_TYPE(INT, 4),
		                   .rank = 1,
		                   .shape = { image->bands },
		                   .chunk = { image->bands },
		                   .dimensions = { "band" },
		                   .fill = &(int32_t){ 0 } };

	for (int32_t n = 0; n < image->bands; n++)
		numbers[n] = n + 1;
	zf_draft_add_variable(draft, &band, cJSON_CreateObject(),
	                      zf_map_of_contents(numbers, image->bands * sizeof *numbers));
}

GBytes *zf_scan_tiff(ZfImage *file, const void *subject)
{
	static GOnce silencing = G_ONCE_INIT;
	Reader reader = { file };

	g_once(&silencing, silence_libtiff, NULL);

	/* No mapping, no cutting of long strips, and the places of blocks on demand. */
	Image image = { file, TIFFClientOpen("", "rmcD", &reader, read_bytes, read_bytes, seek,
		                             close_nothing, size_of, NULL, NULL) };

	if (!image.tiff) {
		zf_image_damaged(file, "libtiff cannot read its tags");
		return NULL;
	}

	ZfDraft draft = zf_draft_begin(file, "tiff", true);

	if (read_tags(&image)) {
		add_image(&image, &draft);
		if (image.bands > 1)
			add_bands(&image, &draft);
	}
	TIFFClose(image.tiff);
	return zf_draft_finish(&draft);
}
