/* Finds the message for a chunk, and holds it against what is expected of it. */
#include "zarrfs/container/grib/collection.h"

#include "zarrfs/container/scanned/references.h"
#include "zarrfs/format/grib/index.h"
#include "zarrfs/locate/locator.h"
#include "zarrfs/store/naming.h"

/* A reference's `detail`. */
typedef struct {
	ZfGribQuestion question;
	ZfGribEntry entry;
} Expected;

/* Where a chunk lies in its variable. */
typedef struct {
	const ZfGribCollection *collection;
	const ZfGribVariable *variable;
	int64_t run, lead;
	uint64_t label, member, level;
} Place;

static uint64_t take_index(uint64_t *chunk, uint64_t count)
{
	uint64_t index = *chunk % count;

	*chunk /= count;
	return index;
}

static Place find_place(const ZfGribCollection *collection, const ZfGribContents *contents,
                        uint64_t chunk)
{
	const ZfGribLayout *layout = &collection->layout;
	Place place = { collection, contents->variable };

	if (contents->kind == ZF_FIELDS) {
		place.level = take_index(&chunk, place.variable->series->levels->len);
		place.member = take_index(&chunk, zf_count_members(layout, place.variable));
	}
	place.label = take_index(&chunk, layout->labels->len);
	place.lead = g_array_index(layout->leads, int64_t, take_index(&chunk, layout->leads->len));
	place.run = g_array_index(layout->runs, int64_t, chunk);
	return place;
}

int zf_compare_grib_files(const void *a, const void *b)
{
	const ZfGribFile *one = a, *other = b;

	return ZF_ORDER(one->label, other->label) ?: ZF_ORDER(one->run, other->run) ?: ZF_ORDER(one->lead, other->lead);
}

/* NULL if there is none, or the collection has its inventories at hand. */
static ZfGribFile *find_file(const Place *place)
{
	const ZfGribCollection *collection = place->collection;
	ZfGribFile wanted = { .label = place->label,
		              .run = place->run,
		              .lead = collection->files->lead == ZF_UNTOLD ? ZF_UNTOLD
		                                                           : place->lead };

	return collection->inventories ? NULL
	                               : bsearch(&wanted, collection->files, collection->count,
	                                         sizeof wanted, zf_compare_grib_files);
}

static const ZfGribContents *contents_of(const ZfReferences *references, const ZfArray *array)
{
	return g_hash_table_lookup(((const ZfGribCollection *)references)->layout.contents,
	                           array->path);
}

/* A stale index gets another key, so that what was made of it is not found again. */
static void find_manifest(ZfReferences *references, const ZfArray *array, uint64_t object,
                          ZfReference *manifest)
{
	const ZfGribCollection *collection = (ZfGribCollection *)references;
	const ZfGribContents *contents = contents_of(references, array);

	if (!contents->variable)
		return;

	Place place = find_place(collection, contents, object);
	const ZfGribFile *file = find_file(&place);

	if (file)
		*manifest =
		        (ZfReference){ .store = collection->manifests,
			               .length = ZF_WHOLE_FILE,
			               .version = "",
			               .key = g_strdup_printf("%zu %d", file - collection->files,
			                                      file->has_stale_index),
			               .likely_size = 64 * ZF_KIB };
}

static bool has_number(const GArray *numbers, uint64_t number)
{
	for (guint i = 0; i < numbers->len; i++)
		if (g_array_index(numbers, uint64_t, i) == number)
			return true;
	return false;
}

static bool fail_unforeseen(const ZfGribFile *file, const char *how, GError **error)
{
	g_autofree char *name = zf_name_found(file->address);

	return zf_fail(
	        error, FAILED,
	        "%s has fields %s than the sampled files; write * in place of {time} and {lead} to have all files read at the start",
	        name, how);
}

/* A field that a file lacks is a gap. One that it has in an unforeseen way is not. */
static bool find_entry(const Place *place, GBytes *inventory, const ZfGribEntry **entry,
                       GError **error)
{
	const ZfGribLayout *layout = &place->collection->layout;
	const ZfGribSeries *series = place->variable->series;
	const double *levels = &g_array_index(series->levels, double, 2 * place->level);
	ZfGribField wanted = {
		series->quantity, { levels[0], levels[1] }, place->run, place->lead
	};
	bool has_members = series->has_members && layout->members->len > 0,
	     is_foretold = !place->collection->inventories;

	*entry = NULL;
	for (ZfGribEntries rest = zf_inventory_find(inventory, &wanted); rest.at < rest.end;) {
		ZfGribEntries twins = zf_take_twins(&rest);
		const ZfGribField *field = &twins.at->field;

		if (is_foretold && !has_number(layout->found.grids, field->grid))
			return fail_unforeseen(find_file(place), "on another grid", error);
		if (field->grid != series->grid ||
		    (has_members &&
		     field->member != g_array_index(layout->members, int64_t, place->member)))
			continue;
		if (is_foretold &&
		    (*entry || (!series->has_twins && twins.end[-1].field.start != field->start) ||
		     (!series->has_periods && field->start != field->lead)))
			return fail_unforeseen(find_file(place), "for more members or periods",
			                       error);
		*entry = zf_choose_twin(place->variable, twins);
	}
	return true;
}

