/* Segments against the plain lists that they stand for. */
#include "../unit.h"

#include "zarrfs/array/indices.h"

#define LONGEST 64
#define ROUNDS 3000

typedef struct {
	uint64_t count, at[LONGEST];
} List;

/* Of indices below the limit. Small numbers make segments meet, overlap and repeat. */
static ZfIndices *draw(GRand *random, int limit, List *list)
{
	g_autoptr(GArray) segments = zf_segments_new();

	list->count = 0;
	for (int left = g_rand_int_range(random, 1, 6); left > 0; left--) {
		int start = g_rand_int_range(random, 0, limit),
		    step = g_rand_int_range(random, 1, 7);
		int count = g_rand_int_range(random, 1, MIN((limit - 1 - start) / step + 1, 8) + 1);

		zf_segments_add(segments, start, step, count);
		for (int i = 0; i < count; i++)
			list->at[list->count++] = start + i * step;
	}
	return zf_indices_new(segments);
}

static void segments_give_back_the_indices_that_were_added(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < ROUNDS; round++) {
		List list;
		g_autoptr(ZfIndices) indices = draw(random, 2 + round % 20, &list);
		bool is_range = true;

		assert_int_equal(indices->length, list.count);
		for (uint64_t i = 0; i < list.count; i++) {
			assert_int_equal(zf_indices_at(indices, i), list.at[i]);
			is_range &= list.at[i] == list.at[0] + i;
		}
		assert_int_equal(zf_indices_are_range(indices), is_range);
	}
}

static void one_hour_of_each_day_is_one_segment(void **state)
{
	g_autoptr(GArray) segments = zf_segments_new();

	for (uint64_t day = 0; day < 1000; day++)
		zf_segments_add(segments, 24 * day + 6, 1, 1);
	assert_int_equal(segments->len, 1);
}

static void picking_is_indexing_one_list_by_another(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (int round = 0; round < ROUNDS; round++) {
		List outer, inner;
		g_autoptr(ZfIndices) indices = draw(random, 50, &outer);
		g_autoptr(ZfIndices) positions = draw(random, (int)outer.count, &inner);
		g_autoptr(ZfIndices) picked = zf_indices_pick(indices, positions);

		assert_int_equal(picked->length, inner.count);
		for (uint64_t i = 0; i < inner.count; i++)
			assert_int_equal(zf_indices_at(picked, i), outer.at[inner.at[i]]);
	}
}

static void indices_agree_if_one_list_begins_the_other(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (int round = 0; round < ROUNDS; round++) {
		List one, other;
		g_autoptr(ZfIndices) a = draw(random, 3, &one), b = draw(random, 3, &other);

		assert_int_equal(zf_indices_agree(a, b),
		                 memcmp(one.at, other.at,
		                        MIN(one.count, other.count) * sizeof *one.at) == 0);
	}
}

static void one_index_per_chunk_names_just_the_chunks_that_are_touched(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t chunk = 1 + round % 9, touched = 0, named = 0;
		List list;
		g_autofree ZfEdges *edges = zf_edges_regular(chunk);
		g_autoptr(ZfIndices) indices = draw(random, 64, &list);
		g_autoptr(ZfIndices) found = zf_indices_one_per_chunk(indices, edges);

		for (uint64_t i = 0; i < list.count; i++)
			touched |= UINT64_C(1) << list.at[i] / chunk;
		for (uint64_t i = 0; i < found->length; i++)
			named |= UINT64_C(1) << zf_indices_at(found, i) / chunk;
		assert_int_equal(named, touched);
	}
}

int run_indices_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_give_back_the_indices_that_were_added),
		cmocka_unit_test(one_hour_of_each_day_is_one_segment),
		cmocka_unit_test(picking_is_indexing_one_list_by_another),
		cmocka_unit_test(indices_agree_if_one_list_begins_the_other),
		cmocka_unit_test(one_index_per_chunk_names_just_the_chunks_that_are_touched),
	};

	return cmocka_run_group_tests_name("indices", tests, NULL, NULL);
}
