/* The numbers are rasterio's, for a window of 7 by 5 cells at column 10 and row 20 of a sheared
 * raster. */
#include "../unit.h"

#include "../array/made_array.h"
#include "zarrfs/cf/geo/transform.h"

static const ZfTransform whole = { .a = 30, .b = 2, .c = 500000, .d = -1, .e = -20, .f = 4000000 };
static const ZfTransform window = { .a = 30, .b = 2, .c = 500340, .d = -1, .e = -20, .f = 3999590 };
static const ZfCells cells = { .column = 10, .row = 20, .width = 7, .height = 5 };

static const char *const spellings[] = {
	"{'spatial:transform':[30,2,500000,-1,-20,4000000]}",
	"{'proj:transform':[30,2,500000,-1,-20,4000000,0,0,1]}",
	"{'transform':[30.0,2.0,500000.0,-1.0,-20.0,4000000.0]}",
	"{'GeoTransform':'500000 30 2 4000000 -1 -20'}",
};

static void assert_same(ZfTransform one, ZfTransform other)
{
	assert_true(one.a == other.a && one.b == other.b && one.c == other.c);
	assert_true(one.d == other.d && one.e == other.e && one.f == other.f);
}

static void every_spelling_is_read_and_follows_a_cut(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		g_autoptr(cJSON) stored = parse_json(spellings[i]), cut = cJSON_CreateObject();

		zf_placement_move(cut, stored, &whole, cells, false);
		assert_same(zf_placement_read(stored).transform, whole);
		assert_same(zf_placement_read(cut).transform, window);
	}
}

static void gdal_gets_its_own_order(void **state)
{
	g_autoptr(cJSON) text = zf_transform_to_gdal(&window);

	assert_string_equal(text->valuestring, "500340 30 2 3999590 -1 -20");
}

static void a_cut_gets_the_box_around_its_corners(void **state)
{
	g_autoptr(cJSON) stored = parse_json("{'proj:bbox':[0,0,1,1],'proj:shape':[99,99]}"),
	                 cut = cJSON_CreateObject();

	zf_placement_move(cut, stored, &whole, cells, false);

	ZfPlacement found = zf_placement_read(cut);

	assert_true(found.box[0] == 500340 && found.box[1] == 3999483 && found.box[2] == 500560 &&
	            found.box[3] == 3999590);
	assert_true(found.shape[0] == 5 && found.shape[1] == 7);
}

/* rasterio.transform.from_bounds(); nodes are one more than the cells between them. */
static void a_box_gives_the_transform_of_rasterio(void **state)
{
	const double box[] = { -180, -60, 180, 90 };
	const ZfTransform expected = { .a = 0.5, .c = -180, .e = -0.5, .f = 90 };

	assert_same(zf_transform_of_box(box, (ZfCells){ .width = 720, .height = 300 }, false),
	            expected);
	assert_same(zf_transform_of_box(box, (ZfCells){ .width = 721, .height = 301 }, true),
	            expected);
}

static void numbers_that_place_no_cell_are_no_transform(void **state)
{
	const char *const texts[] = {
		"{'spatial:transform':[1,2,0,2,4,0]}",
		"{'spatial:transform':[30,0,NaN,0,-30,0]}",
		"{'spatial:transform':[30,0,0,0,-30]}",
		"{'spatial:transform':[30,0,0,0,-30,0],'spatial:transform_type':'rpc'}",
		"{'transform':[30,0,0,0,-30,0,0.001,0,1]}",
		"{'proj:transform':[30,0,0,0,-30,0,500000,4000000,1]}",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(cJSON) attributes = parse_json(texts[i]);

		if (zf_placement_read(attributes).has_transform)
			fail_msg("%s is taken for a transform", texts[i]);
	}
}

int run_transforms_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_is_read_and_follows_a_cut),
		cmocka_unit_test(gdal_gets_its_own_order),
		cmocka_unit_test(a_cut_gets_the_box_around_its_corners),
		cmocka_unit_test(a_box_gives_the_transform_of_rasterio),
		cmocka_unit_test(numbers_that_place_no_cell_are_no_transform),
	};

	return cmocka_run_group_tests_name("transforms", tests, NULL, NULL);
}
