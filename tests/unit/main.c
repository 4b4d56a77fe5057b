#include "unit.h"

int main(void)
{
	int failures = 0;

	failures += run_indices_tests();
	failures += run_checksum_tests();
	failures += run_json_tests();
	failures += run_quota_tests();
	failures += run_units_tests();
	failures += run_workers_tests();
	failures += run_eviction_tests();
	failures += run_calendars_tests();
	failures += run_packing_tests();
	failures += run_rescaling_tests();
	failures += run_time_units_tests();
	failures += run_transforms_tests();
	failures += run_valid_ranges_tests();
	failures += run_grib_index_tests();
	failures += run_random_reads_tests();
	failures += run_scheduler_tests();
	failures += run_walk_tests();
	failures += run_link_estimator_tests();
	failures += run_by_index_tests();
	failures += run_date_parts_tests();
	failures += run_longitudes_tests();
	failures += run_nearest_tests();
	failures += run_ranges_tests();
	failures += run_chunk_shapes_tests();
	return failures > 0;
}
