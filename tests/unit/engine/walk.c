#include "../unit.h"

#include "zarrfs/engine/prefetch/walk.h"

/* Walks three nested loops, outermost first, and counts the moves that were not predicted. */
static int surprises(int64_t start, const int64_t counts[3], const int64_t strides[3])
{
	ZfWalk walk = { start };
	int count = 0;

	for (int64_t n = 1; n < counts[0] * counts[1] * counts[2]; n++) {
		int64_t position = start + n / counts[2] / counts[1] * strides[0] +
		                   n / counts[2] % counts[1] * strides[1] +
		                   n % counts[2] * strides[2];
		ZfWalk predicted = walk;

		if (zf_walk_advance(&predicted, 100000) && predicted.position == position) {
			walk = predicted;
		} else {
			zf_walk_learn(&walk, position);
			count++;
		}
	}
	return count;
}

static void each_loop_surprises_once(void **state)
{
	assert_int_equal(surprises(5, (int64_t[]){ 1, 1, 50 }, (int64_t[]){ 0, 0, 24 }), 1);
	assert_int_equal(surprises(900, (int64_t[]){ 1, 1, 50 }, (int64_t[]){ 0, 0, -1 }), 1);
	assert_int_equal(surprises(7, (int64_t[]){ 1, 9, 3 }, (int64_t[]){ 0, 10, 1 }), 2);
	assert_int_equal(surprises(0, (int64_t[]){ 1, 9, 4 }, (int64_t[]){ 0, 1, 100 }), 2);
	assert_int_equal(surprises(9000, (int64_t[]){ 8, 2, 3 }, (int64_t[]){ -1000, 10, 1 }), 3);
}

static void a_walk_stops_at_the_edges(void **state)
{
	ZfWalk walk = { 3 };

	zf_walk_learn(&walk, 1);
	assert_false(zf_walk_advance(&walk, 10));
	walk = (ZfWalk){ 5 };
	zf_walk_learn(&walk, 8);
	assert_false(zf_walk_advance(&walk, 11));
	assert_int_equal(walk.position, 8);
}

int run_walk_tests(void)
{
	const struct CMUnitTest walk[] = {
		cmocka_unit_test(each_loop_surprises_once),
		cmocka_unit_test(a_walk_stops_at_the_edges),
	};

	return cmocka_run_group_tests(walk, NULL, NULL);
}
