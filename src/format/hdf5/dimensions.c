#include "zarrfs/format/hdf5/dimensions.h"

#include <inttypes.h>

#define ONLY_A_DIMENSION "This is a netCDF dimension but not a netCDF variable"
#define NO_COORDINATE "_nc4_non_coord_" /* before the name of a variable that a dimension has */

typedef struct {
	const char *label, *name;
	uint64_t length;
	bool is_unlimited;
} Dimension;

typedef struct {
	GStringChunk *texts;
	GPtrArray *dimensions;
	GHashTable *by_address, *by_id, *by_label;
	GHashTable *invented; /* by group, length and place among a dataset's of that length */
} Finder;

static const char *name_in(const char *label)
{
	const char *slash = strrchr(label, '/');

	return slash ? slash + 1 : label;
}

static size_t rank_of(const ZfHdf5Dataset *dataset)
{
	return dataset->index.space.rank <= ZF_MAX_RANK ? dataset->index.space.rank : 0;
}

static bool is_scale(const ZfHdf5Dataset *dataset)
{
	return rank_of(dataset) > 0 &&
	       zf_is(zf_json_get_string(dataset->attributes, "CLASS"), "DIMENSION_SCALE");
}

static void add_scale(Finder *finder, ZfHdf5Dataset *scale)
{
	const ZfDataspace *space = &scale->index.space;
	Dimension *dimension = g_new(Dimension, 1);
	const char *label = g_string_chunk_insert(finder->texts, scale->label);
	uint64_t id;

	scale->is_hidden = g_str_has_prefix(zf_json_get_string(scale->attributes, "NAME") ?: "",
	                                    ONLY_A_DIMENSION);
	*dimension = (Dimension){ .label = label,
		                  .name = name_in(label),
		                  .is_unlimited = space->most[0] == ZF_UNLIMITED };
	if (!zf_json_to_uint(zf_json_get(scale->attributes, "_Netcdf4Dimid"), &id))
		id = finder->dimensions->len;
	g_ptr_array_add(finder->dimensions, dimension);
	g_hash_table_insert(finder->by_address, GSIZE_TO_POINTER(scale->address), dimension);
	g_hash_table_insert(finder->by_label, (void *)label, dimension);
	g_hash_table_insert(finder->by_id, GSIZE_TO_POINTER(id), dimension);
}

/* A scale can have no scales, so a coordinate of several dimensions lists their ids. */
static Dimension *find_stated(const Finder *finder, const ZfHdf5Dataset *dataset, size_t d)
{
	const cJSON *ids = zf_json_get(dataset->attributes, "_Netcdf4Coordinates");
	uint64_t id;

	if (!is_scale(dataset))
		return g_hash_table_lookup(finder->by_address,
		                           GSIZE_TO_POINTER(dataset->scales[d]));
	if (d == 0)
		return g_hash_table_lookup(finder->by_label, dataset->label);
	return zf_json_to_uint(cJSON_GetArrayItem(ids, (int)d), &id)
	               ? g_hash_table_lookup(finder->by_id, GSIZE_TO_POINTER(id))
	               : NULL;
}

/* As libnetcdf does, but never a scale that merely has the same length: it would be a guess. */
static const char *invent(Finder *finder, const ZfHdf5Dataset *dataset, size_t d)
{
	const ZfDataspace *space = &dataset->index.space;
	bool is_unlimited = space->most[d] == ZF_UNLIMITED;
	size_t twins = 0;

	for (size_t e = 0; e < d; e++)
		twins += !find_stated(finder, dataset, e) && space->shape[e] == space->shape[d] &&
		         (space->most[e] == ZF_UNLIMITED) == is_unlimited;

	g_autofree char *key = g_strdup_printf(
	        "%.*s%" PRIu64 " %d %zu", (int)(name_in(dataset->label) - dataset->label),
	        dataset->label, space->shape[d], is_unlimited, twins);
	char *name = g_hash_table_lookup(finder->invented, key);

	if (!name) {
		g_autofree char *next = g_strdup_printf(
		        "phony_dim_%u",
		        finder->dimensions->len + g_hash_table_size(finder->invented));

		name = g_string_chunk_insert(finder->texts, next);
		g_hash_table_insert(finder->invented, g_steal_pointer(&key), name);
	}
	return name;
}

