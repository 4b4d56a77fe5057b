/*
 * An inventory by a scan. Each message tells only where the next begins, so the file is streamed.
 *
 * The tiers keep a scan as each field's place and head. What ecCodes makes of a head may depend on
 * its version, so that is asked again.
 */
#include "zarrfs/container/grib/inventory.h"

#include "zarrfs/format/header.h"
#include "zarrfs/store/backend.h"

#define STREAMED (16 * ZF_MIB)
#define READ_LOCALLY (16 * ZF_KIB)
#define LARGEST_SCAN (256 * ZF_MIB)

/* The head follows it. */
typedef struct {
	uint64_t offset, length;
	uint32_t head_size;
	uint16_t number, is_wide;
} Record;

static GBytes *scan(const ZfContainerFile *file, const atomic_bool *is_unwanted, GError **error)
{
	bool is_local = zf_is(file->store->address.scheme, "file");
	g_auto(ZfGribWindow) window =
	        zf_grib_window(file, is_local ? READ_LOCALLY : STREAMED, is_unwanted);
	g_autoptr(GByteArray) records = g_byte_array_new();

	for (Record record = { 0 }; zf_grib_find(&window.source, &record.offset, error);
	     record.offset += record.length) {
		if (record.offset == file->size)
			return records->len ? g_byte_array_free_to_bytes(g_steal_pointer(&records))
			                    : zf_fail_null(error, INVALID,
			                                   "the file has no GRIB message");

		g_autoptr(GArray) heads = zf_grib_heads(&window.source, record.offset, SIZE_MAX,
		                                        &record.length, error);

		if (!heads)
			return NULL;
		for (record.number = 0; record.number < heads->len; record.number++) {
			const ZfGribHead *head = &g_array_index(heads, ZfGribHead, record.number);

			record.head_size = g_bytes_get_size(head->bytes);
			record.is_wide = head->is_wide;
			g_byte_array_append(records, (const guint8 *)&record, sizeof record);
			g_byte_array_append(records, g_bytes_get_data(head->bytes, NULL),
			                    record.head_size);
			if (records->len > LARGEST_SCAN)
				return zf_fail_null(
				        error, UNSUPPORTED,
				        "the headers of its messages are past the limit of 256 MiB");
		}
	}
	return NULL;
}

static GBytes *find_or_scan(const ZfGribReader *reader, const ZfGribFile *file,
                            const atomic_bool *is_unwanted, GError **error)
{
	const ZfContainerFile *opened = file->opened;
	g_autofree char *name =
	        zf_entry_name(zf_store_identity(opened->store),
	                      &(ZfFetch){ .key = ZF_OWN_KEY, .version = opened->version },
	                      "messages " ZF_SCAN_FORMAT);
	ZfTierLookup lookup = { .name = name, .most = ZF_GIB };
	bool is_kept = reader->tiers && file->is_settled;

	if (is_kept)
		zf_tiers_get(reader->tiers, &lookup, 1);

	g_auto(ZfFetched) found = lookup.found;

	if (found.bytes)
		return g_steal_pointer(&found.bytes);

	GBytes *records = scan(opened, is_unwanted, error);

	if (records && is_kept)
		zf_tiers_put(reader->tiers, name, &(ZfFetched){ records, opened->version });
	return records;
}

GArray *zf_list_scanned(ZfGribReader *reader, const ZfGribFile *file,
                        const atomic_bool *is_unwanted, GError **error)
{
	g_autoptr(GBytes) records = find_or_scan(reader, file, is_unwanted, error);
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(ZfGribEntry));
	size_t size = 0;
	const char *bytes = records ? g_bytes_get_data(records, &size) : NULL;
	Record record;

	for (size_t at = 0; size - at >= sizeof record; at += record.head_size) {
		memcpy(&record, bytes + at, sizeof record);
		at += sizeof record;
		record.head_size = MIN(record.head_size, size - at);

		g_autoptr(GBytes) head = g_bytes_new(bytes + at, record.head_size);
		ZfGribEntry entry = { .offset = record.offset,
			              .length = record.length,
			              .number = record.number,
			              .is_wide = record.is_wide };

		if (!zf_head_identify(head, &entry.field, error)) {
			g_prefix_error(error, "the message at byte %lu: ", record.offset);
			return NULL;
		}
		zf_grib_reader_note_head(reader, &entry.field, head);
		g_array_append_val(entries, entry);
	}
	return records ? g_steal_pointer(&entries) : NULL;
}