/* The period of a field that is absent is empty, since bounds can have no gaps. */
static bool summarise(Place place, GBytes *inventory, bool is_of_periods, ZfReference *reference,
                      GError **error)
{
	uint64_t levels = place.variable->series->levels->len,
	         count = levels * zf_count_members(&place.collection->layout, place.variable);
	g_autofree guint8 *present = g_malloc0(count);
	const ZfGribEntry *entry, *first = NULL;

	for (uint64_t n = 0; n < count && inventory; n++) {
		place.member = n / levels;
		place.level = n % levels;
		if (!find_entry(&place, inventory, &entry, error))
			return false;
		present[n] = entry != NULL;
		first = first ?: entry;
		if (is_of_periods && entry && entry->field.start != first->field.start)
			return zf_fail(error, UNSUPPORTED,
			               "its levels or members are of different periods");
	}

	double bounds[] = { (double)(place.run + (first ? first->field.start : place.lead)),
		            (double)(place.run + place.lead) };

	reference->bytes =
	        is_of_periods ? g_bytes_new(bounds, sizeof bounds) : g_bytes_new(present, count);
	return true;
}

static void expect(ZfReference *reference, Expected expected)
{
	reference->is_odd = true;
	reference->detail = g_memdup2(&expected, sizeof expected);
}

static bool find(ZfReferences *references, const ZfArray *array, uint64_t object, GBytes *manifest,
                 ZfReference *reference, GError **error)
{
	const ZfGribCollection *collection = (ZfGribCollection *)references;
	const ZfGribContents *contents = contents_of(references, array);
	const ZfGribEntry *entry = NULL;

	if (!contents->variable) {
		reference->bytes = g_bytes_ref(contents->bytes);
		if (contents->kind != ZF_AT_HAND)
			expect(reference, (Expected){ contents->kind == ZF_LATITUDES
			                                      ? ZF_GRIB_CELL_LATITUDES
			                                      : ZF_GRIB_CELL_LONGITUDES });
		return true;
	}

	Place place = find_place(collection, contents, object);
	GBytes *inventory =
	        collection->inventories ? collection->inventories->pdata[place.label] : manifest;

	if (contents->kind != ZF_FIELDS)
		return summarise(place, inventory, contents->kind == ZF_PERIODS, reference, error);
	if (inventory && !find_entry(&place, inventory, &entry, error))
		return false;
	if (!entry)
		return true;

	const ZfGribFile *file = &collection->files[entry->file];
	const ZfContainerFile *opened = file->opened;

	*reference = (ZfReference){ .store = opened->store,
		                    .key = g_strdup(ZF_OWN_KEY),
		                    .offset = entry->offset,
		                    .length = entry->length,
		                    .version = opened->version,
		                    .is_named_by_version = file->is_settled,
		                    .is_one_of_many = collection->count > 1 };
	expect(reference, (Expected){ ZF_GRIB_CELL_VALUES, *entry });
	return true;
}

static void blame_index(const ZfGribCollection *collection, ZfGribFile *file, GError **error)
{
	if (file->inventory && !file->has_stale_index)
		return;
	file->has_stale_index = true;
	g_prefix_error(error, "its index seems stale, %s: ",
	               collection->inventories ? "and has to be removed or written again"
	                                       : "so the file will be scanned when you read again");
}

static GBytes *decode(const ZfArray *array, const ZfReference *reference, GBytes *stored,
                      ZfMemory *memory, GError **error)
{
	const ZfGribCollection *collection = (ZfGribCollection *)array->locator->references;
	const Expected *expected = reference->detail;
	ZfGribRequest request = { .message_size = g_bytes_get_size(stored),
		                  .count = array->chunk_bytes / array->type.size,
		                  .element_size = array->type.size,
		                  .question = expected->question,
		                  .number = expected->entry.number };
	char *values = zf_buffer_new(memory, array->chunk_bytes, error);
	bool is_field = expected->question == ZF_GRIB_CELL_VALUES;
	ZfGribReply reply;

	if (!values)
		return NULL;
	if (zf_grib_ask(&request, g_bytes_get_data(stored, NULL), &reply, values, error) &&
	    (!is_field || zf_fields_equal(&reply.field, &expected->entry.field) ||
	     zf_fail(error, INVALID, "the message is of another field than was expected")))
		return zf_buffer_seal(values, array->chunk_bytes);
	zf_buffer_free(values);
	if (is_field && zf_error_is(*error, INVALID))
		blame_index(collection, &collection->files[expected->entry.file], error);
	return NULL;
}

bool zf_check_foretold(const ZfGribFile *file, GBytes *inventory, GError **error)
{
	for (ZfGribEntries rest = zf_inventory_all(inventory); rest.at < rest.end; rest.at++) {
		if (rest.at->field.run == file->run &&
		    (file->lead == ZF_UNTOLD || rest.at->field.lead == file->lead))
			continue;

		g_autofree char *name = zf_name_found(file->address);

		return zf_fail(error, FAILED, "%s has fields of another %s than its name foretells",
		               name, rest.at->field.run == file->run ? "lead time" : "run");
	}
	return true;
}

