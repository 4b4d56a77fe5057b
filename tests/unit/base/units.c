#include "../unit.h"

#include "zarrfs/base/units.h"

static void sizes_are_binary_however_they_are_spelt(void **state)
{
	const char *good[] = { "1.5\u00a0GiB", "1536M", "1.5G", "1.5GiB", "1.5 gb", "1610612736" };
	const char *bad[] = { "", "M", "-1M", "1X", "1e400", "99999999999T" };
	uint64_t size;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
		assert_true(zf_parse_size(good[i], &size, NULL) && size == 1536 * ZF_MIB);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(zf_parse_size(bad[i], &size, NULL));
}

int run_units_tests(void)
{
	const struct CMUnitTest units[] = {
		cmocka_unit_test(sizes_are_binary_however_they_are_spelt),
	};

	return cmocka_run_group_tests(units, NULL, NULL);
}
