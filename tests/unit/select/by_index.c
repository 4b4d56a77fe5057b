#include "../unit.h"

#include <inttypes.h>

#include "../array/made_array.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/subset.h"

/* The stored indices that these steps leave of ten; none if they are refused. */
static char *left_by(const char *first, const char *second)
{
	g_auto(MadeArray) made = make_array(ZF_TYPE(INT, 4), NULL, 10, "{}");
	g_autoptr(ZfDataset) stored = zf_dataset_new(3, 0);
	ZfSelection selection = { 0 };
	GString *text = g_string_new(NULL);

	g_ptr_array_add(stored->root->arrays, g_steal_pointer(&made.array));
	assert_true(zf_parse_isel(&selection, first, NULL));
	assert_true(!second || zf_parse_isel(&selection, second, NULL));

	g_autoptr(ZfDataset) subset = zf_dataset_select(stored, &selection, NULL);
	g_autoptr(GError) error = NULL;

	if (zf_dataset_narrow(subset, &selection, &(ZfSearch){ .dataset = subset }, &error)) {
		const ZfIndices *indices = zf_group_find(subset->root, "x")->indices[0];

		for (uint64_t i = 0; i < indices->length; i++)
			g_string_append_printf(text, "%" PRIu64, zf_indices_at(indices, i));
	}
	zf_selection_clear(&selection);
	return g_string_free(text, false);
}

/* Each row names the slices of numpy.arange(10) that give its digits. */
static void indices_are_those_of_numpy_with_the_last_included(void **state)
{
	static const struct {
		const char *first, *second, *digits;
	} cases[] = {
		{ "x=2..5", NULL, "2345" }, /* [2:6] */
		{ "x=5..2", NULL, "2345" },
		{ "x=-1", NULL, "9" },
		{ "x=-3..", NULL, "789" },     /* [-3:] */
		{ "x=..-8", NULL, "012" },     /* [:-7] */
		{ "x=1..-1..4", NULL, "159" }, /* [1::4] */
		{ "x=7..99", NULL, "789" },    /* [7:100] */
		{ "x=-99..3..2", NULL, "02" }, /* [-99:4:2] */
		{ "x=8,1..2,8", NULL, "8128" },
		{ "x=1..9..2", "x=1..-1..2", "37" }, /* [1::2][1::2] */
		{ "x=9,0..4", "x=0..5..2", "913" },  /* [[9, 0, 1, 2, 3, 4]][::2] */
		{ "x=10", NULL, "" },
		{ "x=-11", NULL, "" },
		{ "x=12..-1", NULL, "" }, /* [12:] */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *digits = left_by(cases[i].first, cases[i].second);

		assert_string_equal(digits, cases[i].digits);
	}
}

int run_by_index_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(indices_are_those_of_numpy_with_the_last_included),
	};

	return cmocka_run_group_tests_name("by_index", tests, NULL, NULL);
}
