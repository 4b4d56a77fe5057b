/* Places that a user has listed, in a CSV file or in the terms of `near`. */
#pragma once

#include "zarrfs/select/places/grid.h"

enum { ZF_NAMES, ZF_IDS, ZF_LABEL_COLUMNS };

typedef struct {
	GArray *places;                      /* at least one ZfPlace */
	GPtrArray *labels[ZF_LABEL_COLUMNS]; /* texts; each may be NULL */
} ZfPoints;

/* Either term may be NULL, which is an error. */
ZfPoints *zf_points_from_terms(const ZfTerm *latitude, const ZfTerm *longitude, GError **error);
ZfPoints *zf_points_from_csv(const char *text, GError **error);

void zf_points_free(ZfPoints *points);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfPoints, zf_points_free)

/* For messages. */
char *zf_describe_point(const ZfPoints *points, size_t index);
