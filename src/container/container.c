#include "zarrfs/container/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/container/scanned/scan.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/store/backend.h"

#define ICECHUNK_1_MARK "refs/branch.main/ref.json"

static bool is_named_as_set_or_zip(const char *name)
{
	return g_str_has_suffix(name, ".zip") || g_str_has_suffix(name, ".json") ||
	       g_str_has_suffix(name, ".json.gz") || g_str_has_suffix(name, ".json.zst");
}

/* HDF5's signature may lie further on than the mark reaches. */
static bool open_file(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                      GError **error)
{
	size_t size;
	const char *bytes = g_bytes_get_data(mark->bytes, &size);
	bool is_zip = size > 0 && *bytes == 'P', is_json = size > 0 && *bytes == '{';

	if (size == 0)
		return zf_fail(error, INVALID, "the file is empty");
	if (zf_format_of_head(mark->bytes) ||
	    (zf_is_named_as_data_file(origin->store->address.name) && !is_zip && !is_json))
		return zf_scanned_open(container, origin, mark, error);
	return (is_zip ? zf_zip_open : zf_kerchunk_json_open)(container, origin, mark, error);
}

static bool refuse_early_icechunk(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                                  GError **error)
{
	return zf_fail(error, UNSUPPORTED,
	               "this repository is in the layout of Icechunk 0.1, which later releases of "
	               "Icechunk do not read either; copy it to plain Zarr with that release");
}

/* In the order of preference. The last is the one for a file. */
static const struct {
	const char *key;
	ZfContainerOpen *open;
} kinds[] = {
	{ "repo", zf_icechunk_2_open },
	{ ICECHUNK_1_MARK, zf_icechunk_1_open },
	{ "refs/branch.main/ZZZZZZZZ.json", refuse_early_icechunk },
	{ ".zmetadata", zf_kerchunk_parquet_open },
	{ ZF_OWN_KEY, open_file },
};

#define KINDS G_N_ELEMENTS(kinds)

static ZfFetch first_byte_of(const char *key)
{
	return (ZfFetch){ .key = key, .extent = ZF_SPAN, .length = 1, .urgent = true };
}

/* Web servers refuse to send a folder in many ways, and buckets may deny what is absent. */
static bool tells_nothing(size_t kind, const ZfFetched *mark)
{
	return !mark->bytes && (!mark->error || zf_error_is(mark->error, FORBIDDEN) ||
	                        (kind == KINDS - 1 && !zf_error_is(mark->error, INVALID)));
}

/* Without an error, false means that no kind from `first` on is there. */
static bool open_marked(ZfContainer *container, ZfOrigin *origin, size_t first, GError **error)
{
	ZfFetch fetches[KINDS] = { [KINDS - 1] = first_byte_of(ZF_OWN_KEY) };
	ZfFetched marks[KINDS];
	size_t kind = first;

	if (!is_named_as_set_or_zip(origin->store->address.name)) {
		if (zf_scanned_open_kept(container, origin, error) || *error)
			return !*error;
		fetches[KINDS - 1].extent = ZF_HEAD;
		fetches[KINDS - 1].length = ZF_HEAD_SIZE;
	}
	for (size_t i = first; i < KINDS - 1; i++)
		fetches[i] = (ZfFetch){ .key = kinds[i].key,
			                .length = ZF_MAX_DOCUMENT_SIZE,
			                .urgent = true };
	zf_store_fetch_all(origin->store, fetches + first, KINDS - first, marks + first);
	while (kind < KINDS && tells_nothing(kind, &marks[kind]))
		kind++;
	if ((kind < KINDS && !marks[kind].bytes && marks[KINDS - 1].bytes) ||
	    zf_error_is(marks[KINDS - 1].error, MOVED))
		kind = KINDS - 1;

	bool ok = kind < KINDS && marks[kind].bytes &&
	          kinds[kind].open(container, origin, &marks[kind], error);

	if (kind < KINDS && marks[kind].error)
		g_propagate_error(error, g_steal_pointer(&marks[kind].error));
	for (size_t i = first; i < KINDS; i++)
		zf_fetched_clear(&marks[i]);
	return ok;
}

