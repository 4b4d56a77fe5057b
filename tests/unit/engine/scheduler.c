#include "../unit.h"

#include "zarrfs/engine/scheduler.h"

#define MEMORY 4000 /* of which fetching has half, and prefetch half of that */
#define OTHER_STORE ((ZfStore *)&usual)

static const ZfPace usual = { .connections = 8, .window = UINT64_MAX, .request_size = 300 };

typedef struct {
	ZfBudget budget;
	ZfPace pace;
	ZfScheduler *scheduler;
	ZfQueueEntry entries[16];
	ZfBatch batches[16]; /* by their first entries */
	size_t count;
} Rig;

static ZfPace pace_of(const ZfStore *store, void *rig)
{
	return ((Rig *)rig)->pace;
}

static int set_up(void **state)
{
	Rig *rig = *state = g_new0(Rig, 1);

	rig->budget.memory = MEMORY;
	rig->pace = usual;
	rig->scheduler = zf_scheduler_new(&rig->budget, 2, pace_of, rig);
	return 0;
}

static int tear_down(void **state)
{
	Rig *rig = *state;

	for (size_t i = 0; i < rig->count; i++)
		g_clear_pointer(&rig->batches[i].entries, g_ptr_array_unref);
	zf_scheduler_free(rig->scheduler);
	g_free(rig);
	return 0;
}

static void add(Rig *rig, ZfQueueEntry entry)
{
	rig->entries[rig->count] = entry;
	zf_scheduler_add_fetch(rig->scheduler, &rig->entries[rig->count++]);
}

static void add_range(Rig *rig, uint64_t offset, uint64_t length, const char *version)
{
	add(rig, (ZfQueueEntry){ .location.fetch = { "shard", .offset = offset, .length = length,
	                                             .version = version },
	                         .is_mergeable = true,
	                         .cost = length });
}

/* The number of the next request's first entry, or -1. */
static int take(Rig *rig)
{
	ZfBatch batch;

	if (!zf_scheduler_next_fetch(rig->scheduler, &batch))
		return -1;

	ptrdiff_t first = (ZfQueueEntry *)batch.entries->pdata[0] - rig->entries;

	rig->batches[first] = batch;
	return (int)first;
}

#define assert_taken(rig, ...)                                         \
	do {                                                           \
		const int expected[] = { __VA_ARGS__, -1 };            \
                                                                       \
		for (size_t at = 0; at < G_N_ELEMENTS(expected); at++) \
			assert_int_equal(take(rig), expected[at]);     \
	} while (0)

static void demand_goes_first_and_prefetch_can_be_promoted(void **state)
{
	Rig *rig = *state;

	for (size_t i = 0; i < 3; i++)
		add(rig, (ZfQueueEntry){ .urgent = i == 2 });
	zf_scheduler_promote(rig->scheduler, &rig->entries[1], 0, 0);
	assert_taken(rig, 2, 1, 0);
}

static void the_user_and_then_the_reader_with_least_under_way_goes_first(void **state)
{
	Rig *rig = *state;

	for (size_t i = 0; i < 3; i++)
		add(rig, (ZfQueueEntry){ .urgent = true, .reader = 1 });
	assert_int_equal(take(rig), 0);
	add(rig, (ZfQueueEntry){ .user = 2, .reader = 2 });
	add(rig, (ZfQueueEntry){ .urgent = true, .reader = 3 });
	add(rig, (ZfQueueEntry){ .urgent = true, .user = 1, .reader = 4 });
	assert_taken(rig, 5, 4, 1, 2, 3);
}

static void one_load_is_admitted_however_large(void **state)
{
	Rig *rig = *state;

	add(rig, (ZfQueueEntry){ .urgent = true, .cost = 100000 });
	add(rig, (ZfQueueEntry){ .urgent = true, .cost = 1 });
	assert_taken(rig, 0);
	zf_scheduler_release(rig->scheduler, &rig->entries[0]);
	assert_taken(rig, 1);
}

