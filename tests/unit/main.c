#include "unit.h"

int main(void)
{
	int failures = run_base_tests() + run_cache_tests() + run_link_estimator_tests() +
	               run_engine_tests() + run_shape_tests() + run_scheduler_tests() +
	               run_walk_tests();

	return failures > 0;
}
