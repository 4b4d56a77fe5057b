/* A zip as a store, whose keys are its entries. Their CRCs and sizes are their versions. */
#include "zarrfs/container/kinds.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/zip/directory.h"
#include "zarrfs/store/backend.h"

typedef struct {
	ZfStore store;
	ZfContainerFile file;
	ZfZipDirectory directory;
	char *top; /* the folder that the Zarr store is in: empty, or ending with a slash */

	/* A deflated shard is inflated whole, and asked for a range at a time. */
	GMutex lock;
	const ZfZipEntry *last_inflated;
	GBytes *inflated;
} Zip;

/* It goes in steps, which run on the file readers, and between which it waits for the file. */
typedef struct {
	ZfTask step; /* first, for its callback */
	Zip *zip;
	ZfFetch fetch;
	ZfFetchDone *done;
	void *context;
	ZfZipEntry *entry;
	uint64_t offset, length; /* wanted, in the entry */
	ZfFetched answer;        /* the file's latest */
} Read;

static char *version_of(const ZfZipEntry *entry)
{
	return g_strdup_printf("%08" PRIx32 "-%" PRIx64, entry->crc, entry->size);
}

static void finish(ZfTask *step)
{
	g_autofree Read *read = (Read *)step;
	g_auto(ZfFetched) result = { .bytes = g_steal_pointer(&read->answer.bytes),
		                     .error = g_steal_pointer(&read->answer.error),
		                     .has_timed_out = read->answer.has_timed_out,
		                     .modified = read->zip->file.modified,
		                     .is_checkable = true };

	if (result.bytes) {
		result.version = version_of(read->entry);
		result.size = read->entry->size;
	}
	read->done(&result, read->context);
	zf_fetched_clear(&read->answer);
	zf_fetch_clear(&read->fetch);
}

static void schedule(Read *read)
{
	zf_workers_schedule(read->zip->store.io->file_readers, &read->step,
	                    read->fetch.urgent ? 0 : g_get_monotonic_time());
}

static void take_answer(ZfFetched *fetched, void *context)
{
	Read *read = context;

	read->answer = *fetched;
	*fetched = (ZfFetched){ 0 };
	if (zf_error_is(read->answer.error, CHANGED)) {
		g_clear_error(&read->answer.error);
		zf_set_error(&read->answer.error, FAILED,
		             "the zip has changed since it was opened; refresh the mount");
	}
	if (read->answer.error)
		read->step.run = finish;
	schedule(read);
}

static void ask(Read *read, uint64_t offset, uint64_t length, void (*next)(ZfTask *step))
{
	zf_fetched_clear(&read->answer);
	read->step.run = next;
	zf_container_file_fetch(&read->zip->file,
	                        (ZfFetch){ .offset = offset,
	                                   .length = length,
	                                   .wanted_at = read->fetch.wanted_at,
	                                   .is_unwanted = read->fetch.is_unwanted,
	                                   .urgent = read->fetch.urgent },
	                        take_answer, read);
}

static void ask_for_range(ZfTask *step)
{
	Read *read = (Read *)step;

	if (!read->answer.bytes ||
	    zf_zip_take_local_header(read->entry, g_bytes_get_data(read->answer.bytes, NULL),
	                             &read->answer.error)) {
		ask(read, read->entry->data_offset + read->offset, read->length, finish);
		return;
	}
	g_clear_pointer(&read->answer.bytes, g_bytes_unref);
	finish(step);
}

static GBytes *cut_from_inflated(const Read *read)
{
	Zip *zip = read->zip;
	ZF_LOCK_SCOPE(&zip->lock);

	return zip->last_inflated == read->entry
	               ? g_bytes_new_from_bytes(zip->inflated, read->offset, read->length)
	               : NULL;
}

static void unpack(ZfTask *step)
{
	Read *read = (Read *)step;
	g_autoptr(GBytes) record = g_steal_pointer(&read->answer.bytes);
	g_autoptr(GBytes) whole = zf_zip_unpack(
	        read->entry, record, zf_store_memory(&read->zip->store), &read->answer.error);

	if (whole && read->length < read->entry->size) {
		ZF_LOCK_SCOPE(&read->zip->lock);

		g_bytes_unref(read->zip->inflated);
		read->zip->inflated = g_bytes_ref(whole);
		read->zip->last_inflated = read->entry;
	}
	if (whole)
		read->answer.bytes = g_bytes_new_from_bytes(whole, read->offset, read->length);
	finish(step);
}

static bool check_entry(Read *read, GError **error)
{
	const ZfZipEntry *entry = read->entry;
	g_autofree char *version = entry ? version_of(entry) : NULL;

	if (read->fetch.version && !zf_is(version, read->fetch.version))
		return zf_fail_changed(error);
	if (!entry)
		return false;
	if (entry->is_encrypted)
		return zf_fail(error, UNSUPPORTED, "the zip's entry is encrypted");
	if (entry->method != ZF_ZIP_STORED && entry->method != ZF_ZIP_DEFLATED)
		return zf_fail(error, UNSUPPORTED,
		               "zip method %d is not supported, only stored and deflated entries",
		               entry->method);
	return zf_fetch_resolve(&read->fetch, entry->size, &read->offset, &read->length, error);
}

