/* What the name in a term of `sel` or `near` stands for. */
#pragma once

#include "zarrfs/array/dataset.h"

/* Owns only `dimension`. */
typedef struct {
	char *dimension;          /* or NULL, and then there is */
	const ZfArray *auxiliary; /* a coordinate other than a dimension's own */
	const char *date_part;    /* what follows the dot in "time.month", or NULL */
} ZfTermSubject;

/* "lat" and "lon" also stand for the one latitude and longitude, whatever the store calls them. */
bool zf_term_subject_find(const ZfDataset *dataset, const char *name, ZfTermSubject *subject,
                          GError **error);

/* The auxiliary coordinate, or that of the dimension's first use; or NULL. */
const ZfArray *zf_term_subject_coordinate(const ZfDataset *dataset, const ZfTermSubject *subject);

/* Whether any array with a dimension is a latitude. */
bool zf_has_latitudes(const ZfDataset *dataset);

/* The dimension that a word such as "time" stands for, or else the word. */
char *zf_dimension_meant(const ZfDataset *dataset, const char *name);

static inline void zf_term_subject_clear(ZfTermSubject *subject)
{
	g_free(subject->dimension);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfTermSubject, zf_term_subject_clear)

/* Whether it is a latitude or longitude of one dimension that has the other beside it. */
bool zf_is_at_stations(const ZfDataset *dataset, const ZfArray *auxiliary);
