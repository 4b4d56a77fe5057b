#include "zarrfs/container/zip/directory.h"

#include <libdeflate.h>

#include "zarrfs/base/error.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define ENTRY_SIZE 46
#define LONGEST_TAIL (END64_SIZE + LOCATOR_SIZE + END_SIZE + UINT16_MAX)
#define LONGEST_HEADER (ZF_ZIP_LOCAL_HEADER + 2 * UINT16_MAX)
#define MAX_DIRECTORY ZF_GIB /* some ten million entries */
#define MAX_INFLATED (4 * ZF_GIB)
#define BEST_RATIO 1032 /* that deflate can reach */

typedef struct {
	uint64_t count, size, offset;
} Extent;

static bool damaged(GError **error, const char *how)
{
	return zf_fail(error, INVALID, "the zip is damaged: %s", how);
}

static bool has_signature(const char *record, const char *signature)
{
	return memcmp(record, signature, 4) == 0;
}

static bool read_zip64_end(const ZfContainerFile *file, const char *locator, Extent *extent,
                           GError **error)
{
	g_autoptr(GBytes) bytes =
	        zf_container_file_read(file, zf_load_le(locator + 8, 8), END64_SIZE, error);
	const char *end = bytes ? g_bytes_get_data(bytes, NULL) : NULL;

	if (!end)
		return false;
	*extent = (Extent){ .count = zf_load_le(end + 32, 8),
		            .size = zf_load_le(end + 40, 8),
		            .offset = zf_load_le(end + 48, 8) };
	return has_signature(end, "PK\6\6") || damaged(error, "its zip64 record is missing");
}

static bool find_directory(const ZfContainerFile *file, Extent *extent, GError **error)
{
	size_t size = MIN(file->size, LONGEST_TAIL);
	g_autoptr(GBytes) bytes = zf_container_file_read(file, file->size - size, size, error);

	if (!bytes)
		return false;
	for (size_t after = size; after >= END_SIZE; after--) {
		const char *end = (const char *)g_bytes_get_data(bytes, NULL) + after - END_SIZE;

		if (!has_signature(end, "PK\5\6") || zf_load_le(end + 20, 2) > size - after)
			continue;
		if (after >= END_SIZE + LOCATOR_SIZE && has_signature(end - LOCATOR_SIZE, "PK\6\7"))
			return read_zip64_end(file, end - LOCATOR_SIZE, extent, error);
		*extent = (Extent){ .count = zf_load_le(end + 10, 2),
			            .size = zf_load_le(end + 12, 4),
			            .offset = zf_load_le(end + 16, 4) };
		return zf_load_le(end + 4, 2) == 0 ||
		       zf_fail(error, UNSUPPORTED, "a zip in several parts is not supported");
	}
	return zf_fail(error, INVALID,
	               "this is no whole zip, since it does not end with a directory; "
	               "was it closed, and copied to its end?");
}

/* Extra field 1 has the true value of each of these that did not fit. */
static void widen(ZfZipEntry *entry, const char *extra, size_t size)
{
	uint64_t *fields[] = { &entry->size, &entry->packed, &entry->offset };

	for (size_t at = 0, length; at + 4 <= size; at += 4 + length) {
		length = MIN(zf_load_le(extra + at + 2, 2), size - at - 4);
		for (size_t i = 0, used = 0; zf_load_le(extra + at, 2) == 1 && i < 3; i++) {
			if (*fields[i] == UINT32_MAX && used + 8 <= length) {
				*fields[i] = zf_load_le(extra + at + 4 + used, 8);
				used += 8;
			}
		}
	}
}

/* Returns the record's size, or 0 if it is none. Old Windows programs write backslashes. */
static size_t parse_entry(ZfZipDirectory *directory, const char *record, size_t left)
{
	if (left < ENTRY_SIZE || !has_signature(record, "PK\1\2"))
		return 0;

	size_t name_size = zf_load_le(record + 28, 2), extra_size = zf_load_le(record + 30, 2);
	size_t size = ENTRY_SIZE + name_size + extra_size + zf_load_le(record + 32, 2);

	if (size > left)
		return 0;

	char *name =
	        g_string_chunk_insert_len(directory->names, record + ENTRY_SIZE, (gssize)name_size);
	ZfZipEntry entry = { .is_encrypted = record[8] & 1,
		             .method = zf_load_le(record + 10, 2),
		             .crc = zf_load_le(record + 16, 4),
		             .packed = zf_load_le(record + 20, 4),
		             .size = zf_load_le(record + 24, 4),
		             .offset = zf_load_le(record + 42, 4) };

	if (record[5] == 0) /* the system that wrote it */
		g_strdelimit(name, "\\", '/');
	while (*name == '/' || g_str_has_prefix(name, "./"))
		name++;
	entry.name = name;
	directory->name_bytes += name_size + 1;
	widen(&entry, record + ENTRY_SIZE + name_size, extra_size);
	g_array_append_val(directory->entries, entry);
	return size;
}

