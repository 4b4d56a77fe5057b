/*
 * What ties a stored array to its bytes: its store, its generation, its name in the cache, and what
 * its chunks so far have shown. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/stats.h"
#include "zarrfs/cache/block.h"
#include "zarrfs/locate/references.h"
#include "zarrfs/zarr/hierarchy.h"
#include "zarrfs/zarr/section.h"
#include "zarrfs/zarr/storage.h"

typedef struct ZfLocator {
	ZfStore *store;
	ZfReferences *references; /* or NULL, if objects lie under their keys */
	ZfDatasetStats *stats;    /* or NULL */
	uint32_t generation;
	bool is_one_of_many; /* stores in its dataset, so that messages have to name its own */
	_Atomic uint64_t identity[2]; /* 0 until it is first needed */

	/* Old stores nest their keys without saying so. The first chunk found settles it. */
	_Atomic char separator;
	_Atomic uint64_t mean_size; /* of a chunk as stored; before the first, its decoded size */
	const ZfStore *_Atomic carrier; /* whose link its last chunk came by */
	atomic_bool loads_whole; /* for want of ranges or useful blocks, or for a zip's checksums */
	atomic_bool has_loaded_table;
	atomic_bool has_mean, lacks_a_manifest;
	atomic_bool
	        shares_files; /* references lead to ranges of files, which may lie side by side */

	/* For engine/presence.h. The hierarchy is NULL if a container lists the chunks. */
	const ZfHierarchy *hierarchy;
	int64_t read_at; /* the hierarchy was, in seconds since 1970 */
	_Atomic gint64 present_until, gone_until, unchanged_until;
	_Atomic uint64_t found_object; /* the latest, plus 1; or 0 */
	atomic_bool has_document;      /* of its own, that has been seen */
} ZfLocator;

/* Call before the array is read. Each generation has a number of its own. */
void zf_locator_attach(ZfArray *array, ZfStore *store, ZfReferences *references,
                       ZfDatasetStats *stats, uint32_t generation);

ZfBlockId zf_chunk_id(const ZfArray *array, uint64_t chunk);

ZfBlockId zf_table_id(const ZfArray *array, uint64_t chunk);

/* It differs between the versions of a chunk. */
ZfBlockId zf_section_id(const ZfArray *array, uint64_t chunk, const ZfSectionTable *table,
                        uint64_t section);

/* Arrays that have one manifest share its block. */
ZfBlockId zf_manifest_id(const ZfArray *array, const char *key);

/* An absent chunk has a size of 0. */
void zf_locator_note_size(const ZfArray *array, uint64_t stored_size);

/* What the next chunk is likely to take in memory as stored, by those so far. */
uint64_t zf_likely_stored_size(const ZfArray *array);
