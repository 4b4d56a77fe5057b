#include "../unit.h"

#include "zarrfs/cache/cache.h"
#include "zarrfs/cache/trim.h"

#define BLOCK_SIZE (100 * ZF_KIB)

/* Memory for about ten blocks, and a spill file for five. */
typedef struct {
	ZfStats stats;
	ZfMemory *memory;
	ZfThreadPool *threads;
	ZfSpill *spill;
	ZfCache *cache;
} Rig;

static int set_up(void **state)
{
	Rig *rig = *state = g_new0(Rig, 1);

	rig->memory = zf_memory_new(11 * BLOCK_SIZE, &rig->stats);
	rig->threads = zf_thread_pool_new(1, NULL);
	rig->spill = zf_spill_new(g_get_tmp_dir(), 5 * BLOCK_SIZE + 1, BLOCK_SIZE, rig->threads,
	                          &rig->stats, NULL);
	rig->cache = zf_cache_new(rig->memory, rig->spill, &rig->stats);
	return 0;
}

static int tear_down(void **state)
{
	Rig *rig = *state;

	zf_cache_free(rig->cache);
	zf_spill_free(rig->spill);
	zf_thread_pool_free(rig->threads);
	zf_memory_free(rig->memory);
	g_free(rig);
	return 0;
}

static ZfBlockId id(uint64_t number)
{
	return (ZfBlockId){ .number = number, .generation = 1 };
}

static void insert(Rig *rig, uint64_t first, uint64_t count, int64_t unread)
{
	for (uint64_t number = first; number < first + count; number++) {
		void *data = memset(zf_buffer_new(rig->memory, BLOCK_SIZE, NULL), (int)number,
		                    BLOCK_SIZE);
		g_autoptr(ZfBlock) block =
		        zf_block_new(id(number), zf_buffer_seal(data, BLOCK_SIZE), NULL, unread);

		block->is_revisited = number % 100 < 50;
		zf_cache_insert(rig->cache, block, ZF_USED);
		zf_spill_flush(rig->spill);
	}
}

static void a_block_outlives_its_eviction_while_referenced(void **state)
{
	Rig *rig = *state;

	insert(rig, 7, 1, 1);

	g_autoptr(ZfBlock) held = zf_cache_lookup(rig->cache, id(7), 1);

	insert(rig, 10, 20, 0);
	assert_false(zf_cache_has(rig->cache, id(7)));
	assert_int_equal(((const char *)g_bytes_get_data(held->bytes, NULL))[BLOCK_SIZE - 1], 7);
	assert_true(rig->stats.values[ZF_MEMORY_BYTES] <= 11 * BLOCK_SIZE);
}

static void a_scan_leaves_the_blocks_that_readers_come_back_to(void **state)
{
	Rig *rig = *state;

	insert(rig, 0, 2, 0);
	zf_block_unref(zf_cache_lookup(rig->cache, id(0), ZF_NO_READER));
	insert(rig, 10, 60, 0);
	assert_true(zf_cache_has(rig->cache, id(0)));
	assert_false(zf_cache_has(rig->cache, id(1)));
}

static void a_block_is_spilled_though_one_half_was_read_twice(void **state)
{
	Rig *rig = *state;

	insert(rig, 0, 2, BLOCK_SIZE);
	for (uint64_t number = 0; number < 2; number++) {
		g_autoptr(ZfBlock) block = zf_cache_lookup(rig->cache, id(number), 1);

		zf_cache_note_read(rig->cache, block, 0, BLOCK_SIZE / 2);
		zf_cache_note_read(rig->cache, block, number * BLOCK_SIZE / 2, BLOCK_SIZE / 2);
	}
	insert(rig, 10, 30, 0);
	assert_true(zf_spill_has(rig->spill, id(0)));
	assert_false(zf_spill_has(rig->spill, id(1)));
}

static void only_blocks_that_will_be_read_spill_and_the_oldest_are_overwritten(void **state)
{
	Rig *rig = *state;
	char byte;

	insert(rig, 0, 8, 1);
	insert(rig, 50, 8, 1);
	insert(rig, 10, 30, 0);
	assert_int_equal(rig->stats.values[ZF_SPILL_WRITTEN_BYTES], 8 * BLOCK_SIZE);
	for (uint64_t number = 0; number < 8; number++) {
		bool found = zf_spill_read(rig->spill, id(number), BLOCK_SIZE - 1, 1, &byte);

		assert_int_equal(found ? byte : -1, number < 3 ? -1 : (int)number);
	}
}

