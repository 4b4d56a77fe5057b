/* A subset of the store, as the views take it and the commands describe it. Immutable. */
#pragma once

#include "zarrfs/cf/geo/rasters.h"
#include "zarrfs/dataset/coordinate_prefetch.h"
#include "zarrfs/view/model.h"
#include "zarrfs/view/zarr/frozen_shapes.h"

#define ZF_VIEW_SPEC_COUNT 8

typedef struct {
	ZfDataset *dataset;
	ZfViewOptions options; /* a shallow copy */
	GHashTable *coordinate_prefetch;
	GHashTable *roles;
	ZfModel *model;
} ZfSubset;

/* What is known of the whole store, and holds for every subset of it. */
typedef struct {
	ZfRasters *rasters;
	ZfSurvey *survey;
} ZfWholeDataset;

/* Takes the dataset. Only for netCDF is it translated, which may block for times, and so fail. */
ZfSubset *zf_subset_new(ZfDataset *dataset, const ZfViewOptions *options,
                        const ZfWholeDataset *whole, bool is_for_netcdf, const ZfValues *values,
                        GError **error);
void zf_subset_free(ZfSubset *subset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfSubset, zf_subset_free)

/* The tiles of one of its arrays in a netCDF-4 file, or in a Zarr view if netCDF cannot hold it. */
bool zf_subset_tiling(const ZfSubset *subset, const ZfArray *array, ZfPurpose purpose,
                      ZfTiling *tiling, GError **error);

/* The views that a folder offers, by slot. */
typedef struct {
	const char *name;
	enum { ZF_CLASSIC, ZF_NETCDF4, ZF_ZARR } format;
	ZfPurpose purpose;
} ZfViewSpec;

extern const ZfViewSpec zf_view_specs[ZF_VIEW_SPEC_COUNT];

static inline bool zf_is_offered(const ZfViewOptions *options, const ZfViewSpec *spec)
{
	return !(options->hidden_files >> (spec - zf_view_specs) & 1);
}

/* The value of --files. */
bool zf_parse_files(const char *text, uint32_t *hidden_files, GError **error);

/* The view borrows the subset. Only the classic format may block, for values. */
ZfView *zf_subset_build(const ZfSubset *subset, const ZfViewSpec *spec, const ZfValues *values,
                        ZfFrozenShapes *frozen_shapes, GError **error);

/* The refusal of the classic format, for a dataset that has variables in groups. */
bool zf_check_no_groups(const ZfDataset *dataset, GError **error);

/* The largest array that holds data in chunks, or an error if there is none. */
const ZfArray *zf_largest_array(const ZfSubset *subset, GError **error);
