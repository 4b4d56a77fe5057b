#include "unit.h"

#include "zarrfs/engine/scheduler.h"

#define MEMORY 4000

static const ZfPace pace = { .connections = 8, .concurrency = 8, .request_size = 300 };

static size_t take(ZfScheduler *scheduler, const ZfTicket *first)
{
	g_autoptr(GPtrArray) tickets = zf_scheduler_next(scheduler, pace);

	assert_ptr_equal(tickets ? tickets->pdata[0] : NULL, first);
	return tickets ? tickets->len : 0;
}

static void demand_goes_first_and_prefetch_can_be_promoted(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfTicket tickets[] = { { false, .cost = 1 }, { false, .cost = 1 }, { true, .cost = 1 } };

	for (size_t i = 0; i < 3; i++)
		zf_scheduler_add(scheduler, &tickets[i]);
	zf_scheduler_promote(scheduler, &tickets[1], 0);
	for (size_t i = 3; i-- > 0;)
		assert_int_equal(take(scheduler, &tickets[i]), 1);
	zf_scheduler_free(scheduler);
}

static void the_user_with_least_under_way_goes_first(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfTicket scan[] = { { true, .cost = 10 },
		            { true, .cost = 10 },
		            { true, .cost = 10 },
		            { true, .cost = 10 } };
	ZfTicket point = { true, .cost = 1, .user = 1 }, ahead = { false, .cost = 1, .user = 2 };

	for (size_t i = 0; i < G_N_ELEMENTS(scan); i++)
		zf_scheduler_add(scheduler, &scan[i]);
	take(scheduler, &scan[0]);
	zf_scheduler_add(scheduler, &ahead);
	zf_scheduler_add(scheduler, &point);
	take(scheduler, &point);
	zf_scheduler_promote(scheduler, &scan[3], 3);
	take(scheduler, &scan[3]);
	take(scheduler, &scan[1]);
	take(scheduler, &scan[2]);
	take(scheduler, &ahead);
	zf_scheduler_free(scheduler);
}

static void one_load_is_admitted_however_large(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfTicket huge = { true, .cost = 100000 }, small = { true, .cost = 1 };

	zf_scheduler_add(scheduler, &huge);
	zf_scheduler_add(scheduler, &small);
	assert_int_equal(take(scheduler, &huge), 1);
	assert_int_equal(take(scheduler, NULL), 0);
	zf_scheduler_end_ticket(scheduler, &huge);
	assert_int_equal(take(scheduler, &small), 1);
	zf_scheduler_free(scheduler);
}

static void prefetch_waits_while_the_link_has_enough_bytes_under_way(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfPace full = {
		.connections = 8, .concurrency = 8, .most_bytes = 100, .request_size = 300
	};
	ZfTicket tickets[] = { { .cost = 1, .shard = 0, .length = 100 },
		               { .cost = 1, .shard = 1, .length = 100 },
		               { .urgent = true, .cost = 1, .shard = 2, .length = 100 } };

	zf_scheduler_add(scheduler, &tickets[0]);
	zf_scheduler_add(scheduler, &tickets[1]);

	g_autoptr(GPtrArray) first = zf_scheduler_next(scheduler, full);

	assert_null(zf_scheduler_next(scheduler, full));
	zf_scheduler_add(scheduler, &tickets[2]);

	g_autoptr(GPtrArray) demand = zf_scheduler_next(scheduler, full);

	assert_ptr_equal(demand->pdata[0], &tickets[2]);
	zf_scheduler_end_request(scheduler, first);
	zf_scheduler_end_request(scheduler, demand);

	g_autoptr(GPtrArray) second = zf_scheduler_next(scheduler, full);

	assert_ptr_equal(second->pdata[0], &tickets[1]);
	zf_scheduler_free(scheduler);
}

static void merging_stops_at_the_size_a_gap_and_another_version(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfTicket tickets[] = {
		{ .offset = 100 }, { .offset = 0 },   { .offset = 200 },
		{ .offset = 300 }, { .offset = 450 }, { .offset = 550, .version = "new" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(tickets); i++) {
		tickets[i].length = i == 4 ? 100 : 99;
		tickets[i].version = tickets[i].version ? tickets[i].version : "old";
		zf_scheduler_add(scheduler, &tickets[i]);
	}
	assert_int_equal(take(scheduler, &tickets[0]), 3);
	assert_int_equal(take(scheduler, &tickets[1]), 1);
	assert_int_equal(take(scheduler, &tickets[4]), 1);
	assert_int_equal(take(scheduler, &tickets[5]), 1);
	zf_scheduler_free(scheduler);
}

static void add_adjacent(ZfScheduler *scheduler, ZfTicket *tickets, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		tickets[i] =
		        (ZfTicket){ .offset = 100 * i, .length = 100, .cost = 100, .version = "" };
		zf_scheduler_add(scheduler, &tickets[i]);
	}
}

static void a_small_remainder_joins_the_request_before_it(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(100 * MEMORY);
	ZfPace banded = { 8, 8, .request_size = 300, .least_request = 300 };
	ZfTicket tickets[8];

	add_adjacent(scheduler, tickets, G_N_ELEMENTS(tickets));
	for (size_t expected = 3; expected <= 5; expected += 2) {
		g_autoptr(GPtrArray) request = zf_scheduler_next(scheduler, banded);

		assert_int_equal(request->len, expected);
	}
	zf_scheduler_free(scheduler);
}

static void a_prefetch_waits_for_the_memory_of_a_whole_request(void **state)
{
	ZfScheduler *scheduler = zf_scheduler_new(MEMORY);
	ZfTicket tickets[12];

	add_adjacent(scheduler, tickets, G_N_ELEMENTS(tickets));
	for (size_t first = 0; first < 9; first += 3)
		assert_int_equal(take(scheduler, &tickets[first]), 3);
	take(scheduler, NULL);
	zf_scheduler_end_ticket(scheduler, &tickets[0]);
	take(scheduler, NULL);
	zf_scheduler_end_ticket(scheduler, &tickets[1]);
	assert_int_equal(take(scheduler, &tickets[9]), 3);
	zf_scheduler_free(scheduler);
}

int run_scheduler_tests(void)
{
	const struct CMUnitTest scheduler[] = {
		cmocka_unit_test(demand_goes_first_and_prefetch_can_be_promoted),
		cmocka_unit_test(the_user_with_least_under_way_goes_first),
		cmocka_unit_test(one_load_is_admitted_however_large),
		cmocka_unit_test(prefetch_waits_while_the_link_has_enough_bytes_under_way),
		cmocka_unit_test(merging_stops_at_the_size_a_gap_and_another_version),
		cmocka_unit_test(a_small_remainder_joins_the_request_before_it),
		cmocka_unit_test(a_prefetch_waits_for_the_memory_of_a_whole_request),
	};

	return cmocka_run_group_tests(scheduler, NULL, NULL);
}
