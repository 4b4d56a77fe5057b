#include "zarrfs/cli/commands.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/plan/sample.h"

#define SMALLEST_SIZE (64 * ZF_KIB)
#define LARGEST_SIZE (16 * ZF_MIB)
#define STEP 4 /* from one trial's size, or concurrency, to the next */
#define MOST_TRIALS 8
#define MOST_CONCURRENCY 256
#define LONGEST_TRIAL 2.0 /* seconds, after which no larger one is made */
#define BAR 40

typedef struct {
	uint64_t size, concurrency;
	double bytes, seconds, rate;
} Trial;

typedef struct {
	size_t count;
	Trial trials[MOST_TRIALS];
} Curve;

typedef struct {
	ZfStats *stats;
	ZfSample sample;
	uint64_t budget;
	Curve by_size, by_concurrency;

	double stream_rate, link_rate;
	double connect_seconds; /* that each new connection adds to a burst */
	bool is_link_full;
} Probe;

/* Goes round the sampled objects that are large enough, which come first. */
static Trial time_requests(Probe *probe, uint64_t size, uint64_t concurrency, GError **error)
{
	const GPtrArray *objects = probe->sample.objects;
	g_autofree ZfStore **stores = g_new(ZfStore *, concurrency);
	g_autofree ZfFetch *fetches = g_new(ZfFetch, concurrency);
	g_autofree ZfFetched *results = g_new(ZfFetched, concurrency);
	Trial trial = { size, concurrency };

	for (size_t i = 0, next = 0; i < concurrency; i++, next++) {
		next = next < objects->len && ((ZfObject *)objects->pdata[next])->size >= size
		               ? next
		               : 0;

		const ZfObject *object = objects->pdata[next];

		stores[i] = object->store;
		fetches[i] = (ZfFetch){ object->key, .extent = ZF_SPAN,
			                .offset = object->offset + i % (object->size / size) * size,
			                .length = size, .urgent = true };
	}

	gint64 start = g_get_monotonic_time();

	zf_stores_fetch_all(stores, fetches, concurrency, results);
	trial.seconds = (double)MAX(g_get_monotonic_time() - start, 1) / G_TIME_SPAN_SECOND;
	for (size_t i = 0; i < concurrency; i++) {
		if (results[i].error && !*error)
			g_propagate_prefixed_error(error, g_steal_pointer(&results[i].error),
			                           "%s: ", fetches[i].key);
		trial.bytes += results[i].bytes ? (double)size : 0;
		zf_fetched_clear(&results[i]);
	}
	trial.rate = trial.bytes / trial.seconds;
	return trial;
}

/* With a byte on each, so that no trial is timed with its handshakes. */
static bool open_connections(Probe *probe, uint64_t count, GError **error)
{
	uint64_t before = probe->stats->values[ZF_CONNECTIONS];
	Trial trial = time_requests(probe, 1, count, error);
	uint64_t opened = probe->stats->values[ZF_CONNECTIONS] - before;

	if (opened > 0)
		probe->connect_seconds =
		        MAX(trial.seconds - probe->sample.latency, 0) / (double)opened;
	return !*error;
}

/* A cheap trial is made twice, since the first also opens TCP's windows. */
static bool run_trial(Probe *probe, Curve *curve, uint64_t size, uint64_t concurrency,
                      GError **error)
{
	if (concurrency > 1 && !open_connections(probe, concurrency, error))
		return false;

	Trial first = time_requests(probe, size, concurrency, error);
	Trial second =
	        !*error && size * concurrency <= probe->budget / 20 && first.seconds < LONGEST_TRIAL
	                ? time_requests(probe, size, concurrency, error)
	                : first;

	curve->trials[curve->count++] = second.seconds < first.seconds ? second : first;
	return !*error;
}

static const Trial *last_of(const Curve *curve)
{
	return &curve->trials[curve->count - 1];
}

static bool may_go_on(const Curve *curve)
{
	return curve->count == 0 ||
	       (curve->count < MOST_TRIALS && last_of(curve)->seconds < LONGEST_TRIAL);
}

