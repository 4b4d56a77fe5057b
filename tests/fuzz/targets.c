/* libFuzzer targets for zarrfs's own parsers. ZARRFS_FUZZ chooses one. */
#include "targets.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/cli/option_table.h"
#include "zarrfs/dataset/subset.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/places/area.h"
#include "zarrfs/select/places/points.h"
#include "zarrfs/select/split.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/listing.h"
#include "zarrfs/zarr/groups.h"
#include "zarrfs/zarr/metadata.h"
#include "zarrfs/zarr/section.h"

#define MOST_DECODED (256 * ZF_KIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A v3 array document, or a v2 one with its attributes inside. */
static ZfNode node_of(const cJSON *document)
{
	const cJSON *attributes = zf_json_get(document, "attributes");

	return (ZfNode){ zf_json_get(document, "dtype") ? 2 : 3, document,
		         cJSON_IsObject(attributes) ? attributes : NULL };
}

static void *load_nothing(void *context, const ZfArray *array, const ZfEncoding *encoding,
                          GError **error)
{
	return zf_fail_null(error, UNSUPPORTED, "there are no values");
}

static void read_both_ends(ZfView *view)
{
	g_autoptr(GArray) targets = g_array_new(false, false, sizeof(ZfRunOutput));
	uint64_t size = view ? view->kind->stat(view, 0).size : 0;
	char out[512];

	if (size >= sizeof out) {
		view->kind->read(view, 0, 0, sizeof out, out, targets);
		view->kind->read(view, 0, size - sizeof out, sizeof out, out, targets);
	}
	if (view)
		view->kind->free(view);
}

static void *load_pattern(void *context, const ZfArray *array, const ZfEncoding *encoding,
                          GError **error)
{
	uint64_t count = zf_array_size(array);

	if (count > 1000 || array->type.size > 1000)
		return load_nothing(context, array, encoding, error);

	char *values = g_malloc0(count * MAX(array->type.size, encoding->to.size) + 1);

	for (uint64_t i = 0; i < count && zf_type_is_number(array->type); i++)
		zf_number_store(array->type, i * i, values + i * array->type.size);
	return values;
}

static void prefetch_nothing(void *context, const ZfArray *array)
{
}

/* Takes the subset. */
static void build_view(ZfDataset *subset, const ZfWholeDataset *whole, const ZfValues *values,
                       size_t variety)
{
	g_auto(ZfOptions) options = zf_default_options();
	ZfViewOptions *view = &options.dataset.view;
	const ZfViewSpec *spec = &zf_view_specs[variety % ZF_VIEW_SPEC_COUNT];

	view->zarr_format = 2 + (int)(variety % 2);
	view->cf.time_unit = variety % 3 ? NULL : g_strdup("hours");
	view->cf.as_stored = variety % 5 == 0;

	g_autoptr(ZfSubset) source =
	        zf_subset_new(subset, view, whole, spec->format != ZF_ZARR, values, NULL);
	ZfStats stats = { 0 };
	g_autoptr(ZfMemory) memory = zf_memory_new(ZF_MIB, &stats);
	atomic_size_t frozen_bytes = 0;
	ZfFrozenShapes *frozen_shapes = zf_frozen_shapes_new(memory, &frozen_bytes);

	if (source)
		read_both_ends(zf_subset_build(source, spec, values, frozen_shapes, NULL));
	zf_frozen_shapes_free(frozen_shapes);
}

#define PARSER(name, value, help, parse, list) { name, parse },

