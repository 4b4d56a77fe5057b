/* The checksums of Zarr and HDF5 that libdeflate does not have. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t zf_crc32c(const void *data, size_t size);

/* HDF5's variant, over big-endian 16-bit words. */
uint32_t zf_fletcher32(const void *data, size_t size);

/* Bob Jenkins's hashlittle(), with an initial value of 0. */
uint32_t zf_lookup3(const void *data, size_t size);

/* The first 64 bits of SHA-256. */
uint64_t zf_digest(const void *data, size_t size);