/* Each curve's trials sum to under 4/3 of its last, which leaves room for repeats and hedges. */
static bool run_trials(Probe *probe, uint64_t connections, GError **error)
{
	uint64_t budget = probe->budget,
	         object = ((ZfObject *)probe->sample.objects->pdata[0])->size;
	uint64_t largest = CLAMP(MIN(object, budget / 12), 1, LARGEST_SIZE),
	         most = MIN(MOST_CONCURRENCY, connections);
	uint64_t size = largest;

	while (size / STEP >= SMALLEST_SIZE)
		size /= STEP;
	for (; size <= largest && may_go_on(&probe->by_size); size *= STEP)
		if (!run_trial(probe, &probe->by_size, size, 1, error))
			return false;
	size = MAX(MIN(budget / 2 / most, last_of(&probe->by_size)->size), 1);
	for (uint64_t concurrency = 1; concurrency <= most && may_go_on(&probe->by_concurrency);
	     concurrency *= STEP)
		if (!run_trial(probe, &probe->by_concurrency, size, concurrency, error))
			return false;
	return true;
}

/* While the bytes flow. A transfer that is lost in the latency gives only a lower bound. */
static double flow_rate(const Probe *probe, const Trial *trial)
{
	return MAX(trial->bytes, 1) /
	       MAX(trial->seconds - probe->sample.latency, trial->seconds / 4);
}

/* The widest trial is then far slower than one request, and gained little over the one before. */
static bool has_filled_link(const Probe *probe)
{
	const Trial *widest = last_of(&probe->by_concurrency);

	return probe->by_concurrency.count > 1 &&
	       widest->seconds >
	               4 * (probe->sample.latency + (double)widest->size / probe->stream_rate) &&
	       flow_rate(probe, widest) < 1.25 * flow_rate(probe, widest - 1);
}

/* On a full link only the longest trial is corrected: short ones ride on bursts. */
static double link_rate_of(const Probe *probe)
{
	const Trial *widest = last_of(&probe->by_concurrency);
	double rate = probe->stream_rate;

	for (const Trial *trial = probe->by_concurrency.trials; trial <= widest; trial++)
		rate = MAX(rate, probe->is_link_full && trial < widest ? trial->rate
		                                                       : flow_rate(probe, trial));
	return rate;
}

/* Returns the options to use. */
static char *conclude(Probe *probe, uint64_t usual_connections)
{
	double latency = probe->sample.latency;

	probe->stream_rate = flow_rate(probe, last_of(&probe->by_size));
	probe->is_link_full = has_filled_link(probe);
	probe->link_rate = link_rate_of(probe);

	uint64_t request_size = zf_request_size_for(latency * probe->stream_rate);

	/* Twice the requests for one chunk each that fill the link. */
	double size = CLAMP(probe->sample.stored_size, 1, (double)request_size);
	double filling = 2 * probe->link_rate * (latency / size + 1 / probe->stream_rate);
	double least = probe->is_link_full ? 16 : (double)usual_connections;

	return g_strdup_printf("--connections %" PRIu64 " --request-size %" PRIu64 "M",
	                       zf_round_up((uint64_t)CLAMP(filling, least, 4096), 16),
	                       request_size / ZF_MIB);
}

static cJSON *curve_to_json(const Curve *curve)
{
	cJSON *list = cJSON_CreateArray();

	for (const Trial *trial = curve->trials; trial < curve->trials + curve->count; trial++) {
		cJSON *json = cJSON_CreateObject();

		zf_json_set(json, "request_bytes", zf_json_new_uint(trial->size));
		zf_json_set(json, "concurrency", zf_json_new_uint(trial->concurrency));
		zf_json_set(json, "bytes_per_second", zf_json_new_uint(llround(trial->rate)));
		cJSON_AddItemToArray(list, json);
	}
	return list;
}

