/* The GRIB files of a dataset, which make one container: see format/grib/layout.h. */
#pragma once

#include "zarrfs/container/container.h"
#include "zarrfs/container/grib/inventory.h"
#include "zarrfs/format/grib/layout.h"

typedef struct {
	ZfReferences references; /* first, for its callbacks */
	ZfGribReader reader;
	ZfGribLayout layout;
	ZfGribFile *files;
	size_t count;

	/*
	 * An inventory of all the files of each label. Without those, the files are in the order of
	 * their labels, runs and leads, and each has its own as its manifest.
	 */
	GPtrArray *inventories;
	ZfStore *manifests;
	ZfWorkers *workers;
} ZfGribCollection;

/* The rest is zeros. `store` gives it a name. It is freed with its references. */
ZfGribCollection *zf_grib_collection_new(ZfStore *store, size_t count);

/* By their labels, runs and leads. */
int zf_compare_grib_files(const void *a, const void *b);

/* Whether all its fields are of the run and the lead that its name foretells. */
bool zf_check_foretold(const ZfGribFile *file, GBytes *inventory, GError **error);
