/* Reads the inventories of all GRIB files, or of a sample if their names foretell the others. */
#include "zarrfs/container/kinds.h"

#include "zarrfs/base/parallel.h"
#include "zarrfs/cf/time/named_date.h"
#include "zarrfs/container/grib/collection.h"
#include "zarrfs/format/grib/index.h"
#include "zarrfs/store/naming.h"

#define MOST_READ_ANYWAY 12
#define MOST_FIELDS 4000000

typedef struct {
	ZfGribCollection *collection;
	const ZfGribOptions *options;
	ZfThreadPool *threads;
	GBytes **inventories; /* for each file that has been read */
	atomic_size_t fields;
} Opener;

static int compare_numbers(const void *a, const void *b)
{
	return ZF_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static int compare_labels(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void list_labels(const Opener *opener)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	ZfGribLayout *layout = &opener->collection->layout;

	layout->label_name = opener->options->stack;
	ZF_EACH (ZfMatchedAddress, matched, opener->options->files)
		if ((layout->label_name || layout->labels->len == 0) &&
		    g_hash_table_add(seen, matched->label))
			g_ptr_array_add(layout->labels, matched->label);
	g_ptr_array_sort(layout->labels, compare_labels);
}

static void describe_file(const ZfGribLayout *layout, const ZfMatchedAddress *matched,
                          ZfGribFile *file)
{
	void **label = bsearch(&matched->label, layout->labels->pdata, layout->labels->len,
	                       sizeof *label, compare_labels);
	ZfInstant named, epoch = zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN);

	file->address = matched->address;
	file->label = layout->label_name ? label - layout->labels->pdata : 0;
	file->lead = matched->date.has_lead ? matched->date.lead * INT64_C(3600) : ZF_UNTOLD;
	file->run = matched->date.given && zf_named_instant(&matched->date, ZF_GREGORIAN, &named)
	                    ? (int64_t)((named - epoch) / ZF_NANOSECONDS_PER_SECOND)
	                    : ZF_UNTOLD;
}

/* Sorts them if each has a name of its own that tells as much as the others. */
static bool order_by_name(ZfGribCollection *collection)
{
	g_autofree ZfGribFile *sorted =
	        g_memdup2(collection->files, collection->count * sizeof *sorted);

	qsort(sorted, collection->count, sizeof *sorted, zf_compare_grib_files);
	for (size_t i = 1; i < collection->count; i++)
		if (zf_compare_grib_files(&sorted[i - 1], &sorted[i]) == 0 ||
		    (sorted[i].run == ZF_UNTOLD) != (sorted->run == ZF_UNTOLD) ||
		    (sorted[i].lead == ZF_UNTOLD) != (sorted->lead == ZF_UNTOLD))
			return false;
	if (sorted->run == ZF_UNTOLD && sorted->lead == ZF_UNTOLD)
		return false;
	memcpy(collection->files, sorted, collection->count * sizeof *sorted);
	return true;
}

static bool read_file(void *item, void *context, GError **error)
{
	Opener *opener = context;
	ZfGribFile *file = item;
	GBytes **inventory = &opener->inventories[file->number];

	if (*inventory)
		return true;
	*inventory = zf_grib_inventory(&opener->collection->reader, file, NULL, error);
	if (!*inventory)
		return false;

	size_t count = g_bytes_get_size(*inventory) / sizeof(ZfGribEntry);

	return atomic_fetch_add(&opener->fields, count) + count <= MOST_FIELDS ||
	       zf_fail(error, UNSUPPORTED,
	               "the files have more fields than the limit of %d; date them with {time:FORMAT} and {lead}",
	               MOST_FIELDS);
}

static void list_named(const ZfGribCollection *collection)
{
	const ZfGribLayout *layout = &collection->layout;

	for (const ZfGribFile *file = collection->files;
	     file < collection->files + collection->count; file++) {
		if (file->run != ZF_UNTOLD)
			g_array_append_val(layout->runs, file->run);
		if (file->lead != ZF_UNTOLD)
			g_array_append_val(layout->leads, file->lead);
	}
	zf_sort_distinct(layout->runs, compare_numbers);
	zf_sort_distinct(layout->leads, compare_numbers);
}

/* The first file from `start` on with the lead that is a share of the way along them all. */
static ZfGribFile *find_at_lead(const ZfGribCollection *collection, size_t start, guint lead)
{
	const GArray *leads = collection->layout.leads;

	for (size_t n = 0; n < collection->count && leads->len > 0; n++) {
		ZfGribFile *file = &collection->files[(start + n) % collection->count];

		if (file->lead == g_array_index(leads, int64_t, MIN(lead, leads->len - 1)))
			return file;
	}
	return &collection->files[start];
}

static void add_once(GPtrArray *files, ZfGribFile *file)
{
	if (!g_ptr_array_find(files, file, NULL))
		g_ptr_array_add(files, file);
}