static bool has_quantity(const ZfGribLayout *layout, uint64_t quantity)
{
	ZF_EACH (ZfGribSeries, series, layout->found.series)
		if (series->quantity == quantity)
			return true;
	return false;
}

/* The axes would cut its forecast short, or another edition would read as gaps. */
static bool check_fit(const ZfGribLayout *layout, const ZfGribFile *file, GBytes *inventory,
                      GError **error)
{
	const ZfGribField *last = NULL;
	bool is_shown = false, shows_any = false;

	for (ZfGribEntries rest = zf_inventory_all(inventory); rest.at < rest.end; rest.at++) {
		const ZfGribField *field = &rest.at->field;

		if (!last || last->quantity != field->quantity)
			is_shown = has_quantity(layout, field->quantity);
		last = field;
		shows_any |= is_shown;
		if (is_shown && !has_number(layout->leads, field->lead))
			return fail_unforeseen(file, "for other lead times", error);
		if (is_shown && field->member != ZF_NO_MEMBER && layout->members->len > 0 &&
		    !has_number(layout->members, field->member))
			return fail_unforeseen(file, "for other members", error);
	}
	return shows_any || !last ||
	       fail_unforeseen(file, "of other parameters or another edition", error);
}

/* A store whose keys are the numbers of files, and whose objects are their inventories. */
typedef struct {
	ZfStore store;
	ZfGribCollection *collection;
} Manifests;

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfGribCollection *collection;
	ZfGribFile *file;
	const atomic_bool *is_unwanted;
	ZfFetchDone *done;
	void *context;
} Listing;

static void list_file(ZfTask *task)
{
	g_autofree Listing *listing = (Listing *)task;
	g_auto(ZfFetched) fetched = { .version = g_strdup("") };

	if (zf_store_is_stopped(listing->collection->manifests))
		zf_fail_stopped(&fetched.error);
	else if (listing->is_unwanted && *listing->is_unwanted)
		zf_fail_cancelled(&fetched.error);
	else
		fetched.bytes = zf_grib_inventory(&listing->collection->reader, listing->file,
		                                  listing->is_unwanted, &fetched.error);
	if (fetched.bytes && !(zf_check_foretold(listing->file, fetched.bytes, &fetched.error) &&
	                       check_fit(&listing->collection->layout, listing->file, fetched.bytes,
	                                 &fetched.error)))
		g_clear_pointer(&fetched.bytes, g_bytes_unref);
	listing->done(&fetched, listing->context);
}

static void fetch_manifest(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ZfGribCollection *collection = ((Manifests *)store)->collection;
	Listing listing = { { .run = list_file },
		            collection,
		            &collection->files[g_ascii_strtoull(fetch->key, NULL, 10)],
		            fetch->is_unwanted,
		            done,
		            context };

	zf_workers_schedule(collection->workers, g_memdup2(&listing, sizeof listing),
	                    fetch->urgent ? 0 : g_get_monotonic_time());
}

static void free_collection(ZfReferences *references)
{
	ZfGribCollection *collection = (ZfGribCollection *)references;
	ZfGribLayout *layout = &collection->layout;

	zf_store_free(collection->manifests);
	for (size_t i = 0; i < collection->count; i++)
		zf_grib_file_clear(&collection->files[i]);
	g_free(collection->files);
	g_clear_pointer(&collection->inventories, g_ptr_array_unref);
	g_clear_pointer(&layout->contents, g_hash_table_destroy);
	g_bytes_unref(layout->header);
	zf_grib_variables_clear(&layout->found);
	g_array_unref(layout->runs);
	g_array_unref(layout->leads);
	g_array_unref(layout->members);
	g_ptr_array_unref(layout->labels);
	zf_grib_reader_clear(&collection->reader);
	g_free(collection);
}

static void free_manifests(ZfStore *store)
{
	g_free(store);
}

ZfGribCollection *zf_grib_collection_new(ZfStore *store, size_t count)
{
	static const ZfReferenceKind kind = { .find = find,
		                              .find_manifest = find_manifest,
		                              .decode_manifest = zf_copy_manifest,
		                              .decode_odd = decode,
		                              .free = free_collection };
	static const ZfBackend backend = { .fetch = fetch_manifest, .free = free_manifests };
	ZfGribCollection *collection = g_new0(ZfGribCollection, 1);
	Manifests *manifests = g_new(Manifests, 1);

	zf_references_init(&collection->references, &kind);
	zf_grib_reader_init(&collection->reader);
	zf_init_manifest_store(&manifests->store, &backend, store);
	manifests->collection = collection;
	collection->manifests = &manifests->store;
	collection->files = g_new0(ZfGribFile, collection->count = count);
	collection->layout = (ZfGribLayout){ .runs = g_array_new(false, false, sizeof(int64_t)),
		                             .leads = g_array_new(false, false, sizeof(int64_t)),
		                             .members = g_array_new(false, false, sizeof(int64_t)),
		                             .labels = g_ptr_array_new() };
	return collection;
}
