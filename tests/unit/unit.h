/* Each file of unit tests has one entry point, which main.c calls. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "zarrfs/base/util.h"

int run_base_tests(void);
int run_cache_tests(void);
int run_link_estimator_tests(void);
int run_engine_tests(void);
int run_shape_tests(void);
int run_scheduler_tests(void);
int run_walk_tests(void);