/* The size of a local header is not listed, so an entry is read up to where the next begins. */
static bool find_ends(GArray *entries, uint64_t last, GError **error)
{
	ZfZipEntry *all = (ZfZipEntry *)entries->data;
	g_autofree uint64_t *starts = g_new(uint64_t, entries->len + 1);

	for (size_t i = 0; i < entries->len; i++) {
		if (all[i].offset >= last)
			return damaged(error, "an entry lies past the directory");
		starts[i] = all[i].offset;
	}
	starts[entries->len] = last;
	qsort(starts, entries->len, sizeof *starts, zf_compare_uint64s);
	for (size_t i = 0; i < entries->len; i++) {
		const uint64_t *own = bsearch(&all[i].offset, starts, entries->len, sizeof *starts,
		                              zf_compare_uint64s);
		uint64_t room = own ? own[1] - own[0] : 0;

		if (room < ZF_ZIP_LOCAL_HEADER || all[i].packed > room - ZF_ZIP_LOCAL_HEADER)
			return damaged(error, "its entries overlap");
		all[i].end = all[i].offset + MIN(room, all[i].packed + LONGEST_HEADER);
	}
	return true;
}

/* GLib's sort is stable, and an entry begins with its name. */
static void keep_last_files(GArray *entries)
{
	ZfZipEntry *all = (ZfZipEntry *)entries->data;
	guint kept = 0;

	g_array_sort(entries, zf_compare_strings);
	for (guint i = 0; i < entries->len; i++)
		if (!g_str_has_suffix(all[i].name, "/") &&
		    (i + 1 == entries->len || !zf_is(all[i].name, all[i + 1].name)))
			memmove(&all[kept++], &all[i], sizeof *all);
	g_array_set_size(entries, kept);
}

/* Some writers let the count wrap at 65,536. */
bool zf_zip_directory_read(ZfZipDirectory *directory, const ZfContainerFile *file, ZfCharge *charge,
                           GError **error)
{
	Extent extent = { 0 };

	directory->entries = g_array_new(false, false, sizeof(ZfZipEntry));
	directory->names = g_string_chunk_new(64 * ZF_KIB);
	if (!find_directory(file, &extent, error))
		return false;
	if (extent.size > MAX_DIRECTORY)
		return zf_fail(error, UNSUPPORTED,
		               "the zip's directory is past the limit of 1 GiB");
	zf_charge_reserve(charge, 2 * extent.size); /* as stored and as parsed */

	g_autoptr(GBytes) bytes = zf_container_file_read(file, extent.offset, extent.size, error);

	if (!bytes)
		return false;
	for (size_t at = 0, size; at < extent.size; at += size) {
		size = parse_entry(directory, (const char *)g_bytes_get_data(bytes, NULL) + at,
		                   extent.size - at);
		if (size == 0)
			return damaged(error, "its directory has something other than entries");
	}
	if ((uint16_t)directory->entries->len != (uint16_t)extent.count &&
	    extent.count != UINT16_MAX)
		return damaged(error, "its directory lacks entries");
	if (!find_ends(directory->entries, extent.offset, error))
		return false;
	zf_charge_hold(charge,
	               directory->name_bytes + directory->entries->len * sizeof(ZfZipEntry));
	keep_last_files(directory->entries);
	return true;
}

void zf_zip_directory_clear(ZfZipDirectory *directory)
{
	g_clear_pointer(&directory->entries, g_array_unref);
	g_clear_pointer(&directory->names, g_string_chunk_free);
}

ZfZipEntry *zf_zip_seek(const ZfZipDirectory *directory, const char *name)
{
	ZfZipEntry *all = (ZfZipEntry *)directory->entries->data;
	size_t low = 0, high = directory->entries->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(all[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < directory->entries->len ? &all[low] : NULL;
}

bool zf_zip_take_local_header(ZfZipEntry *entry, const char *header, GError **error)
{
	uint64_t start = entry->offset + ZF_ZIP_LOCAL_HEADER + zf_load_le(header + 26, 2) +
	                 zf_load_le(header + 28, 2);

	if (!has_signature(header, "PK\3\4") || start + entry->packed > entry->end ||
	    (entry->method == ZF_ZIP_STORED && entry->packed != entry->size))
		return damaged(error, "the entry is not where the directory has it");
	entry->data_offset = start;
	return true;
}

/* Stored data is copied too, so that its elements are aligned. */
static bool expand(const ZfZipEntry *entry, const char *data, char *out)
{
	if (entry->method == ZF_ZIP_STORED) {
		memcpy(out, data, entry->size);
		return true;
	}

	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool ok = state && libdeflate_deflate_decompress(state, data, entry->packed, out,
	                                                 entry->size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(state);
	return ok;
}

GBytes *zf_zip_unpack(ZfZipEntry *entry, GBytes *record, ZfMemory *memory, GError **error)
{
	const char *header = g_bytes_get_data(record, NULL);

	if (!zf_zip_take_local_header(entry, header, error))
		return NULL;
	if (entry->size > MAX_INFLATED || entry->size / BEST_RATIO > entry->packed)
		return zf_fail_null(error, UNSUPPORTED,
		                    "the zip's entry is damaged, or past the limit of 4 GiB");

	char *out = zf_buffer_new(memory, entry->size, error);
	g_autoptr(GBytes) bytes = out ? zf_buffer_seal(out, entry->size) : NULL;

	if (out && (!expand(entry, header + (entry->data_offset - entry->offset), out) ||
	            libdeflate_crc32(0, out, entry->size) != entry->crc))
		return zf_fail_null(error, INVALID, "the zip is damaged: the entry fails its CRC");
	return g_steal_pointer(&bytes);
}
