/*
 * Drives the queue and the budget with random reads, interrupts, faults and refreshes, on two
 * stores and in little memory. Versions come back, and an old revision is read beside the latest.
 * The seed fixes what is done, though not how the threads interleave.
 */
#include "../unit.h"

#include "model_store.h"
#include "zarrfs/base/error.h"
#include "zarrfs/engine/engine.h"

#define STORES 2
#define READERS 5
#define STEPS 1500
#define MOST_UNANSWERED 40
#define LONGEST_WAIT (30 * G_TIME_SPAN_SECOND)

/* One array, as one refresh found it. */
typedef struct {
	ModelStore *store;
	ModelLayout layout;
	ModelClient *client;
	ZfReferences *revision;       /* or NULL */
	uint8_t versions[MODEL_ROWS]; /* in that */
	cJSON *metadata;
	ZfArray *array;
	ZfTiling tilings[3]; /* rows, columns, and boxes that straddle chunks */
} Generation;

typedef struct {
	struct Model *model;
	const Generation *generation;
	ZfRun run;
	ZfRead *read;
	atomic_bool was_cancelled;
	atomic_uint answers;
} Question;

typedef struct Model {
	ZfStats stats;
	ZfServices services;
	ZfIo *io;
	ZfEngine *engine;
	GRand *random;
	ModelStore *stores[STORES];
	GPtrArray *generations, *questions;
	ZfReader readers[READERS];
	ZfRun last_runs[READERS];
	const Generation *last_generations[READERS];
	atomic_bool has_had_faults;
	atomic_uint unanswered, right, failed, cancelled;
	atomic_uint wrong[MODEL_LAYOUTS];
} Model;

static uint64_t below(Model *model, uint64_t end)
{
	return g_rand_int_range(model->random, 0, (gint32)end);
}

/* Half of the revisions are the first, in which every row has version 0. */
static void refresh(Model *model, ModelStore *store, ModelLayout layout)
{
	static const uint64_t tiles[][2] = { { 1, MODEL_COLUMNS },
		                             { MODEL_ROWS, 64 },
		                             { 4, 1024 } };
	Generation *generation = g_new(Generation, 1);
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();
	ZfEncoding unchanged = { .from = ZF_TYPE(INT, 4), .to = ZF_TYPE(INT, 4) };

	*generation =
	        (Generation){ .store = store, .layout = layout, .client = model_client_new(store) };
	generation->array = model_array_new(layout, &generation->metadata);
	for (size_t i = 0; i < G_N_ELEMENTS(tiles); i++)
		generation->tilings[i] = zf_tiling_make(generation->array, &unchanged, tiles[i]);
	if (layout == MODEL_REVISED) {
		if (below(model, 2))
			memcpy(generation->versions, store->versions[layout], MODEL_ROWS);
		generation->revision = model_revision_new(store, generation->versions);
	}
	g_ptr_array_add(arrays, generation->array);
	zf_engine_attach(model->engine, &generation->client->store, generation->revision, NULL,
	                 arrays);
	g_ptr_array_add(model->generations, generation);
}

static void free_generation(void *data)
{
	Generation *generation = data;

	zf_array_free(generation->array);
	cJSON_Delete(generation->metadata);
	g_clear_pointer(&generation->revision, zf_references_free);
	zf_store_free(&generation->client->store);
	g_free(generation);
}

/* A revision has one version of each row. Any other generation has those that it was told of. */
static bool may_show(const Generation *generation, uint64_t row, uint32_t version)
{
	uint64_t object = generation->layout == MODEL_SHARDED ? row / MODEL_ROWS_IN_SHARD : row;

	return generation->revision
	               ? version == generation->versions[row]
	               : version < MODEL_VERSIONS && generation->client->was_told[object][version];
}

static bool is_right(const Question *question, const int32_t *values)
{
	const Generation *generation = question->generation;
	const ZfTiling *tiling = question->run.tiling;

	for (uint64_t i = 0; i < zf_run_count(&question->run); i++) {
		uint64_t in_tile = zf_run_first(&question->run) + i, tile = question->run.tile;
		uint64_t row = tile / tiling->grid[1] * tiling->tile[0] + in_tile / tiling->tile[1];
		uint64_t column =
		        tile % tiling->grid[1] * tiling->tile[1] + in_tile % tiling->tile[1];
		uint32_t version = model_version_of(values[i]);

		if (values[i] !=
		            model_value(generation->store, row * MODEL_COLUMNS + column, version) ||
		    !may_show(generation, row, version))
			return false;
	}
	return true;
}