/* A name stands for the nearest dimension that has it. Any other is called by its path. */
static const char *name_from(const Finder *finder, const char *label, const Dimension *dimension)
{
	const Dimension *nearest = NULL;

	for (size_t length = strlen(label) + 1; length-- > 0 && !nearest;) {
		if (length > 0 && label[length - 1] != '/')
			continue;

		g_autofree char *own =
		        g_strdup_printf("%.*s%s", (int)length, label, dimension->name);

		nearest = g_hash_table_lookup(finder->by_label, own);
	}
	if (!nearest || nearest == dimension)
		return dimension->name;

	g_autofree char *path = g_strconcat("root/", dimension->label, NULL);

	return g_string_chunk_insert_const(finder->texts, g_strdelimit(path, "/", '_'));
}

static void measure_dimensions(const Finder *finder, const ZfHdf5Dataset *dataset)
{
	for (size_t d = 0; d < rank_of(dataset) && !dataset->is_hidden; d++) {
		Dimension *dimension = find_stated(finder, dataset, d);

		if (dimension)
			dimension->length = MAX(dimension->length, dataset->index.space.shape[d]);
	}
}

/* An unlimited dimension is as long as its longest variable. */
static void name_dimensions(Finder *finder, ZfHdf5Dataset *dataset)
{
	ZfChunkIndex *index = &dataset->index;

	for (size_t d = 0; d < rank_of(dataset); d++) {
		const Dimension *dimension = find_stated(finder, dataset, d);
		bool may_grow = dimension && dimension->is_unlimited &&
		                index->space.most[d] == ZF_UNLIMITED;

		dataset->dimensions[d] = dimension ? name_from(finder, dataset->label, dimension)
		                                   : invent(finder, dataset, d);
		index->shown[d] = MAX(index->space.shape[d], may_grow ? dimension->length : 0);
	}
}

void zf_hide_conventions(cJSON *attributes)
{
	static const char *const hidden[] = { "_Netcdf4Dimid", "_Netcdf4Coordinates",
		                              "_NCProperties", "_nc3_strict", NULL };

	for (const char *const *name = hidden; *name; name++)
		zf_json_set(attributes, *name, NULL);
}

static void show_as_variable(ZfHdf5Dataset *dataset)
{
	char *name = (char *)name_in(dataset->label);

	if (is_scale(dataset)) {
		zf_json_set(dataset->attributes, "CLASS", NULL);
		zf_json_set(dataset->attributes, "NAME", NULL);
	}
	zf_hide_conventions(dataset->attributes);
	if (g_str_has_prefix(name, NO_COORDINATE) && name[strlen(NO_COORDINATE)])
		memmove(name, name + strlen(NO_COORDINATE),
		        strlen(name) - strlen(NO_COORDINATE) + 1);
}

void zf_find_dimensions(const GPtrArray *datasets, GStringChunk *texts)
{
	g_autoptr(GPtrArray) dimensions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL),
	                      by_id = g_hash_table_new(NULL, NULL),
	                      by_label = g_hash_table_new(g_str_hash, g_str_equal),
	                      invented =
	                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Finder finder = { texts, dimensions, by_address, by_id, by_label, invented };

	ZF_EACH (ZfHdf5Dataset, dataset, datasets)
		if (is_scale(dataset))
			add_scale(&finder, dataset);
	ZF_EACH (ZfHdf5Dataset, dataset, datasets)
		measure_dimensions(&finder, dataset);
	ZF_EACH (ZfHdf5Dataset, dataset, datasets) {
		if (!dataset->is_hidden && !dataset->lack && !dataset->datatype.lack)
			name_dimensions(&finder, dataset);
		show_as_variable(dataset);
	}
}
