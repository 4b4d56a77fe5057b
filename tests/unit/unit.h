/* Each file of unit tests has one entry point, which main.c calls. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "zarrfs/base/util.h"

int run_indices_tests(void);
int run_checksum_tests(void);
int run_json_tests(void);
int run_quota_tests(void);
int run_units_tests(void);
int run_workers_tests(void);
int run_eviction_tests(void);
int run_calendars_tests(void);
int run_packing_tests(void);
int run_rescaling_tests(void);
int run_time_units_tests(void);
int run_transforms_tests(void);
int run_valid_ranges_tests(void);
int run_random_reads_tests(void);
int run_scheduler_tests(void);
int run_grib_index_tests(void);
int run_walk_tests(void);
int run_link_estimator_tests(void);
int run_by_index_tests(void);
int run_date_parts_tests(void);
int run_longitudes_tests(void);
int run_nearest_tests(void);
int run_ranges_tests(void);
int run_chunk_shapes_tests(void);