static void plan(void *context, char *out, GArray *outputs)
{
	ZfRunOutput output = { ((Question *)context)->run, out };

	memset(out, 0x7F, output.run.size);
	g_array_append_val(outputs, output);
}

static void take_answer(void *context, const char *bytes, const GError *error)
{
	Question *question = context;
	Model *model = question->model;

	if (!error && is_right(question, (const int32_t *)bytes))
		model->right++;
	else if (zf_error_is(error, CANCELLED) && question->was_cancelled)
		model->cancelled++;
	else if ((zf_error_is(error, FAILED) && model->has_had_faults) ||
	         zf_error_is(error, CHANGED))
		model->failed++;
	else
		model->wrong[question->generation->layout]++;
	question->answers++;
	model->unanswered--;
}

static bool await_answers(Model *model, unsigned most_left)
{
	gint64 deadline = g_get_monotonic_time() + LONGEST_WAIT;

	while (model->unanswered > most_left && g_get_monotonic_time() < deadline)
		g_usleep(200);
	return model->unanswered <= most_left;
}

/* One of the latest few of an array. */
static const Generation *choose_generation(Model *model)
{
	const ModelStore *store = model->stores[below(model, STORES)];
	ModelLayout layout = below(model, MODEL_LAYOUTS);
	const Generation *chosen = NULL;
	uint64_t left = 1 + below(model, 4);

	for (guint i = model->generations->len; i-- > 0 && left > 0;) {
		const Generation *generation = model->generations->pdata[i];

		if (generation->store == store && generation->layout == layout) {
			chosen = generation;
			left--;
		}
	}
	return chosen;
}

/* Most reads go on from their reader's last, so that the prefetcher is at work. */
static void ask(Model *model, size_t reader)
{
	ZfRun *run = &model->last_runs[reader];
	Question *question = g_new0(Question, 1);

	if (!run->tiling || below(model, 4) == 0) {
		const Generation *generation = choose_generation(model);

		model->last_generations[reader] = generation;
		run->tiling = &generation->tilings[below(model, G_N_ELEMENTS(generation->tilings))];
		run->tile = below(model, run->tiling->count);
		run->offset = 4 * below(model, run->tiling->tile_bytes / 4);
		run->size = 4 + 4 * below(model, (run->tiling->tile_bytes - run->offset) / 4);
	}
	run->tile = (run->tile + 1) % run->tiling->count;
	question->model = model;
	question->generation = model->last_generations[reader];
	question->run = *run;
	g_ptr_array_add(model->questions, question);
	model->unanswered++;
	question->read =
	        zf_engine_read(model->engine, &(ZfReadSpec){ .size = run->size,
	                                                     .reader = model->readers[reader],
	                                                     .plan = plan,
	                                                     .done = take_answer,
	                                                     .context = question });
}

static void interrupt(Model *model)
{
	GPtrArray *questions = model->questions;
	Question *question =
	        questions->pdata[questions->len - 1 - below(model, MIN(questions->len, 8))];

	question->was_cancelled = true;
	zf_read_cancel(question->read);
}

static void replace_reader(Model *model, size_t reader, uint64_t id)
{
	if (model->readers[reader].id)
		zf_engine_close(model->engine, &model->readers[reader]);
	model->readers[reader] = (ZfReader){ .id = id, .file = id, .user = id % 2 };
	zf_engine_open(model->engine, &model->readers[reader]);
	zf_engine_sweep(model->engine);
}

static void disturb(Model *model, ModelStore *store, bool with_faults)
{
	ZF_LOCK_SCOPE(&store->lock);
	ModelLayout layout = below(model, MODEL_LAYOUTS);
	uint64_t objects = layout == MODEL_SHARDED ? MODEL_ROWS / MODEL_ROWS_IN_SHARD : MODEL_ROWS;

	for (uint64_t left = objects / 4; left > 0; left--)
		store->versions[layout][below(model, objects)] = below(model, MODEL_VERSIONS);
	store->failing = with_faults && below(model, 4) == 0 ? 0.02 : 0;
	model->has_had_faults |= store->failing > 0;
}

