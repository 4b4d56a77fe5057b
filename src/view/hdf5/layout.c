#include "zarrfs/view/hdf5/layout.h"

#include "zarrfs/base/util.h"
#include "zarrfs/view/hdf5/header.h"

#define MOST_VARIABLES_WITH_RECORDS 1000  /* readers take quadratic time over their number */
#define LARGEST_RECORD_SLAB (64 * ZF_MIB) /* ncra reads a larger one again at every step */
#define RECORDS_PER_COORDINATE_CHUNK 1024 /* NCO copies this into even the shortest extract */
#define LARGE_CHUNK ZF_MIB
#define CHEAP_SOURCE (256 * ZF_KIB) /* decoded; nobody minds downloading all of it */
#define SMALL_SOURCES (2 * ZF_MIB)  /* likewise, of a file that holes would make too large */
#define REQUEST_COST ZF_KIB         /* the least that a chunk counts for */
#define LEAST_SPACED (32 * ZF_KIB)  /* a tile that a hole widens little */
#define LARGE_PAGE (64 * ZF_KIB)    /* as on Grace and POWER. A file is the same on every host */
#define MOST_WIDENING 102400        /* of a tile by its hole, for large pages; in percent */
#define LEAST_WIDENING 3

/* The elements of a string variable are heap references, which the metadata holds. */
static bool is_literal(const ZfStorage *storage)
{
	return storage->variable->type.kind == ZF_STRING;
}

static uint64_t slab_bytes(const ZfTiling *tiling)
{
	const ZfArray *array = tiling->array;
	uint64_t bytes;

	return zf_product(array->shape + 1, array->rank - 1,
	                  tiling->tile[0] * tiling->encoding.to.size, &bytes)
	               ? bytes
	               : UINT64_MAX;
}

/* The dimensions that would cost readers more as unlimited than they would give. */
static GHashTable *find_unsuited(const ZfLayout *layout, const ZfModel *model, ZfPurpose purpose)
{
	GHashTable *unsuited = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfScope, scope, model->scopes) {
		ZF_EACH (ZfVariable, variable, scope->variables) {
			const ZfStorage *storage =
			        g_hash_table_lookup(layout->by_variable, variable);

			if (variable->rank > 0 && variable->dimensions[0]->is_time &&
			    (purpose == ZF_SERIES ||
			     scope->variables->len > MOST_VARIABLES_WITH_RECORDS ||
			     (purpose != ZF_MAPS && !variable->role->is_coordinate &&
			      slab_bytes(&storage->tiling) > LARGEST_RECORD_SLAB)))
				g_hash_table_add(unsuited, (void *)variable->dimensions[0]);
		}
	}
	return unsuited;
}

/* netCDF can say "empty" only of an unlimited dimension. */
static void choose_unlimited(ZfLayout *layout, const ZfModel *model, ZfPurpose purpose,
                             const char *chosen)
{
	g_autoptr(GHashTable) unsuited = find_unsuited(layout, model, purpose);

	ZF_EACH (ZfScope, scope, model->scopes) {
		bool has_records = false;

		ZF_EACH (ZfDimension, dimension, scope->dimensions) {
			bool is_records =
			        chosen ? zf_is(dimension->source_name, chosen)
			               : !has_records && dimension->is_time &&
			                         !dimension->is_inner &&
			                         !g_hash_table_contains(unsuited, dimension);

			has_records |= is_records;
			if (is_records || dimension->length == 0)
				g_hash_table_add(layout->unlimited, dimension);
		}
	}
}

static void settle_index(const ZfLayout *layout, ZfStorage *storage)
{
	const ZfVariable *variable = storage->variable;
	ZfTiling *tiling = &storage->tiling;
	ZfIndex *index = &storage->index;
	const ZfDeflation *deflation = layout->options->deflation;
	size_t axes = variable->rank - zf_variable_has_length_dimension(variable);

	if (axes > 0 && variable->role->is_coordinate && !is_literal(storage) &&
	    g_hash_table_contains(layout->unlimited, variable->dimensions[0])) {
		tiling->tile[0] = MIN(tiling->tile[0], RECORDS_PER_COORDINATE_CHUNK);
		*tiling = zf_tiling_make(tiling->array, &tiling->encoding, tiling->tile);
	}
	*index = (ZfIndex){ variable->rank, .count = tiling->count };
	for (size_t d = 0; d < variable->rank; d++) {
		index->chunk[d] = d < axes ? tiling->tile[d] : variable->dimensions[d]->length;
		index->grid[d] = d < axes ? tiling->grid[d] : 1;
	}
	zf_product(index->chunk, index->rank, zf_hdf5_size(variable->type), &index->chunk_bytes);
	if (!deflation || !zf_is_deflated(tiling))
		return;

	const GArray *ends =
	        deflation->ends ? g_hash_table_lookup(deflation->ends, tiling->array) : NULL;

	index->deflate_level = deflation->level;
	index->ends = ends ? (const uint64_t *)ends->data : NULL;
}

