#include "../unit.h"

#include <math.h>

#include "../array/made_array.h"
#include "zarrfs/cf/values/valid_range.h"

static ZfValidRange range_of(ZfType type, const char *attributes)
{
	g_auto(MadeArray) made = make_array(type, NULL, 1, attributes);

	made.array->dimensions[0] = "cell"; /* since an axis has no range */
	return zf_read_valid_range(made.array, &(ZfRole){ 0 }, NULL).range;
}

static void assert_allows(ZfType type, const char *attributes, int least, int most)
{
	ZfValidRange range = range_of(type, attributes);

	for (int element = (int)zf_type_least(type); element <= zf_type_most(type); element++)
		if (zf_is_valid(&range, element) != (element >= least && element <= most))
			fail_msg("%s is wrong about %d", attributes, element);
}

static void a_range_on_plain_integers_includes_its_ends(void **state)
{
	assert_allows(ZF_TYPE(INT, 1), "{'valid_range':[0,100]}", 0, 100);
	assert_allows(ZF_TYPE(INT, 1), "{'valid_min':-2.5,'valid_max':2.5}", -2, 2);
	assert_allows(ZF_TYPE(UINT, 1), "{'valid_min':1}", 1, 255);
	assert_allows(ZF_TYPE(UINT, 1), "{'valid_range':[-5,100]}", 0, 100);
}

static void a_range_that_holds_no_element_masks_nothing(void **state)
{
	assert_allows(ZF_TYPE(UINT, 1), "{'valid_range':[1000,2000]}", 0, 255);
	assert_allows(ZF_TYPE(INT, 1), "{'valid_range':[0.2,0.8]}", -128, 127);
}

static void unsigned_bytes_may_write_their_range_as_signed_ones(void **state)
{
	ZfValidRange range = range_of(ZF_TYPE(INT, 1), "{'_Unsigned':'true','valid_range':[1,-6]}");

	for (int element = 0; element < 256; element++)
		assert_int_equal(zf_is_valid(&range, element), element >= 1 && element <= 250);
}

static void the_end_of_a_range_on_floats_is_rounded_as_they_were(void **state)
{
	ZfValidRange range = range_of(ZF_TYPE(FLOAT, 4), "{'valid_range':[-0.1,0.1]}");

	assert_true(zf_is_valid(&range, 0.1F) && zf_is_valid(&range, -0.1F));
	assert_false(zf_is_valid(&range, nextafterf(0.1F, 1)));
	assert_false(zf_is_valid(&range, nextafterf(-0.1F, -1)));
}

static void a_physical_range_allows_what_a_packer_makes_of_it(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 300; round++) {
		double scale = g_rand_double_range(random, 0.01, 3) * (round % 2 ? 1 : -1);
		double offset = g_rand_double_range(random, 2000, 9000);
		double one = offset + scale * g_rand_double_range(random, 5, 100),
		       other = offset + scale * g_rand_double_range(random, 150, 250);
		g_autofree char *attributes = g_strdup_printf(
		        "{'scale_factor':%.17g,'add_offset':%.17g,'valid_range':[%.17g,%.17g]}",
		        scale, offset, fmin(one, other), fmax(one, other));

		assert_allows(ZF_TYPE(UINT, 1), attributes, (int)lround((one - offset) / scale),
		              (int)lround((other - offset) / scale));
	}
}

static void a_range_that_fits_in_both_units_masks_what_both_exclude(void **state)
{
	ZfValidRange range =
	        range_of(ZF_TYPE(INT, 2), "{'scale_factor':0.01,'valid_range':[10.0,50.0]}");

	for (int element = -100; element < 6000; element++)
		assert_int_equal(zf_is_valid(&range, element),
		                 (element >= 10 && element <= 50) ||
		                         (element >= 1000 && element <= 5000));
}

int run_valid_ranges_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_on_plain_integers_includes_its_ends),
		cmocka_unit_test(a_range_that_holds_no_element_masks_nothing),
		cmocka_unit_test(unsigned_bytes_may_write_their_range_as_signed_ones),
		cmocka_unit_test(the_end_of_a_range_on_floats_is_rounded_as_they_were),
		cmocka_unit_test(a_physical_range_allows_what_a_packer_makes_of_it),
		cmocka_unit_test(a_range_that_fits_in_both_units_masks_what_both_exclude),
	};

	return cmocka_run_group_tests_name("valid_ranges", tests, NULL, NULL);
}
