/* What each folder such as sel/ or nan-fill/ does with the name that is looked up in it. */
#include "zarrfs/tree/view_dir.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/shaping/order.h"
#include "zarrfs/tree/inode.h"

/* Adds to the lengths that are given above. */
static bool apply_chunks(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	ZfShapeOptions *shapes = &dir->options.shapes;
	g_autoptr(GHashTable) inherited = g_steal_pointer(&shapes->chunks);

	shapes->ratio = 0;
	if (!zf_parse_chunks(dir->value, &shapes->chunks, error))
		return false;
	ZF_EACH_KEY (char, name, shapes->chunks)
		if (!zf_check_dimension(outer->dataset, name, error))
			return false;
	if (inherited)
		ZF_EACH_KEY (char, name, inherited)
			if (!g_hash_table_contains(shapes->chunks, name))
				g_hash_table_insert(shapes->chunks, g_strdup(name),
				                    g_memdup2(g_hash_table_lookup(inherited, name),
				                              sizeof(uint64_t)));
	return true;
}

static bool apply_ratio(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	g_clear_pointer(&dir->options.shapes.chunks, g_hash_table_unref);
	return zf_parse_ratio(dir->value, &dir->options.shapes.ratio, error);
}

static bool apply_size(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	uint64_t *size = &dir->options.shapes.chunk_size;

	return zf_parse_size(dir->value, size, error) &&
	       ((*size > 0 && *size <= ZF_LARGEST_CHUNK_SIZE) ||
	        zf_fail(error, USAGE, "the size must be above 0 and below 4G"));
}

static bool apply_time(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	dir->options.time_dimension = dir->value;
	return zf_check_dimension(outer->dataset, dir->value, error);
}

static bool is_time(const ZfDataset *dataset, const GArray *uses, const char *time_dimension)
{
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, time_dimension);

	ZF_EACH_USE (use, uses)
		if (((const ZfRole *)g_hash_table_lookup(roles, use->array))->time != use->d)
			return false;
	return true;
}

/* GDAL's is text, whose length differs from file to file. */
static bool moves_a_transform(const ZfViewDir *dir, const GArray *uses)
{
	ZF_EACH_USE (use, uses) {
		const ZfRaster *raster = zf_rasters_get(dir->generation->whole.rasters, use->array);
		size_t d = use->array->axes[use->d];

		if (raster && raster->has_transform && (d == raster->x || d == raster->y))
			return true;
	}
	return false;
}

/* In CDF-2, the values of 64-bit integers decide the type that they get. */
static bool has_wide_integers(const GArray *uses)
{
	ZF_EACH_USE (use, uses)
		if (zf_type_is_wide_integer(use->array->type) || zf_type_is_time(use->array->type))
			return true;
	return false;
}

static bool is_always_first(const GArray *uses)
{
	ZF_EACH_USE (use, uses)
		if (use->d > 0)
			return false;
	return true;
}

/* Above other folders, such an option is for some of their files. A split has only one kind. */
static bool check_folders_above(const ZfViewDir *dir, GError **error)
{
	for (const ZfViewDir *above = dir->parent; above->parent; above = above->parent) {
		const ZfKeyword *keyword = zf_keyword_in(above->slot);

		if (keyword &&
		    (keyword->is_for_zarr || (keyword->sets_chunks && dir->options.classic)))
			return zf_fail(error, USAGE, "%s/ cannot act on a split into %s files",
			               keyword->name,
			               dir->options.classic ? "classic" : "netCDF-4");
	}
	return true;
}

/*
 * ncrcat joins along the unlimited dimension, and CDO takes that for time. So it is time where time
 * is split, which the shape of maps sees to by itself, and otherwise there is none.
 */
static char *unlimited_for_split(const ZfViewDir *dir, const ZfDataset *outer, const GArray *uses)
{
	const ZfViewOptions *options = &dir->options;

	if (!is_time(outer, uses, options->time_dimension) ||
	    (options->classic && !is_always_first(uses)))
		return "none";
	return options->classic || zf_shapes_are_chosen(&options->shapes) ? dir->split->dimension
	                                                                  : NULL;
}

static bool apply_split(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	ZfViewOptions *options = &dir->options;

	if (!check_folders_above(dir, error) ||
	    (options->classic && !zf_check_no_groups(outer->dataset, error)))
		return false;
	dir->split = zf_split_new(outer->dataset, dir->value, outer, error);
	if (!dir->split)
		return false;

	if (!options->cf.as_stored) /* as its files will have them */
		zf_order_for_maps(outer->dataset, outer->rasters, options->time_dimension);

	g_autoptr(GArray) uses = zf_find_uses(outer->dataset, dir->split->dimension, NULL);

	dir->split->sizes_vary |=
	        moves_a_transform(dir, uses) || (options->classic == 2 && has_wide_integers(uses));
	if (!options->unlimited)
		options->unlimited = unlimited_for_split(dir, outer->dataset, uses);
	return true;
}