/* Of downloading all that it draws on, in bytes decoded. */
static double source_cost(const ZfArray *array)
{
	double cost = (double)MAX(array->chunk_bytes, REQUEST_COST);

	for (size_t d = 0; d < array->rank; d++)
		cost *= (double)array->grid[d];
	return cost;
}

/* Readahead only goes forward, so what is cheap or read anyway comes last, and needs no holes. */
typedef enum { COSTLY_DATA, CHEAP_DATA, COORDINATE } Place;

static Place place_of(const ZfStorage *storage)
{
	if (storage->variable->role->is_coordinate)
		return COORDINATE;
	return source_cost(storage->tiling.array) <= CHEAP_SOURCE ? CHEAP_DATA : COSTLY_DATA;
}

static int compare_places(const void *a, const void *b)
{
	return (int)place_of(*(ZfStorage *const *)a) - (int)place_of(*(ZfStorage *const *)b);
}

bool zf_layout_plan(ZfLayout *layout, ZfFile *file, const ZfModel *model, ZfPurpose purpose,
                    const ZfViewOptions *options, GError **error)
{
	*layout = (ZfLayout){ g_ptr_array_new(), g_hash_table_new(NULL, NULL),
		              g_hash_table_new(NULL, NULL), options };
	ZF_EACH (ZfScope, scope, model->scopes) {
		ZF_EACH (ZfVariable, variable, scope->variables) {
			ZfStorage *storage = zf_file_own(file, g_new0(ZfStorage, 1));

			storage->variable = variable;
			g_ptr_array_add(layout->storages, storage);
			g_hash_table_insert(layout->by_variable, variable, storage);
			if (!zf_choose_tiling(variable->array, variable->role, &variable->encoding,
			                      purpose, &options->shapes, &storage->tiling, error))
				return false;
		}
	}
	choose_unlimited(layout, model, purpose, options->unlimited);
	ZF_EACH (ZfStorage, storage, layout->storages)
		settle_index(layout, storage);
	g_ptr_array_sort(layout->storages, compare_places);
	return true;
}

void zf_layout_clear(ZfLayout *layout)
{
	g_clear_pointer(&layout->storages, g_ptr_array_unref);
	g_clear_pointer(&layout->by_variable, g_hash_table_destroy);
	g_clear_pointer(&layout->unlimited, g_hash_table_destroy);
}

/*
 * Takes in a whole page that no reader touches. The kernel then sees no sequence in reading one
 * chunk after another, and reads ahead only of long reads, which fuse/readahead.h deals with.
 */
static uint64_t with_hole(uint64_t size, uint64_t page)
{
	return zf_round_up(size + 1, page) + page;
}

/* Scans read through holes, so a large page is left free only after a tile many times its size. */
static uint64_t choose_stride(uint64_t size, unsigned widening)
{
	uint64_t least = with_hole(size, ZF_PAGE_SIZE);
	uint64_t wide = size >= 32 * LARGE_PAGE ? with_hole(size, LARGE_PAGE)
	                                        : zf_round_up(least, LARGE_PAGE);

	return wide <= size + size * widening / 100 ? wide : least;
}

/* Tiles may touch if all need the same source chunks. Returns the long hole that then follows. */
static uint64_t space_tiles(ZfStorage *storage, unsigned widening)
{
	const ZfTiling *tiling = &storage->tiling;
	uint64_t size = tiling->tile_bytes, long_hole = zf_hole_after(tiling->count * size);
	bool share_sources = !tiling->has_sections || size < LEAST_SPACED;

	for (size_t d = 0; d < tiling->array->rank; d++)
		share_sources &= tiling->grid[d] == 1 || tiling->array->grid[d] == 1;
	if (share_sources && tiling->count > long_hole / (with_hole(size, ZF_PAGE_SIZE) - size))
		return long_hole;
	storage->index.stride = choose_stride(size, widening);
	return 0;
}

static bool advance(uint64_t *position, uint64_t size)
{
	return g_uint64_checked_add(position, *position, size) && *position < INT64_MAX - ZF_GIB;
}

