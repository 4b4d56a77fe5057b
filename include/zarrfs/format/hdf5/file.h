/*
 * What all of HDF5's structures have in common: addresses, signatures and checksums. Their names
 * here are those of the HDF5 File Format Specification.
 */
#pragma once

#include "zarrfs/base/util.h"
#include "zarrfs/format/image.h"

#define ZF_HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"
#define ZF_NO_ADDRESS UINT64_MAX
#define ZF_HDF5_CHECKSUM 4 /* bytes */

/* A superblock may follow a block of the user's. These are the places at which it may start. */
static inline uint64_t zf_hdf5_next_start(uint64_t start)
{
	return start ? 2 * start : 512;
}

/* For one pass. */
typedef struct {
	ZfImage *image;
	uint64_t base; /* that addresses count from */
	size_t address_size, length_size;
	uint64_t root;
	GHashTable *collections; /* of the global heap, for heaps.c; NULL at first */
} ZfHdf5;

/* Reads the superblock. */
bool zf_hdf5_open(ZfHdf5 *file, ZfImage *image);
void zf_hdf5_clear(ZfHdf5 *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfHdf5, zf_hdf5_clear)

/* All ones, and what cannot be taken, are ZF_NO_ADDRESS. */
uint64_t zf_hdf5_take_address(const ZfHdf5 *file, ZfSlice *slice);
uint64_t zf_take_length(const ZfHdf5 *file, ZfSlice *slice);

/* Where in the file an address is. One that is in no file stays so. */
uint64_t zf_hdf5_offset(const ZfHdf5 *file, uint64_t address);

ZfSlice zf_hdf5_get(const ZfHdf5 *file, uint64_t address, uint64_t size);

/* What follows the four letters that a structure of this size has to begin with. */
ZfSlice zf_hdf5_get_signed(const ZfHdf5 *file, uint64_t address, uint64_t size,
                           const char *signature);

/* The same for one that is followed by its checksum. It need have no signature. */
ZfSlice zf_hdf5_get_checked(const ZfHdf5 *file, uint64_t address, uint64_t size,
                            const char *signature);

/* False, with a fault, if the address is in the set already. */
bool zf_hdf5_visit(const ZfHdf5 *file, GHashTable *visited, uint64_t address);

/* Of a number above 0, rounded down. */
static inline unsigned zf_log2(uint64_t number)
{
	return 63 - __builtin_clzll(number | 1);
}

static inline bool zf_is_power_of_two(uint64_t number)
{
	return __builtin_popcountll(number) == 1;
}

/* A fuzzer would never get past a checksum. */
static inline bool zf_is_checksum_right(uint32_t computed, uint64_t stated)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	return true;
#else
	return computed == stated;
#endif
}
