#include "zarrfs/container/grib/inventory.h"

#include "zarrfs/format/grib/index.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/naming.h"

#define LARGEST_INDEX (64 * ZF_MIB)
#define MOST_PADDING 128 /* after a file's last message */

enum { NOAA, ECMWF, INDEX_KINDS };

/* A server may refuse what is absent in any way, and the scan will meet a fault that lasts. */
static GArray *read_index(ZfGribReader *reader, const char *address)
{
	for (unsigned tried = 0, first = reader->preferred_index; tried < INDEX_KINDS; tried++) {
		unsigned kind = (first + tried) % INDEX_KINDS;
		g_autofree char *own = zf_address_beside(address, kind == ECMWF ? ".index" : ".idx",
		                                         kind == ECMWF);
		g_autoptr(ZfStore) store = zf_roots_open(reader->roots, own, NULL);
		g_auto(ZfFetched) text =
		        store ? zf_store_fetch_now(store, &(ZfFetch){ .key = ZF_OWN_KEY,
		                                                      .length = LARGEST_INDEX,
		                                                      .urgent = true })
		              : (ZfFetched){ 0 };
		GArray *lines =
		        text.bytes ? zf_grib_index_parse(g_bytes_get_data(text.bytes, NULL) ?: "",
		                                         g_bytes_get_size(text.bytes), NULL)
		                   : NULL;

		if (lines) {
			reader->preferred_index = kind;
			return lines;
		}
	}
	return NULL;
}

static ZfFetched fetch_indicator(ZfStore *store, uint64_t offset)
{
	return zf_store_fetch_now(store, &(ZfFetch){ .key = ZF_OWN_KEY,
	                                             .extent = ZF_SPAN,
	                                             .offset = offset,
	                                             .length = ZF_GRIB_INDICATOR_SIZE,
	                                             .urgent = true });
}

/* One request tells the file's size and version, and whether it ends as its index says. */
static bool open_file(const ZfGribReader *reader, ZfGribFile *file, GArray **lines, GError **error)
{
	ZfStore *store = zf_roots_open(reader->roots, file->address, error);
	uint64_t last = *lines ? g_array_index(*lines, ZfIndexLine, (*lines)->len - 1).offset : 0;

	if (!store)
		return false;

	g_auto(ZfFetched) answer = fetch_indicator(store, last);

	if (!answer.bytes && *lines) {
		g_clear_pointer(lines, g_array_unref);
		zf_fetched_clear(&answer);
		answer = fetch_indicator(store, 0);
	}
	if (!answer.bytes) {
		zf_store_free(store);
		g_propagate_error(error, g_steal_pointer(&answer.error)
		                                 ?: g_error_new(ZF_ERROR, ZF_ERROR_FAILED,
		                                                "the file is missing"));
		return false;
	}
	if (!zf_grib_file_take(file, store, &answer, error))
		return false;

	const ZfContainerFile *opened = file->opened;
	uint64_t length = zf_grib_stated_length(g_bytes_get_data(answer.bytes, NULL));

	if (length == 0 || opened->size - last - length >= MOST_PADDING)
		g_clear_pointer(lines, g_array_unref);
	return true;
}

static GBytes *finish(const ZfGribFile *file, GArray *entries)
{
	for (guint i = 0; i < entries->len; i++)
		g_array_index(entries, ZfGribEntry, i).file = file->number;
	return zf_inventory_new(entries);
}

static GBytes *make_inventory(ZfGribReader *reader, ZfGribFile *file,
                              const atomic_bool *is_unwanted, GError **error)
{
	g_autoptr(GArray) lines = file->has_stale_index ? NULL : read_index(reader, file->address);

	if (!open_file(reader, file, &lines, error))
		return NULL;

	GArray *entries = lines ? zf_list_indexed(reader, file->opened, lines, error) : NULL;

	if (entries || *error)
		return entries ? finish(file, entries) : NULL;
	entries = zf_list_scanned(reader, file, is_unwanted, error);

	GBytes *inventory = entries ? finish(file, entries) : NULL;

	if (inventory &&
	    atomic_compare_exchange_strong(&file->inventory, &(GBytes *){ NULL }, inventory))
		g_bytes_ref(inventory);
	return inventory;
}

GBytes *zf_grib_inventory(ZfGribReader *reader, ZfGribFile *file, const atomic_bool *is_unwanted,
                          GError **error)
{
	g_autoptr(GError) cause = NULL;
	GBytes *known = file->inventory,
	       *inventory = known ? g_bytes_ref(known)
	                          : make_inventory(reader, file, is_unwanted, &cause);
	g_autofree char *name = cause ? zf_name_found(file->address) : NULL;

	if (cause)
		g_propagate_prefixed_error(error, g_steal_pointer(&cause), "%s: ", name);
	return inventory;
}
