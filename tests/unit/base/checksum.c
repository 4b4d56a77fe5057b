#include "../unit.h"

#include "zarrfs/base/checksum.h"

static void checksums_match_their_published_values(void **state)
{
	assert_int_equal(zf_crc32c("123456789", 9), 0xE3069283);
	assert_int_equal(zf_lookup3("", 0), 0xDEADBEEF);
	assert_int_equal(zf_lookup3("Four score and seven years ago", 30), 0x17770551);
}

int run_checksum_tests(void)
{
	const struct CMUnitTest checksum[] = {
		cmocka_unit_test(checksums_match_their_published_values),
	};

	return cmocka_run_group_tests(checksum, NULL, NULL);
}
