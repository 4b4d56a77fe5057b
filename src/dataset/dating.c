#include "zarrfs/dataset/dating.h"

#include "zarrfs/base/error.h"
#include "zarrfs/cf/time/time_units.h"
#include "zarrfs/join/compare.h"
#include "zarrfs/join/timetable.h"
#include "zarrfs/zarr/metadata.h"

#define MOST_CHARACTERS ZF_MIB
#define NAME "time"
#define HOUR (3600 * ZF_NANOSECONDS_PER_SECOND)
#define ATTRIBUTES                                                                     \
	"{\"standard_name\":\"time\",\"units\":\"seconds since 1970-01-01 00:00:00\"," \
	"\"calendar\":\"proleptic_gregorian\"}"

/* A store's time, before it is made an array. */
typedef struct {
	ZfStoreState *state;
	bool has_axis;
	const char *name; /* NULL if there is nothing to make */
	ZfArray *scalar;  /* that has it, or NULL */
	bool has_dimension, is_run;
	GBytes *elements; /* those of the scalar; or doubles, as ATTRIBUTES count */
	ZfInstant first;
} Dating;

/* The one chunk of the new array. */
typedef struct {
	ZfReferences references;
	GBytes *elements;
} Held;

static bool holds_dates(const ZfArray *array)
{
	return array->type.kind == ZF_DATETIME || zf_epoch_in(zf_array_text(array, "units"));
}

static bool has_axis_of_dates(const ZfDataset *dataset)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_array_is_axis(array) && holds_dates(array))
			return true;
	return false;
}

static void take_instants(Dating *dating, const ZfInstant *instants, size_t count)
{
	ZfInstant epoch = zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN);
	double *seconds = g_new(double, count);

	for (size_t i = 0; i < count; i++)
		seconds[i] = (double)((ZfNumber)(instants[i] - epoch) / ZF_NANOSECONDS_PER_SECOND);
	dating->elements = g_bytes_new_take(seconds, count * sizeof *seconds);
	dating->first = *instants;
}

/* WRF's Times, such as 2020-06-01_12:00:00. Its static files have zeros, which are no date. */
static bool read_characters(Dating *dating, const ZfValues *values, GError **error)
{
	const ZfGroup *root = dating->state->dataset->root;
	const ZfArray *times = zf_group_find(root, "Times");

	if (!times || times->type.kind != ZF_BYTES || times->rank != 1 + (times->type.size == 1) ||
	    !times->dimensions[0] || zf_group_find(root, times->dimensions[0]) ||
	    zf_array_size(times) - 1 >= MOST_CHARACTERS / times->type.size)
		return true;

	size_t count = times->shape[0], width = zf_array_size(times) * times->type.size / count;
	g_autofree char *characters = zf_load_unchanged(values, times, error);
	g_autofree ZfInstant *instants = g_new(ZfInstant, count);

	for (size_t i = 0; characters && i < count; i++) {
		g_autofree char *text = g_strndup(characters + i * width, width);
		ZfPeriod period;

		if (!zf_parse_date(g_strdelimit(g_strstrip(text), "_", 'T'), ZF_GREGORIAN, &period,
		                   NULL))
			return true;
		instants[i] = period.first;
	}
	if (!characters)
		return false;
	dating->name = times->dimensions[0];
	dating->has_dimension = true;
	take_instants(dating, instants, count);
	return true;
}

/* The one that says most clearly that it is the time, if no other does so as clearly. */
static ZfArray *find_scalar(const ZfGroup *root)
{
	ZfArray *found = NULL;
	int best = 0;

	ZF_EACH (ZfArray, array, root->arrays) {
		int rank = 1 + 2 * zf_is(zf_array_text(array, "standard_name"), "time") +
		           zf_matches("^(time|t)$", array->name);

		if (array->rank > 0 || !zf_type_is_quantity(array->type) || !holds_dates(array))
			continue;
		found = rank > best ? array : rank == best ? NULL : found;
		best = MAX(best, rank);
	}
	return found;
}

static bool read_scalar(Dating *dating, const ZfValues *values, GError **error)
{
	ZfJoinInput input = { .array = find_scalar(dating->state->dataset->root),
		              .role = &(ZfRole){ .is_coordinate = true } };
	g_autoptr(ZfContents) contents =
	        input.array ? zf_contents_load(&input, input.array, values, error) : NULL;

	if (contents && zf_contents_date(contents, 0, &dating->first)) {
		dating->name = input.array->name;
		dating->scalar = input.array;
		dating->elements = g_bytes_new(contents->elements, input.array->type.size);
	}
	return contents || !input.array;
}

