/*
 * Whether the inputs of a variable have the same values. A large one is compared by a sample: the
 * cells of the first input's first, middle and last chunk, so that every node decides alike.
 */
#pragma once

#include "zarrfs/base/util.h"
#include "zarrfs/join/encodings.h"

/* The values of an input, or of a part of it, which are read by their meaning. */
typedef struct {
	const ZfJoinInput *input;
	ZfEncoding encoding;
	uint64_t count;       /* a complex number counts as two reals */
	char *elements;       /* if they are numbers or times */
	GPtrArray *texts;     /* otherwise */
	ZfNumber least, most; /* NaN until a caller works them out */
} ZfContents;

/* Blocks. `part` is the input's array, or a part of it. */
ZfContents *zf_contents_load(const ZfJoinInput *input, const ZfArray *part, const ZfValues *values,
                             GError **error);
void zf_contents_free(void *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfContents, zf_contents_free)

/* NaN for a gap, and nanoseconds for a time. Dates count from 2000. */
ZfNumber zf_contents_number(const ZfContents *contents, uint64_t index);
bool zf_contents_date(const ZfContents *contents, uint64_t index, ZfInstant *date);
char *zf_contents_format(const ZfContents *contents, uint64_t index);

/* Whether two values are equal, to the precision of the coarser of their types. */
bool zf_contents_match(const ZfContents *one, uint64_t i, const ZfContents *other, uint64_t j);

/* Fails if the two give their dates in calendars that differ on them. */
bool zf_contents_check_calendars(const ZfContents *one, const ZfContents *other, GError **error);

bool zf_is_compared_whole(const ZfJoinInput *input);

/* Starts to load what zf_find_differing() needs first. */
void zf_prefetch_compared(const GPtrArray *inputs, const ZfValues *values);

/* Keeps that going, for a caller that has got to the input `n`. */
void zf_prefetch_beyond(const GPtrArray *inputs, guint n, const ZfValues *values);

/* Blocks. Sets `other` to an input whose values are not those of the first, or to NULL. */
bool zf_find_differing(const GPtrArray *inputs, const ZfValues *values, const ZfJoinInput **other,
                       GError **error);