static void a_full_link_holds_up_neither_a_new_reader_nor_another_store(void **state)
{
	Rig *rig = *state;
	ZfQueueEntry map = { .urgent = true, .location.fetch.length = 100 }, point = map,
	             elsewhere = map;

	rig->pace.window = 250;
	for (size_t i = 0; i < 5; i++)
		add(rig, map);
	assert_taken(rig, 0, 1, 2);
	point.reader = 1;
	add(rig, point);
	add(rig, point);
	assert_taken(rig, 5);
	elsewhere.reader = 2;
	elsewhere.carrier = OTHER_STORE;
	add(rig, elsewhere);
	add(rig, elsewhere);
	assert_taken(rig, 7, 8);
	for (size_t i = 0; i < 2; i++)
		zf_scheduler_end_fetch(rig->scheduler, &rig->batches[i]);
	assert_taken(rig, 3);
}

static void a_released_entry_leaves_the_queue(void **state)
{
	Rig *rig = *state;

	add_range(rig, 0, 100, "");
	add_range(rig, 100, 100, "");
	zf_scheduler_release(rig->scheduler, &rig->entries[0]);
	assert_taken(rig, 1);
}

static void merging_stops_at_the_size_a_gap_and_another_version(void **state)
{
	static const uint64_t offsets[] = { 100, 0, 200, 300, 450, 550 };
	Rig *rig = *state;

	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
		add_range(rig, offsets[i], i == 4 ? 100 : 99, i == 5 ? "new" : "old");
	assert_taken(rig, 0, 1, 4, 5);
	assert_int_equal(rig->batches[0].entries->len, 3);
}

static void a_small_remainder_joins_the_request_before_it(void **state)
{
	Rig *rig = *state;

	rig->budget.memory *= 100;
	rig->pace.least_request = 300;
	for (uint64_t i = 0; i < 8; i++)
		add_range(rig, 100 * i, 100, "");
	assert_taken(rig, 0, 3);
}

static void a_prefetch_waits_for_the_memory_of_a_whole_request(void **state)
{
	Rig *rig = *state;

	for (uint64_t i = 0; i < 12; i++)
		add_range(rig, 100 * i, 100, "");
	assert_taken(rig, 0, 3, 6);
	zf_scheduler_release(rig->scheduler, &rig->entries[0]);
	assert_int_equal(take(rig), -1);
	zf_scheduler_release(rig->scheduler, &rig->entries[1]);
	assert_taken(rig, 9);
}

static void decoding_waits_for_a_decoder_and_for_its_memory(void **state)
{
	Rig *rig = *state;
	ZfQueueEntry entries[] = { { .cost = 600 },
		                   { .cost = 600 },
		                   { .urgent = true, .cost = 1 } };

	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
		zf_scheduler_add_decoding(rig->scheduler, &entries[i]);
	assert_ptr_equal(zf_scheduler_next_decoding(rig->scheduler), &entries[2]);
	assert_ptr_equal(zf_scheduler_next_decoding(rig->scheduler), &entries[0]);
	zf_scheduler_release(rig->scheduler, &entries[2]);
	assert_null(zf_scheduler_next_decoding(rig->scheduler));
	zf_scheduler_release(rig->scheduler, &entries[0]);
	assert_ptr_equal(zf_scheduler_next_decoding(rig->scheduler), &entries[1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int run_scheduler_tests(void)
{
	const struct CMUnitTest scheduler[] = {
		TEST(demand_goes_first_and_prefetch_can_be_promoted),
		TEST(the_user_and_then_the_reader_with_least_under_way_goes_first),
		TEST(one_load_is_admitted_however_large),
		TEST(a_full_link_holds_up_neither_a_new_reader_nor_another_store),
		TEST(a_released_entry_leaves_the_queue),
		TEST(merging_stops_at_the_size_a_gap_and_another_version),
		TEST(a_small_remainder_joins_the_request_before_it),
		TEST(a_prefetch_waits_for_the_memory_of_a_whole_request),
		TEST(decoding_waits_for_a_decoder_and_for_its_memory),
	};

	return cmocka_run_group_tests(scheduler, NULL, NULL);
}
