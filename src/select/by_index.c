/* The steps of `isel`. */
#include "zarrfs/select/kinds.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/term_subject.h"
#include "zarrfs/select/uses.h"

/* A negative index counts from the end. */
static int64_t index_of(const char *text, int64_t length, int64_t otherwise)
{
	int64_t index = text ? g_ascii_strtoll(text, NULL, 10) : otherwise;

	return index < 0 ? index + length : index;
}

static bool add_indices(GArray *segments, const ZfItem *item, uint64_t length, GError **error)
{
	int64_t from = index_of(item->from, (int64_t)length, -INT64_MAX);
	int64_t to = item->is_single ? from : index_of(item->to, (int64_t)length, INT64_MAX - 1);
	uint64_t stride = index_of(item->stride, 0, 1);

	/* "100..-1" means "from 100 on", even where there is nothing. */
	bool is_reversed =
	        from > to && item->from && item->to && (*item->from == '-') == (*item->to == '-');
	int64_t low = MAX(is_reversed ? to : from, 0),
	        high = MIN((is_reversed ? from : to) + 1, (int64_t)length);

	if (low >= high)
		return zf_fail(error, USAGE,
		               "this selects nothing; the dimension has a length of %" PRIu64
		               ", and counts from 0",
		               length);
	zf_segments_add(segments, low, stride, zf_div_up(high - low, stride));
	return true;
}

static bool cut_by_index(ZfDataset *subset, const ZfTerm *term, GError **error)
{
	g_autofree char *dimension = zf_dimension_meant(subset, term->name);
	g_autoptr(GArray) uses = zf_find_uses(subset, dimension, error);

	if (!uses || !zf_check_cut(subset, uses, error))
		return false;
	for (guint first = 0, end = 0; first < uses->len; first = end) {
		const ZfUse *all = (ZfUse *)uses->data;
		uint64_t length = all[first].array->shape[all[first].d];
		g_autoptr(GArray) segments = zf_segments_new();

		ZF_EACH (ZfItem, item, term->items)
			if (!add_indices(segments, item, length, error))
				return false;
		for (; end < uses->len && all[end].array->shape[all[end].d] == length; end++)
			if (!zf_check_length(segments, all[end].array, all[end].d, error))
				return false;

		g_autoptr(ZfIndices) positions = zf_indices_new(segments);

		zf_uses_cut(all + first, end - first,
		            &(ZfCut){ .positions = positions,
		                      .drops = term->items->len == 1 &&
		                               zf_term_first(term)->is_single });
	}
	return true;
}

static bool select_by_index(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	ZF_EACH (ZfTerm, term, step->terms)
		if (!cut_by_index(subset, term, error))
			return zf_fail_in_term(term, error);
	return true;
}

bool zf_parse_isel(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = select_by_index,
		                         .form = ZF_RANGE_FORM,
		                         .takes_ranges = true,
		                         .takes_indices = true };

	return zf_selection_add_terms(selection, &kind, text, error);
}