static bool place_indexes(ZfLayout *layout, uint64_t *position)
{
	uint64_t size;

	ZF_EACH (ZfStorage, storage, layout->storages) {
		storage->index.start = *position;
		if (storage->index.rank > 0 &&
		    !(zf_index_size(&storage->index, &size) && advance(position, size)))
			return false;
	}
	return true;
}

typedef enum { NO_HOLES, HOLE_AFTER_METADATA, ALL_HOLES } Holes;

/* `start` is the end of the indexes. */
static bool place_chunks(ZfLayout *layout, Holes holes, unsigned widening, uint64_t start,
                         uint64_t *end)
{
	uint64_t position =
	        holes == NO_HOLES ? start : MAX(start + ZF_MOST_READAHEAD, ZF_FIRST_DATA);
	int last_place = -1;

	*end = start;
	ZF_EACH (ZfStorage, storage, layout->storages) {
		ZfIndex *index = &storage->index;
		int place = place_of(storage);
		uint64_t hole = 0, size;

		if (is_literal(storage) || index->count == 0)
			continue;
		index->stride = storage->tiling.tile_bytes;
		if (holes == ALL_HOLES && place == COSTLY_DATA)
			hole = space_tiles(storage, widening);
		if (holes != NO_HOLES &&
		    (place != last_place || hole > 0 || index->stride % LARGE_PAGE == 0))
			position = zf_round_up(position, LARGE_PAGE);
		last_place = place;
		index->data = position;
		if (!zf_product(&(uint64_t){ index->count - 1 }, 1, index->stride, &size) ||
		    !advance(&position, index->ends ? index->ends[index->count - 1]
		                                    : size + index->chunk_bytes))
			return false;
		*end = position;
		if (holes != NO_HOLES)
			position = MAX(with_hole(position, ZF_PAGE_SIZE) + hole,
			               index->data + size + index->stride);
	}
	return true;
}

/*
 * Takes the widest holes that leave the file a margin under 1.3 times its data plus 10 MiB. If its
 * tiles are too small for any, it goes without them where all of its source is cheap to download.
 */
static bool place_within_size(ZfLayout *layout, uint64_t start, uint64_t *end)
{
	double most = 9 * ZF_MIB, sources = 0;

	ZF_EACH (ZfStorage, storage, layout->storages) {
		const ZfArray *array = storage->tiling.array;
		uint64_t size;

		if (zf_product(array->shape, array->rank, storage->tiling.encoding.to.size, &size))
			most += 1.27 * (double)size;
		sources += source_cost(array);
	}
	for (unsigned widening = MOST_WIDENING; widening >= LEAST_WIDENING; widening /= 2)
		if (place_chunks(layout, ALL_HOLES, widening, start, end) && (double)*end <= most)
			return true;
	return sources <= SMALL_SOURCES &&
	       place_chunks(layout, HOLE_AFTER_METADATA, 0, start, end) && (double)*end <= most;
}

bool zf_layout_place(ZfLayout *layout, uint64_t metadata_size, uint64_t *end, GError **error)
{
	uint64_t start = metadata_size;

	if (!place_indexes(layout, &start))
		return zf_fail_file_too_large(error);
	if (layout->options->has_no_holes)
		return place_chunks(layout, NO_HOLES, 0, start, end) ||
		       zf_fail_file_too_large(error);
	return place_within_size(layout, start, end) ||
	       place_chunks(layout, ALL_HOLES, LEAST_WIDENING, start, end) ||
	       place_chunks(layout, HOLE_AFTER_METADATA, 0, start, end) ||
	       zf_fail_file_too_large(error);
}

bool zf_layout_has_large_chunks(const ZfLayout *layout)
{
	uint64_t large = 0, small = 0;

	ZF_EACH (ZfStorage, storage, layout->storages) {
		const ZfTiling *tiling = &storage->tiling;

		if (tiling->tile_bytes > ZF_LARGEST_WHOLE_TILE)
			return false;
		*(tiling->tile_bytes >= LARGE_CHUNK ? &large : &small) +=
		        tiling->count * tiling->tile_bytes;
	}
	return large > small;
}

void zf_layout_add_regions(const ZfLayout *layout, ZfFile *file)
{
	ZF_EACH (ZfStorage, storage, layout->storages)
		if (storage->index.rank > 0)
			zf_file_append(file, zf_index_region(&storage->index));
	if (layout->options->deflation && layout->options->deflation->ends)
		return;
	ZF_EACH (ZfStorage, storage, layout->storages)
		if (!is_literal(storage))
			zf_file_append(file, zf_region_tiles(storage->index.data, &storage->tiling,
			                                     storage->index.stride));
}
