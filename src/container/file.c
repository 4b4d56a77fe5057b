#include "zarrfs/container/file.h"

#include "zarrfs/base/error.h"

#define MOST_WITHOUT_RANGES ZF_GIB

bool zf_container_file_open(ZfContainerFile *file, ZfStore *store, const ZfFetched *first_byte,
                            GError **error)
{
	*file = (ZfContainerFile){ .store = store,
		                   .version = g_strdup(first_byte->version),
		                   .size = first_byte->size,
		                   .modified = first_byte->modified };
	if (!first_byte->lacks_ranges && first_byte->size > 0)
		return true;

	g_auto(ZfFetched) whole = zf_store_fetch_now(
	        store,
	        &(ZfFetch){ .key = ZF_OWN_KEY, .length = MOST_WITHOUT_RANGES, .urgent = true });

	if (!whole.bytes)
		return zf_fail(
		        error, FAILED,
		        "the server sends no ranges or no size, and the whole file fails: %s",
		        whole.error ? whole.error->message : "it is gone");
	g_free(file->version);
	file->version = g_steal_pointer(&whole.version);
	file->whole = g_steal_pointer(&whole.bytes);
	file->size = g_bytes_get_size(file->whole);
	return true;
}

bool zf_container_file_open_by_head(ZfContainerFile *file, ZfStore *store, const ZfFetched *head,
                                    uint64_t asked, GError **error)
{
	ZfFetched known = *head;

	if (g_bytes_get_size(head->bytes) < asked) {
		known.size = g_bytes_get_size(head->bytes);
		known.lacks_ranges = false;
	}
	return zf_container_file_open(file, store, &known, error);
}

void zf_container_file_clear(ZfContainerFile *file)
{
	g_clear_pointer(&file->version, g_free);
	g_clear_pointer(&file->whole, g_bytes_unref);
}

static ZfFetch within(const ZfContainerFile *file, ZfFetch span)
{
	span.key = file->key ? file->key : ZF_OWN_KEY;
	span.version = file->version;
	span.extent = ZF_SPAN;
	return span;
}

void zf_container_file_fetch(const ZfContainerFile *file, ZfFetch span, ZfFetchDone *done,
                             void *context)
{
	if (!file->whole) {
		span = within(file, span);
		zf_store_fetch(file->store, &span, done, context);
		return;
	}

	g_auto(ZfFetched) part = { g_bytes_new_from_bytes(file->whole, span.offset, span.length) };

	done(&part, context);
}

GBytes *zf_container_file_read(const ZfContainerFile *file, uint64_t offset, uint64_t length,
                               GError **error)
{
	if (offset > file->size || length > file->size - offset)
		return zf_fail_null(error, INVALID, "the file is truncated or damaged");
	if (length == 0)
		return g_bytes_new("", 0);
	if (file->whole)
		return g_bytes_new_from_bytes(file->whole, offset, length);

	ZfFetch span =
	        within(file, (ZfFetch){ .offset = offset, .length = length, .urgent = true });
	g_auto(ZfFetched) part = zf_store_fetch_now(file->store, &span);

	if (part.error)
		g_propagate_error(error, g_steal_pointer(&part.error));
	return g_steal_pointer(&part.bytes);
}
