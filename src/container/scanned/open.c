/* A netCDF, HDF5 or TIFF file as a container. The tiers keep its header under its address. */
#include "zarrfs/container/kinds.h"

#include "zarrfs/container/scanned/references.h"
#include "zarrfs/container/scanned/scan.h"
#include "zarrfs/container/scanned/sidecar.h"
#include "zarrfs/format/header.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/store/backend.h"

/* What a kept header begins with. */
typedef struct {
	uint64_t size;
	int64_t modified;
} Status;

static char *name_entry(const ZfStore *store)
{
	return zf_entry_name(zf_store_identity(store), &(ZfFetch){ .key = ZF_OWN_KEY },
	                     "header " ZF_SCAN_FORMAT);
}

/* The attributes are most of a header, and only a join's checks need those of every file. */
static void keep_only(ZfContainer *container, const GPtrArray *arrays)
{
	zf_scanned_references_keep(container->references, arrays);
	container->omitted = container->notes = NULL;
	zf_hierarchy_keep_only(container->hierarchy, arrays);
}

/*
 * A coarse version tells only the file's size and second. Without compression, the files of one
 * archive tend to have both in common, and one may be renamed onto another.
 */
static bool is_settled(const cJSON *header, const ZfFetched *answer)
{
	return answer->is_checkable && (!answer->is_coarse || zf_json_get(header, "is_compressed"));
}

/* Returns the parsed header. */
static const cJSON *take_header(ZfContainer *container, const ZfContainerFile *file, GBytes *text,
                                const ZfFetched *answer, GError **error)
{
	cJSON *header = zf_container_take_header(container, text, error);

	if (!header)
		return NULL;
	if (container->keeps_header)
		container->header =
		        (ZfFetched){ g_bytes_ref(text), g_strdup(file->version), file->modified,
			             is_settled(header, answer), .size = file->size };
	container->hierarchy->modified = file->modified;
	container->keep_only = keep_only;
	container->references = zf_scanned_references_new(file, zf_json_get(header, "maps"),
	                                                  is_settled(header, answer));
	zf_json_set(header, "maps", NULL);
	return header;
}

static bool check_beside(ZfContainer *container, const ZfOrigin *origin, const cJSON *header,
                         GError **error)
{
	return !zf_format_named(container->kind)->has_sidecars ||
	       zf_check_sidecar(container, origin, header, error);
}

static void keep_header(const ZfOrigin *origin, const ZfContainerFile *file, GBytes *text)
{
	g_autofree char *name = name_entry(origin->store);
	GByteArray *entry = g_byte_array_new();

	g_byte_array_append(entry, (const guint8 *)&(Status){ file->size, file->modified },
	                    sizeof(Status));
	g_byte_array_append(entry, g_bytes_get_data(text, NULL), g_bytes_get_size(text));

	g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(entry);

	zf_tiers_put(origin->tiers, name, &(ZfFetched){ bytes, file->version });
}

bool zf_scanned_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                     GError **error)
{
	const ZfFileFormat *format = zf_format_of_head(mark->bytes);
	g_auto(ZfContainerFile) file = { 0 };

	if (!format && zf_format_by_name(origin->store->address.name) != zf_format_named("hdf5"))
		return zf_fail(error, INVALID, "the file does not begin as one of its name should");
	if (format && !format->scan)
		return zf_grib_open(container, origin, &origin->grib, error);
	if (!zf_container_file_open_by_head(&file, origin->store, mark, ZF_HEAD_SIZE, error))
		return false;

	g_autoptr(GBytes) text =
	        zf_scan_now(&(ZfScanSpec){ .file = &file,
	                                   .head = mark->bytes,
	                                   .scanner = format ? format->scan : zf_scan_hdf5 },
	                    error);
	const cJSON *header = text ? take_header(container, &file, text, mark, error) : NULL;

	if (!header || !check_beside(container, origin, header, error))
		return false;
	if (origin->tiers && is_settled(header, mark))
		keep_header(origin, &file, text);
	return true;
}

static bool is_unchanged(const ZfOrigin *origin, const char *version)
{
	ZfFetch check = zf_fetch_for_version(ZF_OWN_KEY, version);

	check.urgent = true;

	g_auto(ZfFetched) answer = zf_store_fetch_now(origin->store, &check);

	return answer.bytes != NULL;
}

bool zf_scanned_open_kept(ZfContainer *container, ZfOrigin *origin, GError **error)
{
	const ZfFetched *known = container->twin ? &container->twin->header : NULL;

	if (known && known->bytes)
		return take_header(container,
		                   &(ZfContainerFile){ origin->store, known->version, known->size,
		                                       known->modified },
		                   known->bytes, known, error) != NULL;

	g_autofree char *name = origin->tiers ? name_entry(origin->store) : NULL;
	ZfTierLookup lookup = { .name = name, .most = ZF_GIB };
	Status status;

	if (name)
		zf_tiers_get(origin->tiers, &lookup, 1);

	g_auto(ZfFetched) kept = lookup.found;
	size_t size = kept.bytes ? g_bytes_get_size(kept.bytes) : 0;

	if (size < sizeof status || (!origin->is_immutable && !is_unchanged(origin, kept.version)))
		return false;
	memcpy(&status, g_bytes_get_data(kept.bytes, NULL), sizeof status);
	kept.is_checkable = true;

	g_autoptr(GBytes) text =
	        g_bytes_new_from_bytes(kept.bytes, sizeof status, size - sizeof status);
	const cJSON *header = take_header(
	        container,
	        &(ZfContainerFile){ origin->store, kept.version, status.size, status.modified },
	        text, &kept, error);

	return header && (origin->is_immutable || check_beside(container, origin, header, error));
}