/* Whatever of these the document has, as text beside its arrays. */
static void select_and_split(const ZfDataset *dataset, const ZfWholeDataset *whole,
                             const cJSON *document, size_t variety)
{
	static const struct {
		const char *key;
		ZfParseSelection *parse;
	} options[] = { ZF_SELECTIONS(PARSER) ZF_SHAPINGS(PARSER) };
	const ZfValues values = { .load = load_pattern, .prefetch = prefetch_nothing };
	const char *text;
	ZfStats stats = { 0 };
	g_autoptr(ZfMemory) memory = zf_memory_new(ZF_MIB, &stats);
	g_autoptr(GPtrArray) matches = zf_matches_new();
	ZfAccount *account = zf_account_new(memory);
	ZfCoordinateLoader loader = zf_coordinate_loader_begin(
	        zf_coordinate_cache_new(memory, account), dataset, &values);
	ZfSearch search = { .options = &(ZfCfOptions){ .round_times = variety % 2 },
		            .survey = whole->survey,
		            .rasters = whole->rasters,
		            .values = &values,
		            .coordinates = &loader,
		            .matches = matches };
	ZfSelection selection = { 0 };
	bool ok = true;

	for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
		if ((text = zf_json_get_string(document, options[i].key)))
			ok &= options[i].parse(&selection, text, NULL);

	g_autoptr(ZfDataset) subset = ok ? zf_dataset_select(dataset, &selection, NULL) : NULL;

	search.dataset = subset;
	ok = subset && zf_dataset_narrow(subset, &selection, &search, NULL);

	g_autoptr(ZfSplit) split = ok && (text = zf_json_get_string(document, "split"))
	                                   ? zf_split_new(subset, text, &search, NULL)
	                                   : NULL;

	if (split && split->count > 0) {
		g_autofree char *name = zf_split_name(split, variety % split->count);
		uint64_t piece;

		g_assert(zf_split_find(split, name, &piece) && piece == variety % split->count);
		zf_split_apply(split, piece, subset);
	}
	build_view(ok ? g_steal_pointer(&subset)
	              : zf_dataset_select(dataset, &(ZfSelection){ 0 }, NULL),
	           whole, &values, variety);
	zf_coordinate_loader_end(&loader);
	zf_coordinate_cache_free(loader.cache);
	zf_account_free(account);
	zf_selection_clear(&selection);
}

/* An object that maps paths to array documents. */
static void fuzz_metadata(const char *data, size_t size)
{
	g_autoptr(cJSON) documents = zf_json_parse(data, size, NULL);
	g_autoptr(GError) unloaded = g_error_new(ZF_ERROR, ZF_ERROR_FAILED, "strings need a store");
	g_autoptr(ZfHierarchy) hierarchy = zf_hierarchy_new(NULL);
	const cJSON *document;

	hierarchy->format = 3;
	cJSON_ArrayForEach (document, documents)
		if (document->string && cJSON_IsObject(document))
			g_tree_insert(hierarchy->entries, g_strconcat(document->string, "/", NULL),
			              g_memdup2(&(ZfDescribed){ node_of(document), true },
			                        sizeof(ZfDescribed)));

	g_autoptr(ZfDataset) dataset = zf_dataset_parse(hierarchy);

	ZF_EACH (ZfGroup, group, dataset->groups)
		for (size_t i = group->arrays->len; i-- > 0;)
			if (((ZfArray *)group->arrays->pdata[i])->type.kind == ZF_STRING)
				zf_dataset_omit(dataset, group, group->arrays->pdata[i], unloaded);

	ZfWholeDataset whole = { .rasters = zf_rasters_find(dataset), .survey = zf_survey_new() };

	select_and_split(dataset, &whole, documents, size);
	zf_survey_free(whole.survey);
	zf_rasters_free(whole.rasters);
}

/* What decodes both in sections and whole must be the same. */
static void compare_sections(const ZfChain *chain, GBytes *stored, ZfMemory *memory)
{
	const ZfChunkLayout *layout = zf_chain_layout(chain);
	g_autoptr(GBytes) whole = zf_chain_decode(chain, stored, memory, NULL);
	g_autoptr(GBytes) parsed =
	        layout && g_bytes_get_size(stored) > 0
	                ? zf_section_table_parse(layout, stored, g_bytes_get_size(stored), "",
	                                         memory, NULL)
	                : NULL;
	const ZfSectionTable *table = parsed ? g_bytes_get_data(parsed, NULL) : NULL;

	for (uint64_t n = 0; table && n < table->count; n++) {
		ZfSpan range = table->stored[n], span = zf_section_span(layout, table, n);
		g_autoptr(GBytes) part = g_bytes_new_from_bytes(stored, range.offset, range.size);
		g_autoptr(GBytes) section = zf_section_decode(layout, table, n, part, memory, NULL);

		if (section && whole && !layout->is_transposed) {
			g_autoptr(GBytes) expected =
			        g_bytes_new_from_bytes(whole, span.offset, span.size);

			g_assert(g_bytes_equal(section, expected));
		}
	}
}

/* An array document, a line break, and one object of that array: a chunk, or a whole shard. */
static void fuzz_object(const char *data, size_t size)
{
	const char *end = memchr(data, '\n', size);
	g_autoptr(cJSON) document = end ? zf_json_parse(data, end - data, NULL) : NULL;
	ZfNode node = node_of(document);
	g_autoptr(ZfArray) array = document ? zf_array_parse("", "a", &node, NULL) : NULL;

	if (!array ||
	    array->chunk_bytes * (zf_array_sharding(array) ? zf_array_sharding(array)->count : 1) >
	            MOST_DECODED)
		return;

	ZfStats stats = { 0 };
	g_autoptr(ZfMemory) memory = zf_memory_new(0, &stats);
	g_autoptr(GBytes) stored = g_bytes_new(end + 1, data + size - end - 1);
	ZfForm shard = { array->type, array->rank, .fill = array->fill };

	for (size_t d = 0; zf_array_sharding(array) && d < array->rank; d++)
		shard.shape[d] = array->chunk[d] * zf_array_sharding(array)->grid[d];
	zf_product(shard.shape, shard.rank, shard.type.size, &shard.size);
	if (zf_array_sharding(array))
		g_bytes_unref(
		        zf_shard_decode(zf_array_sharding(array), &shard, stored, memory, NULL));
	else
		compare_sections(zf_array_codecs(array), stored, memory);
}

