/* Each file of unit tests has one entry point, which main.c calls. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "zarrfs/base/util.h"

int run_checksum_tests(void);
int run_json_tests(void);
int run_quota_tests(void);
int run_units_tests(void);
int run_eviction_tests(void);
int run_random_reads_tests(void);
int run_scheduler_tests(void);
int run_walk_tests(void);
int run_link_estimator_tests(void);
int run_chunk_shapes_tests(void);