static bool apply_unlimited(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	dir->options.unlimited = dir->value;
	return zf_is(dir->value, "none") || zf_check_dimension(outer->dataset, dir->value, error);
}

static bool apply_classic(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	return zf_parse_either(dir->value, 2, 5, &dir->options.classic, error);
}

static bool apply_zarr_format(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	return zf_parse_either(dir->value, 2, 3, &dir->options.zarr_format, error);
}

static bool check_translates(const ZfViewDir *dir, GError **error)
{
	return !dir->options.cf.as_stored ||
	       zf_fail(error, USAGE, "as-stored translates nothing; put as-stored/no/ before this");
}

static bool apply_nan_fill(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	return check_translates(dir, error) &&
	       zf_parse_float(dir->value, &dir->options.cf.nan_fill, error);
}

/* Whether it is exact is left to the files, since a folder below may round or select the times. */
static bool apply_time_unit(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	dir->options.cf.time_unit = dir->value;
	return check_translates(dir, error) && zf_parse_time_unit(dir->value, error) != NULL;
}

static bool apply_as_stored(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	return zf_parse_yes_or_no(dir->value, &dir->options.cf.as_stored, error);
}

static bool apply_round_times(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	return zf_parse_yes_or_no(dir->value, &dir->options.cf.round_times, error) &&
	       (!dir->options.cf.round_times || check_translates(dir, error));
}

static bool has_conversions(const ZfDataset *dataset)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		if (array->conversion)
			return true;
	return false;
}

/* A join has already given the gaps of all its stores one mark, and so has a conversion. */
static bool apply_fill_is_data(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	if (!zf_parse_fill_choice(dir->value, &dir->options.cf.fill, error))
		return false;
	if (dir->options.cf.fill == dir->parent->options.cf.fill)
		return true;
	if (dir->generation->is_joined)
		return zf_fail(
		        error, USAGE,
		        "this is settled when stores are joined; mount them with --fill-is-data=%s",
		        dir->value);
	return !has_conversions(outer->dataset) ||
	       zf_fail(error, USAGE,
	               "this is settled when values are converted; put it before units, unpack and --mask");
}

static bool apply_arguments(ZfViewDir *dir, ZfSearch *outer, GError **error)
{
	dir->arguments = zf_json_parse(dir->value, strlen(dir->value), NULL);
	return dir->arguments || zf_fail(error, USAGE, "this is not JSON");
}

const ZfKeyword zf_subgroup_keyword = { "", .select = zf_parse_group };

#define KEYWORD(word, value, help, parse, lister) \
	{ .name = (word), .select = (parse), .is_listed = true, .list = (lister) },
#define UNLISTED(word, value, help, parse, lister) { .name = (word), .select = (parse) },

const ZfKeyword zf_keywords[] = {
	{ "chunks", apply_chunks, .is_listed = true, .sets_chunks = true },
	{ "split", apply_split, .is_listed = true, .list = zf_list_splits },
	{ "chunk-ratio", apply_ratio, .sets_chunks = true },
	{ "chunk-size", apply_size, .sets_chunks = true },
	{ "time-dim", apply_time },
	{ "unlimited", apply_unlimited },
	{ "classic", apply_classic },
	{ "zarr-format", apply_zarr_format, .is_for_zarr = true },
	{ "nan-fill", apply_nan_fill },
	{ "time-unit", apply_time_unit },
	{ "as-stored", apply_as_stored },
	{ "round-times", apply_round_times },
	{ "fill-is-data", apply_fill_is_data },
	{ ZF_ARGUMENTS_FOLDER, apply_arguments },
	ZF_SELECTIONS(KEYWORD) ZF_SHAPINGS(UNLISTED)
};

const size_t zf_keyword_count = G_N_ELEMENTS(zf_keywords);

G_STATIC_ASSERT(ZF_FIRST_KEYWORD_SLOT + G_N_ELEMENTS(zf_keywords) <= ZF_ANSWER_SLOT);

const ZfKeyword *zf_find_keyword(const char *name)
{
	for (size_t i = 0; i < zf_keyword_count; i++)
		if (zf_is(name, zf_keywords[i].name))
			return &zf_keywords[i];
	return NULL;
}

const ZfKeyword *zf_keyword_in(size_t slot)
{
	size_t index = slot - ZF_FIRST_KEYWORD_SLOT;

	return index < zf_keyword_count ? &zf_keywords[index] : NULL;
}

char *zf_escape_value(const char *value)
{
	GString *name = g_string_new(value);

	g_string_replace(name, "%", "%25", 0);
	g_string_replace(name, "/", "%2F", 0);
	return g_string_free(name, false);
}
