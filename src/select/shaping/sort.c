/* The step of `sort`. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/query.h"

static bool pick_in_order(ZfPicks *picks, const ZfQuery *query, const GArray *uses,
                          const ZfArray *array, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	uint64_t count = coordinate->length;
	bool descends = *query->term->name == '-';

	if (zf_coordinate_count_below(coordinate, NULL, true) < count)
		return zf_fail(error, USAGE, "the coordinate has gaps, which have no order");
	picks->grid = NULL;
	for (uint64_t rank = 0; rank < count; rank++)
		zf_picks_add(
		        picks,
		        zf_coordinate_index_of_rank(coordinate, descends ? count - 1 - rank : rank),
		        0);
	return true;
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	const ZfTerm *term = step->terms->pdata[0];
	g_auto(ZfTermSubject) subject = { 0 };

	return (zf_term_subject_find(subset, term->name + (*term->name == '-'), &subject, error) &&
	        (!subject.date_part || zf_fail(error, USAGE, "a part of a date cannot sort")) &&
	        zf_cut_by_query(&(ZfQuery){ subset, search, term, &subject, pick_in_order },
	                        error)) ||
	       zf_fail_in_term(term, error);
}

bool zf_parse_sort(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply };
	g_autoptr(GPtrArray) names = zf_split_list(text);

	ZF_EACH (char, name, names)
		zf_selection_add_name(selection, &kind, name);
	return names->len > 0 || zf_fail(error, USAGE, "no dimension is named");
}
