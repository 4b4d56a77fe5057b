/* A function for each of zarrfs's own parsers. */
#pragma once

#include <stddef.h>

typedef void FuzzTarget(const char *data, size_t size);

FuzzTarget fuzz_kerchunk, fuzz_parquet, fuzz_icechunk, fuzz_icechunk_config, fuzz_zip, fuzz_pcodec,
        fuzz_references, fuzz_secrets, fuzz_netcdf3, fuzz_hdf5, fuzz_tiff, fuzz_grib,
        fuzz_grib_index;
