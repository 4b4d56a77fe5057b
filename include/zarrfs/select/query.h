/* Cuts a dimension by the values of one coordinate. */
#pragma once

#include "zarrfs/select/picks.h"
#include "zarrfs/select/term_subject.h"
#include "zarrfs/select/uses.h"

typedef struct ZfQuery {
	ZfDataset *subset;
	ZfSearch *search;
	const ZfTerm *term;
	const ZfTermSubject *subject;

	/* Picks from that array's values. The dimension is dropped if it leaves `is_exact` set. */
	bool (*pick)(ZfPicks *picks, const struct ZfQuery *query, const GArray *uses,
	             const ZfArray *array, GError **error);
} ZfQuery;

/* Blocks, in the search's first pass. */
bool zf_cut_by_query(const ZfQuery *query, GError **error);