static ZfBlockId in_generation(uint32_t generation)
{
	return (ZfBlockId){ .generation = generation };
}

static void a_block_serves_only_the_generations_that_have_its_version(void **state)
{
	Rig *rig = *state;
	g_autoptr(ZfBlock) old = zf_block_new(in_generation(1), NULL, "old", 0);
	g_autoptr(ZfBlock) new = zf_block_new(in_generation(3), NULL, "new", 0);

	old->is_checkable = new->is_checkable = true;
	zf_cache_insert(rig->cache, old, ZF_USED);
	zf_cache_adopt(rig->cache, in_generation(2), "old");
	zf_cache_adopt(rig->cache, in_generation(3), "new");
	assert_false(zf_cache_has(rig->cache, in_generation(3)));
	zf_cache_insert(rig->cache, new, ZF_USED);
	for (uint32_t generation = 1; generation <= 4; generation++) {
		g_autoptr(ZfBlock) found =
		        zf_cache_lookup(rig->cache, in_generation(generation), 0);

		assert_ptr_equal(found, generation < 3 ? old : generation == 3 ? new : NULL);
	}

	g_autofree char *version = zf_cache_kept_version(rig->cache, in_generation(4));

	assert_string_equal(version, "new");
}

static void a_block_does_not_serve_the_generations_between_those_that_checked_it(void **state)
{
	Rig *rig = *state;
	g_autoptr(ZfBlock) block =
	        zf_block_new(in_generation(2), g_bytes_new_static("a", 1), "same", 1);

	block->is_checkable = true;
	block->is_revisited = true;
	zf_cache_insert(rig->cache, block, ZF_USED);
	assert_true(zf_cache_adopt(rig->cache, in_generation(4), "same"));
	for (uint32_t generation = 1; generation <= 5; generation++)
		assert_int_equal(zf_cache_has(rig->cache, in_generation(generation)),
		                 generation % 2 == 0);
	insert(rig, 10, 20, 0);
	assert_false(zf_cache_has(rig->cache, in_generation(2)));
	assert_true(zf_cache_adopt(rig->cache, in_generation(6), "same"));
	assert_false(zf_cache_adopt(rig->cache, in_generation(7), "other"));
	for (uint32_t generation = 1; generation <= 7; generation++)
		assert_int_equal(zf_spill_has(rig->spill, in_generation(generation)),
		                 generation % 2 == 0);
}

static void entries_fit_only_if_each_section_has_room(void **state)
{
	ZfTally even = { 0 }, uneven = { 0 };

	zf_tally_add(&even, "00", 700 * ZF_MIB);
	zf_tally_add(&even, "01", 700 * ZF_MIB);
	zf_tally_add(&uneven, "00", 700 * ZF_MIB);
	zf_tally_add(&uneven, "02", 200 * ZF_MIB);
	assert_true(zf_tally_fits(&even, 2 * ZF_GIB));
	assert_false(zf_tally_fits(&uneven, 2 * ZF_GIB));
}

int run_eviction_tests(void)
{
	const struct CMUnitTest cache[] = {
		cmocka_unit_test_setup_teardown(a_block_outlives_its_eviction_while_referenced,
		                                set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_scan_leaves_the_blocks_that_readers_come_back_to,
		                                set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_block_is_spilled_though_one_half_was_read_twice,
		                                set_up, tear_down),
		cmocka_unit_test_setup_teardown(
		        only_blocks_that_will_be_read_spill_and_the_oldest_are_overwritten, set_up,
		        tear_down),
		cmocka_unit_test_setup_teardown(
		        a_block_serves_only_the_generations_that_have_its_version, set_up,
		        tear_down),
		cmocka_unit_test_setup_teardown(
		        a_block_does_not_serve_the_generations_between_those_that_checked_it,
		        set_up, tear_down),
		cmocka_unit_test(entries_fit_only_if_each_section_has_room),
	};

	return cmocka_run_group_tests(cache, NULL, NULL);
}
