#include "../unit.h"

#include <inttypes.h>

#include "zarrfs/shape/shape.h"

static const struct {
	const char *name;
	uint32_t element_size;
	size_t time;
	uint64_t shape[5], chunk[5];
	const char *data_maps_series;
} stores[] = {
	{ "ARCO-ERA5",
	  4,
	  0,
	  { 1323648, 37, 721, 1440 },
	  { 1, 37, 721, 1440 },
	  "1x4x721x1440 1x1x721x1440 1x1x181x1440" },
	{ "WeatherBench 2",
	  4,
	  0,
	  { 93544, 721, 1440 },
	  { 1, 721, 1440 },
	  "4x721x1440 1x721x1440 64x2x1440" },
	{ "CMIP6", 4, 0, { 1980, 90, 144 }, { 600, 90, 144 }, "600x90x144 1x90x144 1980x1x72" },
	{ "NASA POWER", 8, 0, { 504, 361, 576 }, { 504, 25, 25 }, "504x25x150 1x100x576 504x5x25" },
	{ "NWM", 4, 0, { 367439, 2776738 }, { 672, 30000 }, "112x30000 1x90000 2016x125" },
	{ "HRRR", 2, ZF_NO_AXIS, { 1059, 1799 }, { 150, 150 }, "1059x1799 1059x1799 1059x1799" },
	{ "MUR SST",
	  2,
	  0,
	  { 6443, 17999, 36000 },
	  { 5, 1799, 3600 },
	  "5x1799x3600 1x257x14400 20x7x3600" },
	{ "GFS",
	  4,
	  0,
	  { 7000, 209, 721, 1440 },
	  { 1, 105, 121, 121 },
	  "1x105x121x242 1x1x363x1440 43x3x11x121" },
	{ "GEFS",
	  4,
	  0,
	  { 2000, 31, 181, 721, 1440 },
	  { 1, 31, 64, 17, 16 },
	  "1x31x64x17x112 1x1x1x17x1440 118x1x8x17x16" },
	{ "Sentinel-2",
	  2,
	  ZF_NO_AXIS,
	  { 10980, 10980 },
	  { 5490, 5490 },
	  "5490x5490 610x10980 5490x5490" },
	{ "CONUS404",
	  4,
	  0,
	  { 376945, 1015, 1367 },
	  { 144, 175, 175 },
	  "144x175x175 1x175x1367 2160x1x35" },
};

static void public_stores_get_these_shapes(void **state)
{
	const ZfShapeOptions options = { .chunk_size = ZF_DEFAULT_CHUNK_SIZE };

	for (size_t i = 0; i < G_N_ELEMENTS(stores); i++) {
		ZfArray array = { .stored = &array, .chunk_bytes = stores[i].element_size };
		g_autoptr(GString) found = g_string_new(NULL);
		uint64_t tile[ZF_MAX_RANK];

		for (size_t d = 0; d < 5 && stores[i].shape[d]; array.rank = ++d) {
			array.shape[d] = stores[i].shape[d];
			array.chunk[d] = stores[i].chunk[d];
			array.grid[d] = zf_div_up(array.shape[d], array.chunk[d]);
			array.chunk_bytes *= array.chunk[d];
		}
		for (ZfPurpose purpose = ZF_DATA; purpose <= ZF_SERIES; purpose++) {
			assert_true(zf_choose_shape(&array, &(ZfRole){ stores[i].time },
			                            stores[i].element_size, purpose, &options, tile,
			                            NULL));
			for (size_t d = 0; d < array.rank; d++)
				g_string_append_printf(found, "%s%" PRIu64,
				                       d         ? "x"
				                       : purpose ? " "
				                                 : "",
				                       tile[d]);
		}
		assert_string_equal(found->str, stores[i].data_maps_series);
	}
}

static void shape_by_ratio(const uint64_t shape[3], double ratio, uint64_t size, uint64_t *tile)
{
	ZfArray array = { .stored = &array, .rank = 3, .shape = { shape[0], shape[1], shape[2] } };
	ZfShapeOptions options = { .ratio = ratio, .chunk_size = size };

	assert_true(zf_choose_shape(&array, &(ZfRole){ 0 }, 4, ZF_DATA, &options, tile, NULL));
}

/* The example that Unidata gives for its balanced shapes. */
static void a_ratio_of_one_is_rews_shape(void **state)
{
	uint64_t tile[ZF_MAX_RANK], expected[] = { 33, 5, 6 };

	shape_by_ratio((uint64_t[]){ 98128, 277, 349 }, 1, 4096, tile);
	assert_memory_equal(tile, expected, sizeof expected);
}

static void a_series_touches_so_many_times_the_chunks_of_a_map(void **state)
{
	const uint64_t shape[] = { 93544, 721, 1440 };
	uint64_t tile[ZF_MAX_RANK];

	for (uint64_t ratio = 1; ratio <= 256; ratio *= 4) {
		shape_by_ratio(shape, (double)ratio, ZF_MIB, tile);
		assert_in_range(100 * zf_div_up(shape[0], tile[0]) / zf_div_up(shape[1], tile[1]) /
		                        zf_div_up(shape[2], tile[2]),
		                75 * ratio, 125 * ratio);
		assert_in_range(4 * tile[0] * tile[1] * tile[2], ZF_MIB - ZF_MIB / 10, ZF_MIB);
	}
	shape_by_ratio(shape, 1e12, 16 * ZF_MIB, tile);
	assert_int_equal(tile[1] * tile[2], 721 * 1440);
}

int run_chunk_shapes_tests(void)
{
	const struct CMUnitTest plan[] = {
		cmocka_unit_test(public_stores_get_these_shapes),
		cmocka_unit_test(a_ratio_of_one_is_rews_shape),
		cmocka_unit_test(a_series_touches_so_many_times_the_chunks_of_a_map),
	};

	return cmocka_run_group_tests(plan, NULL, NULL);
}
