/*
 * A *header* is what a scanner makes of a file, whatever its format: JSON, which the disk cache and
 * the pool can keep. It has these members:
 *
 *   kind       the name of its format: see scanners.h
 *   metadata   its groups and variables, as the consolidated metadata of Zarr v2
 *   maps       a chunk map for each variable, by its path
 *   omitted    why each variable is left out that is
 *   notes      lines on whatever else is
 *   warning    a line on what may mislead, if there is any
 *   is_compressed   whether any variable is, so that the file's size tells of its values
 */
#pragma once

#include "zarrfs/format/chunk_map.h"
#include "zarrfs/format/image.h"

/* Part of the name of what is kept of a scan. Raise it when a scanner's result changes. */
#define ZF_SCAN_FORMAT "1"

/* A header that is being written. */
typedef struct {
	ZfImage *image;
	cJSON *json;
	GHashTable *paths;
	bool holds_values;
} ZfDraft;

ZfDraft zf_draft_begin(ZfImage *image, const char *kind, bool holds_values);

/* Frees the draft. */
GBytes *zf_draft_finish(ZfDraft *draft);

/* These add to an object of attributes. `elements` are of the type, in its byte order. */
void zf_add_numbers(cJSON *attributes, const char *name, ZfType type, ZfSlice elements);
void zf_add_attribute(cJSON *attributes, const char *name, cJSON *value);

/* A JSON string of the bytes up to the first NUL. */
cJSON *zf_slice_text(ZfSlice slice);

/* `path` is empty or ends with a slash. Takes the attributes. */
void zf_draft_add_group(ZfDraft *draft, const char *path, cJSON *attributes);

typedef struct {
	const char *label; /* "group/name" */
	ZfType type;       /* as stored */
	size_t rank;
	uint64_t shape[ZF_MAX_RANK], chunk[ZF_MAX_RANK];
	const char *dimensions[ZF_MAX_RANK];
	const void *fill;     /* what was never written holds, little-endian; or NULL for zeros */
	const cJSON *filters; /* a list of Zarr's codecs, or NULL */
	bool is_range;        /* see zf_cut_range() */
} ZfScannedVariable;

/* Sets the chunks of a variable that is not stored in any, as zf_map_of_range() needs them. */
void zf_cut_range(ZfScannedVariable *variable, bool has_records);

/*
 * Whether the header should hold the values, which are stored in so many pieces of so many bytes in
 * all. It holds those that a join compares in every file, if they take few requests.
 */
bool zf_draft_holds(const ZfDraft *draft, const ZfScannedVariable *variable, uint64_t pieces,
                    uint64_t bytes);

/* The number that libnetcdf gives where nothing was written: the _FillValue, or its default. */
void zf_find_netcdf_fill(ZfType type, const cJSON *attributes, void *element);

/* Its .zarray, without a fill. */
cJSON *zf_describe_variable(const ZfScannedVariable *variable);

/* Takes the attributes and the map. */
void zf_draft_add_variable(ZfDraft *draft, const ZfScannedVariable *variable, cJSON *attributes,
                           cJSON *map);

void zf_draft_omit(ZfDraft *draft, const char *label, const char *cause);
void zf_draft_note(ZfDraft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
void zf_draft_warn(ZfDraft *draft, const char *line);
