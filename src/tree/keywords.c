/* What each folder such as sel/ or nan-fill/ does with the name that is looked up in it. */
#include "zarrfs/tree/place.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

G_STATIC_ASSERT(ZF_FIRST_KEYWORD_SLOT + ZF_KEYWORD_COUNT <= ZF_SLOTS);

/* Adds to the lengths that are given above. */
static bool apply_chunks(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                         GError **error)
{
	ZfShapeOptions *shapes = &place->options.shapes;
	g_autoptr(GHashTable) inherited = g_steal_pointer(&shapes->chunks);
	GHashTableIter each;
	void *name, *length;

	shapes->ratio = 0;
	if (!zf_parse_chunks(place->value, &shapes->chunks, error))
		return false;
	for (g_hash_table_iter_init(&each, shapes->chunks);
	     g_hash_table_iter_next(&each, &name, NULL);)
		if (!zf_check_dimension(outer, name, error))
			return false;
	if (inherited)
		for (g_hash_table_iter_init(&each, inherited);
		     g_hash_table_iter_next(&each, &name, &length);)
			if (!g_hash_table_contains(shapes->chunks, name))
				g_hash_table_insert(shapes->chunks, g_strdup(name),
				                    g_memdup2(length, sizeof(uint64_t)));
	return true;
}

static bool apply_ratio(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	g_clear_pointer(&place->options.shapes.chunks, g_hash_table_unref);
	return zf_parse_ratio(place->value, &place->options.shapes.ratio, error);
}

static bool apply_size(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	uint64_t *size = &place->options.shapes.chunk_size;

	return zf_parse_size(place->value, size, error) &&
	       ((*size > 0 && *size <= ZF_LARGEST_CHUNK_SIZE) ||
	        zf_fail(error, USAGE, "the size must be above 0 and below 4G"));
}

static bool apply_time(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	place->options.time_dimension = place->value;
	return zf_check_dimension(outer, place->value, error);
}

static bool apply_group(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	return zf_parse_group(&place->options.selection, place->value, error);
}

static bool apply_vars(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	return zf_parse_vars(&place->options.selection, place->value, error);
}

static bool apply_isel(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                       GError **error)
{
	return zf_parse_isel(&place->options.selection, place->value, error);
}

static bool apply_sel(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                      GError **error)
{
	return zf_parse_sel(&place->options.selection, place->value, error);
}

static bool is_time(const ZfDataset *dataset, const char *dimension, const char *time_dimension)
{
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, time_dimension);
	g_autoptr(GArray) uses = zf_find_uses(dataset, dimension, NULL);

	for (const ZfUse *use = (ZfUse *)uses->data; use < (ZfUse *)uses->data + uses->len; use++)
		if (((const ZfRole *)g_hash_table_lookup(roles, use->array))->time != use->d)
			return false;
	return true;
}

/* GDAL's is text, whose length differs from piece to piece. */
static bool moves_a_transform(const ZfPlace *place, const ZfDataset *dataset)
{
	g_autoptr(GArray) uses = zf_find_uses(dataset, place->split->dimension, NULL);

	for (const ZfUse *use = (ZfUse *)uses->data; use < (ZfUse *)uses->data + uses->len; use++) {
		const ZfRaster *raster =
		        zf_rasters_get(place->generation->findings.rasters, use->array);
		size_t d = use->array->axes[use->d];

		if (raster && raster->has_transform && (d == raster->x || d == raster->y))
			return true;
	}
	return false;
}

/*
 * ncrcat joins along the unlimited dimension, and CDO takes that for time. So it is time where time
 * is split, which the shape of maps sees to by itself, and otherwise there is none.
 */
static bool apply_split(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                        GError **error)
{
	ZfViewOptions *options = &place->options;

	place->split = zf_split_new(outer, place->value, values, error);
	if (!place->split)
		return false;
	place->split->sizes_vary |= moves_a_transform(place, outer);
	if (options->unlimited)
		return true;
	if (!is_time(outer, place->split->dimension, options->time_dimension))
		options->unlimited = "none";
	else if (zf_shapes_are_chosen(&options->shapes))
		options->unlimited = place->split->dimension;
	return true;
}

static bool apply_unlimited(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                            GError **error)
{
	place->options.unlimited = place->value;
	return zf_is(place->value, "none") || zf_check_dimension(outer, place->value, error);
}

static bool apply_classic(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                          GError **error)
{
	return zf_parse_either(place->value, 2, 5, &place->options.classic, error);
}

static bool apply_zarr_format(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                              GError **error)
{
	return zf_parse_either(place->value, 2, 3, &place->options.zarr_format, error);
}

static bool apply_nan_fill(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                           GError **error)
{
	return zf_parse_float(place->value, &place->options.cf.nan_fill, error);
}

/* Whether it is exact is left to the files, since a folder below may round or select the times. */
static bool apply_time_unit(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                            GError **error)
{
	place->options.cf.time_unit = place->value;
	return zf_parse_time_unit(place->value, error) != NULL;
}

static bool parse_switch(const char *text, bool *is_on, GError **error)
{
	*is_on = zf_is(text, "yes");
	return *is_on || zf_is(text, "no") ||
	       zf_fail(error, USAGE, "\"%s\" is neither yes nor no", text);
}

static bool apply_as_stored(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                            GError **error)
{
	return parse_switch(place->value, &place->options.cf.as_stored, error);
}

static bool apply_round_times(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                              GError **error)
{
	return parse_switch(place->value, &place->options.cf.round_times, error);
}

static bool apply_fill_is_data(ZfPlace *place, const ZfDataset *outer, const ZfValues *values,
                               GError **error)
{
	return parse_switch(place->value, &place->options.cf.fill_is_data, error);
}

const ZfKeyword zf_keywords[ZF_KEYWORD_COUNT] = {
	{ "chunks", apply_chunks, true },
	{ "group", apply_group, true },
	{ "isel", apply_isel, true },
	{ "sel", apply_sel, true },
	{ "split", apply_split, true },
	{ "vars", apply_vars, true },
	{ "chunk-ratio", apply_ratio },
	{ "chunk-size", apply_size },
	{ "time-dim", apply_time },
	{ "unlimited", apply_unlimited },
	{ "classic", apply_classic },
	{ "zarr-format", apply_zarr_format },
	{ "nan-fill", apply_nan_fill },
	{ "time-unit", apply_time_unit },
	{ "as-stored", apply_as_stored },
	{ "round-times", apply_round_times },
	{ "fill-is-data", apply_fill_is_data },
};
