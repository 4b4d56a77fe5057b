/*
 * What lies at a store's address: a Zarr store, an Icechunk repository, a Kerchunk set, a zip, or a
 * netCDF, HDF5, TIFF or GRIB file. It is recognised by its content, and read as it is at one
 * moment.
 */
#pragma once

#include "zarrfs/cache/tiers.h"
#include "zarrfs/locate/references.h"
#include "zarrfs/store/pattern.h"
#include "zarrfs/store/targets.h"
#include "zarrfs/zarr/hierarchy.h"

typedef struct {
	bool no_consolidated;
	char *revision; /* or NULL */
	ZfReachOptions reach;
	const char *mountpoint; /* or NULL */
} ZfContainerOptions;

/* GRIB files are opened together, as one container. */
typedef struct {
	const GPtrArray *files; /* of ZfMatchedAddress, which outlast the container */
	const char *stack;      /* the name of the dimension of their labels, or NULL */
	bool allows_overlap, last_wins;
	ZfWorkers *workers; /* for calls that block */
} ZfGribOptions;

/* What outlasts a refresh. The owner sets all but the last, and lends them. */
typedef struct {
	ZfStore *store;
	const ZfContainerOptions *options;
	ZfTiers *tiers;             /* or NULL */
	bool is_immutable;          /* so that what they have is not checked */
	bool is_file;               /* as far as is known before it is asked for */
	const char *address;        /* only while a container is opened */
	ZfRoots *roots;             /* for the files beside it */
	ZfGribOptions grib;         /* for the next container, if it turns out to be GRIB */
	ZfTargets *_Atomic targets; /* from the first container that has references on */
} ZfOrigin;

/* For the thread that opens containers. Blocks at the first call. */
ZfTargets *zf_origin_targets(ZfOrigin *origin, GError **error);

/* Starts as zeros, but for the first three. */
typedef struct ZfContainer {
	ZfCharge *charge;               /* that all it keeps is counted in */
	bool keeps_header;              /* of a file, so that it can be a twin */
	const struct ZfContainer *twin; /* of the same store and moment; or NULL */

	const char *kind;         /* "zarr", "icechunk", "kerchunk", "zip", or a format of files */
	ZfHierarchy *hierarchy;   /* for the caller to take */
	ZfStore *zip;             /* that has the keys in place of the origin's store, or NULL */
	ZfReferences *references; /* or NULL */
	char *warning;            /* or NULL */

	/* Of a file that has been scanned. The two are as in format/header.h. */
	bool is_scanned;
	const cJSON *omitted, *notes;
	ZfFetched header; /* if it is kept; with the file's size and date */

	/* Lets go of all that reading these arrays does not need. May be NULL. */
	void (*keep_only)(struct ZfContainer *container, const GPtrArray *arrays);

	/* Adds what only this kind has to the answer of `info`. May be NULL, and may block. */
	void (*describe)(const struct ZfContainer *container, cJSON *info);
} ZfContainer;

/* Blocks. The container is to be cleared even after a failure. */
bool zf_container_open(ZfContainer *container, ZfOrigin *origin, GError **error);

/* No load of its arrays may be under way. */
void zf_container_clear(ZfContainer *container);

/* The names of files that make their folder a store. Icechunk 1 has only folders. */
extern const char *const zf_store_marks[];

/* Whether a listing that asked for those marks is that of a store. */
bool zf_is_listing_of_store(const ZfListing *listing);

/* The same without a listing, by asking for each mark. Blocks. */
bool zf_holds_container(ZfStore *store);

/* Blocks. Whether the file at the store's address is GRIB. */
bool zf_holds_grib(ZfStore *store);

/* Whether a file's name is that of a zip, a Kerchunk set, or a file of data. */
bool zf_is_named_as_container(const char *name);