/*
 * The middle lead has the statistics that the first lacks, and the first has the analysis. More are
 * taken if they have indexes, and so cost little. Each label may be of another product.
 */
static bool read_sample(Opener *opener, GError **error)
{
	const ZfGribCollection *collection = opener->collection;
	guint middle = collection->layout.leads->len / 2;
	ZfGribFile *first = find_at_lead(collection, 0, middle);
	g_autoptr(GPtrArray) others = g_ptr_array_new();

	if (!read_file(first, opener, error))
		return false;
	add_once(others, find_at_lead(collection, 0, 0));
	if (!first->inventory || middle == 0)
		add_once(others, find_at_lead(collection, collection->count - 1, UINT_MAX));
	if (!first->inventory) {
		add_once(others, find_at_lead(collection, 0, 1));
		add_once(others, find_at_lead(collection,
		                              collection->count - 1 -
		                                      MIN(2 * middle, collection->count - 1),
		                              middle));
	}
	for (size_t n = 1; n < collection->count; n++)
		if (collection->files[n].label != collection->files[n - 1].label)
			add_once(others, find_at_lead(collection, n, middle));
	return zf_call_for_each(opener->threads, others, read_file, opener, error);
}

static GPtrArray *list_read(const Opener *opener)
{
	GPtrArray *read = g_ptr_array_new();

	for (size_t n = 0; n < opener->collection->count; n++)
		if (opener->inventories[n])
			g_ptr_array_add(read, opener->inventories[n]);
	return read;
}

/* Names without a date are of the one run that the sample has. */
static bool sample_is_as_named(const Opener *opener)
{
	const ZfGribCollection *collection = opener->collection;
	g_autoptr(GPtrArray) sample = list_read(opener);
	int64_t run = zf_inventory_all(sample->pdata[0]).at->field.run;

	for (size_t n = 0; n < collection->count; n++) {
		ZfGribFile *file = &collection->files[n];

		file->run = file->run == ZF_UNTOLD ? run : file->run;
		if (opener->inventories[n] &&
		    !zf_check_foretold(file, opener->inventories[n], NULL))
			return false;
	}
	return true;
}

static bool refuse_overlap(const Opener *opener, const ZfGribEntry *one, const ZfGribEntry *other,
                           GError **error)
{
	g_autofree char *first = zf_name_found(opener->collection->files[one->file].address),
	                *second = zf_name_found(opener->collection->files[other->file].address);

	return zf_fail(error, FAILED,
	               "%s and %s cannot be joined: they have the same field for the same time; "
	               "leave one out, tell them apart with {NAME}, or give --overlap",
	               first, second);
}

/* Takes the entries. Of one field in several files, it keeps those of the file that wins. */
static GBytes *merge(const Opener *opener, GArray *entries, GError **error)
{
	g_autoptr(GBytes) sorted = zf_inventory_new(entries);
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(ZfGribEntry));
	ZfGribEntries all = zf_inventory_all(sorted);

	for (const ZfGribEntry *first = all.at, *end = first; first < all.end; first = end) {
		while (end < all.end && zf_fields_equal(&end->field, &first->field))
			end++;
		if (first->file != end[-1].file && !opener->options->allows_overlap &&
		    !refuse_overlap(opener, first, end - 1, error))
			return NULL;
		for (const ZfGribEntry *entry = first; entry < end; entry++)
			if (entry->file ==
			    (opener->options->last_wins ? end[-1].file : first->file))
				g_array_append_vals(kept, entry, 1);
	}
	return zf_inventory_new(g_steal_pointer(&kept));
}

/* The first goes alone, so that the others need not learn its index's lines side by side. */
static bool read_all(Opener *opener, GError **error)
{
	ZfGribCollection *collection = opener->collection;
	g_autoptr(GPtrArray) files = g_ptr_array_new();

	if (collection->count > ZF_MOST_MATCHES)
		return zf_fail(
		        error, UNSUPPORTED,
		        "a dataset is limited to %d GRIB files, or to %d whose names give their runs and leads",
		        ZF_MOST_MATCHES, ZF_MOST_DATED_MATCHES);
	for (size_t n = 0; n < collection->count; n++)
		g_ptr_array_add(files, &collection->files[n]);
	if (!read_file(files->pdata[files->len / 2], opener, error) ||
	    !zf_call_for_each(opener->threads, files, read_file, opener, error))
		return false;
	g_array_set_size(collection->layout.runs, 0);
	g_array_set_size(collection->layout.leads, 0);
	collection->inventories = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	for (guint label = 0; label < collection->layout.labels->len; label++) {
		GArray *entries = g_array_new(false, false, sizeof(ZfGribEntry));

		ZF_EACH (ZfGribFile, file, files) {
			ZfGribEntries own = zf_inventory_all(opener->inventories[file->number]);

			g_array_append_vals(entries, own.at,
			                    file->label == label ? own.end - own.at : 0);
		}

		GBytes *merged = merge(opener, entries, error);

		if (!merged)
			return false;
		g_ptr_array_add(collection->inventories, merged);
	}
	return true;
}

