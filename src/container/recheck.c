#include "zarrfs/container/recheck.h"

#include "zarrfs/container/scanned/scan.h"
#include "zarrfs/format/likeness.h"
#include "zarrfs/store/targets.h"

typedef struct {
	const ZfLocation *location;
	ZfRechecked *done;
	void *context;
} Waiter;

/* Of one array in one file. The references' lock guards it. */
typedef struct {
	const ZfArray *array;
	ZfContainerFile file;
	ZfLikeness *likeness;
	GArray *waiters; /* while the header is being read */
	bool is_read;
} Recheck;

static void free_recheck(void *data)
{
	Recheck *recheck = data;

	zf_container_file_clear(&recheck->file);
	zf_likeness_free(recheck->likeness);
	g_free(recheck);
}

/* NULL unless the file is newer than its reference. */
static Recheck *find_locked(const ZfArray *array, const ZfReference *reference)
{
	ZfNewerFile *newer = zf_references_newer_locked(array->locator->references, reference);

	if (!newer)
		return NULL;
	if (!newer->rechecks)
		newer->rechecks = g_hash_table_new_full(NULL, NULL, NULL, free_recheck);

	Recheck *recheck = g_hash_table_lookup(newer->rechecks, array);

	if (!recheck) {
		recheck = g_new(Recheck, 1);
		*recheck = (Recheck){ .array = array,
			              .file = { .store = reference->store,
			                        .key = newer->key,
			                        .version = g_strdup(newer->version),
			                        .size = newer->size,
			                        .modified = newer->modified },
			              .likeness = zf_likeness_new(array) };
		g_hash_table_insert(newer->rechecks, (void *)array, recheck);
	}
	return recheck;
}

/* Where the header cannot tell, only the file's date is left to warn of. */
static void judge_locked(Recheck *recheck, const ZfLocation *location, GError **error)
{
	const ZfReference *reference = location->reference;

	if (zf_likeness_is_known(recheck->likeness))
		zf_likeness_check(recheck->likeness, location->object,
		                  (ZfSpan){ reference->offset, reference->length }, error);
	else
		zf_target_check_age(reference->store, reference->key, recheck->file.modified,
		                    recheck->array->locator->references->written_at);
}

bool zf_recheck_is_due(const ZfArray *array, const ZfLocation *location, GError **error)
{
	const ZfReference *reference = location->reference;

	if (!reference || !reference->is_unchecked)
		return false;

	ZF_LOCK_SCOPE(&array->locator->references->lock);
	Recheck *recheck = find_locked(array, reference);

	/* What a reference takes whole is an object of Zarr. */
	if (recheck && (reference->length == ZF_WHOLE_FILE || zf_array_sharding(array) ||
	                recheck->file.size == 0))
		recheck->is_read = true;
	if (recheck && recheck->is_read)
		judge_locked(recheck, location, error);
	return recheck && !recheck->is_read;
}

/* A file past the scanner's limits is no worse than one of another format. */
static void end_scan(ZfFetched *scanned, void *context)
{
	Recheck *recheck = context;
	const ZfArray *array = recheck->array;
	GMutex *lock = &array->locator->references->lock;
	bool has_failed = scanned->error && !zf_error_is(scanned->error, UNSUPPORTED);

	g_mutex_lock(lock);

	g_autoptr(GArray) waiters = g_steal_pointer(&recheck->waiters);

	recheck->is_read = !has_failed;
	if (scanned->error) {
		zf_likeness_free(recheck->likeness);
		recheck->likeness = zf_likeness_new(array);
	}
	g_mutex_unlock(lock);
	for (guint i = 0; i < waiters->len; i++) {
		const Waiter *waiter = &g_array_index(waiters, Waiter, i);
		g_autoptr(GError) error = has_failed ? g_error_copy(scanned->error) : NULL;

		if (!has_failed)
			zf_recheck_is_due(array, waiter->location, &error);
		waiter->done(waiter->context, error);
	}
}

/* False if the header has been read meanwhile. */
static bool await_header(const ZfArray *array, Waiter waiter)
{
	ZF_LOCK_SCOPE(&array->locator->references->lock);
	Recheck *recheck = find_locked(array, waiter.location->reference);

	if (recheck->is_read)
		return false;
	if (!recheck->waiters) {
		recheck->waiters = g_array_new(false, false, sizeof waiter);
		zf_scan_start(&(ZfScanSpec){ .file = &recheck->file,
		                             .scanner = zf_scan_likeness,
		                             .subject = recheck->likeness },
		              end_scan, recheck);
	}
	g_array_append_val(recheck->waiters, waiter);
	return true;
}

void zf_recheck(const ZfArray *array, const ZfLocation *location, ZfRechecked *done, void *context)
{
	g_autoptr(GError) error = NULL;

	if (await_header(array, (Waiter){ location, done, context }))
		return;
	zf_recheck_is_due(array, location, &error);
	done(context, error);
}
