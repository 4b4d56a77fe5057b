#include "axis.h"

#include <inttypes.h>

#include "../unit.h"
#include "zarrfs/array/member.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/picks.h"

/* Plain numbers need no encoding. */
static void *load(void *context, const ZfArray *array, const ZfEncoding *encoding, GError **error)
{
	return zf_array_compute(array);
}

ZfCoordinate *new_axis(ZfType type, const double *values, size_t count, const char *attributes,
                       char axis)
{
	g_auto(MadeArray) made = make_array(type, values, count, attributes);
	ZfInterpretation interpretation = { .angle = { .axis = axis, .limit = 720 } };
	ZfCoordinate *coordinate =
	        zf_coordinate_load(made.array, &interpretation, &(ZfValues){ .load = load }, NULL);

	assert_non_null(coordinate);
	return coordinate;
}

ZfCoordinate *new_even_axis(ZfType type, double first, double step, size_t count,
                            const char *attributes, char axis)
{
	g_autofree double *values = g_new(double, count);

	for (size_t i = 0; i < count; i++)
		values[i] = first + (double)i * step;
	return new_axis(type, values, count, attributes, axis);
}

static char *describe(const ZfPicks *picks)
{
	g_autoptr(ZfIndices) indices = zf_indices_new(picks->segments);
	const ZfShift *shifts = (const ZfShift *)picks->shifts->data;
	GString *text = g_string_new(NULL);

	for (uint64_t i = 0, next = 0; i < indices->length; i++) {
		g_string_append_printf(text, "%" PRIu64, zf_indices_at(indices, i));
		if (next < picks->shifts->len && shifts[next].index == zf_indices_at(indices, i))
			g_string_append_printf(text, "%+g", shifts[next++].degrees);
		g_string_append_c(text, ' ');
	}
	return g_string_free(text, false);
}

char *picked(ZfCoordinate *coordinate, const char *term, bool is_nearest)
{
	g_auto(ZfPicks) picks = zf_picks_begin(coordinate);
	ZfSelection selection = { 0 };

	assert_true(zf_parse_sel(&selection, term, NULL));

	const ZfTerm *parsed = ((ZfStep *)selection.steps->pdata[0])->terms->pdata[0];
	const char *dot = strchr(parsed->name, '.');
	bool ok = !dot || zf_pick_date_part(&picks, dot + 1, parsed, NULL);

	ZF_EACH (ZfItem, item, parsed->items)
		ok = ok &&
		     (dot || (is_nearest ? zf_pick_nearest : zf_pick_labels)(&picks, item, NULL));
	zf_selection_clear(&selection);
	return ok ? describe(&picks) : g_strdup("");
}

static void check(ZfCoordinate *coordinate, const char *term, bool is_nearest, const char *expected)
{
	g_autofree char *found = picked(coordinate, term, is_nearest);

	if (!zf_is(found, expected))
		fail_msg("%s picks \"%s\", and not \"%s\"", term, found, expected);
}

void assert_picks(ZfCoordinate *coordinate, const char *term, const char *expected)
{
	check(coordinate, term, false, expected);
}

void assert_nearest(ZfCoordinate *coordinate, const char *term, const char *expected)
{
	check(coordinate, term, true, expected);
}
