#include "../unit.h"

#include "zarrfs/net/link_estimator.h"

#define MS G_TIME_SPAN_MILLISECOND

/* A link that has seen 100 requests of 10 MB, at this latency and at so many MB a second each. */
static ZfLinkEstimator after(gint64 latency, gint64 stream_rate)
{
	ZfLinkEstimator link = { 0 };

	for (int i = 0; i < 100; i++) {
		zf_link_note_request(&link, 0);
		zf_link_note_head(&link, latency, 10000000);
		zf_link_note_body(&link, 10000000, 10000000 / stream_rate);
	}
	zf_link_update(&link, 250 * MS);
	return link;
}

static void the_request_size_follows_the_network_within_its_band(void **state)
{
	ZfLinkEstimator fresh = { 0 }, near = after(MS, 90), middling = after(200 * MS, 90),
	                far = after(600 * MS, 90);

	assert_int_equal(zf_link_request_size(&fresh), 8 * ZF_MIB);
	assert_int_equal(zf_link_request_size(&near), 8 * ZF_MIB);
	assert_int_equal(zf_link_request_size(&middling), 18 * ZF_MIB);
	assert_int_equal(zf_link_request_size(&far), 40 * ZF_MIB);
}

/* So many requests of 2 MB share the link, and end together. */
static uint64_t window_after(ZfLinkEstimator *link, size_t requests, gint64 duration)
{
	ZfLinkMark marks[64];

	for (size_t i = 0; i < requests; i++)
		marks[i] = zf_link_note_request(link, 0);
	zf_link_note_bytes(link, requests * 2000000);
	for (size_t i = 0; i < requests; i++)
		zf_link_note_end(link, marks[i], duration);
	return zf_link_window(link);
}

static void the_window_is_what_the_link_delivers_in_a_second(void **state)
{
	ZfLinkEstimator link = { 0 };

	assert_int_equal(window_after(&link, 1, 400 * MS), ZF_FIRST_WINDOW);
	assert_int_equal(window_after(&link, 8, 100 * MS), 160000000);
	assert_int_equal(window_after(&link, 1, 100 * MS), 160000000);
	assert_int_equal(window_after(&link, 20, 8000 * MS), 5000000);
}

static void a_slow_server_is_not_taken_for_a_full_link(void **state)
{
	ZfLinkEstimator link = { 0 };

	window_after(&link, 1, 3000 * MS);
	assert_int_equal(window_after(&link, 8, 3000 * MS), 32000000);
	assert_int_equal(window_after(&link, 16, 3000 * MS), 64000000);
}

static void hedges_are_for_the_late_and_one_in_twenty(void **state)
{
	ZfLinkEstimator link = after(200 * MS, 90);
	int allowed = 0;

	assert_false(zf_link_allow_hedge(&link, 300 * MS, 1));
	assert_false(zf_link_allow_hedge(&link, 500 * MS, 100));
	for (int i = 0; i < 100; i++)
		allowed += zf_link_allow_hedge(&link, 500 * MS, 1);
	assert_int_equal(allowed, 5);
}

static int connections_for(const ZfLinkEstimator *link, gint64 now, uint64_t waiting)
{
	ZfPace pace = { .connections = 512, .spares_handshakes = true };

	zf_link_describe(link, now, &pace);
	return (int)(zf_useful_connections(&pace, waiting) + 0.5);
}

static void connections_follow_the_burst_and_not_a_queue(void **state)
{
	ZfLinkEstimator fresh = { 0 }, link = after(50 * MS, 200);

	for (int i = 0; i < 200; i++)
		zf_link_note_request(&link, 0);
	assert_int_equal(connections_for(&fresh, 0, 1000), 16);
	assert_int_equal(connections_for(&link, 0, 0), 100);
	assert_int_equal(connections_for(&link, 0, 900), 200);
	assert_int_equal(connections_for(&link, 60000 * MS, 0), 16);
	for (int i = 0; i < ZF_LATENCY_SAMPLES; i++)
		zf_link_note_head(&link, 350 * MS, 10000000);
	zf_link_update(&link, 300 * MS);
	assert_int_equal(connections_for(&link, 0, 0), 100);

	/* A latency that stays is that of the path. */
	zf_link_note_head(&link, 350 * MS, 10000000);
	zf_link_update(&link, 6000 * MS);
	assert_int_equal(connections_for(&link, 0, 0), 200);
}

static void ranges_stay_in_the_band_unless_their_size_is_given(void **state)
{
	for (uint64_t size = 8 * ZF_MIB; size <= 40 * ZF_MIB; size += 4 * ZF_MIB) {
		ZfPace measured = { .request_size = size, .least_request = ZF_SMALLEST_REQUEST };
		ZfPace given = zf_first_pace(&(ZfNetOptions){ .request_size = size });

		for (uint64_t bytes = 8 * ZF_MIB; bytes < ZF_GIB; bytes += 999999) {
			assert_in_range(bytes / zf_count_requests(&measured, bytes), 8 * ZF_MIB,
			                40 * ZF_MIB);
			assert_in_range(bytes / zf_count_requests(&given, bytes), 1, size);
		}
	}
}

int run_link_estimator_tests(void)
{
	const struct CMUnitTest link[] = {
		cmocka_unit_test(the_request_size_follows_the_network_within_its_band),
		cmocka_unit_test(the_window_is_what_the_link_delivers_in_a_second),
		cmocka_unit_test(a_slow_server_is_not_taken_for_a_full_link),
		cmocka_unit_test(hedges_are_for_the_late_and_one_in_twenty),
		cmocka_unit_test(connections_follow_the_burst_and_not_a_queue),
		cmocka_unit_test(ranges_stay_in_the_band_unless_their_size_is_given),
	};

	return cmocka_run_group_tests(link, NULL, NULL);
}