static void begin(ZfTask *step)
{
	Read *read = (Read *)step;
	const ZfZipEntry *entry = read->entry;
	bool is_there = check_entry(read, &read->answer.error);

	if (is_there)
		read->answer.bytes =
		        read->fetch.is_check ? g_bytes_new("", 1) : cut_from_inflated(read);
	if (!is_there || read->answer.bytes)
		finish(step);
	else if (entry->method == ZF_ZIP_DEFLATED || read->length == entry->size)
		ask(read, entry->offset, entry->end - entry->offset, unpack);
	else if (entry->data_offset == 0)
		ask(read, entry->offset, ZF_ZIP_LOCAL_HEADER, ask_for_range);
	else
		ask_for_range(step);
}

static void zip_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	Zip *zip = (Zip *)store;
	g_autofree char *name = g_strconcat(zip->top, fetch->key, NULL);
	ZfZipEntry *entry = zf_zip_seek(&zip->directory, name);
	Read *read = g_new(Read, 1);

	*read = (Read){ .step.run = begin,
		        .zip = zip,
		        .fetch = zf_fetch_copy(fetch),
		        .done = done,
		        .context = context,
		        .entry = entry && zf_is(entry->name, name) ? entry : NULL };
	schedule(read);
}

static bool zip_list(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	const Zip *zip = (Zip *)store;
	g_autofree char *prefix = g_strconcat(zip->top, folder, NULL);
	g_autoptr(GString) next = g_string_new(prefix);
	size_t skipped = strlen(prefix);
	const ZfZipEntry *entry;

	while ((entry = zf_zip_seek(&zip->directory, next->str)) &&
	       g_str_has_prefix(entry->name, prefix)) {
		size_t length = strcspn(entry->name + skipped, "/");
		bool is_folder = entry->name[skipped + length] == '/';

		zf_listing_add(listing, entry->name + skipped, length, is_folder);
		g_string_printf(next, "%.*s%c", (int)(skipped + length), entry->name,
		                is_folder ? '/' + 1 : 1);
	}
	return true;
}

static void zip_free(ZfStore *store)
{
	Zip *zip = (Zip *)store;

	zf_container_file_clear(&zip->file);
	zf_zip_directory_clear(&zip->directory);
	g_bytes_unref(zip->inflated);
	g_mutex_clear(&zip->lock);
	g_free(zip->top);
	g_free(zip);
}

/* The folder of the outermost document. Zipping a folder puts it there, and macOS adds another. */
static bool find_top(Zip *zip, GError **error)
{
	const GArray *entries = zip->directory.entries;
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < entries->len; i++) {
		const char *name = g_array_index(entries, ZfZipEntry, i).name,
		           *slash = strrchr(name, '/');

		if (zf_document_format(name) || zf_is(slash ? slash + 1 : name, ".zmetadata"))
			g_ptr_array_add(folders, g_strndup(name, slash ? slash + 1 - name : 0));
	}
	g_ptr_array_sort(folders, zf_compare_strings);
	if (folders->len == 0)
		return zf_fail(error, INVALID, "the zip holds no Zarr store");
	zip->top = g_strdup(folders->pdata[0]);
	ZF_EACH (char, folder, folders)
		if (!g_str_has_prefix(folder, zip->top))
			return zf_fail(
			        error, UNSUPPORTED,
			        "the zip holds several Zarr stores, such as %s and %s; unzip it",
			        zip->top, folder);
	return true;
}

bool zf_zip_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark, GError **error)
{
	static const ZfBackend backend = { .fetch = zip_fetch, .list = zip_list, .free = zip_free };
	const ZfStore *outer = origin->store;
	Zip *zip = g_new0(Zip, 1);
	bool has_no_root;

	zf_store_note_found(origin->store);
	zip->store = (ZfStore){ .backend = &backend,
		                .options = outer->options,
		                .io = outer->io,
		                .carrier = origin->store,
		                .address.name = g_strdup(zf_store_name(outer)),
		                .identity = g_strconcat(outer->identity, "\nzip", NULL) };
	container->kind = "zip";
	container->zip = &zip->store;
	if (!zf_container_file_open(&zip->file, origin->store, mark, error) ||
	    !zf_zip_directory_read(&zip->directory, &zip->file, container->charge, error) ||
	    !find_top(zip, error))
		return false;
	container->hierarchy = zf_hierarchy_load(&zip->store, !origin->options->no_consolidated,
	                                         container->charge, &has_no_root, error);
	return container->hierarchy != NULL;
}