static void take_step(Model *model, unsigned step)
{
	ModelStore *store = model->stores[below(model, STORES)];
	uint64_t choice = step == 0 ? 0 : below(model, 100);

	if (choice < 76)
		ask(model, below(model, READERS));
	else if (choice < 85)
		interrupt(model);
	else if (choice < 89)
		replace_reader(model, below(model, READERS), READERS + step);
	else if (choice < 94)
		disturb(model, store, step > STEPS / 2);
	else
		refresh(model, store, below(model, MODEL_LAYOUTS));
}

static void free_question(void *question)
{
	zf_read_unref(((Question *)question)->read);
	g_free(question);
}

static void set_up(Model *model, uint32_t seed)
{
	ZfMemory *memory = zf_memory_new((128 * ZF_KIB) << seed % 4, &model->stats);

	model->services = (ZfServices){ .memory = memory,
		                        .stats = &model->stats,
		                        .log = zf_log_new(ZF_LOG_ERROR, NULL, NULL),
		                        .users = zf_users_new(0),
		                        .threads = zf_thread_pool_new(seed % 2 ? 64 : 1, NULL),
		                        .cores = 2 };
	model->io = zf_io_new(&(ZfNetContext){ .options.connections = 2 + seed,
	                                       .memory = memory,
	                                       .threads = model->services.threads });
	model->engine = zf_engine_new(&model->services,
	                              &(ZfEngineOptions){ .spill_folder = (char *)g_get_tmp_dir(),
	                                                  .spill_size = seed % 3 * 200 * ZF_KIB });
	model->random = g_rand_new_with_seed(seed);
	model->generations = g_ptr_array_new_with_free_func(free_generation);
	model->questions = g_ptr_array_new_with_free_func(free_question);
	for (uint32_t i = 0; i < MODEL_LAYOUTS * STORES; i++) {
		if (i < STORES)
			model->stores[i] = model_store_new(model->io, i, seed);
		refresh(model, model->stores[i % STORES], i / STORES);
	}
	for (size_t reader = 0; reader < READERS; reader++)
		replace_reader(model, reader, reader + 1);
}

static void tear_down(Model *model)
{
	for (size_t i = 0; i < STORES; i++)
		zf_store_stop(&model->stores[i]->store);
	zf_engine_free(model->engine);
	g_ptr_array_unref(model->questions);
	g_ptr_array_unref(model->generations);
	for (size_t i = 0; i < STORES; i++)
		zf_store_free(&model->stores[i]->store);
	g_rand_free(model->random);
	zf_io_free(model->io);
	zf_thread_pool_free(model->services.threads);
	zf_users_free(model->services.users);
	zf_log_free(model->services.log);
	zf_memory_free(model->services.memory);
}

static uint64_t reserved_once_quiet(const Model *model)
{
	gint64 deadline = g_get_monotonic_time() + LONGEST_WAIT;
	uint64_t reserved;

	while ((reserved = zf_engine_reserved(model->engine)) > 0 &&
	       g_get_monotonic_time() < deadline)
		g_usleep(1000);
	return reserved;
}

static void every_read_is_answered_once_and_rightly_and_nothing_stays_reserved(void **state)
{
	const char *wanted = g_getenv("ZARRFS_MODEL_SEEDS");

	for (uint32_t seed = 0; seed < (wanted ? g_ascii_strtoull(wanted, NULL, 10) : 12); seed++) {
		g_autofree Model *model = g_new0(Model, 1);

		set_up(model, seed);
		for (unsigned step = 0; step < STEPS; step++) {
			take_step(model, step);
			assert_true(await_answers(model, MOST_UNANSWERED));
		}
		assert_true(await_answers(model, 0));
		assert_int_equal(reserved_once_quiet(model), 0);
		for (ModelLayout layout = 0; layout < MODEL_LAYOUTS; layout++)
			assert_int_equal(model->wrong[layout], 0);
		assert_true(model->right > STEPS / 3 && model->cancelled > 0);
		ZF_EACH (Question, question, model->questions)
			assert_int_equal(question->answers, 1);
		tear_down(model);
	}
}

int run_random_reads_tests(void)
{
	const struct CMUnitTest model[] = {
		cmocka_unit_test(
		        every_read_is_answered_once_and_rightly_and_nothing_stays_reserved),
	};

	return cmocka_run_group_tests(model, NULL, NULL);
}
