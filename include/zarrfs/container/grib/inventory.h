/* Makes the inventories of one dataset's GRIB files. Any thread may call in, and calls block. */
#pragma once

#include "zarrfs/cache/tiers.h"
#include "zarrfs/container/grib/file.h"
#include "zarrfs/format/grib/entries.h"

/* The owner sets the first two. */
typedef struct {
	ZfRoots *roots;
	ZfTiers *tiers;              /* or NULL */
	atomic_uint preferred_index; /* the kind that was last found */

	GMutex lock;
	GHashTable *signatures; /* what the lines of indexes have turned out to stand for */
	GHashTable *heads;      /* by kind, until the dataset has been laid out; then NULL */
} ZfGribReader;

void zf_grib_reader_init(ZfGribReader *reader);
void zf_grib_reader_clear(ZfGribReader *reader);

/* By its index, if that is to be trusted, and otherwise by a scan. Errors name the file. */
GBytes *zf_grib_inventory(ZfGribReader *reader, ZfGribFile *file, const atomic_bool *is_unwanted,
                          GError **error);

/* These two give a GArray of ZfGribEntry. A stale index gives NULL and no error. */
GArray *zf_list_indexed(ZfGribReader *reader, const ZfContainerFile *file, const GArray *lines,
                        GError **error);
GArray *zf_list_scanned(ZfGribReader *reader, const ZfGribFile *file,
                        const atomic_bool *is_unwanted, GError **error);
void zf_grib_reader_note_head(ZfGribReader *reader, const ZfGribField *field, GBytes *head);
