/*
 * Finds the messages of a GRIB file, and the fields in each. No I/O.
 *
 * A field's *head* is a message of its own with all that describes it, and no data. It has some
 * hundred bytes, so it is what ecCodes is asked about.
 */
#pragma once

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define ZF_GRIB_INDICATOR_SIZE 16

typedef struct ZfGribSource {
	/* Of bytes that lie within the file. They last until the next call. */
	const char *(*get)(struct ZfGribSource *source, uint64_t offset, size_t size,
	                   GError **error);
	uint64_t size;
} ZfGribSource;

typedef struct {
	GBytes *bytes;
	bool is_wide; /* its values have more digits than a float */
} ZfGribHead;

/* Whether a file that begins so has a message, perhaps after the heading of a bulletin. */
bool zf_is_grib(const char *start, size_t size);

/* The length that the indicator at a message's start states; 0 if it is none, or does not tell. */
uint64_t zf_grib_stated_length(const char *indicator);

/* Moves to the next message, or to the file's end. */
bool zf_grib_find(ZfGribSource *source, uint64_t *offset, GError **error);

/* A GArray of ZfGribHead. It stops after so many, and only otherwise checks the message's end. */
GArray *zf_grib_heads(ZfGribSource *source, uint64_t offset, size_t most, uint64_t *length,
                      GError **error);
