/* A view that is one file: a table of regions, one for each array and never one for each chunk. */
#pragma once

#include "zarrfs/view/view.h"

#define ZF_PAGE_SIZE (4 * ZF_KIB)

/* libnetcdf reads the first 4 MiB of a file that it opens, and the kernel reads on from there. */
#define ZF_FIRST_DATA (8 * ZF_MIB)

#define ZF_MOST_READAHEAD (2 * ZF_MIB) /* past the end of a read */

typedef struct ZfRegion ZfRegion;

/* As ZfViewKind's `read`, with an offset from the start of the region. */
typedef void ZfRegionRead(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                          GArray *outputs);

struct ZfRegion {
	uint64_t start, size;
	ZfRegionRead *read;
	const void *source; /* borrowed */
	uint64_t stride;    /* of tiles: from the start of one to the start of the next */
};

ZfRegion zf_region_literal(uint64_t start, const void *bytes, size_t size);

/* Every tile of `tiling`, in order, with zeros between them. The size must not overflow. */
ZfRegion zf_region_tiles(uint64_t start, const ZfTiling *tiling, uint64_t stride);

/* The zeros that must follow `size` bytes of data, so that the kernel's readahead ends in them. */
uint64_t zf_hole_after(uint64_t size);

typedef struct {
	ZfView view;
	GArray *regions; /* in order; what lies between them reads as zeros */
	GPtrArray *owned;
	uint64_t size, allocated;
	ZfReading reading;
} ZfFile;

ZfFile *zf_file_new(void);
void zf_file_free(ZfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfFile, zf_file_free)

/* The region must start at or after the end of the file so far. */
void zf_file_append(ZfFile *file, ZfRegion region);

/* Returns `memory`, which the file will pass to g_free(). */
void *zf_file_own(ZfFile *file, void *memory);

bool zf_fail_file_too_large(GError **error);
