#include "../unit.h"

#include <math.h>

#include "../array/made_array.h"
#include "zarrfs/cf/values/packing.h"

/* As xarray.decode_cf() has them. */
static void elements_unpack_to_the_values_of_xarray(void **state)
{
	static const struct {
		ZfType type;
		const char *attributes;
		double stored, value;
	} cases[] = {
		{ { ZF_INT, 2 },
		  "{'scale_factor':0.01,'add_offset':273.15}",
		  -32000,
		  -46.85000000000002 },
		{ { ZF_INT, 2 },
		  "{'scale_factor':0.01,'add_offset':273.15}",
		  1234,
		  285.48999999999995 },
		{ { ZF_INT, 1 },
		  "{'_Unsigned':'true','scale_factor':0.5,'add_offset':-10}",
		  -1,
		  117.5 },
		{ { ZF_INT, 1 },
		  "{'_Unsigned':'true','scale_factor':0.5,'add_offset':-10}",
		  127,
		  53.5 },
		{ { ZF_UINT, 1 }, "{'_Unsigned':'false'}", 128, -128 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(MadeArray) made = make_array(cases[i].type, NULL, 1, cases[i].attributes);
		ZfPacking packing = zf_packing_of(made.array);
		ZfNumber number = cases[i].stored;

		assert_true(zf_as_element(made.array, zf_value_type(made.array), &number));
		assert_true((double)number * packing.scale + packing.offset == cases[i].value);
	}
}

/* NaN if the array can store no such element. */
static ZfNumber as_element(ZfType type, const char *attributes, ZfNumber number)
{
	g_auto(MadeArray) made = make_array(type, NULL, 1, attributes);

	return zf_as_element(made.array, zf_value_type(made.array), &number) ? number : NAN;
}

static void a_mark_on_floats_is_the_float_of_numpy(void **state)
{
	assert_true(as_element(ZF_TYPE(FLOAT, 4), "{}", 1e20) == 0x1.5af1d8p+66);
	assert_true(as_element(ZF_TYPE(FLOAT, 4), "{}", -999.9) == -0x1.f3f334p+9);
	assert_true(isnan(as_element(ZF_TYPE(FLOAT, 4), "{}", 1e39)));
}

static void a_mark_on_integers_is_never_rounded_or_wrapped(void **state)
{
	assert_true(isnan(as_element(ZF_TYPE(INT, 2), "{}", -999.9)));
	assert_true(isnan(as_element(ZF_TYPE(INT, 2), "{}", 32768)));
	assert_true(isnan(as_element(ZF_TYPE(UINT, 1), "{}", -1)));
	assert_true(as_element(ZF_TYPE(UINT, 8), "{}", UINT64_MAX) == UINT64_MAX);
}

static void a_mark_on_unsigned_bytes_may_be_written_with_either_sign(void **state)
{
	for (int byte = 0; byte < 256; byte++) {
		assert_true(as_element(ZF_TYPE(INT, 1), "{'_Unsigned':'true'}", byte) == byte);
		assert_true(as_element(ZF_TYPE(INT, 1), "{'_Unsigned':'true'}", (int8_t)byte) ==
		            byte);
	}
}

int run_packing_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(elements_unpack_to_the_values_of_xarray),
		cmocka_unit_test(a_mark_on_floats_is_the_float_of_numpy),
		cmocka_unit_test(a_mark_on_integers_is_never_rounded_or_wrapped),
		cmocka_unit_test(a_mark_on_unsigned_bytes_may_be_written_with_either_sign),
	};

	return cmocka_run_group_tests_name("packing", tests, NULL, NULL);
}