static void print_json(const Probe *probe, const char *advice, uint64_t downloaded)
{
	g_autoptr(cJSON) json = cJSON_CreateObject();

	zf_json_set(json, "latency_seconds", zf_json_new_double(probe->sample.latency));
	zf_json_set(json, "connection_bytes_per_second",
	            zf_json_new_uint(llround(probe->stream_rate)));
	zf_json_set(json, "link_bytes_per_second", zf_json_new_uint(llround(probe->link_rate)));
	cJSON_AddBoolToObject(json, "is_link_full", probe->is_link_full);
	zf_json_set(json, "connections", zf_json_new_uint(probe->stats->values[ZF_CONNECTIONS]));
	zf_json_set(json, "handshakes", zf_json_new_uint(probe->stats->values[ZF_HANDSHAKES]));
	zf_json_set(json, "seconds_per_connection", zf_json_new_double(probe->connect_seconds));
	zf_json_set(json, "by_size", curve_to_json(&probe->by_size));
	zf_json_set(json, "by_concurrency", curve_to_json(&probe->by_concurrency));
	cJSON_AddStringToObject(json, "options", advice);
	zf_json_set(json, "downloaded_bytes", zf_json_new_uint(downloaded));
	zf_print_json(json);
}

static void draw(const Curve *curve)
{
	g_autoptr(ZfTable) table = zf_table_new(">Request", ">At once", ">A second", "<", NULL);
	double most = 1;

	for (size_t i = 0; i < curve->count; i++)
		most = MAX(most, curve->trials[i].rate);
	for (const Trial *trial = curve->trials; trial < curve->trials + curve->count; trial++) {
		zf_table_take(table, zf_format_size(trial->size));
		zf_table_add(table, "%" PRIu64, trial->concurrency);
		zf_table_take(table, zf_format_size(llround(trial->rate)));
		zf_table_take(table, g_strnfill(MAX(llround(BAR * trial->rate / most), 1), '#'));
	}
	zf_table_print(table);
	putchar('\n');
}

static void print_text(const Probe *probe, const char *advice, uint64_t downloaded)
{
	g_autofree char *latency = zf_format_seconds(probe->sample.latency),
	                *stream = zf_format_size(llround(probe->stream_rate)),
	                *link = zf_format_size(llround(probe->link_rate)),
	                *connect = zf_format_seconds(probe->connect_seconds),
	                *spent = zf_format_size(downloaded);

	draw(&probe->by_size);
	draw(&probe->by_concurrency);
	printf("Latency %s; one connection %s/s; the link %s%s/s. Downloaded %s.\n", latency,
	       stream, probe->is_link_full ? "" : "at least ", link, spent);
	printf("Opened %" PRIu64 " connections, with %" PRIu64
	       " TLS handshakes; each added %s to a burst.\n",
	       probe->stats->values[ZF_CONNECTIONS], probe->stats->values[ZF_HANDSHAKES], connect);
	printf("Options to use: %s\n", advice);
}

bool zf_run_probe(const ZfOptions *given, GError **error)
{
	ZfOptions options = *given;
	g_auto(ZfSession) session = { 0 };

	options.net.request_size = ZF_GIB; /* so that each trial's requests go as they are */
	options.net.opens_at_once = true;
	if (!zf_session_open(&session, &options, error))
		return false;

	const ZfTree *tree = session.tree;
	const ZfValues *values = zf_engine_values(tree->engine, ZF_DAEMON);
	g_autoptr(ZfSubset) subset =
	        zf_view_dir_subset(tree->root->top, 0, ZF_UNTRANSLATED, values, error);
	const ZfArray *array = subset ? zf_largest_array(subset, error) : NULL;
	uint64_t before = session.stats.values[ZF_DOWNLOADED_BYTES];
	g_auto(ZfSample) sample = { 0 };
	g_autofree char *budget = zf_format_size(options.budget);

	if (!array || !zf_sample_take(&sample, tree->engine, array, 0, ZF_DAEMON, error))
		return false;
	if (sample.objects->len == 0)
		return zf_fail(
		        error, FAILED,
		        "no chunk of %s was found to measure with; choose another with --vars",
		        array->name);
	if (!options.json) {
		zf_print_line("Probing with the chunks of %s, and at most %s.", array->name,
		              budget);
		putchar('\n');
		fflush(stdout);
	}

	Probe probe = { &session.stats, sample, options.budget };

	if (!run_trials(&probe, session.services.io->context.options.connections, error))
		return false;

	g_autofree char *advice =
	        conclude(&probe, session.services.io->context.options.connections);

	(options.json ? print_json : print_text)(
	        &probe, advice, session.stats.values[ZF_DOWNLOADED_BYTES] - before);
	return true;
}
