/* The steps of `sel` and `near`, term by term. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/select/places/cuts.h"
#include "zarrfs/select/query.h"
#include "zarrfs/select/written.h"

#define WRITTEN "written"

static const ZfStepKind nearest;

static bool pick_written(ZfPicks *picks, const ZfQuery *query, const GArray *uses,
                         const ZfArray *array, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	ZfWrittenAxis axis = {
		query->subset, uses, array, coordinate, query->search->values, "step"
	};
	uint64_t first, last;

	if (!zf_find_written_end(&axis, true, &last, error) ||
	    !zf_find_written_end(&axis, false, &first, error))
		return false;
	for (uint64_t n = 0; first + n <= last; n++)
		zf_picks_add(picks,
		             zf_coordinate_index_of_rank(
		                     coordinate, coordinate->descends ? last - n : first + n),
		             0);
	return picks->count > 0 || zf_fail(error, USAGE, "no step was found to hold values");
}

static bool pick_each(ZfPicks *picks, const ZfTerm *term, typeof(zf_pick_labels) *pick_one,
                      const ZfArray *array, GError **error)
{
	ZF_EACH (ZfItem, item, term->items) {
		if (!pick_one(picks, item, error)) {
			if (term->is_from_file)
				g_prefix_error(error, "%s: ", item->from);
			return false;
		}
		if (picks->count > picks->coordinate->length &&
		    !zf_check_length(picks->segments, array, 0, error))
			return false;
	}
	picks->is_exact &= term->items->len == 1 && !term->is_from_file;
	return true;
}

static bool pick_labels(ZfPicks *picks, const ZfQuery *query, const GArray *uses,
                        const ZfArray *array, GError **error)
{
	const ZfTerm *term = query->term;
	const ZfItem *first = zf_term_first(term);

	if (query->subject->date_part)
		return zf_pick_date_part(picks, query->subject->date_part, term, error);
	if (term->items->len == 1 && first->is_single && !picks->coordinate->texts &&
	    zf_matches("^" WRITTEN "$", first->from))
		return pick_written(picks, query, uses, array, error);
	return pick_each(picks, term, zf_pick_labels, array, error);
}

static bool pick_nearest(ZfPicks *picks, const ZfQuery *query, const GArray *uses,
                         const ZfArray *array, GError **error)
{
	return query->subject->date_part
	               ? zf_fail(error, USAGE, "a part of a date has no nearest value; use sel")
	               : pick_each(picks, query->term, zf_pick_nearest, array, error);
}

/* A term that is about a latitude or a longitude. */
typedef struct {
	char axis;            /* 'X' or 'Y'; or 0 for any other term */
	const ZfArray *array; /* NULL where only a grid mapping gives places */
	bool needs_other;     /* it makes sense only together with the other half */
} Half;

static Half half_of(const ZfDataset *subset, const ZfStep *step, const ZfTerm *term,
                    const ZfSearch *search)
{
	g_auto(ZfTermSubject) subject = { 0 };
	g_auto(ZfSurface) surface = { 0 };

	if (!zf_term_subject_find(subset, term->name, &subject, NULL)) {
		const ZfArray *named = &(ZfArray){ .name = term->name };
		char axis = (char)(zf_is_latitude(named) ? 'Y' : zf_is_longitude(named) ? 'X' : 0);

		return axis && !zf_has_latitudes(subset) &&
		                       zf_surface_find_mapped(&surface, subset, search)
		               ? (Half){ axis, .needs_other = true }
		               : (Half){ 0 };
	}

	const ZfArray *array =
	        subject.date_part ? NULL : zf_term_subject_coordinate(subset, &subject);

	if (!array || !zf_geographic_axis(array))
		return (Half){ 0 };
	return (Half){ zf_geographic_axis(array), array,
		       subject.auxiliary &&
		               (array->rank > 1 ||
		                (step->kind == &nearest && zf_is_at_stations(subset, array))) };
}

static bool is_list(const ZfTerm *term)
{
	return term->items->len > 1 || term->is_from_file;
}

/* Lists of latitudes and of longitudes name points. */
static bool has_pairs(const ZfDataset *subset, const ZfStep *step, const ZfSearch *search)
{
	size_t lists = 0;

	ZF_EACH (ZfTerm, term, step->terms)
		lists += step->kind == &nearest && is_list(term) &&
		         half_of(subset, step, term, search).axis;
	return lists > 1;
}

static bool cut_by_term(ZfDataset *subset, const ZfStep *step, const ZfTerm *term, ZfSearch *search,
                        GError **error)
{
	g_auto(ZfTermSubject) subject = { 0 };
	ZfQuery query = { subset, search, term, &subject,
		          step->kind == &nearest ? pick_nearest : pick_labels };

	return (zf_term_subject_find(subset, term->name, &subject, error) &&
	        zf_cut_by_query(&query, error)) ||
	       zf_fail_in_term(term, error);
}

static bool cut_by_place(ZfDataset *subset, const ZfStep *step, const ZfTerm *const *terms,
                         const ZfArray *const *arrays, ZfSearch *search, GError **error)
{
	g_auto(ZfSurface) surface = { 0 };

	if (arrays[0] || arrays[1])
		zf_surface_of(&surface, arrays[0], arrays[1]);
	else if (!zf_surface_find(&surface, subset, search, error))
		return false;
	if (step->kind != &nearest)
		return zf_cut_to_box(&surface, subset, search, terms[0], terms[1], error);

	g_autoptr(ZfPoints) points = zf_points_from_terms(terms[0], terms[1], error);

	return points && zf_cut_to_points(&surface, subset, search, points,
	                                  terms[0] && is_list(terms[0]), error);
}

/* Places come last, so that a grid which moves has had its time chosen. */
static bool select_by_value(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	const ZfTerm *terms[2] = { 0 }; /* the latitude, then the longitude */
	const ZfArray *arrays[2] = { 0 };
	bool are_paired = has_pairs(subset, step, search);

	ZF_EACH (ZfTerm, term, step->terms) {
		Half half = half_of(subset, step, term, search);
		size_t which = half.axis == 'X';

		if (!half.needs_other && !(half.axis && are_paired)) {
			if (!cut_by_term(subset, step, term, search, error))
				return false;
			continue;
		}
		if (terms[which])
			return zf_fail(error, USAGE, "give either %s or %s", terms[which]->name,
			               term->name);
		terms[which] = term;
		arrays[which] = half.array;
	}
	return (!terms[0] && !terms[1]) || cut_by_place(subset, step, terms, arrays, search, error);
}

static const ZfStepKind nearest = { .apply = select_by_value,
	                            .form = "DIMENSION=VALUE",
	                            .takes_files = true };

bool zf_parse_near(ZfSelection *selection, const char *text, GError **error)
{
	return zf_selection_add_terms(selection, &nearest, text, error);
}

static const ZfStepKind by_label = {
	.apply = select_by_value, .form = ZF_RANGE_FORM, .takes_ranges = true, .takes_files = true
};

const ZfTerm *zf_selected_labels(const ZfSelection *selection, const char *name)
{
	for (guint i = 0; selection->steps && i < selection->steps->len; i++) {
		const ZfStep *step = selection->steps->pdata[i];

		if (step->kind != &by_label && step->kind != &nearest)
			break;
		ZF_EACH (ZfTerm, term, step->terms)
			if (g_str_has_prefix(term->name, name))
				return step->kind == &by_label && zf_is(term->name, name) ? term
				                                                          : NULL;
	}
	return NULL;
}

bool zf_parse_sel(ZfSelection *selection, const char *text, GError **error)
{
	return zf_selection_add_terms(selection, &by_label, text, error);
}
