#include "zarrfs/tree/generation.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/classic/classic.h"
#include "zarrfs/view/hdf5/netcdf4.h"
#include "zarrfs/view/zarr/folder.h"

typedef ZfView *BuildView(ZfGeneration *generation, ZfPurpose purpose, GError **error);

static BuildView build_classic, build_netcdf4, build_zarr;

static const struct {
	const char *name;
	BuildView *build;
	ZfPurpose purpose;
} offers[] = {
	{ "classic.nc", build_classic },          { "data.nc", build_netcdf4, ZF_DATA },
	{ "data.zarr", build_zarr, ZF_DATA },     { "maps.nc", build_netcdf4, ZF_MAPS },
	{ "maps.zarr", build_zarr, ZF_MAPS },     { "series.nc", build_netcdf4, ZF_SERIES },
	{ "series.zarr", build_zarr, ZF_SERIES },
};

G_STATIC_ASSERT(G_N_ELEMENTS(offers) == ZF_OFFER_COUNT);

const char *zf_offer_name(size_t slot)
{
	return offers[slot].name;
}

bool zf_offer_is_folder(size_t slot)
{
	return offers[slot].build == build_zarr;
}

static void *load_values(void *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error)
{
	return zf_engine_read_now(engine, array, encoding, error);
}

static ZfView *build_classic(ZfGeneration *generation, ZfPurpose purpose, GError **error)
{
	g_autoptr(ZfSchema) schema = zf_schema_new(generation->source.model, generation->options,
	                                           load_values, generation->engine, error);

	return schema ? zf_classic_new(schema, error) : NULL;
}

static ZfView *build_netcdf4(ZfGeneration *generation, ZfPurpose purpose, GError **error)
{
	return zf_netcdf4_new(generation->source.model, purpose, generation->options, error);
}

static ZfView *build_zarr(ZfGeneration *generation, ZfPurpose purpose, GError **error)
{
	return zf_zarr_view_new(generation->source.dataset, generation->source.roles,
	                        generation->pins, purpose, generation->options, error);
}

bool zf_generation_build(ZfGeneration *generation, size_t slot, GError **error)
{
	ZF_LOCK_SCOPE(&generation->slots[slot].building);

	if (!generation->slots[slot].view)
		generation->slots[slot].view =
		        offers[slot].build(generation, offers[slot].purpose, error);
	if (!generation->slots[slot].view)
		g_prefix_error(error, "%s: ", offers[slot].name);
	return generation->slots[slot].view != NULL;
}

/* A view that an option can make impossible is built at once, so that the mount says so. */
static bool is_demanded(const ZfViewOptions *options, size_t slot)
{
	if (offers[slot].build == build_classic)
		return options->classic != 0;
	return options->shapes.chunks && offers[slot].purpose == ZF_DATA;
}

ZfGeneration *zf_generation_open(const ZfServices *services, ZfEngine *engine, ZfPins *pins,
                                 const ZfTreeOptions *options, GError **error)
{
	ZfGeneration *generation = g_new(ZfGeneration, 1);

	*generation = (ZfGeneration){ engine, pins, &options->view };
	for (size_t slot = 0; slot < ZF_OFFER_COUNT; slot++)
		g_mutex_init(&generation->slots[slot].building);

	bool ok = zf_source_open(&generation->source, services, engine, !options->no_consolidated,
	                         &options->view, error);

	for (size_t slot = 0; slot < ZF_OFFER_COUNT && ok; slot++)
		ok = !is_demanded(&options->view, slot) ||
		     zf_generation_build(generation, slot, error);
	return generation;
}

bool zf_generation_withdraw(ZfGeneration *generation)
{
	const ZfDataset *dataset = generation->source.dataset;
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();

	if (!dataset)
		return true;
	g_ptr_array_extend(arrays, dataset->retired, NULL, NULL);
	ZF_EACH (ZfGroup, group, dataset->groups)
		g_ptr_array_extend(arrays, group->arrays, NULL, NULL);
	return zf_engine_forget(generation->engine, arrays);
}

void zf_generation_free(ZfGeneration *generation)
{
	for (size_t slot = 0; slot < ZF_OFFER_COUNT; slot++) {
		ZfView *view = generation->slots[slot].view;

		if (view)
			view->kind->free(view);
		g_mutex_clear(&generation->slots[slot].building);
	}
	zf_source_clear(&generation->source);
	g_free(generation);
}
