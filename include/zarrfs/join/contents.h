/* The values of an input, or of a part of it, read by their meaning so that two can be compared. */
#pragma once

#include "zarrfs/base/util.h"
#include "zarrfs/join/input.h"

#define ZF_MOST_COMPARED (16 * ZF_MIB) /* values that are loaded at once */

typedef struct {
	const ZfJoinInput *input;
	ZfEncoding encoding;
	uint64_t count;   /* a complex number counts as two reals */
	char *elements;   /* if they are numbers or times */
	GPtrArray *texts; /* otherwise */
} ZfContents;

/* Blocks. `part` is the input's array, or a part of it. */
ZfContents *zf_contents_load(const ZfJoinInput *input, const ZfArray *part, const ZfValues *values,
                             GError **error);
void zf_contents_free(void *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfContents, zf_contents_free)

/* NaN for a gap, and nanoseconds for a time. Dates count from 2000. */
ZfNumber zf_contents_number(const ZfContents *contents, uint64_t index);
char *zf_contents_format(const ZfContents *contents, uint64_t index);

/* Whether two values are equal, to the precision of the coarser of their types. */
bool zf_contents_match(const ZfContents *one, uint64_t i, const ZfContents *other, uint64_t j);
bool zf_contents_are_equal(const ZfContents *one, const ZfContents *other);

/* Fails if the two give their dates in calendars that differ on them. */
bool zf_contents_check_calendars(const ZfContents *one, const ZfContents *other, GError **error);
