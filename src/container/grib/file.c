#include "zarrfs/container/grib/file.h"

#include "zarrfs/locate/references.h"

#define PART (8 * ZF_MIB)

static void free_opened(ZfContainerFile *opened)
{
	zf_store_free(opened->store);
	zf_container_file_clear(opened);
	g_free(opened);
}

void zf_grib_file_clear(ZfGribFile *file)
{
	if (file->opened)
		free_opened(file->opened);
	g_bytes_unref(file->inventory);
}

bool zf_grib_file_take(ZfGribFile *file, ZfStore *store, const ZfFetched *answer, GError **error)
{
	ZfContainerFile *opened = g_new(ZfContainerFile, 1), *earlier = NULL;

	zf_store_note_found(store);
	if (!zf_container_file_open(opened, store, answer, error)) {
		free_opened(opened);
		return false;
	}
	if (atomic_compare_exchange_strong(&file->opened, &earlier, opened)) {
		file->is_settled = answer->is_checkable && !answer->is_coarse;
		return true;
	}

	bool is_same = g_strcmp0(earlier->version, opened->version) == 0;

	free_opened(opened);
	return is_same || zf_fail_changed_since_scan(error);
}

/* In parts that are downloaded side by side. */
static GBytes *download(const ZfGribWindow *window, uint64_t offset, uint64_t size, GError **error)
{
	const ZfContainerFile *file = window->file;
	size_t count = zf_div_up(size, PART);

	if (count == 1 || file->whole)
		return zf_container_file_read(file, offset, size, error);

	g_autofree ZfFetch *fetches = g_new(ZfFetch, count);
	g_autofree ZfFetched *parts = g_new0(ZfFetched, count);
	g_autoptr(GByteArray) whole = g_byte_array_sized_new(size);

	for (size_t i = 0; i < count; i++)
		fetches[i] = (ZfFetch){ .key = ZF_OWN_KEY,
			                .version = file->version,
			                .extent = ZF_SPAN,
			                .offset = offset + i * PART,
			                .length = MIN(size - i * PART, PART),
			                .is_unwanted = window->is_unwanted,
			                .urgent = true };
	zf_store_fetch_all(file->store, fetches, count, parts);
	for (ZfFetched *part = parts; part < parts + count; zf_fetched_clear(part++)) {
		if (part->bytes)
			g_byte_array_append(whole, g_bytes_get_data(part->bytes, NULL),
			                    g_bytes_get_size(part->bytes));
		else if (part->error && !*error)
			*error = g_steal_pointer(&part->error);
	}
	return whole->len == size ? g_byte_array_free_to_bytes(g_steal_pointer(&whole)) : NULL;
}

static const char *get(ZfGribSource *source, uint64_t offset, size_t size, GError **error)
{
	ZfGribWindow *window = (ZfGribWindow *)source;

	if (!window->window || offset < window->offset ||
	    offset + size > window->offset + g_bytes_get_size(window->window)) {
		g_bytes_unref(window->window);
		window->offset = offset;
		window->window =
		        download(window, offset,
		                 MIN(MAX(size, window->appetite), source->size - offset), error);
	}
	if (!window->window && (!*error || zf_error_is(*error, CHANGED))) {
		g_clear_error(error);
		zf_fail_changed_since_scan(error);
	}
	return window->window ? (const char *)g_bytes_get_data(window->window, NULL) +
	                                (offset - window->offset)
	                      : NULL;
}

ZfGribWindow zf_grib_window(const ZfContainerFile *file, uint64_t appetite,
                            const atomic_bool *is_unwanted)
{
	return (ZfGribWindow){ .source = { get, file->size },
		               .file = file,
		               .appetite = appetite,
		               .is_unwanted = is_unwanted };
}

void zf_grib_window_clear(ZfGribWindow *window)
{
	g_bytes_unref(window->window);
}