/* A dimension of that name, with one step and no coordinate, is the one that is meant. */
static bool read_name(Dating *dating, GError **error)
{
	const ZfDataset *dataset = dating->state->dataset;
	ZfInstant instant;

	if (!zf_named_instant(&dating->state->date, ZF_GREGORIAN, &instant))
		return zf_fail(error, FAILED, "its name has a date that no year has");
	if (zf_group_find(dataset->root, NAME))
		return zf_fail(error, FAILED,
		               "its variable " NAME " holds no dates, so its name cannot date it");
	dating->name = NAME;
	dating->has_dimension = zf_check_dimension(dataset, NAME, NULL);
	take_instants(dating, &instant, 1);
	return true;
}

/* Whether its one date is the start of the run that the name gives, or the valid time. */
static bool check_own_time(const Dating *dating, ZfArray *own, ZfInstant *run,
                           const ZfValues *values, GError **error)
{
	ZfJoinInput input = { .array = own, .role = &(ZfRole){ .is_coordinate = true } };
	g_autoptr(ZfContents) contents =
	        zf_array_size(own) == 1 ? zf_contents_load(&input, own, values, error) : NULL;
	const ZfNamedDate *named = &dating->state->date;
	ZfInstant date, lead = (ZfInstant)named->lead * HOUR;
	ZfTimeUnits units;

	if (!contents || !zf_contents_date(contents, 0, &date) ||
	    !zf_time_units_of(own, NULL, &units, NULL, NULL) ||
	    (units.calendar != ZF_GREGORIAN && units.calendar != ZF_STANDARD))
		return !*error &&
		       zf_fail(error, FAILED,
		               "with {lead}, its %s must be one date of the usual calendar",
		               own->name);
	date += zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN) -
	        zf_midnight_of((ZfDate){ 1970, 1, 1 }, units.calendar);
	if (!named->given)
		*run = zf_is(zf_array_text(own, "standard_name"), "forecast_reference_time")
		               ? date
		               : date - lead;
	return date == *run || date == *run + lead ||
	       zf_fail(error, FAILED, "its %s is not as its name foretells", own->name);
}

/* With {lead}, the time is the start of the run. It takes the place of the store's own. */
static bool read_run(Dating *dating, const ZfValues *values, GError **error)
{
	const ZfStoreState *state = dating->state;
	ZfArray *own = (ZfArray *)zf_group_find(state->dataset->root, NAME);
	ZfInstant run = 0;

	if (state->date.given && !zf_named_instant(&state->date, ZF_GREGORIAN, &run))
		return zf_fail(error, FAILED, "its name has a date that no year has");
	if (!own && !state->date.given)
		return zf_fail(error, FAILED,
		               "it has no variable " NAME
		               ", so {lead} needs a {time:FORMAT} beside it");
	dating->name = NAME;
	dating->has_dimension = dating->is_run = true;
	if (own && !check_own_time(dating, own, &run, values, error))
		return false;
	take_instants(dating, &run, 1);
	return true;
}

static bool find_time(void *item, void *context, GError **error)
{
	Dating *dating = item;
	const ZfStoreState *state = dating->state;
	const ZfValues *values = ((const ZfStoreSetup *)context)->values;

	dating->has_axis = has_axis_of_dates(state->dataset);
	if (zf_is(state->container.kind, "grib") ||
	    (!state->date.has_lead &&
	     (dating->has_axis || !(state->container.is_scanned || state->date.given))))
		return true;
	if (state->date.has_lead
	            ? read_run(dating, values, error)
	            : read_characters(dating, values, error) &&
	                      (dating->name || read_scalar(dating, values, error)) &&
	                      (dating->name || !state->date.given || read_name(dating, error)))
		return true;
	g_prefix_error(error, "%s: ", zf_store_name(state->origin->store));
	return false;
}

static bool find_held(ZfReferences *references, const ZfArray *array, uint64_t object,
                      GBytes *manifest, ZfReference *reference, GError **error)
{
	reference->bytes = g_bytes_ref(((Held *)references)->elements);
	return true;
}

static void free_held(ZfReferences *references)
{
	g_bytes_unref(((Held *)references)->elements);
	g_free(references);
}

