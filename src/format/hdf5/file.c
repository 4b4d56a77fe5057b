#include "zarrfs/format/hdf5/file.h"

#include <inttypes.h>

#include "zarrfs/base/checksum.h"

#define LARGEST_SUPERBLOCK 128
#define IS_OPEN_FOR_WRITING 0x05 /* by one program, or by one with readers beside it */

uint64_t zf_hdf5_take_address(const ZfHdf5 *file, ZfSlice *slice)
{
	uint64_t address = zf_take_le(slice, file->address_size);

	return !slice->at || address == UINT64_MAX >> (64 - 8 * file->address_size) ? ZF_NO_ADDRESS
	                                                                            : address;
}

uint64_t zf_take_length(const ZfHdf5 *file, ZfSlice *slice)
{
	return zf_take_le(slice, file->length_size);
}

uint64_t zf_hdf5_offset(const ZfHdf5 *file, uint64_t address)
{
	return MIN(address, INT64_MAX) + file->base;
}

ZfSlice zf_hdf5_get(const ZfHdf5 *file, uint64_t address, uint64_t size)
{
	return zf_image_get(file->image, zf_hdf5_offset(file, address), size);
}

static ZfSlice take_signature(ZfSlice slice, const char *signature)
{
	ZfSlice found = zf_take(&slice, strlen(signature));

	if (found.at && memcmp(found.at, signature, found.left) == 0)
		return slice;
	zf_image_fail(slice.image, ZF_ERROR_INVALID,
	              "the file is damaged: a structure lacks its signature, %s", signature);
	return (ZfSlice){ slice.image };
}

ZfSlice zf_hdf5_get_signed(const ZfHdf5 *file, uint64_t address, uint64_t size,
                           const char *signature)
{
	return take_signature(zf_hdf5_get(file, address, size), signature);
}

ZfSlice zf_hdf5_get_checked(const ZfHdf5 *file, uint64_t address, uint64_t size,
                            const char *signature)
{
	ZfSlice whole = zf_hdf5_get(file, address, MIN(size, INT64_MAX) + ZF_HDF5_CHECKSUM);
	ZfSlice covered = zf_take(&whole, size);
	ZfSlice rest = take_signature(covered, signature ? signature : "");

	if (!rest.at ||
	    zf_is_checksum_right(zf_lookup3(covered.at, covered.left), zf_take_le(&whole, 4)))
		return rest;
	zf_image_damaged(file->image, "a checksum of its metadata does not match");
	return (ZfSlice){ file->image };
}

bool zf_hdf5_visit(const ZfHdf5 *file, GHashTable *visited, uint64_t address)
{
	if (g_hash_table_add(visited, GSIZE_TO_POINTER(address)))
		return true;
	zf_image_damaged(file->image, "its metadata has a cycle");
	return false;
}

/* All the places are asked for in one pass. */
static bool find_superblock(ZfHdf5 *file)
{
	size_t size = strlen(ZF_HDF5_SIGNATURE);
	ZfAppetite before = zf_image_set_appetite(file->image, ZF_ALONE);

	for (; file->base + size <= zf_image_size(file->image);
	     file->base = zf_hdf5_next_start(file->base)) {
		ZfSlice found = zf_hdf5_get(file, 0, size);

		if (found.at && memcmp(found.at, ZF_HDF5_SIGNATURE, size) == 0) {
			zf_image_set_appetite(file->image, before);
			return true;
		}
	}
	zf_image_fail(file->image, ZF_ERROR_INVALID, "this is no netCDF or HDF5 file");
	return false;
}

static bool take_sizes(ZfHdf5 *file, ZfSlice *block)
{
	file->address_size = zf_take_le(block, 1);
	file->length_size = zf_take_le(block, 1);
	if (zf_is_power_of_two(file->address_size) && file->address_size <= 8 &&
	    zf_is_power_of_two(file->length_size) && file->length_size <= 8)
		return true;
	zf_image_fail(file->image, ZF_ERROR_UNSUPPORTED,
	              "HDF5 with addresses of %zu bytes and lengths of %zu is not supported",
	              file->address_size, file->length_size);
	return false;
}

/* A block may have been put before the superblock since that was written. */
static void check_end(const ZfHdf5 *file, ZfSlice *block)
{
	uint64_t stated_base = zf_hdf5_take_address(file, block);

	zf_hdf5_take_address(file, block);

	uint64_t end = zf_hdf5_offset(file, zf_hdf5_take_address(file, block) - stated_base);

	if (end > zf_image_size(file->image))
		zf_image_fail(file->image, ZF_ERROR_INVALID,
		              "the file is truncated: it has %" PRIu64 " of its %" PRIu64 " bytes",
		              zf_image_size(file->image), end);
}

static bool read_old_superblock(ZfHdf5 *file, ZfSlice block, uint64_t version)
{
	zf_take(&block, 4);
	if (!take_sizes(file, &block))
		return false;
	zf_take(&block, version == 0 ? 9 : 13);
	check_end(file, &block);
	if (zf_hdf5_take_address(file, &block) != ZF_NO_ADDRESS)
		zf_image_fail(file->image, ZF_ERROR_UNSUPPORTED,
		              "this is one part of an HDF5 file that is split into several");
	zf_take_length(file, &block);
	file->root = zf_hdf5_take_address(file, &block);
	return block.at != NULL;
}

static bool read_new_superblock(ZfHdf5 *file, ZfSlice block, uint64_t version)
{
	if (!take_sizes(file, &block) ||
	    !zf_hdf5_get_checked(file, 0, 12 + 4 * file->address_size, NULL).at)
		return false;
	if (zf_take_le(&block, 1) & IS_OPEN_FOR_WRITING && version > 2)
		zf_image_fail(
		        file->image, ZF_ERROR_FAILED,
		        "the file is being written, or its writer did not close it; h5clear -s mends the latter");
	check_end(file, &block);
	file->root = zf_hdf5_take_address(file, &block);
	return block.at != NULL;
}

bool zf_hdf5_open(ZfHdf5 *file, ZfImage *image)
{
	*file = (ZfHdf5){ .image = image };
	if (!find_superblock(file))
		return false;

	ZfSlice block = zf_image_get_up_to(image, file->base, LARGEST_SUPERBLOCK);

	zf_take(&block, strlen(ZF_HDF5_SIGNATURE));

	uint64_t version = zf_take_le(&block, 1);

	if (version <= 3)
		return (version < 2 ? read_old_superblock : read_new_superblock)(file, block,
		                                                                 version);
	zf_image_fail(image, ZF_ERROR_UNSUPPORTED,
	              "HDF5's superblock of version %" PRIu64 " is not supported", version);
	return false;
}

void zf_hdf5_clear(ZfHdf5 *file)
{
	g_clear_pointer(&file->collections, g_hash_table_destroy);
}
