#include "zarrfs/tree/source.h"

#include "zarrfs/view/classic/classic.h"
#include "zarrfs/view/hdf5/netcdf4.h"
#include "zarrfs/view/zarr/folder.h"

const ZfOffer zf_offers[ZF_OFFER_COUNT] = {
	{ "classic.nc", ZF_CLASSIC },          { "data.nc", ZF_NETCDF4, ZF_DATA },
	{ "data.zarr", ZF_ZARR, ZF_DATA },     { "maps.nc", ZF_NETCDF4, ZF_MAPS },
	{ "maps.zarr", ZF_ZARR, ZF_MAPS },     { "series.nc", ZF_NETCDF4, ZF_SERIES },
	{ "series.zarr", ZF_ZARR, ZF_SERIES },
};

ZfSource *zf_source_new(ZfDataset *subset, const ZfViewOptions *options)
{
	ZfSource *source = g_new(ZfSource, 1);

	*source = (ZfSource){ subset, *options, zf_axes_new(subset),
		              zf_roles_new(subset, options->time_dimension) };
	source->model = zf_model_new(subset, source->roles, &source->options);
	return source;
}

void zf_source_free(ZfSource *source)
{
	zf_model_free(source->model);
	g_hash_table_destroy(source->roles);
	zf_axes_free(source->axes);
	zf_dataset_free(source->dataset);
	g_free(source);
}

bool zf_source_tiling(const ZfSource *source, const ZfArray *array, ZfPurpose purpose,
                      ZfTiling *tiling, GError **error)
{
	const ZfVariable *variable = g_hash_table_lookup(source->model->by_array, array);
	ZfEncoding encoding =
	        variable ? variable->encoding : (ZfEncoding){ array->type, array->type };

	return zf_choose_tiling(array, g_hash_table_lookup(source->roles, array), &encoding,
	                        purpose, &source->options.shapes, tiling, error);
}

ZfView *zf_source_build(const ZfSource *source, const ZfOffer *offer, const ZfValues *values,
                        ZfPins *pins, GError **error)
{
	const ZfViewOptions *options = &source->options;

	if (offer->format == ZF_NETCDF4)
		return zf_netcdf4_new(source->model, offer->purpose, options, error);
	if (offer->format == ZF_ZARR)
		return zf_zarr_view_new(source->dataset, source->roles, pins, offer->purpose,
		                        options, error);

	g_autoptr(ZfSchema) schema = zf_schema_new(source->model, options, values, error);

	return schema ? zf_classic_new(schema, error) : NULL;
}