const char *const zf_store_marks[] = {
	"zarr.json", ".zmetadata", ".zgroup", ".zarray", "repo", NULL
};

bool zf_is_listing_of_store(const ZfListing *listing)
{
	return listing->is_enough ||
	       (g_ptr_array_find_with_equal_func(listing->folders, "refs", g_str_equal, NULL) &&
	        g_ptr_array_find_with_equal_func(listing->folders, "snapshots", g_str_equal, NULL));
}

bool zf_holds_container(ZfStore *store)
{
	ZfFetch fetches[G_N_ELEMENTS(zf_store_marks)];
	ZfFetched found[G_N_ELEMENTS(fetches)];
	bool has_mark = false;

	for (size_t i = 0; i < G_N_ELEMENTS(fetches); i++)
		fetches[i] = first_byte_of(zf_store_marks[i] ? zf_store_marks[i] : ICECHUNK_1_MARK);
	zf_store_fetch_all(store, fetches, G_N_ELEMENTS(fetches), found);
	for (size_t i = 0; i < G_N_ELEMENTS(found); i++) {
		has_mark |= found[i].bytes != NULL;
		zf_fetched_clear(&found[i]);
	}
	return has_mark;
}

bool zf_holds_grib(ZfStore *store)
{
	g_auto(ZfFetched) start = zf_store_fetch_now(store, &(ZfFetch){ .key = ZF_OWN_KEY,
	                                                                .extent = ZF_HEAD,
	                                                                .length = ZF_KIB,
	                                                                .urgent = true });

	return start.bytes && zf_format_of_head(start.bytes) == zf_format_named("grib");
}

bool zf_is_named_as_container(const char *name)
{
	return is_named_as_set_or_zip(name) || zf_is_named_as_data_file(name);
}

/* A name only saves requests, to which some servers would not answer that nothing is there. */
static bool open_any(ZfContainer *container, ZfOrigin *origin, GError **error)
{
	g_autoptr(GError) as_zarr = NULL, as_file = NULL;
	bool has_no_root;

	if (origin->grib.files->len > 1 || origin->grib.stack)
		return zf_grib_open(container, origin, &origin->grib, error);
	if (zf_is_named_as_container(origin->store->address.name)) {
		if (open_marked(container, origin, KINDS - 1, error) || *error)
			return !*error;
	} else if (origin->is_file && open_marked(container, origin, KINDS - 1, &as_file)) {
		return true;
	} else if (as_file && !zf_error_is(as_file, MOVED)) { /* an index may leave out the slash */
		g_propagate_error(error, g_steal_pointer(&as_file));
		return false;
	}
	container->kind = "zarr";
	container->hierarchy = zf_hierarchy_load(origin->store, !origin->options->no_consolidated,
	                                         container->charge, &has_no_root, &as_zarr);
	if (container->hierarchy || (has_no_root && open_marked(container, origin, 0, error)))
		return true;
	if (!*error)
		g_propagate_error(error, g_steal_pointer(&as_zarr));
	return false;
}

bool zf_container_open(ZfContainer *container, ZfOrigin *origin, GError **error)
{
	if (!open_any(container, origin, error))
		return false;
	zf_store_note_found(origin->store);
	if (container->references)
		container->references->written_at = container->hierarchy->modified;
	return !origin->options->revision || zf_is(container->kind, "icechunk") ||
	       zf_fail(error, USAGE, "--revision is for Icechunk repositories, and this is none");
}

void zf_container_clear(ZfContainer *container)
{
	g_clear_pointer(&container->hierarchy, zf_hierarchy_free);
	g_clear_pointer(&container->references, zf_references_free);
	g_clear_pointer(&container->zip, zf_store_free);
	g_clear_pointer(&container->warning, g_free);
	zf_fetched_clear(&container->header);
}
