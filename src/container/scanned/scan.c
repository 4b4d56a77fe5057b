#include "zarrfs/container/scanned/scan.h"

#include "zarrfs/store/backend.h"

typedef struct {
	struct Scan *scan;
	uint64_t offset;
	ZfFetched fetched;
} Download;

typedef struct Scan {
	ZfTask pass; /* first, for its callback */
	ZfScanSpec spec;
	ZfFetchDone *done;
	void *context;
	ZfImage *image;
	GArray *downloads;
	atomic_size_t pending; /* of those, and one more while they are being started */
} Scan;

/* Not on a thread of the network, since a pass may take long. */
static void end_download(Scan *scan)
{
	if (--scan->pending == 0)
		zf_workers_schedule(scan->spec.file->store->io->file_readers, &scan->pass, 0);
}

static void take_download(ZfFetched *fetched, void *context)
{
	Download *download = context;

	download->fetched = *fetched;
	*fetched = (ZfFetched){ 0 };
	end_download(download->scan);
}

static void start_downloads(Scan *scan, const GArray *spans)
{
	scan->pending = spans->len + 1;
	g_array_set_size(scan->downloads, spans->len);
	for (guint i = 0; i < spans->len; i++) {
		const ZfSpan *span = &g_array_index(spans, ZfSpan, i);
		Download *download = &g_array_index(scan->downloads, Download, i);

		*download = (Download){ .scan = scan, .offset = span->offset };
		zf_container_file_fetch(scan->spec.file,
		                        (ZfFetch){ .offset = span->offset,
		                                   .length = span->size,
		                                   .is_unwanted = scan->spec.is_unwanted,
		                                   .urgent = true },
		                        take_download, download);
	}
	end_download(scan);
}

static void add_downloads(Scan *scan, ZfFetched *outcome)
{
	for (guint i = 0; i < scan->downloads->len; i++) {
		Download *download = &g_array_index(scan->downloads, Download, i);

		if (download->fetched.bytes)
			zf_image_add(scan->image, download->offset, download->fetched.bytes);
		else if (!outcome->error && download->fetched.error)
			outcome->error = g_steal_pointer(&download->fetched.error);
		else if (!outcome->error)
			zf_fail_changed(&outcome->error);
		outcome->has_timed_out |= download->fetched.has_timed_out;
		zf_fetched_clear(&download->fetched);
	}
}

static void run_pass(ZfTask *task)
{
	Scan *scan = (Scan *)task;
	g_autoptr(GArray) lacking = g_array_new(false, false, sizeof(ZfSpan));
	g_auto(ZfFetched) outcome = { 0 };

	add_downloads(scan, &outcome);
	if (!outcome.error)
		outcome.bytes = zf_image_pass(scan->image, scan->spec.scanner, scan->spec.subject,
		                              lacking, &outcome.error);
	if (lacking->len > 0) {
		start_downloads(scan, lacking);
		return;
	}
	outcome.version = g_strdup(scan->spec.file->version);
	zf_image_free(scan->image);
	g_array_unref(scan->downloads);
	scan->done(&outcome, scan->context);
	g_free(scan);
}

void zf_scan_start(const ZfScanSpec *spec, ZfFetchDone *done, void *context)
{
	const ZfContainerFile *file = spec->file;
	Scan *scan = g_new(Scan, 1);

	*scan = (Scan){ .pass.run = run_pass,
		        .spec = *spec,
		        .done = done,
		        .context = context,
		        .image = zf_image_new(file->size, zf_store_memory(file->store)),
		        .downloads = g_array_new(false, true, sizeof(Download)),
		        .pending = 1 };
	if (spec->head && !file->whole)
		zf_image_add(scan->image, 0, spec->head);
	end_download(scan);
}

static void pass_on(ZfFetched *fetched, void *context)
{
	g_autoptr(GAsyncQueue) outcomes = context;

	g_async_queue_push(outcomes, g_memdup2(fetched, sizeof *fetched));
	*fetched = (ZfFetched){ 0 };
}

GBytes *zf_scan_now(const ZfScanSpec *spec, GError **error)
{
	g_autoptr(GAsyncQueue) outcomes = g_async_queue_new();

	zf_scan_start(spec, pass_on, g_async_queue_ref(outcomes));

	g_autofree ZfFetched *outcome = g_async_queue_pop(outcomes);

	g_free(outcome->version);
	if (outcome->error)
		g_propagate_error(error, outcome->error);
	return outcome->bytes;
}