static ZfNode describe(const Dating *dating, bool is_axis)
{
	const ZfArray *scalar = dating->scalar;
	ZfType type = scalar ? scalar->type : ZF_TYPE(FLOAT, 8);
	uint64_t count = g_bytes_get_size(dating->elements) / type.size;
	cJSON *metadata = cJSON_CreateObject(), *names = cJSON_CreateArray();
	cJSON *attributes = scalar && scalar->node.attributes
	                            ? cJSON_Duplicate(scalar->node.attributes, true)
	                    : scalar ? cJSON_CreateObject()
	                             : zf_json_parse(ATTRIBUTES, strlen(ATTRIBUTES), NULL);

	zf_json_set(metadata, "dtype", zf_type_to_v2(type));
	zf_json_set(metadata, "shape", zf_json_new_uints(&count, is_axis));
	zf_json_set(metadata, "chunks", zf_json_new_uints(&count, is_axis));
	if (dating->is_run)
		zf_json_set(attributes, "standard_name",
		            cJSON_CreateString("forecast_reference_time"));
	if (is_axis)
		cJSON_AddItemToArray(names, cJSON_CreateString(dating->name));
	zf_json_set(attributes, "_ARRAY_DIMENSIONS", names);
	g_ptr_array_add(dating->state->dataset->documents, metadata);
	g_ptr_array_add(dating->state->dataset->documents, attributes);
	return (ZfNode){ .format = 2, .metadata = metadata, .attributes = attributes };
}

/* Beside a run, a store's own lead and its other times would be taken for a second set of axes. */
static void retire_own_time(const Dating *dating)
{
	ZfDataset *dataset = dating->state->dataset;
	GPtrArray *arrays = dataset->root->arrays;

	for (guint i = arrays->len; i-- > 0;) {
		ZfArray *array = arrays->pdata[i];

		if (array == dating->scalar ||
		    (dating->is_run && zf_array_size(array) <= 2 &&
		     zf_matches(
		             "^(time(_bnds|_bounds)?|lead|(forecast_)?reference_time|valid_time|step)$",
		             array->name)))
			g_ptr_array_add(dataset->retired, g_ptr_array_steal_index(arrays, i));
	}
}

/* A join shows only stored arrays, so it is one, whose chunk is at hand. */
static void add_array(const Dating *dating, bool is_axis, const ZfStoreSetup *setup)
{
	static const ZfReferenceKind kind = { .find = find_held, .free = free_held };
	ZfStoreState *state = dating->state;
	ZfGroup *root = state->dataset->root;
	g_autofree char *path = g_strconcat(dating->name, "/", NULL);
	g_autoptr(GPtrArray) arrays = g_ptr_array_new();
	ZfNode node = describe(dating, is_axis);
	Held *held = g_new0(Held, 1);

	zf_references_init(&held->references, &kind);
	held->elements = g_bytes_ref(dating->elements);
	state->dates = &held->references;
	g_ptr_array_add(arrays, zf_array_parse(path, dating->name, &node, NULL));
	zf_engine_attach(setup->engine, state->origin->store, state->dates, NULL, arrays);
	retire_own_time(dating);
	g_ptr_array_add(root->arrays, arrays->pdata[0]);
	zf_group_sort(root);
}

static void free_dating(void *dating)
{
	g_bytes_unref(((Dating *)dating)->elements);
	g_free(dating);
}

bool zf_date_stores(GPtrArray *states, const ZfStoreSetup *setup, GError **error)
{
	g_autoptr(GPtrArray) datings = g_ptr_array_new_with_free_func(free_dating);
	const Dating *first = NULL;
	bool differ = false;

	ZF_EACH (ZfStoreState, state, states)
		g_ptr_array_add(datings, g_memdup2(&(Dating){ .state = state }, sizeof(Dating)));
	if (!zf_call_for_each(setup->spec->roots->io->context.threads, datings, find_time,
	                      (void *)setup, error))
		return false;
	ZF_EACH (Dating, dating, datings) {
		first = first || !dating->name ? first : dating;
		differ |= dating->has_axis || (dating->name && dating->first != first->first);
	}
	ZF_EACH (Dating, dating, datings)
		if (dating->name && (differ || !dating->scalar))
			add_array(dating, differ || dating->has_dimension, setup);
	return true;
}

bool zf_date_store(ZfStoreState *state, const ZfStoreSetup *setup, GError **error)
{
	Dating dating = { .state = state };
	bool ok = find_time(&dating, (void *)setup, error);

	if (ok && dating.name)
		add_array(&dating, true, setup);
	g_bytes_unref(dating.elements);
	return ok;
}
