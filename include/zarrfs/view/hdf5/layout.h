/* Decides how each variable of a netCDF-4 file is chunked, and where its index and chunks lie. */
#pragma once

#include "zarrfs/view/hdf5/index.h"

typedef struct {
	const ZfVariable *variable;
	ZfTiling tiling;
	ZfIndex index; /* of rank 0 for a scalar, which is contiguous */
} ZfStorage;

typedef struct {
	GPtrArray *storages; /* in file order; they belong to the file */
	GHashTable *by_variable;
	GHashTable *unlimited; /* a set of dimensions */
	const ZfViewOptions *options;
} ZfLayout;

bool zf_layout_plan(ZfLayout *layout, ZfFile *file, const ZfModel *model, ZfPurpose purpose,
                    const ZfViewOptions *options, GError **error);
void zf_layout_clear(ZfLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfLayout, zf_layout_clear)

/* Gives addresses to everything after the metadata, and the end of the file. */
bool zf_layout_place(ZfLayout *layout, uint64_t metadata_size, uint64_t *end, GError **error);

/* Whether most of the data is in large chunks, and none in ones that libnetcdf cuts up. */
bool zf_layout_has_large_chunks(const ZfLayout *layout);

void zf_layout_add_regions(const ZfLayout *layout, ZfFile *file);