static void fuzz_listing(const char *data, size_t size)
{
	g_auto(ZfListing) listing = { .folders = g_ptr_array_new_with_free_func(g_free) };
	g_autofree char *token = NULL;

	zf_listing_parse(&zf_s3_listing, data, size, "a/", &token, &listing, NULL);
	zf_listing_parse(&zf_azure_listing, data, size, "a/", &token, &listing, NULL);
}

/* A command line, a word to each line. */
static void fuzz_options(const char *data, size_t size)
{
	g_autofree char *text = g_strdup_printf("zarrfs\n%.*s", (int)size, data);
	g_auto(GStrv) words = g_strsplit(text, "\n", -1);
	g_auto(ZfOptions) options = { 0 };
	g_auto(ZfAddress) address = { 0 };

	if (zf_options_parse(&options, (int)g_strv_length(words), words, NULL) &&
	    options.addresses->len > 0)
		zf_address_parse(options.addresses->pdata[0], &address, NULL);
}

/* Its offers are made and not opened, so nothing is read. */
static void fuzz_catalog(const char *data, size_t size)
{
	g_autofree char *text = g_strndup(data, size);
	g_auto(ZfOptions) options = zf_default_options();
	ZfIo io = { .context.log = zf_log_new(ZF_LOG_ERROR, "/dev/null", NULL) };

	zf_log_detach(io.context.log);
	zf_is_pattern(text);

	g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *specs = zf_parse_catalog(data, size, "a.ini", &options, &io, faults, NULL);

	g_clear_pointer(&specs, g_ptr_array_unref);
	zf_log_free(io.context.log);
}

/* The files of --points and --mask. */
static void fuzz_places(const char *data, size_t size)
{
	g_autofree char *text = g_strndup(data, size);
	g_autoptr(ZfArea) area = zf_area_from_geojson(text, NULL);
	ZfPoints *points = zf_points_from_csv(text, NULL);
	ZfPlace low, high;

	if (points)
		zf_points_free(points);
	if (area) {
		zf_area_bounds(area, &low, &high);
		g_assert(low.latitude <= high.latitude && high.longitude - low.longitude < 361);
		zf_area_holds(area,
		              (ZfPlace){ low.latitude / 2 + high.latitude / 2, low.longitude + 1 },
		              0);
	}
}

/* --points, --mask, or an address that begins with @ would have a file of this machine read. */
static bool names_a_list(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);

	return zf_matches("^(options|catalog|secrets)$", g_getenv("ZARRFS_FUZZ")) &&
	       zf_matches("(^|[\\s=:,\"'\\xA0])@|points|mask", text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct {
		const char *name;
		FuzzTarget *run;
	} targets[] = {
		{ "metadata", fuzz_metadata },
		{ "codecs", fuzz_object },
		{ "shards", fuzz_object },
		{ "listings", fuzz_listing },
		{ "options", fuzz_options },
		{ "kerchunk", fuzz_kerchunk },
		{ "parquet", fuzz_parquet },
		{ "icechunk", fuzz_icechunk },
		{ "config", fuzz_icechunk_config },
		{ "zip", fuzz_zip },
		{ "pcodec", fuzz_pcodec },
		{ "references", fuzz_references },
		{ "filters", fuzz_object },
		{ "catalog", fuzz_catalog },
		{ "secrets", fuzz_secrets },
		{ "sections", fuzz_object },
		{ "netcdf3", fuzz_netcdf3 },
		{ "hdf5", fuzz_hdf5 },
		{ "tiff", fuzz_tiff },
		{ "grib", fuzz_grib },
		{ "index", fuzz_grib_index },
		{ "places", fuzz_places },
	};

	if (names_a_list(data, size))
		return -1;
	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
		if (zf_is(g_getenv("ZARRFS_FUZZ"), targets[i].name)) {
			targets[i].run((const char *)data, size);
			return 0;
		}
	}
	g_error("ZARRFS_FUZZ names no target");
}