static void add_distinct(GArray *numbers, GHashTable *seen, int64_t number)
{
	if (g_hash_table_add(seen, GSIZE_TO_POINTER(number)))
		g_array_append_val(numbers, number);
}

/* If the members lie in files of their own that have labels, the labels stand for them. */
static void list_axes(ZfGribLayout *layout, const GPtrArray *inventories)
{
	g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL),
	                      leads = g_hash_table_new(NULL, NULL),
	                      members = g_hash_table_new(NULL, NULL);
	bool has_several = false;

	ZF_EACH (GBytes, inventory, inventories) {
		int64_t first = ZF_NO_MEMBER;

		for (ZfGribEntries rest = zf_inventory_all(inventory); rest.at < rest.end;
		     rest.at++) {
			const ZfGribField *field = &rest.at->field;

			add_distinct(layout->runs, runs, field->run);
			add_distinct(layout->leads, leads, field->lead);
			if (field->member == ZF_NO_MEMBER)
				continue;
			add_distinct(layout->members, members, field->member);
			first = first == ZF_NO_MEMBER ? field->member : first;
			has_several |= field->member != first;
		}
	}
	zf_sort_distinct(layout->runs, compare_numbers);
	zf_sort_distinct(layout->leads, compare_numbers);
	zf_sort_distinct(layout->members, compare_numbers);
	if (layout->label_name && !has_several)
		g_array_set_size(layout->members, 0);
}

static bool lay_out(Opener *opener, GError **error)
{
	ZfGribCollection *collection = opener->collection;
	ZfGribLayout *layout = &collection->layout;
	bool is_named = collection->count > MOST_READ_ANYWAY && order_by_name(collection);

	for (size_t n = 0; n < collection->count; n++)
		collection->files[n].number = n;
	list_named(collection);
	if (is_named && !read_sample(opener, error))
		return false;
	if (!(is_named && sample_is_as_named(opener)) && !read_all(opener, error))
		return false;

	g_autoptr(GPtrArray) inventories = collection->inventories
	                                           ? g_ptr_array_ref(collection->inventories)
	                                           : list_read(opener);
	g_autofree char *note =
	        collection->inventories
	                ? NULL
	                : g_strdup_printf(
	                          "time: is foretold from the names of %zu files; only the variables and levels of a sample of %u are shown",
	                          collection->count, inventories->len);

	list_axes(layout, inventories);
	layout->has_both_axes = collection->files->lead != ZF_UNTOLD ||
	                        (layout->runs->len > 1 && layout->leads->len > 1);
	return zf_grib_variables_find(&layout->found, inventories, collection->reader.heads,
	                              error) &&
	       zf_grib_lay_out(layout, collection->reader.heads, note, error);
}

static void hold_memory(const ZfContainer *container, const ZfGribCollection *collection)
{
	for (const ZfGribFile *file = collection->files;
	     file < collection->files + collection->count; file++) {
		const ZfContainerFile *opened = file->opened;

		zf_charge_hold(container->charge,
		               sizeof *file + strlen(file->address) + (opened ? ZF_KIB : 0));
		if (opened)
			container->hierarchy->modified =
			        MAX(container->hierarchy->modified, opened->modified);
	}
	for (guint i = 0; collection->inventories && i < collection->inventories->len; i++)
		zf_charge_hold(container->charge,
		               2 * g_bytes_get_size(collection->inventories->pdata[i]));
}

bool zf_grib_open(ZfContainer *container, ZfOrigin *origin, const ZfGribOptions *options,
                  GError **error)
{
	ZfGribCollection *collection = zf_grib_collection_new(origin->store, options->files->len);
	g_autofree GBytes **inventories = g_new0(GBytes *, collection->count);
	Opener opener = { collection, options, zf_store_threads(origin->store), inventories };

	container->references = &collection->references;
	collection->reader.roots = origin->roots;
	collection->reader.tiers = origin->tiers;
	collection->workers = options->workers;
	list_labels(&opener);
	for (size_t n = 0; n < collection->count; n++)
		describe_file(&collection->layout, options->files->pdata[n], &collection->files[n]);

	bool ok = zf_grib_check_installed(error) && lay_out(&opener, error) &&
	          zf_container_take_header(container, collection->layout.header, error);

	for (size_t n = 0; n < collection->count; n++)
		g_bytes_unref(inventories[n]);
	g_clear_pointer(&collection->reader.heads, g_hash_table_destroy);
	g_clear_pointer(&collection->layout.header, g_bytes_unref);
	if (ok)
		hold_memory(container, collection);
	return ok;
}
